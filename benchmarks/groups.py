"""A fit with `by` from Parquet through Polars, each size in a process of its own. Linux only."""

import json
import sys
import tempfile

import numpy as np
import polars as pl

import kmeans_frames as kf
from benchmarks.measuring import heading, memory_status, python, target, timed
from benchmarks.tables import frame_of, mixture

COLUMNS, K, FILE_ROWS, GROUP_ROWS = ["x0", "x1", "x2", "x3"], 8, 1_000_000, 50_000
# Time is compared with that for this many times fewer groups, of the same size.
FEWER = 5


def write(folder, rows):
    """Shops whose rows are scattered through the files, each with eight Gaussians that touch."""
    shops = rows // GROUP_ROWS
    centers = np.random.default_rng(0).normal(0, 4, (shops, K, len(COLUMNS)))
    for number in range(rows // FILE_ROWS):
        random = np.random.default_rng([1, number])
        shop, cluster = (random.integers(most, size=FILE_ROWS) for most in (shops, K))
        table = pl.DataFrame(random.normal(centers[shop, cluster]), COLUMNS)
        table.with_columns(shop=shop).write_parquet(f"{folder}/{number:03}.parquet")


def print_run(folder):
    kf.fit(frame_of(mixture(300_000, 4, K)), COLUMNS, K)  # loads the kernels
    df = pl.scan_parquet(folder)
    seconds, result = timed(lambda: kf.fit(df, COLUMNS, K, by="shop"))
    peak = memory_status("VmHWM") / 1e9
    held = kf.fit(df.filter(shop=0).collect(), COLUMNS, K)
    excess = 100 * abs(result.summary().filter(shop=0)["Cost"].sum() / held.cost - 1)
    print(json.dumps({"seconds": seconds, "peak": peak, "excess": excess}))


def run(rows):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, rows)
        found = json.loads(python(f"from benchmarks.groups import *; print_run({folder!r})"))
    print(f"  {rows:10,} rows: {found['seconds']:.1f} s, peak {found['peak']:.2f} GB", flush=True)
    return found


def main(rows=50_000_000):
    heading(f"{rows:,} rows x 4 in {rows // GROUP_ROWS:,} groups from Parquet, k={K}")
    if sys.platform != "linux":
        print("skipped: it needs Linux")
        return
    small, large = run(rows // FEWER), run(rows)
    target("peak", large["peak"], at_most=1.5, unit=" GB")
    target("time beside a fifth of the groups", large["seconds"] / small["seconds"], at_most=FEWER)
    target("one group's cost beside that in memory", large["excess"], at_most=1e-9, unit="%")
