"""Summaries, examples, names and drift."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.helpers import XY, clusters, matrix, refusal, rows, values


def test_summary(lib):
    summary = lib.frame(x=[0, 1, 5, 100]).kmeans.fit("x", 2).summary()
    names = ["Cluster", "Size", "Share", "Cost", "MeanDistance", "MaxDistance"]
    assert list(summary.columns) == names
    assert_allclose(matrix(summary, names), [[1, 3, 0.75, 14, 2, 3], [2, 1, 0.25, 0, 0, 0]])


def test_examples_are_the_nearest_rows(lib):
    df = lib.frame(id=list("abcdef"), x=[0, 4, 5, None, 100, 103])
    result = df.kmeans.fit("x", 2, missing="skip", distances="none")
    examples = result.examples(2)
    assert values(examples, "id") == ["b", "c", "e", "f"]
    assert list(examples.columns) == list(result.frame.columns)


def test_tied_examples_go_by_their_other_columns_and_not_by_row_order(lib):
    random = np.random.default_rng(0)
    df = lib.frame(tier=random.choice(["b", "a"], 300), id=range(300), x=[0.1, 0.3, 50] * 100)
    near = [row for row in range(300) if row % 3 < 2 and values(df, "tier")[row] == "a"]
    for _ in range(3):
        examples = rows(df, random.permutation(300)).kmeans.fit("x", 2).examples(4)
        assert values(examples, "id")[:4] == near[:4]


def test_tied_vectors_too(lib):
    df = lib.frame(v=np.array([[0.0, 1], [1, 0]]))
    first, second = (rows(df, order).kmeans.fit("v", 1).examples(1) for order in ([0, 1], [1, 0]))
    assert list(values(first, "v")[0]) == list(values(second, "v")[0])


@pytest.mark.parametrize("options", [{"sizes": "equal"}, {"trim": 0.2}, {"by": "shop"}], ids=str)
def test_examples_have_the_frames_own_clusters(lib, options):
    df = lib.frame(id=range(8), x=[0, 0, 0, 0, 0, 0, 8, 99], shop=list("abababab"))
    result = df.kmeans.fit("x", 2, **options)
    examples = result.examples(8)
    found = dict(zip(values(examples, "id"), clusters(examples), strict=True))
    assert found == {row: cluster for row, cluster in enumerate(clusters(result)) if cluster}


def test_names_reach_every_table_and_the_model(lib):
    df = lib.frame(x=[0, 1, 10, 11])
    plain = df.kmeans.fit("x", 2)
    named = plain.named({2: "High"})
    refit = df.kmeans.fit(init=named.model)
    assert values(named.frame, "ClusterName") == ["Cluster 1"] * 2 + ["High"] * 2
    assert named.frame.equals(df.kmeans.predict(named.model))
    assert "ClusterName" not in plain.frame.columns
    assert "High" in repr(named)
    tables = [named.summary(), named.profile(), named.rules(), named.stability(2), refit.drift]
    for table in [*tables, named.centroids]:
        assert list(table.columns)[:2] == ["Cluster", "ClusterName"]
        assert values(table, "ClusterName") == ["Cluster 1", "High"]
    for table in (named.examples(), named.confidence(), pickle.loads(pickle.dumps(named)).frame):
        assert values(table, "ClusterName")[-1] == "High"
    assert "There is no cluster 3" in refusal(plain.named, {3: "Higher"})


def test_naming_keeps_the_clusters_that_sizes_gave(lib):
    result = lib.frame(x=[0, 0, 0, 8]).kmeans.fit("x", 2, sizes="equal")
    assert clusters(result.named({1: "Low"})) == clusters(result)


def test_drift_shows_each_share_before_and_after(lib):
    model = lib.frame(x=[0, 10, 10, 10]).kmeans.fit("x", 2).model
    later = lib.frame(x=[0, 10, 99], w=[5, 3, 2]).kmeans.fit("x", 3, align_to=model, weights="w")
    expected = [[0, 0.25, 0.5], [0, 0.75, 0.3], [np.nan, np.nan, 0.2]]
    assert_allclose(matrix(later.drift, ["Moved", "ShareBefore", "ShareAfter"]), expected)


def test_a_model_without_shares_has_none_before(lib):
    df = lib.frame(x=[0, 1, 1, 10])
    drift = df.kmeans.fit(init=kf.Model.from_centroids(lib.frame(x=[0, 10]))).drift
    assert values(drift, "ShareBefore") == [None, None]
    assert values(drift, "ShareAfter") == [0.75, 0.25]


def test_places_drift_by_kilometres(lib):
    model = lib.frame(x=[0.0], y=[180.0]).kmeans.fit(XY, 1, metric="haversine").model
    drift = lib.frame(x=[0.0], y=[-179.0]).kmeans.fit(init=model).drift
    assert_allclose(values(drift, "Moved"), 111.195, rtol=1e-5)


@pytest.mark.parametrize("options", [{"sizes": "equal"}, {"trim": 0.1}], ids=str)
def test_history_ends_at_the_cost_under_any_rule(lib, options):
    df = lib.points(np.random.default_rng(0).normal(size=(100, 2)))
    result = df.kmeans.fit(XY, 3, metric="manhattan", n_init=1, **options)
    assert values(result.history, "Cost")[-1] == pytest.approx(result.cost)


def test_ties_are_broken_by_the_first_column_that_differs(lib):
    df = lib.frame({f"c{place}": [0, 1] * 10 for place in range(30)}, last=np.arange(20)[::-1])
    assert values(df.kmeans.fit("c0", 2).examples(2), "last") == [1, 3, 0, 2]
