"""How often choose_k is right, beside the elbow and the silhouette, and how long it takes."""

from functools import cache, partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import frame_of, measurements, mixture, real

KS = range(1, 13)
RANGES = {"k=1..12": KS, "k left out": None}
FIT_SEEDS = range(3)
SEEDS = range(770_000, 770_087)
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
KNOWN = {"s1": 15, "s2": 15, "a1": 20, "a3": 50, "unbalance": 8}


def blob_set(seed):
    """2 to 30 unit Gaussians in 2 to 8 columns; every other set has uneven sizes."""
    random = np.random.default_rng(seed)
    k = 2 + seed % 29
    width = random.integers(2, 9)
    reach = max(12, 4 * k ** (1 / width))
    centers = []
    while len(centers) < k:
        center = random.uniform(-reach, reach, width)
        if all(np.linalg.norm(center - other) >= LEAST_APART for other in centers):
            centers.append(center)
    sizes = random.integers(30, 300, k) if seed % 2 else 120
    return random.normal(np.repeat(centers, sizes, axis=0)), k


def noise_set(make, seed):
    random = np.random.default_rng(seed)
    return make(random, (random.integers(200, 2000), random.integers(2, 9)))


def choose(df, ks=None, **options):
    return kf.choose_k(df, df.columns, ks, **options)


def answers(choice):
    """Our k, the elbow, and the k with the best silhouette."""
    return choice.k, choice.elbow or 1, int(choice.table["k"][choice.table["Silhouette"].idxmax()])


def agreement(df, classes, **options):
    """For each range, the agreement kept by each answer, and by the best of the three printed."""

    @cache
    def rand(k):
        return adjusted_rand_score(classes, kf.fit(df, df.columns, k, **options).frame["Cluster"])

    kept = []
    for ks in RANGES.values():
        choice = choose(df, ks, **options)
        shortlisted = max(map(rand, (choice.k, *choice.runners_up)))
        kept.append([*map(rand, answers(choice)), shortlisted])
    return np.minimum(np.array(kept) / max(map(rand, KS)), 1)


def labelled(folder):
    heading(f"choose_k on {folder}: adjusted Rand index at k, over the best at any k to 12")
    if (index := real(f"{folder}/index")) is None:
        return
    kept = []
    for place, row in enumerate(index.fillna("").itertuples()):
        df = real(f"{folder}/{row.table}")
        options = {"scale": row.scale or None, "seed": place % len(FIT_SEEDS)}
        kept.append(agreement(df.drop(columns="label"), df.label, **options))
    for name, means in zip(RANGES, np.mean(kept, axis=0), strict=True):
        ours, elbow, silhouette, shortlisted = means
        target(f"{name}, kept by .k", ours, at_least=0.75, unit="")
        print(f"  the elbow {elbow:.3f}, the best silhouette {silhouette:.3f}")
        target(f"{name}, over the elbow", ours / elbow, at_least=1)
        target(f"{name}, kept by the best of three", shortlisted, at_least=0.9, unit="")


def generated():
    heading("choose_k on generated sets, with k left out")
    right = []
    for seed in SEEDS:
        values, k = blob_set(seed)
        right.append(choose(frame_of(values), seed=seed % len(FIT_SEEDS)).k == k)
    target(f"blobs, {len(right)} sets", 100 * np.mean(right), at_least=95, unit="%")
    for name, make in NOISE.items():
        right = [choose(frame_of(noise_set(make, seed))).verdict == "none" for seed in SEEDS[:24]]
        target(f'{name} noise called "none"', 100 * np.mean(right), at_least=95, unit="%")


def known():
    heading("choose_k on sets with known clusters, on customers and on loans, with k left out")
    for name, true in KNOWN.items():
        if (df := measurements(name)) is not None:
            right = [choose(df, seed=seed).k == true for seed in FIT_SEEDS]
            target(f"{name}: seeds that give {true}", sum(right), at_least=len(right), unit="")
    if (df := real("Mall_Customers")) is not None:
        fives = sum(kf.choose_k(df, df.columns[3:5], seed=seed).k == 5 for seed in range(30))
        target("Mall_Customers: seeds that give 5", fives, at_least=30, unit="")
    if (df := measurements("clustering")) is not None:
        choices = [choose(df, seed=seed) for seed in FIT_SEEDS]
        right = [(choice.verdict, choice.k) == ("none", 3) for choice in choices]
        target('loans: seeds that give "none" and 3', sum(right), at_least=len(right), unit="")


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
    labelled("labelled")
    labelled("labelled_more")
    generated()
    known()
