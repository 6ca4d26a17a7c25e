"""Wide rows, whose kernels screen in integers and keep Elkan's bounds. NumPy does neither."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import kmeans_frames as kf
from tests.helpers import PANDAS, clusters, matrix


def embeddings(size, width, seed):
    """Rows with a little structure in a few directions, so that margins are small."""
    random = np.random.default_rng(seed)
    topics = random.normal(size=(size, 6)) @ random.normal(size=(6, width))
    return topics + random.normal(size=(size, width))


def in_both_forms(form, call):
    with form("numpy"):
        plain = call()
    with form("numba"):
        return plain, call()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("width", "k", "dtype"), [(64, 5, "f4"), (70, 32, "f4"), (97, 45, "f8"), (150, 140, "f4")]
)
def test_lloyd_gives_the_same_bits(form, metric, width, k, dtype):
    df = PANDAS.frame(v=embeddings(1500, width, k).astype(dtype))
    plain, compiled = in_both_forms(form, lambda: df.kmeans.fit("v", k, metric=metric, n_init=1))
    assert plain.iterations > 5  # or the bounds would never have been used
    assert compiled.model == plain.model
    assert compiled.history.equals(plain.history)
    assert clusters(compiled) == clusters(plain)


def test_the_search_gives_the_same_bits(form, monkeypatch):
    monkeypatch.setattr("kmeans_frames.engine.search.COMPILED_ROWS", 0)
    df = PANDAS.frame(v=embeddings(300, 70, 0))
    plain, compiled = in_both_forms(form, lambda: df.kmeans.fit("v", 4))
    assert compiled.model == plain.model


@pytest.mark.parametrize("seed", range(8))
def test_ties_and_wild_values_give_the_same_bits(form, seed):
    random = np.random.default_rng(seed)
    values = embeddings(500, 64 + seed, seed)
    values = np.sign(values) if seed % 2 else values + 1e6 * (seed % 4)
    values[:3] *= 10.0 ** random.integers(0, 25, (3, 1))
    df = PANDAS.frame(v=values * 10.0 ** random.integers(-30, 20))
    plain, compiled = in_both_forms(form, lambda: df.kmeans.fit("v", 42, n_init=1, init="sample"))
    assert compiled.model == plain.model


@pytest.mark.parametrize(("width", "k"), [(9, 40), (70, 5), (70, 130)])
@pytest.mark.parametrize("has_ties", [False, True])
def test_labels_alone_are_those_of_the_least_distance(form, width, k, has_ties):
    values = embeddings(701, width, k)
    values = np.sign(values) if has_ties else values
    model = kf.Model.from_centroids(PANDAS.frame(v=values[:k]))
    df = PANDAS.frame(v=values)
    expected = cdist(values, values[:k], "sqeuclidean").argmin(axis=1) + 1
    for labelled in in_both_forms(form, lambda: df.kmeans.predict(model, distances="none")):
        assert_array_equal(clusters(labelled), expected)


def test_lloyd_ends_where_scikit_learn_does(lib, form):
    values = embeddings(2000, 80, 1)
    theirs = KMeans(50, init=values[:50], n_init=1, tol=0).fit(values)
    with form("numba"):
        ours = lib.frame(v=values).kmeans.fit("v", init=lib.frame(v=values[:50]))
    assert_array_equal(clusters(ours), theirs.labels_ + 1)
    assert_allclose(matrix(ours.centroids, ["v"]), theirs.cluster_centers_)


def test_row_order_changes_no_cluster_of_a_short_table_in_several_blocks(form):
    values = embeddings(9000, 130, 2).astype("f4")
    values[::3] = values[1::3]  # copies must be merged for the search, wherever they lie
    order = np.random.default_rng(0).permutation(len(values))
    with form("numba"):
        first, second = (
            PANDAS.frame(v=rows).kmeans.fit("v", 5, n_init=1) for rows in (values, values[order])
        )
    assert_array_equal(np.take(clusters(first), order), clusters(second))
    assert_allclose(matrix(first.centroids, ["v"]), matrix(second.centroids, ["v"]), atol=1e-9)
