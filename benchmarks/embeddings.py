"""Wide rows: real embeddings, and shapes beside them."""

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import target
from benchmarks.speed import default_call, same_start
from benchmarks.tables import embeddings, frame_of, mixture

SEEDS = range(3)


def real_embeddings(values):
    df = pl.DataFrame({"embedding": values})
    for k in (20, 200):
        same_start("Embeddings of AG News", df, k, 25, wanted=3)
    same_start("The titles alone", df[: len(df) // 2], 60, 25)
    for k in (20, 200):
        ratio, _ = default_call("Embeddings of AG News", df, k)
        target("beside scikit-learn's single start", ratio, at_least=1)
        ours = np.mean([kf.fit(df, k=k, seed=seed, distances="none").cost for seed in SEEDS])
        best_of_ten = KMeans(k, n_init=10, random_state=0).fit(values).inertia_
        target(
            "mean cost over its n_init=10", 100 * (ours / best_of_ten - 1), at_most=0.05, unit="%"
        )


def main():
    if (values := embeddings()) is not None:
        real_embeddings(values)
    same_start("50,000 x 100", frame_of(mixture(50_000, 100, 10)), 10, 25, wanted=2.5)
    wide = pl.DataFrame({"embedding": mixture(100_000, 384, 256, dtype=np.float32)})
    same_start("100,000 x 384 float32", wide, 256, 20, wanted=3)
