"""Peak resident memory of a fit, beyond its input and output. Linux only."""

import sys
from pathlib import Path

import kmeans_frames as kf
from benchmarks.measuring import heading, memory_status, python, target
from benchmarks.tables import frame_of, mixture

ROWS, WIDTH, K = 10_000_000, 8, 16


def ours(df):
    return kf.fit(df, df.columns, K, distances="nearest").frame[["Cluster", "Distance"]]


def theirs(df):
    from sklearn.cluster import KMeans

    return KMeans(K, random_state=0).fit(df).labels_


def print_bytes_per_row(fit):
    df = frame_of(mixture(ROWS, WIDTH, K))
    fit(df[:200_000])  # imports and compiling are not the table's doing
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = memory_status("VmRSS")
    output = fit(df)
    peak = memory_status("VmHWM")
    size = output.nbytes if output.ndim == 1 else output.memory_usage().sum()
    print((peak - before - size) / ROWS)


def main():
    heading("Memory at 10M x 8, k=16: bytes a row beyond input and output")
    if sys.platform != "linux":
        print("skipped: it needs Linux")
        return
    code = "from benchmarks.memory import *; print_bytes_per_row({})"
    our_bytes, their_bytes = (float(python(code.format(who))) for who in ("ours", "theirs"))
    print(f"  kmeans_frames {our_bytes:.0f}, scikit-learn {their_bytes:.0f}")
    target("beyond one copy of the columns", our_bytes - 8 * WIDTH, at_most=32, unit=" bytes")
