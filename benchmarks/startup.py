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
TWO_FITS = """
import time, kmeans_frames
from benchmarks.tables import frame_of, grouped, mixture
df = {}
for _ in range(2):
    started = time.perf_counter()
    df.kmeans.fit({}, distances="nearest")
    print(time.perf_counter() - started)
"""


def first_fit(name, table, arguments, most):
    heading(f"The first fit of {name}: seconds beyond the second")

    def wait(cache):
        printed = python(TWO_FITS.format(table, arguments), env={**os.environ, **cache})
        first, second = map(float, printed.split())
        return first - second

    waits = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            waits.append([wait({"NUMBA_CACHE_DIR": folder}) for _ in range(2)])
    after_installing, later = np.median(waits, axis=0)
    print(f"  later processes wait {later:.2f} s")
    target("after installing", after_installing, at_most=most, unit=" s")


def main():
    heading("A whole script on the loans, in a new process")
    loans = Path(os.environ.get("KMEANS_FRAMES_DATASETS", "")) / "clustering.csv"
    scripts = {"kmeans_frames": OUR_SCRIPT, "scikit-learn": THEIR_SCRIPT}
    path = loans if loans.exists() else LOANS
    seconds, _ = in_turns({who: partial(python, code, path) for who, code in scripts.items()})
    print("  " + ", ".join(f"{who} {taken:.2f} s" for who, taken in seconds.items()))
    target("beside scikit-learn", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=1)

    first_fit("1M x 8, k=16", "frame_of(mixture(1_000_000, 8, 16))", "df.columns, 16", most=6)
    first_fit("2,000 small groups", "grouped(2000)", "df.columns[:4], 3, by='shop'", most=10)
