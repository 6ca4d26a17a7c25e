"""How often choose_k is right, and how long it takes."""

from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import frame_of, measurements, mixture

# No rule in choose_k was tuned on these.
SEEDS = range(770_000, 770_096)
LEAST_APART = 5
NOISE = {
    "uniform": lambda random, shape: random.random(shape),
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "correlated": lambda random, shape: (
        random.normal(size=shape) @ random.normal(size=shape[1:] * 2)
    ),
    "lognormal": lambda random, shape: random.lognormal(size=shape),
}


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


def share_right(name, sets):
    verdicts = []
    for values, k in sets:
        choice = kf.choose_k(df := frame_of(values), df.columns)
        best_silhouette = choice.table["k"][choice.table["Silhouette"].idxmax()]
        verdicts.append([choice.k == k, (choice.elbow or 1) == k, best_silhouette == k])
    ours, knee, silhouette = 100 * np.mean(verdicts, axis=0)
    target(f"{name}, {len(verdicts)} sets", ours, at_least=90, unit="%")
    print(f"  the knee {knee:.0f}%, the best silhouette {silhouette:.0f}%")


def accuracy():
    heading("choose_k on generated sets")
    share_right("blobs", map(blob_set, SEEDS))
    for name, make in NOISE.items():
        share_right(f"{name} noise", map(partial(noise_set, make), SEEDS[:24]))
    heading("choose_k on labelled sets, k=1..25")
    for name, true in {"s1": 15, "s2": 15, "a1": 20, "unbalance": 8}.items():
        if (df := measurements(name)) is not None:
            print(f"  {name}: {kf.choose_k(df, df.columns, range(1, 26)).k} (it has {true})")


def speed():
    heading("choose_k on 1M x 8, k=1..10")
    df = frame_of(mixture(1_000_000, 8, 4))
    seconds, _ = in_turns(
        {
            "kmeans_frames": partial(kf.choose_k, df, df.columns, progress=False),
            "scikit-learn": lambda: [KMeans(k, random_state=0).fit(df) for k in range(1, 11)],
        }
    )
    print("  " + ", ".join(f"{who} {taken:.2f} s" for who, taken in seconds.items()))
    target("beside a loop of fits", seconds["scikit-learn"] / seconds["kmeans_frames"], at_least=1)


def main():
    accuracy()
    speed()
