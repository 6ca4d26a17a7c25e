"""Summaries, scores, profiles and examples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from tests.helpers import PENGUIN_COLUMNS, XY, blobs, clusters, matrix, overlapping, values

SCORES = ["Silhouette", "CalinskiHarabasz", "DaviesBouldin"]


def test_summary(lib):
    summary = lib.frame(x=[0, 1, 5, 100]).kmeans.fit("x", 2).summary()
    names = ["Cluster", "Size", "Share", "Cost", "MeanDistance", "MaxDistance"]
    assert list(summary.columns) == names
    assert_allclose(matrix(summary, names), [[1, 3, 0.75, 14, 2, 3], [2, 1, 0.25, 0, 0, 0]])


@pytest.mark.parametrize(
    "points",
    [overlapping(900, 3, 4), overlapping(900, 2, 4).round(), np.vstack([blobs(), [99, 99]])],
    ids=["plain", "repeats", "a lone row"],
)
def test_scores_match_scikit_learn(lib, points):
    df = lib.points(points)
    result = df.kmeans.fit(df.columns, 4)
    theirs = metrics.silhouette_score, metrics.calinski_harabasz_score, metrics.davies_bouldin_score
    explained = 1 - result.cost / np.square(points - points.mean(axis=0)).sum()
    expected = [*(score(points, clusters(result)) for score in theirs), explained]
    assert_allclose(matrix(result.scores(), [*SCORES, "Explained"])[0], expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_scores_follow_the_metric(lib, metric):
    df = lib.points(points := overlapping(400, 3, 4))
    result = df.kmeans.fit(df.columns, 4, metric=metric)
    silhouette = metrics.silhouette_score(points, clusters(result), metric=metric)
    explained = 1 - result.cost / df.kmeans.fit(df.columns, 1, metric=metric).cost
    found = matrix(result.scores(), ["Silhouette", "Explained", "CalinskiHarabasz"])[0]
    assert_allclose(found, [silhouette, explained, np.nan], rtol=1e-9)


def test_one_cluster_has_no_scores(lib):
    scores = lib.points(blobs()).kmeans.fit(XY, 1).scores()
    assert [values(scores, name) for name in SCORES] == [[None]] * 3


@pytest.mark.parametrize("size", [2000, 200_000])
def test_the_silhouette_never_loses_a_small_cluster(lib, size):
    df = lib.frame(x=np.append(np.random.default_rng(0).random(size), [99, 99.5]))
    assert values(df.kmeans.fit("x", 2).scores(), "Silhouette")[0] > 0.99


def test_a_sampled_silhouette_is_near_the_exact_one(lib):
    points = np.vstack([overlapping(12_000, 2, 4), blobs([(40, 40)], each=50)])
    result = lib.points(points).kmeans.fit(XY, 5)
    exact = metrics.silhouette_score(points, clusters(result))
    assert values(result.scores(), "Silhouette")[0] == pytest.approx(exact, abs=0.01)


def test_profile_of_numbers_and_categories(lib):
    df = lib.frame(x=[1, 2, 6, 50, 51], age=[30, None, 40, 30, 40], area=list("uurrr"))
    profile = df.kmeans.fit("x", 2).profile(["age", "area", "x"]).head(4)
    assert values(profile, "Column") == ["x", "area", "area", "age"]
    assert values(profile, "Level") == [None, "u", "r", None]
    numbers = matrix(profile, ["Mean", "Median", "OverallMean", "Difference"])
    assert_allclose(numbers[[0, 3]], [[3, 2, 22, -19 / np.std([1, 2, 6, 50, 51])], [35, 35, 35, 0]])
    assert_allclose(matrix(profile, ["Share", "OverallShare", "Lift"])[1], [2 / 3, 0.4, 5 / 3])


def test_profile_covers_the_fitted_columns_by_default(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 2, by="species", missing="skip")
    profile = result.profile()
    assert len(profile) == 3 * 2 * 4
    assert_allclose(
        sorted(values(profile, "Mean")), np.sort(matrix(result.centroids, PENGUIN_COLUMNS), None)
    )


def test_profile_refuses_identifiers_and_unknown_columns(lib):
    result = lib.frame(x=np.arange(1500), id=[f"c{n}" for n in range(1500)]).kmeans.fit("x", 2)
    with pytest.raises(ValueError, match="likely an identifier"):
        result.profile("id")
    with pytest.raises(ValueError, match="There is no column 'age'"):
        result.profile("age")
    with pytest.raises(ValueError, match="comes from this fit"):
        result.profile("Distance")


def test_examples_are_the_nearest_rows(lib):
    df = lib.frame(id=list("abcdef"), x=[0, 4, 5, None, 100, 103])
    result = df.kmeans.fit("x", 2, missing="skip", distances="none")
    examples = result.examples(2)
    assert values(examples, "id") == ["b", "c", "e", "f"]
    assert list(examples.columns) == list(result.frame.columns)
