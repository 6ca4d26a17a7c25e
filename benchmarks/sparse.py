"""TF-IDF, beside scikit-learn's ten starts."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import cluster
from sklearn.feature_extraction.text import TfidfVectorizer

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import real
from kmeans_frames.sklearn import KMeans

SEEDS = range(5)
COSINE_COSTS = {4: 6674, 20: 6155}


def main():
    heading("TF-IDF of AG News: the default call")
    if (news := real("ag_news", names=["topic", "title", "text"])) is None:
        return
    vectorizer = TfidfVectorizer(stop_words="english", min_df=3)
    X = vectorizer.fit_transform(news["title"] + " " + news["text"])
    df = pd.DataFrame.sparse.from_spmatrix(X, columns=vectorizer.get_feature_names_out()).fillna(0)
    for k, most in COSINE_COSTS.items():
        euclidean(X, df, k)
        cosine(X, k, most)
    memory(X)


def euclidean(X, df, k):
    estimators = {"estimator": KMeans, "scikit-learn": partial(cluster.KMeans, n_init=10)}
    calls = {name: partial(make(k, random_state=0).fit, X) for name, make in estimators.items()}
    calls["frame"] = partial(kf.fit, df, k=k)
    calls["scikit-learn by frame"] = partial(cluster.KMeans(k, n_init=10, random_state=0).fit, df)
    seconds, _ = in_turns(calls, runs=3)
    print(f"  k={k}: " + ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items()))
    for name in ("estimator", "frame"):
        target(f"speed by {name}", seconds["scikit-learn"] / seconds[name], at_least=2)
    ours, theirs = (
        np.mean([make(k, random_state=seed).fit(X).inertia_ for seed in SEEDS])
        for make in estimators.values()
    )
    target("mean cost over scikit-learn's", 100 * (ours / theirs - 1), at_most=0.05, unit="%")


def cosine(X, k, most):
    seconds, _ = in_turns({"fit": partial(KMeans(k, metric="cosine").fit, X)}, runs=1)
    costs = [KMeans(k, metric="cosine", random_state=seed).fit(X).inertia_ for seed in SEEDS]
    listing = ", ".join(f"{cost:,.1f}" for cost in costs)
    print(f"  k={k} under cosine: {seconds['fit']:.2f} s; costs by seed {listing}")
    target(f"mean cost over {most:,}", np.mean(costs) - most, at_most=0, unit="")


def memory(X):
    """Print the peak for more and more rows: copies of the matrix, each a little longer."""
    for copies in (1, 8, 32):
        rows = sparse.vstack([X * (1 + copy / 100) for copy in range(copies)], "csr")
        tracemalloc.start()
        KMeans(4).fit(rows)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        each = f"{peak / rows.nnz:.0f} bytes each"
        print(f"  {rows.nnz:,} stored values: a peak of {peak / 1e6:.0f} MB, {each}")
