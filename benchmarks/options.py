"""Groups, metrics and categories."""

import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, memory_status, python, target
from benchmarks.speed import from_start, start_for
from benchmarks.tables import frame_of, grouped, mixture

COLUMNS = ["x0", "x1", "x2", "x3"]


def groups():
    heading("2,000 groups of 200 rows x 4, k=3")
    df, more = grouped(2000), grouped(8000)

    def ours(table):
        return kf.fit(table, COLUMNS, 3, by="shop", distances="nearest").cost

    def loop():
        model = KMeans(3, n_init=10, random_state=0)
        return sum(model.fit(rows[COLUMNS]).inertia_ for _, rows in df.groupby("shop"))

    calls = {"ours": partial(ours, df), "loop": loop, "more": partial(ours, more)}
    seconds, costs = in_turns(calls, runs=3)
    print(f"  kmeans_frames {seconds['ours']:.2f} s, a loop of n_init=10 {seconds['loop']:.2f} s")
    target("beside the loop", seconds["loop"] / seconds["ours"], at_least=4)
    target("cost over the loop's", 100 * (costs["ours"] / costs["loop"] - 1), at_most=0, unit="%")
    target("time for 4 times the groups", seconds["more"] / seconds["ours"], at_most=4.8)


def metrics():
    heading("Metrics at 1M x 8, k=16: the same start, up to 50 iterations")
    df = frame_of(values := mixture(1_000_000, 8, 16))
    run = partial(from_start, df, start_for(values, 16), 50)
    seconds, found = in_turns(
        {x: partial(run, metric=x) for x in ("euclidean", "manhattan", "cosine")}
    )
    each = {metric: seconds[metric] / result.iterations for metric, result in found.items()}
    print("  " + ", ".join(f"{metric} {taken * 1000:.1f} ms" for metric, taken in each.items()))
    for metric in ("manhattan", "cosine"):
        target(f"{metric} time per iteration", each[metric] / each["euclidean"], at_most=4)


def print_category_figures(way, path):
    """Run in a process of its own, so that the peak is this fit's."""
    df = {"pandas": pd.read_parquet, "Polars": pl.read_parquet, "lazy": pl.scan_parquet}[way](path)
    fit = partial(kf.fit, df, k=8, distances="nearest")
    calls = {
        "without": lambda: fit(columns=COLUMNS).cost,
        "with": lambda: fit(columns=[*COLUMNS, "shop"], categorical="shop").cost,
    }
    seconds, _ = in_turns(calls)
    print(seconds["with"], seconds["without"], memory_status("VmHWM"))


def category():
    heading("1M rows of 4 numbers and a category of 1,000 levels, k=8")
    if sys.platform != "linux":
        print("skipped: it needs Linux")
        return
    levels = np.random.default_rng(0).integers(1000, size=1_000_000)
    df = frame_of(mixture(1_000_000, 4, 8)).assign(shop=[f"shop {level}" for level in levels])
    with tempfile.TemporaryDirectory() as folder:
        df.to_parquet(path := f"{folder}/shops.parquet")
        for way in ("pandas", "Polars", "lazy"):
            code = f"from benchmarks.options import *; print_category_figures({way!r}, {path!r})"
            seconds, without, peak = map(float, python(code).split())
            print(f"  {way}: {seconds:.2f} s, and {without:.2f} s without the category")
            target("time beside that", seconds / without, at_most=3)
            target("the whole process's peak memory", peak / 1e9, at_most=1, unit=" GB")


def main():
    groups()
    metrics()
    category()
