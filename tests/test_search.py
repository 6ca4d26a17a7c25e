"""The default fit: good, and the same every time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from kmeans_frames.engine import threads
from tests.helpers import (
    LOAN_COLUMNS,
    PANDAS,
    POLARS,
    XY,
    blobs,
    clusters,
    matrix,
    overlapping,
    same_partition,
    values,
)


@pytest.mark.parametrize("seed", range(3))
def test_every_cluster_of_a_grid_is_found(lib, seed):
    grid = [(10 * x, 10 * y) for x in range(7) for y in range(7)]
    df = lib.points(blobs(grid, each=20, seed=seed))
    result = df.kmeans.fit(XY, 49, init="sample", seed=seed)
    assert same_partition(clusters(result), np.repeat(range(49), 20))


@pytest.mark.parametrize("seed", range(3))
def test_no_worse_than_ten_starts_of_scikit_learn(lib, seed):
    df = lib.points(points := overlapping(1500, 3, 12, seed))
    theirs = KMeans(12, n_init=10, random_state=seed).fit(points).inertia_
    assert df.kmeans.fit(df.columns, 12, seed=seed).cost <= theirs


def test_the_best_loan_clustering_from_any_seed(lib):
    df = lib.reference("clustering")
    costs = [df.kmeans.fit(LOAN_COLUMNS, 3, seed=seed).cost for seed in range(20)]
    assert_allclose(costs, 151_285_948.945, rtol=1e-10)


@pytest.mark.parametrize("name", ["iris", "ruspini", "gr202"])
def test_proven_optima(lib, name):
    known = PANDAS.reference("best_known").query("dataset == @name and status == 'proven_optimal'")
    df = lib.reference(name)
    costs = np.array([df.kmeans.fit(df.columns, k).cost for k in known["k"]])
    excess = costs / known["wcss"].to_numpy() - 1
    assert excess.min() > -1e-5
    assert excess.mean() < 5e-4


def test_a_rare_and_distant_group_survives_sampling(lib):
    far = blobs([(1e4, 1e4)], each=30)
    df = lib.points(np.vstack([blobs(each=1_000_000), far]))
    result = df.kmeans.fit(XY, 4, distances="none")
    assert values(result.summary(), "Size")[-1] == 30


def test_heavy_duplicates_keep_their_weight_in_the_sample(lib):
    """Counted once each, the two repeated rows would not be worth two centroids."""
    cloud = np.random.default_rng(0).normal(size=60_000)
    df = lib.frame(x=np.concatenate([cloud, np.repeat([10.0, 12.0], 60_000)]))
    assert values(df.kmeans.fit("x", 3).centroids, "x") == pytest.approx([0, 10, 12], abs=0.05)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (3000, {}),
        (300_000, {}),
        (300_000, {"n_init": 2, "scale": "standard"}),
        (50_000, {"metric": "manhattan"}),
        (50_000, {"metric": "cosine"}),
    ],
    ids=str,
)
def test_order_library_and_threads_change_nothing(monkeypatch, size, options):
    points = overlapping(size, 3, 6).round(2) + 0.001
    order, names = np.random.default_rng(1).permutation(size), [*XY, "x2"]

    def fit(df, thread_count):
        monkeypatch.setattr(threads, "thread_count", lambda: thread_count)
        return df.kmeans.fit(names, 6, distances="nearest", **options)

    alone, together = fit(PANDAS.points(points), 1), fit(PANDAS.points(points), 3)
    shuffled = fit(POLARS.points(points[order]), 2)
    assert (alone.model, alone.cost) == (together.model, together.cost)
    assert_array_equal(np.take(clusters(alone), order), clusters(shuffled))
    assert_allclose(matrix(alone.centroids, names), matrix(shuffled.centroids, names), atol=1e-9)


def test_noise_reaches_a_true_fixed_point(lib):
    points = np.random.default_rng(0).normal(size=(100_000, 4))
    df = lib.points(points)
    result = df.kmeans.fit(df.columns, 8)
    labels, centroids = np.array(clusters(result)), matrix(result.centroids, df.columns)
    assert result.converged
    assert_array_equal(
        np.square(points[:, None] - centroids).sum(axis=2).argmin(axis=1) + 1, labels
    )
    assert_allclose([points[labels == c].mean(axis=0) for c in range(1, 9)], centroids, atol=1e-12)
