"""Groups and metrics."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.speed import from_start, start_for
from benchmarks.tables import frame_of, mixture

COLUMNS = ["x0", "x1", "x2", "x3"]


def grouped(count):
    df = frame_of(np.vstack([mixture(200, 4, 3, seed) for seed in range(count)]))
    return df.assign(shop=np.repeat(np.arange(count), 200)).sample(frac=1, random_state=0)


def groups():
    heading("2,000 groups of 200 rows x 4, k=3")
    df, more = grouped(2000), grouped(8000)

    def ours(table):
        return kf.fit(table, COLUMNS, 3, by="shop", distances="nearest").cost

    def loop():
        model = KMeans(3, n_init=10, random_state=0)
        return sum(model.fit(rows[COLUMNS]).inertia_ for _, rows in df.groupby("shop"))

    seconds, costs = in_turns(
        {"ours": partial(ours, df), "loop": loop, "more": partial(ours, more)}
    )
    print(f"  kmeans_frames {seconds['ours']:.2f} s, a loop of n_init=10 {seconds['loop']:.2f} s")
    target("beside the loop", seconds["loop"] / seconds["ours"], at_least=5)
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


def main():
    groups()
    metrics()
