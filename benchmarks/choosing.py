"""How often choose_k is right, beside the elbow and the silhouette, and how long it takes."""

from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import frame_of, measurements, mixture, real

KS, FIT_SEEDS = range(1, 13), range(5)
SEEDS = range(770_000, 770_096)
LEAST_APART = 5
NOISE = {
    "uniform": lambda random, shape: random.random(shape),
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "correlated": lambda random, shape: (
        random.normal(size=shape) @ random.normal(size=shape[1:] * 2)
    ),
    "lognormal": lambda random, shape: random.lognormal(size=shape),
    "heavy-tailed": lambda random, shape: random.standard_t(3, shape),
}
KNOWN = {"s1": 15, "s2": 15, "a1": 20, "unbalance": 8}


def blob_set(seed):
    """2 to 9 unit Gaussians in 2 to 8 columns; every other eight sets have uneven sizes."""
    random = np.random.default_rng(seed)
    k, width = 2 + seed % 8, random.integers(2, 9)
    while pdist(centers := random.uniform(-12, 12, (k, width))).min() < LEAST_APART:
        pass
    sizes = random.integers(30, 300, k) if seed // 8 % 2 else 120
    return random.normal(np.repeat(centers, sizes, axis=0)), k


def noise_set(make, seed):
    random = np.random.default_rng(seed)
    return make(random, (random.integers(200, 2000), random.integers(2, 9))), 1


def answers(choice):
    """Our k, the elbow, and the k with the best silhouette."""
    return choice.k, choice.elbow or 1, int(choice.table["k"][choice.table["Silhouette"].idxmax()])


def agreement(df, classes, scale, seed):
    """Each answer, and its adjusted Rand index as a share of the best at any k."""
    fits = {k: kf.fit(df, df.columns, k, scale=scale, seed=seed) for k in KS}
    rand = {k: adjusted_rand_score(classes, fit.frame["Cluster"]) for k, fit in fits.items()}
    ks = answers(kf.choose_k(df, df.columns, KS, scale=scale, seed=seed))
    return ks, [rand[k] / max(rand.values()) for k in ks]


def labelled():
    heading("choose_k on labelled tables: adjusted Rand index at k, over the best at any k")
    if (index := real("labelled/index")) is None:
        return
    chosen, kept = [], []
    for name, scale in index.fillna("").itertuples(index=False):
        df = real(f"labelled/{name}")
        runs = map(partial(agreement, df.drop(columns="label"), df.label, scale or None), FIT_SEEDS)
        ks, shares = map(np.array, zip(*runs, strict=True))
        chosen.append(set(ks[:, 0].tolist()))
        kept.append(shares.mean(axis=0))
        print(
            f"  {name}: k={ks[:, 0]}", "{:.2f}; elbow {:.2f}, silhouette {:.2f}".format(*kept[-1])
        )
    ours, elbow, silhouette = np.mean(kept, axis=0)
    target("mean agreement", ours, at_least=0.9, unit="")
    print(f"  the elbow {elbow:.3f}, the best silhouette {silhouette:.3f}")
    target('tables ever called "none"', sum(1 in ks for ks in chosen), at_most=0, unit="")
    target(
        "tables with one k for all seeds", sum(len(x) == 1 for x in chosen), at_least=11, unit=""
    )


def share_right(name, sets):
    right = []
    for place, (values, k) in enumerate(sets):
        choice = kf.choose_k(df := frame_of(values), df.columns, KS, seed=place % len(FIT_SEEDS))
        right.append(np.equal(answers(choice), k))
    ours, elbow, silhouette = 100 * np.mean(right, axis=0)
    target(f"{name}, {len(right)} sets", ours, at_least=95, unit="%")
    print(f"  the elbow {elbow:.0f}%, the best silhouette {silhouette:.0f}%")


def generated():
    heading("choose_k on generated sets, which take the seeds in turn")
    share_right("blobs", map(blob_set, SEEDS))
    for name, make in NOISE.items():
        share_right(f"{name} noise", map(partial(noise_set, make), SEEDS[:24]))


def known():
    heading("choose_k on sets with known clusters, k=1..25, and on customers")
    for name, true in KNOWN.items():
        if (df := measurements(name)) is not None:
            ks = [answers(kf.choose_k(df, df.columns, range(1, 26), seed=x)) for x in FIT_SEEDS]
            right = sum(k == true for k, _, _ in ks)
            target(f"{name}: seeds that give {true}", right, at_least=len(ks), unit="")
            print(f"  the elbow {ks[0][1]}, the best silhouette {ks[0][2]}")
    if (df := real("Mall_Customers")) is not None:
        fives = sum(kf.choose_k(df, df.columns[3:5], seed=seed).k == 5 for seed in range(30))
        target("Mall_Customers: seeds that give 5", fives, at_least=30, unit="")
    if (df := measurements("clustering")) is not None:
        choices = [kf.choose_k(df, df.columns, KS, seed=seed) for seed in FIT_SEEDS]
        right = sum((each.verdict, each.elbow) == ("none", 3) for each in choices)
        target('loans: seeds that give "none" and elbow 3', right, at_least=len(choices), unit="")


def speed():
    heading("choose_k on 1M x 8, k=1..12")
    df = frame_of(mixture(1_000_000, 8, 4))
    calls = {
        "kmeans_frames": partial(kf.choose_k, df, df.columns, KS, progress=False),
        "scikit-learn": lambda: [KMeans(k, random_state=0).fit(df) for k in KS],
    }
    seconds, _ = in_turns(calls, runs=2)
    print("  " + ", ".join(f"{who} {taken:.2f} s" for who, taken in seconds.items()))
    target("beside a loop of fits", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=1)


def many_clusters():
    heading("scores() on 30,000 x 8, k=1,000")
    df = frame_of(mixture(30_000, 8, 1000))
    fit = partial(kf.fit, df, df.columns, 1000, distances="nearest", progress=False)
    seconds, _ = in_turns({"fit": fit, "scores": fit().scores}, runs=1)
    print("  " + ", ".join(f"{what} {taken:.2f} s" for what, taken in seconds.items()))
    target("scores over the fit", seconds["scores"] / seconds["fit"], at_most=3)

    heading("scores() and align_to on 60,000 x 2, k=30,000")
    df = frame_of(mixture(60_000, 2, 10))
    fit = partial(kf.fit, df, df.columns, init=df[:30_000], distances="nearest", progress=False)
    result = fit()
    aligned = partial(refusal, fit, k=30_000, init="k-means++", align_to=result.model)
    seconds, outcomes = in_turns({"fit": fit, "scores": result.scores, "align": aligned}, runs=1)
    print("  " + ", ".join(f"{what} {taken:.2f} s" for what, taken in seconds.items()))
    print(f"  {outcomes['align']}")
    target("scores over a fit from given centroids", seconds["scores"] / seconds["fit"], at_most=3)
    target("the refusal of align_to over that fit", seconds["align"] / seconds["fit"], at_most=0.1)


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kf.KMeansError as error:
        return str(error).splitlines()[0]
    raise AssertionError("it was not refused")


def main():
    speed()
    many_clusters()
    labelled()
    generated()
    known()
