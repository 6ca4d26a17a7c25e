"""Wide rows: real embeddings, and shapes beside them."""

import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.speed import default_call, same_start, start_for
from benchmarks.tables import embeddings, frame_of, mixture
from kmeans_frames import sklearn as estimator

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


def estimator_beside_scikit_learn(name, values, k):
    heading(f"{name}, k={k}: each method of the estimator on an array, beside scikit-learn's")
    options = {"init": start_for(values, k), "n_init": 1, "max_iter": 25, "tol": 0}
    pair = {"ours": estimator.KMeans(k, **options), "theirs": KMeans(k, **options)}
    for method in ("fit", "transform", "score"):
        with warnings.catch_warnings(action="ignore", category=kf.ConvergenceWarning):
            calls = {who: partial(getattr(each, method), values) for who, each in pair.items()}
            seconds, _ = in_turns(calls)
        ours, theirs = 1000 * seconds["ours"], 1000 * seconds["theirs"]
        print(f"  {method:12}{ours:7.1f} ms against {theirs:7.1f}: {theirs / ours:.2f}x")


def main():
    if (values := embeddings()) is not None:
        real_embeddings(values)
        for k in (20, 200):
            estimator_beside_scikit_learn("Embeddings of AG News", values, k)
    estimator_beside_scikit_learn("200,000 x 32", mixture(200_000, 32, 64), 64)
    same_start("50,000 x 100", frame_of(mixture(50_000, 100, 10)), 10, 25, wanted=2.5)
    wide = pl.DataFrame({"embedding": mixture(100_000, 384, 256, dtype=np.float32)})
    same_start("100,000 x 384 float32", wide, 256, 20, wanted=3)
