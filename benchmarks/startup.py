"""What a new process pays: imports, and compiling."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import heading, in_turns, python, target

LOANS = Path(__file__).parents[1] / "data/synthetic_loans.csv"
OUR_SCRIPT = """
import sys, pandas as pd, kmeans_frames
frame, _ = pd.read_csv(sys.argv[1]).kmeans.fit(["ApplicantIncome", "LoanAmount"], k=3)
print(frame.groupby("Cluster")["LoanAmount"].mean())
"""
THEIR_SCRIPT = """
import sys, pandas as pd
from sklearn.cluster import KMeans
frame = pd.read_csv(sys.argv[1])
frame["Cluster"] = KMeans(3).fit_predict(frame[["ApplicantIncome", "LoanAmount"]])
print(frame.groupby("Cluster")["LoanAmount"].mean())
"""
FITS = """
import time, kmeans_frames
from benchmarks.tables import frame_of, grouped, mixture
df = {}
for _ in range({}):
    started = time.perf_counter()
    df.kmeans.fit({}, distances="nearest")
    print(time.perf_counter() - started)
"""
SMALL_FITS = {
    "100,000 x 8, k=16": ("frame_of(mixture(100_000, 8, 16))", "k=16"),
    "100 small groups": ("grouped(100)", "k=3, by='shop'"),
    "200 x 2, k=67, sizes=(1, 3)": ("frame_of(mixture(200, 2, 5))", "k=67, sizes=(1, 3)"),
}


def fit_seconds(table, arguments, fits, **variables):
    """The time of each of these fits, in a new process."""
    printed = python(FITS.format(table, fits, arguments), env={**os.environ, **variables})
    return list(map(float, printed.split()))


def first_large_fit():
    heading("The first fit of 1M x 8, k=16: seconds beyond the second")

    def wait(cache):
        table = "frame_of(mixture(1_000_000, 8, 16))"
        first, second = fit_seconds(table, "k=16", 2, NUMBA_CACHE_DIR=cache)
        return first - second

    waits = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            waits.append([wait(cache), wait(cache)])
    after_installing, later = np.median(waits, axis=0)
    print(f"  later processes wait {later:.2f} s")
    target("after installing", after_installing, at_most=12, unit=" s")


def first_small_fits():
    heading("With an empty cache, beside NumPy alone")
    for name, (table, arguments) in SMALL_FITS.items():
        with tempfile.TemporaryDirectory() as cache:
            (seconds,) = fit_seconds(table, arguments, 1, NUMBA_CACHE_DIR=cache)
        (in_numpy,) = fit_seconds(table, arguments, 1, NUMBA_DISABLE_JIT="1")
        print(f"  {name}: {seconds:.2f} s, and {in_numpy:.2f} s in NumPy")
        target("over NumPy's time, with a tenth for noise", seconds / in_numpy, at_most=1.1)


def main():
    heading("A whole script on the loans, in a new process")
    loans = Path(os.environ.get("KMEANS_FRAMES_DATASETS", "")) / "clustering.csv"
    scripts = {"kmeans_frames": OUR_SCRIPT, "scikit-learn": THEIR_SCRIPT}
    path = loans if loans.exists() else LOANS
    seconds, _ = in_turns({who: partial(python, code, path) for who, code in scripts.items()})
    print("  " + ", ".join(f"{who} {taken:.2f} s" for who, taken in seconds.items()))
    target("beside scikit-learn", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=1)

    first_large_fit()
    first_small_fits()
