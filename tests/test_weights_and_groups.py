import datetime as dt

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.helpers import PENGUIN_COLUMNS, XY, clusters, matrix, overlapping, refusal, rows, values


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "standard"},
        {"scale": "robust", "n_init": 1},
        {"init": "sample", "n_init": 1},
        {"metric": "manhattan"},
        {"metric": "cosine"},
    ],
    ids=str,
)
def test_integer_weights_equal_repeated_rows(lib, options):
    points, counts = overlapping(200, 2, 4), np.arange(200) % 4
    weighted = lib.points(points, w=counts).kmeans.fit(XY, 4, weights="w", **options)
    repeated = lib.points(np.repeat(points, counts, axis=0)).kmeans.fit(XY, 4, **options)
    assert np.repeat(clusters(weighted), counts).tolist() == clusters(repeated)
    for table, names in {
        "summary": ["Size", "Share", "Cost", "MeanDistance", "MaxDistance"],
        "scores": ["Cost", "Explained", "Silhouette", "CalinskiHarabasz", "DaviesBouldin"],
        "profile": ["Difference", "Mean", "Median"],
    }.items():
        ours, theirs = (matrix(getattr(x, table)(), names) for x in (weighted, repeated))
        assert_allclose(ours, theirs, rtol=1e-9)


def test_a_weightless_row_is_labelled_but_counts_for_nothing(lib):
    df = lib.frame(x=[0, 1, 10, 11, 1e4], w=[2, 2, 2, 2, 0])
    result = df.kmeans.fit("x", 2, weights="w")
    assert (values(result.centroids, "x"), result.cost) == ([0.5, 10.5], 2)
    assert clusters(result) == clusters(df[["x"]].kmeans.predict(result.model)) == [1, 1, 2, 2, 2]
    assert "4 distinct rows" in refusal(df.kmeans.fit, "x", 5, weights="w")


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, None, 1], [1, np.inf, 1], [0, 0, 0]])
def test_bad_weights(lib, weights):
    df = lib.frame(x=[1, 2, 3], w=weights)
    assert "Weight column 'w'" in refusal(df.kmeans.fit, "x", 2, weights="w")


@pytest.mark.parametrize("by", [["sex"], ["species", "year"]], ids=str)
def test_groups_equal_separate_fits(penguins, by):
    options = {"columns": PENGUIN_COLUMNS, "k": 3, "scale": "standard", "missing": "impute"}
    result = penguins.kmeans.fit(by=by, **options)
    keys = list(zip(*(values(penguins, name) for name in by), strict=True))
    costs = []
    for key in set(keys):
        members = np.flatnonzero([each == key for each in keys])
        alone = rows(penguins, members).kmeans.fit(**options)
        assert clusters(rows(result.frame, members)) == clusters(alone)
        assert values(rows(result.frame, members), "Distance") == values(alone.frame, "Distance")
        costs.append(alone.cost)
    assert result.cost == pytest.approx(sum(costs))
    assert list(result.centroids.columns) == [*by, "Cluster", *PENGUIN_COLUMNS]
    assert len(result.scores()) == len(set(keys))
    assert penguins.kmeans.predict(result.model).equals(result.frame)


def test_a_small_group_gets_a_cluster_for_each_distinct_row(lib):
    df = lib.frame(shop=["b", "a", None, "a", "a", "b"], x=[5, 1, 7, 2, 9, 5])
    result = df.kmeans.fit("x", 2, by="shop")
    assert clusters(result) == [1, 1, 1, 1, 2, 1]
    assert values(result.frame, "Distance_2") == [None, 8, None, 7, 0, None]
    assert values(result.centroids, "shop") == ["a", "a", "b", None]
    assert "Fewer than 2 clusters in 2 groups" in repr(result)


def test_an_unseen_group_follows_missing(lib):
    days = [dt.date(2026, 1, day) for day in (1, 1, 2)]
    model = lib.frame(day=days[:2], x=[1, 9]).kmeans.fit("x", 2, by="day").model
    later = lib.frame(day=days, x=[8, 2, 2])
    assert "no clusters for 1 group" in refusal(later.kmeans.predict, model)
    assert clusters(later.kmeans.predict(model, missing="skip")) == [2, 1, None]


@pytest.mark.parametrize(
    "options", [{"trim": 0.1, "scale": "standard"}, {"sizes": (0, 5)}, {"scale": "robust"}], ids=str
)
def test_weights_may_dwindle_to_the_least_of_floats(lib, options):
    x, weights = np.random.default_rng(0).normal(size=60), np.exp(-np.arange(60) * 12.3)
    weights[:20] = 0.25
    faint, plain = (
        lib.frame(x=x, w=w).kmeans.fit("x", 2, weights="w", **options)
        for w in (weights, weights.clip(1e-100))
    )
    assert clusters(faint) == clusters(plain)
    assert faint.cost == pytest.approx(plain.cost)


def test_predict_is_not_told_the_groups_again(lib):
    df = lib.frame(shop=["a", "b"], x=[1, 2])
    message = refusal(df.kmeans.predict, df.kmeans.fit("x", 1, by="shop").model, by="shop")
    assert message == "by= does not apply to predict.\n  Fix: leave it out."


def test_a_group_whose_rows_are_too_close_to_part_gets_fewer_clusters(lib):
    result = lib.frame(x=[0, 1e-200, 1], shop=["a"] * 3).kmeans.fit("x", 4, by="shop")
    assert clusters(result) == [1, 1, 2]
