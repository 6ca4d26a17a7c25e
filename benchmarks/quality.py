"""The default fit's cost, beside published values and the peers, over seeds 0 to 4."""

import importlib.util
from functools import partial
from itertools import count

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import REAL, measurements, real

SEEDS = range(5)
LABELLED = ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "dim32", "birch1", "birch2"]
BEST_LOAN_COST = 151_285_948.945
OURS, TEN = "kmeans_frames", "scikit-learn, n_init=10"


def ours(df, k, seed):
    result = kf.fit(df, df.columns, k, seed=seed, distances="nearest")
    return result.cost, result.centroids[df.columns].to_numpy()


def estimator(kind, df, k, seed, **options):
    model = kind(n_clusters=k, random_state=seed, **options).fit(df.to_numpy())
    return model.inertia_, model.cluster_centers_


def contenders():
    everyone = {
        OURS: ours,
        "scikit-learn": partial(estimator, KMeans),
        TEN: partial(estimator, KMeans, n_init=10),
    }
    if importlib.util.find_spec("bkmeans"):
        from bkmeans import BKMeans

        return everyone | {"bkmeans": partial(estimator, BKMeans)}
    print("  bkmeans: absent")
    return everyone


def excesses(status):
    """Our percentage over the published cost in each run, having printed everyone's."""
    heading(f"Published costs: {status}")
    known, found = real("best_known").query(f"status == '{status}'"), {}
    problems = [(measurements(name), k, cost) for name, k, cost, _ in known.itertuples(index=False)]
    for who, fit in contenders().items():
        over = [fit(df, k, seed)[0] / cost - 1 for df, k, cost in problems for seed in SEEDS]
        found[who] = over = 100 * np.array(over)
        mean, worst, share = over.mean(), over.max(), np.mean(over <= 0.01)
        print(f"  {who:24} mean {mean:+.3f}%, worst {worst:+.2f}%, {share:.0%} within 0.01%")
    return found[OURS]


def published():
    proven = excesses("proven_optimal")
    target("mean excess", proven.mean(), at_most=0.05, unit="%")
    target("runs within 0.01%", 100 * np.mean(proven <= 0.01), at_least=90, unit="%")
    target("worst excess", proven.max(), at_most=1.5, unit="%")
    target("mean saving", -excesses("upper_bound").mean(), at_least=0.5, unit="%")


def centroid_index(found, true):
    """The centroids of one set that are nearest to none of the other's."""
    apart = cdist(found, true)
    return len(true) - min(len(set(apart.argmin(axis=axis))) for axis in (0, 1))


def labelled():
    heading("Labelled sets: runs that find every true cluster")
    sets = [(measurements(x), real(x).groupby("label").mean().to_numpy()) for x in LABELLED]
    shares = {}
    for who, fit in contenders().items():
        missed = [
            centroid_index(fit(df, len(true), seed)[1], true) for df, true in sets for seed in SEEDS
        ]
        shares[who] = 100 * missed.count(0) / len(missed)
        print(f"  {who:24} {missed.count(0)} of {len(missed)}", flush=True)
    target("runs with centroid index 0", shares[OURS], at_least=100, unit="%")


def race(df, k):
    """Our median time over that of ten starts, and our mean cost over theirs."""
    fits = {OURS: ours, TEN: partial(estimator, KMeans, n_init=10)}
    costs, seeds = {who: [] for who in fits}, {who: count(-1) for who in fits}

    def run(who):
        costs[who].append(fits[who](df, k, max(next(seeds[who]), 0))[0])

    seconds, _ = in_turns({who: partial(run, who) for who in fits})
    means = {who: np.mean(each[1:]) for who, each in costs.items()}
    for who in fits:
        print(f"  {who:24}{seconds[who] * 1000:9.1f} ms   mean cost {means[who]:.7g}")
    return seconds[OURS] / seconds[TEN], means[OURS] / means[TEN]


def loans():
    heading("Loans, k=3: seeds of 100 that find the best clustering")
    df, hits = measurements("clustering"), {}
    for who, fit in contenders().items():
        hits[who] = sum(abs(fit(df, 3, seed)[0] - BEST_LOAN_COST) < 0.01 for seed in range(100))
        print(f"  {who:24} {hits[who]}")
    target("seeds", hits[OURS], at_least=99, unit="")
    target("time, as a multiple of ten starts'", race(df, 3)[0], at_most=4)


def large():
    for name, k in REAL.items():
        heading(f"{name}, k={k}")
        time, cost = race(measurements(name), k)
        target("speed beside ten starts", 1 / time, at_least=3)
        target("cost over theirs", 100 * (cost - 1), at_most=0, unit="%")


def main():
    if real("best_known") is not None:
        for part in (loans, published, labelled, large):
            part()
