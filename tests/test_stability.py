"""Stability under resampling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

from tests.helpers import PANDAS, POLARS, XY, blobs, clusters, overlapping, refusal, rows, values


def stability(result, runs=10):
    return values(result.stability(runs), "Stability")


def test_iris_as_rs_clusterboot_gives_it(lib):
    df = lib.points(load_iris().data)
    assert_allclose(stability(df.kmeans.fit(df.columns, 3), 50), [1, 0.96, 0.95], atol=0.025)


def test_it_matches_a_bootstrap_with_scikit_learn():
    points = np.vstack([blobs([(0, 0), (2, 0)], each=60), blobs([(30, 0)], each=40)])
    results = [lib.points(points).kmeans.fit(XY, 3) for lib in (PANDAS, POLARS)]
    ours, random, overlaps = np.array(clusters(results[0])), np.random.default_rng(0), []
    for run in range(30):
        drawn = np.unique(random.integers(len(points), size=len(points)))
        theirs = KMeans(3, n_init=3, random_state=run).fit_predict(points[drawn])
        first, second = ours[drawn] == np.c_[1:4][:, None], theirs == np.c_[:3]
        overlaps.append(((first & second).sum(axis=2) / (first | second).sum(axis=2)).max(axis=1))
    for result in results:
        assert_allclose(stability(result, 30), np.mean(overlaps, axis=0), atol=0.04)


def test_slices_of_one_round_cloud_are_less_stable_than_a_real_cluster(lib):
    points = np.vstack([blobs([[0] * 6], each=200), blobs([[40] * 6], each=40)])
    *slices, real = stability((df := lib.points(points)).kmeans.fit(df.columns, 4))
    assert max(slices) < 0.9
    assert real == 1


@pytest.mark.parametrize("size", [200, 20_000])
def test_it_follows_the_seed_and_not_the_order_of_the_rows(lib, size):
    df = lib.points(overlapping(size, 2, 3).round(1))
    shuffled = rows(df, np.random.default_rng(0).permutation(size))
    first, second = (stability(x.kmeans.fit(XY, 4, n_init=1), 3) for x in (df, shuffled))
    assert first == second
    assert first != stability(df.kmeans.fit(XY, 4, n_init=1, seed=1), 3)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("sizes", ["equal", (90, None), (None, 110)], ids=str)
def test_refits_keep_the_size_limits(lib, sizes, weights):
    # Without limits, a refit would cut at the gap and overlap by 0.6 at best.
    df = lib.frame(x=np.append(np.arange(170), np.arange(900, 930)), w=[0.5, 1.5] * 100)
    assert min(stability(df.kmeans.fit("x", 2, sizes=sizes, weights=weights), 4)) > 0.8


def test_refits_set_outliers_aside(lib):
    points = np.vstack([blobs([(0, 0), (10, 0)]), blobs([(0, 900)], each=6)])
    assert min(stability(lib.points(points).kmeans.fit(XY, 2, trim=0.08), 4)) > 0.9


def test_a_small_cluster_in_a_large_table_is_not_lost(lib):
    points = np.vstack([blobs([(0, 0)], each=60_000), blobs([(900, 900)], each=8)])
    assert stability(lib.points(points).kmeans.fit(XY, 2, distances="none"), 3) == [1, 1]


def test_groups_with_hardly_more_rows_than_clusters(lib):
    df = lib.frame(x=[0, 10, 20, 0, 0, 5], shop=list("aaabbb"))
    table = df.kmeans.fit("x", 3, by="shop").stability(20)
    assert list(table.columns) == ["shop", "Cluster", "Stability"]
    assert values(table, "Stability") == [1] * 5


def test_runs_must_be_a_positive_integer(lib):
    assert "runs must be a positive" in refusal(lib.frame(x=[1, 2]).kmeans.fit("x", 2).stability, 0)
