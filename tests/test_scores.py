"""scores(), against scikit-learn on the same labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from tests.helpers import PANDAS, POLARS, XY, blobs, clusters, matrix, overlapping, values

SCORES = ["Silhouette", "CalinskiHarabasz", "DaviesBouldin"]
THEIRS = metrics.silhouette_score, metrics.calinski_harabasz_score, metrics.davies_bouldin_score


def assert_scores(result, points, labels):
    explained = 1 - result.cost / np.square(points - points.mean(axis=0)).sum()
    expected = [*(score(points, labels) for score in THEIRS), explained]
    assert_allclose(matrix(result.scores(), [*SCORES, "Explained"])[0], expected, rtol=1e-7)


def kept(result, points):
    """The rows that have a cluster, and their labels."""
    labels = matrix(result.frame, ["Cluster"])[:, 0]
    return points[labels > 0], labels[labels > 0]


@pytest.mark.parametrize(
    "points",
    [overlapping(900, 3, 4), overlapping(900, 2, 4).round(), np.vstack([blobs(), [99, 99]])],
    ids=["plain", "repeats", "a lone row"],
)
def test_scores_match_scikit_learn(lib, points):
    df = lib.points(points)
    result = df.kmeans.fit(df.columns, 4)
    assert_scores(result, points, clusters(result))


def test_whole_weights_count_as_repeated_rows(lib):
    points, weights = overlapping(300, 2, 3), np.arange(300) % 4
    result = lib.points(points, w=weights).kmeans.fit(XY, 3, weights="w")
    assert_scores(result, points.repeat(weights, axis=0), np.repeat(clusters(result), weights))


def test_many_small_clusters():
    points = overlapping(1500, 2, 4)
    result, in_polars = (
        lib.points(points).kmeans.fit(XY, init=lib.points(points[:600])) for lib in (PANDAS, POLARS)
    )
    assert_scores(result, points, clusters(result))
    assert_allclose(matrix(in_polars.scores(), SCORES), matrix(result.scores(), SCORES))


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_scores_follow_the_metric(lib, metric):
    df = lib.points(points := overlapping(400, 3, 4))
    result = df.kmeans.fit(df.columns, 4, metric=metric)
    silhouette = metrics.silhouette_score(points, clusters(result), metric=metric)
    explained = 1 - result.cost / df.kmeans.fit(df.columns, 1, metric=metric).cost
    found = matrix(result.scores(), ["Silhouette", "Explained", "CalinskiHarabasz"])[0]
    assert_allclose(found, [silhouette, explained, np.nan], rtol=1e-9)


@pytest.mark.parametrize("degrees", [5, 1e-5], ids=["a continent", "a garden"])
def test_scores_of_places(lib, degrees):
    places = (-17, 120) + degrees * overlapping(300, 2, 3)
    df = lib.points(places)
    result, whole = (df.kmeans.fit(XY, k, metric="haversine") for k in (3, 1))
    apart = metrics.pairwise.haversine_distances(np.radians(places))
    labels = np.array(clusters(result))
    silhouette = metrics.silhouette_score(apart, labels, metric="precomputed")
    between = metrics.pairwise.haversine_distances(np.radians(matrix(result.centroids, XY)))
    scatter = matrix(result.summary(), ["MeanDistance"]) / 6371.0088
    bouldin = ((scatter + scatter.T) / (between + np.diag([np.inf] * 3))).max(axis=1).mean()
    found = matrix(result.scores(), ["Silhouette", "Explained", "DaviesBouldin"])[0]
    assert_allclose(found, [silhouette, 1 - result.cost / whole.cost, bouldin], rtol=1e-6)


def test_categories_are_scored_as_their_axes(lib):
    points, kinds = overlapping(300, 2, 3), np.arange(300) % 3
    df = lib.points(points, kind=[f"kind {each}" for each in kinds])
    result = df.kmeans.fit([*XY, "kind"], 4, categorical="kind")
    # A mismatch costs 1.
    assert_scores(result, np.hstack([points, np.eye(3)[kinds] * 0.5**0.5]), clusters(result))


def test_outliers_count_in_no_score(lib):
    points = np.vstack([overlapping(400, 2, 3), blobs([(90, 0), (0, -500)], each=3)])
    result = lib.points(points).kmeans.fit(XY, 3, trim=0.05)
    assert_scores(result, *kept(result, points))


def test_manhattan_explains_only_the_rows_that_are_kept(lib):
    points = np.vstack([overlapping(400, 2, 3), blobs([(90, 0)], each=9)])
    result = lib.points(points).kmeans.fit(XY, 3, trim=0.05, metric="manhattan")
    inside, _ = kept(result, points)
    undivided = np.abs(inside - np.median(inside, axis=0)).sum()
    assert values(result.scores(), "Explained") == [pytest.approx(1 - result.cost / undivided)]


@pytest.mark.parametrize("decimals", [9, 0], ids=["distinct", "copies that are parted"])
def test_a_sized_fit_is_scored_on_its_own_labels(lib, decimals):
    points = overlapping(500, 2, 3).round(decimals)
    result = lib.points(points).kmeans.fit(XY, 5, sizes="equal")
    assert_scores(result, points, clusters(result))


def test_each_sized_group_is_scored_on_its_own_rows(lib):
    points, halves = overlapping(400, 2, 3).round(), np.arange(400) % 2
    result = lib.points(points, half=halves).kmeans.fit(XY, 4, by="half", sizes="equal")
    labels = np.array(clusters(result))
    expected = [metrics.silhouette_score(points[x::2], labels[x::2]) for x in (0, 1)]
    assert_allclose(values(result.scores(), "Silhouette"), expected)


def test_one_cluster_has_no_scores(lib):
    scores = lib.points(blobs()).kmeans.fit(XY, 1).scores()
    assert [values(scores, name) for name in SCORES] == [[None]] * 3


@pytest.mark.parametrize("size", [2000, 200_000])
def test_the_silhouette_never_loses_a_small_cluster(lib, size):
    df = lib.frame(x=np.append(np.random.default_rng(0).random(size), [99, 99.5]))
    assert values(df.kmeans.fit("x", 2).scores(), "Silhouette")[0] > 0.99


@pytest.mark.parametrize("k", [5, 520])
def test_a_sampled_silhouette_is_near_the_exact_one(k):
    points = np.vstack([blobs([(40, 40)], each=50), overlapping(10_100, 2, 4)])
    result = PANDAS.points(points).kmeans.fit(XY, init=PANDAS.points(points[49 : 49 + k]))
    exact = metrics.silhouette_score(points, clusters(result))
    assert values(result.scores(), "Silhouette")[0] == pytest.approx(exact, abs=0.01)
