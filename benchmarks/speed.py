"""Whole calls from a frame, warm, beside the peers."""

import itertools
import statistics
import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

import kmeans_frames as kf
from benchmarks import peers
from benchmarks.measuring import heading, in_turns, target, timed
from benchmarks.tables import EVERYDAY, REAL, cost_of, embeddings, frame_of, measurements, mixture
from kmeans_frames import sklearn as estimator

# Rows, columns and k, with the ratio wanted, if any. The rest show that none is a lucky shape.
SAME_START = {
    (1_000_000, 2, 3): 5,
    (1_000_000, 8, 16): 6,
    (200_000, 32, 64): 6,
    (1_200_000, 3, 4): None,
    (700_000, 11, 20): None,
    (250_000, 25, 50): None,
}
DEFAULT_CALL = {
    (1_000_000, 2, 3): 4,
    (1_000_000, 8, 16): 3,
    (200_000, 32, 64): 2.5,
    (100_000, 128, 64): 2,
}
LABELS_ALONE = [(1_000_000, 2, 3), (1_000_000, 8, 16), (200_000, 32, 64), (50_000, 100, 10)]
# A peer that takes this many times as long as another is timed only once.
OUT_OF_THE_RACE = 1.5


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
    seconds, found = {}, {}
    for who, run in others.items():
        run(df[: 50 * k], start, 1)  # imports are not timed
        seconds[who], found[who] = timed(partial(run, df, start, iterations))
    close = OUT_OF_THE_RACE * min(seconds.values())
    calls = {"kmeans_frames": from_start} | {x: others[x] for x in others if seconds[x] < close}
    medians, last = in_turns(
        {who: partial(run, df, start, iterations) for who, run in calls.items()}
    )
    seconds, found = seconds | medians, found | last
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
            "scikit-learn": lambda: (
                KMeans(k, random_state=next(seeds["theirs"])).fit(peers.matrix_of(df)).inertia_
            ),
        }
    )
    for who, taken in seconds.items():
        print(f"  {who:22}{taken * 1000:9.1f} ms   cost {found[who]:.6g}")
    return seconds["scikit-learn"] / seconds["kmeans_frames"], found["kmeans_frames"]


def beside_ten_starts(df, k):
    """Our median seconds and theirs over a few seeds, and our mean cost over theirs."""
    ours, theirs = [], []

    def our_fit():
        ours.append(kf.fit(df, df.columns, k, scale="standard", seed=len(ours)).cost)

    def their_fit():
        model = KMeans(k, n_init=10, random_state=len(theirs))
        theirs.append(model.fit(StandardScaler().fit_transform(df)).inertia_)

    seconds, _ = in_turns({"ours": our_fit, "theirs": their_fit}, 5 if len(df) > 1000 else 25)
    return seconds["ours"], seconds["theirs"], np.mean(ours) / np.mean(theirs)


def everyday_tables():
    heading("Everyday tables, standardised: the default call beside n_init=10, kernels loaded")
    ratios = []
    for name, k in EVERYDAY.items():
        if (df := measurements(name)) is None:
            return
        ours, theirs, cost = beside_ten_starts(df, k)
        ratios.append(theirs / ours)
        print(
            f"  {f'{name} {df.shape}, k={k}':38}{ours * 1000:7.1f} ms against {theirs * 1000:7.1f}:"
            f" {ratios[-1]:.2f}x, cost {cost - 1:+.2%}"
        )
    target("the least ratio", min(ratios), at_least=1)
    target("the geometric mean", statistics.geometric_mean(ratios), at_least=2.5)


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
    target("beside scikit-learn", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=2.5)


def labels_alone(name, values, k):
    heading(f"predict of labels alone, {name}, k={k}")
    df = frame_of(values).set_axis(range(values.shape[1]), axis=1)
    options = {"init": start_for(values, k), "n_init": 1}
    ours = estimator.KMeans(k, **options).fit(values[:5000])
    theirs = KMeans(k, **options).fit(values[:5000])
    others = peers.predictors(theirs)
    for what, predict, rows in (
        ("the estimator, on an array", ours.predict, values),
        ("the estimator, on a frame", ours.predict, df),
        ("predict, on a frame", partial(kf.predict, model=ours.model_, distances="none"), df),
    ):
        calls = {"ours": predict, **others}
        seconds, _ = in_turns({who: partial(call, rows) for who, call in calls.items()})
        print("  " + ", ".join(f"{who} {taken * 1000:.1f} ms" for who, taken in seconds.items()))
        target(what, min(seconds[who] for who in others) / seconds["ours"], at_least=1.5)
    calls = {
        "ours": partial(ours.predict, values[:1]),
        "theirs": partial(theirs.predict, values[:1]),
    }
    seconds, _ = in_turns(calls, runs=200)
    target("one row, over scikit-learn's time", seconds["ours"] / seconds["theirs"], at_most=2)


def predict_labels():
    for rows, width, k in LABELS_ALONE:
        labels_alone(f"{rows:,} x {width}", mixture(rows, width, k), k)
    if (values := embeddings()) is not None:
        for k in (20, 200):
            labels_alone("embeddings of AG News", values, k)


def same_starts():
    for (rows, width, k), wanted in SAME_START.items():
        same_start(f"{rows:,} x {width}", frame_of(mixture(rows, width, k)), k, 50, wanted)


def real_tables():
    for name, k in REAL.items():
        if (df := measurements(name)) is not None:
            same_start(name, df, k, 50)


def default_calls():
    for (rows, width, k), wanted in DEFAULT_CALL.items():
        df = frame_of(mixture(rows, width, k))
        ratio, cost = default_call(f"{rows:,} x {width}", df, k)
        target("beside scikit-learn's default", ratio, at_least=wanted)
        best_of_ten = KMeans(k, n_init=10, random_state=0).fit(df).inertia_
        target("cost over its n_init=10", 100 * (cost / best_of_ten - 1), at_most=0.1, unit="%")
    noise = frame_of(np.random.default_rng(0).standard_normal((1_000_000, 8)))
    ratio, _ = default_call("1,000,000 x 8 of noise, to a fixed point", noise, 8)
    target("time, as a multiple of scikit-learn's default", 1 / ratio, at_most=2)


def main():
    for part in (everyday_tables, same_starts, real_tables, default_calls):
        part()
    predict()
    predict_labels()
