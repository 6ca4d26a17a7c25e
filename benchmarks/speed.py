"""Whole calls from a frame, warm, beside the peers."""

import itertools
import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks import peers
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import REAL, cost_of, frame_of, measurements, mixture

NARROW = [(1_000_000, 2, 3, 4), (1_000_000, 8, 16, 4), (200_000, 32, 64, 3)]


def start_for(values, k):
    distinct = np.unique(values[:: max(len(values) // (50 * k), 1)], axis=0)
    return np.random.default_rng(1).permutation(distinct)[:k]


def from_start(df, start, iterations, **options):
    is_vector = df.shape[1] < start.shape[1]
    init = pl.DataFrame({df.columns[0]: start} if is_vector else start.T.tolist(), list(df.columns))
    with warnings.catch_warnings(action="ignore", category=kf.ConvergenceWarning):
        return kf.fit(
            df, df.columns, init=init, max_iter=iterations, distances="nearest", **options
        )


def same_start(name, df, k, iterations, wanted=None):
    heading(f"{name}, k={k}: the same start, up to {iterations} iterations")
    values = peers.matrix_of(df)
    start = start_for(values, k)
    others = peers.installed(wide=values.shape[1] > 100)
    calls = {"kmeans_frames": from_start, **others}
    seconds, found = in_turns(
        {who: partial(run, df, start, iterations) for who, run in calls.items()}
    )
    ours = found.pop("kmeans_frames")
    costs = {"kmeans_frames": ours.cost, **{who: cost_of(values, at) for who, at in found.items()}}
    for who, taken in seconds.items():
        print(f"  {who:22}{taken * 1000:9.1f} ms   cost {costs[who]:.6g}")
    ratio = min(seconds[who] for who in others) / seconds["kmeans_frames"]
    if wanted:
        target(f"{ours.iterations} iterations, beside the fastest peer", ratio, at_least=wanted)
    else:
        print(f"  {ours.iterations} iterations, {ratio:.3g}x the fastest peer")


def default_call(name, df, k):
    heading(f"{name}, k={k}: the default call")
    seeds = {"ours": itertools.count(), "theirs": itertools.count()}
    seconds, found = in_turns(
        {
            "kmeans_frames": lambda: (
                kf.fit(df, df.columns, k, seed=next(seeds["ours"]), distances="nearest").cost
            ),
            "scikit-learn": lambda: KMeans(k, random_state=next(seeds["theirs"])).fit(df).inertia_,
        }
    )
    for who, taken in seconds.items():
        print(f"  {who:22}{taken * 1000:9.1f} ms   cost {found[who]:.6g}")
    return seconds["scikit-learn"] / seconds["kmeans_frames"], found["kmeans_frames"]


def predict():
    heading("predict, 10M x 8, k=16")
    df = frame_of(mixture(10_000_000, 8, 16))
    ours, theirs = kf.fit(df[:50_000], df.columns, 16).model, KMeans(16).fit(df[:50_000])
    seconds, _ = in_turns(
        {
            "kmeans_frames": lambda: kf.predict(df, ours, distances="nearest"),
            "scikit-learn": lambda: theirs.predict(df),
        }
    )
    print("  " + ", ".join(f"{who} {taken * 1000:.0f} ms" for who, taken in seconds.items()))
    target("beside scikit-learn", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=2)


def same_starts():
    for rows, width, k, wanted in NARROW:
        same_start(f"{rows:,} x {width}", frame_of(mixture(rows, width, k)), k, 50, wanted)


def wide():
    embeddings = pl.DataFrame({"embedding": mixture(100_000, 384, 256, dtype=np.float32)})
    same_start("100,000 x 384 float32", embeddings, 256, 20, wanted=1.2)


def real_tables():
    for name, k in REAL.items():
        if (df := measurements(name)) is not None:
            same_start(name, df, k, 50)


def default_calls():
    for rows, width, k, _ in NARROW:
        df = frame_of(mixture(rows, width, k))
        ratio, cost = default_call(f"{rows:,} x {width}", df, k)
        target("beside scikit-learn's default", ratio, at_least=2)
        best_of_ten = KMeans(k, n_init=10, random_state=0).fit(df).inertia_
        target("cost over its n_init=10", 100 * (cost / best_of_ten - 1), at_most=0.1, unit="%")
    noise = frame_of(np.random.default_rng(0).standard_normal((1_000_000, 8)))
    ratio, _ = default_call("1,000,000 x 8 of noise, to a fixed point", noise, 8)
    target("time, as a multiple of scikit-learn's default", 1 / ratio, at_most=2)


def main():
    for part in (same_starts, wide, real_tables, default_calls, predict):
        part()
