"""What a new process pays: imports, and compiling."""

import os
import tempfile
from functools import partial
from pathlib import Path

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
LARGE_FIT = """
import time, kmeans_frames
from benchmarks.tables import frame_of, mixture
df = frame_of(mixture(1_000_000, 8, 16))
for _ in range(2):
    started = time.perf_counter()
    df.kmeans.fit(df.columns, 16, distances="nearest")
    print(time.perf_counter() - started)
"""


def main():
    heading("A whole script on the loans, in a new process")
    loans = Path(os.environ.get("KMEANS_FRAMES_DATASETS", "")) / "clustering.csv"
    scripts = {"kmeans_frames": OUR_SCRIPT, "scikit-learn": THEIR_SCRIPT}
    path = loans if loans.exists() else LOANS
    seconds, _ = in_turns({who: partial(python, code, path) for who, code in scripts.items()})
    print("  " + ", ".join(f"{who} {taken:.2f} s" for who, taken in seconds.items()))
    target("beside scikit-learn", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=1)

    heading("The first large fit of a process: seconds beyond the second")
    with tempfile.TemporaryDirectory() as cache:
        waits = []
        for _ in range(2):
            printed = python(LARGE_FIT, env={**os.environ, "NUMBA_CACHE_DIR": cache})
            first, second = map(float, printed.split())
            waits.append(first - second)
        kernels = sorted(
            path.name.split(".")[1].rsplit("_", 1)[0] for path in Path(cache).rglob("*.nbc")
        )
    print(f"  compiled {', '.join(kernels)}; later processes wait {waits[1]:.2f} s")
    target("after installing", waits[0], at_most=10, unit=" s")
