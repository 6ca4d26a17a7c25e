"""Fitting again from a model: what is kept, and what is inherited."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.helpers import (
    MIXED_OPTIONS,
    XY,
    blobs,
    clusters,
    matrix,
    mixed_table,
    refusal,
    rows,
    values,
)


@pytest.fixture
def crossed(lib):
    """A model, and later rows in which its two clusters have swapped their order by x."""
    model = lib.points(blobs([(0, 0), (1, 30)], spread=0.5)).kmeans.fit(XY, 2).model
    return model, lib.points(blobs([(3, 0), (1, 30)], spread=0.5))


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_a_refit_keeps_the_numbers_and_shows_the_drift(crossed, option):
    model, later = crossed
    fresh, result = later.kmeans.fit(XY, 2), later.kmeans.fit(XY, 2, **{option: model})
    assert (clusters(fresh)[0], clusters(result)[0], fresh.drift) == (2, 1, None)
    assert_allclose(matrix(result.drift, ["Moved", "Radius"]), [[3, 0.7], [0, 0.7]], atol=0.06)
    assert values(result.drift, "Ratio")[0] > 4


def test_a_segment_that_shrinks_to_one_distant_row_cannot_hide(lib):
    model = lib.frame(x=[0.7, 10, 11, 20, 21]).kmeans.fit("x", 3, scale="log").model
    drift = lib.frame(x=[0.7, 10, 11, 500]).kmeans.fit("x", init=model).drift
    assert values(drift, "Ratio") == [0, 0, np.inf]


def test_aligning_to_another_number_of_clusters(lib):
    model = lib.frame(x=[10, 20, 30]).kmeans.fit("x", 3).model
    more = lib.frame(x=[0, 11, 21, 31]).kmeans.fit("x", 4, align_to=model)
    assert (clusters(more), values(more.drift, "Moved")) == ([4, 1, 2, 3], [1, 1, 1, None])
    fewer = lib.frame(x=[9, 29]).kmeans.fit("x", 2, align_to=model)
    assert clusters(fewer) == [1, 3]
    assert list(fewer.frame.columns)[-2:] == ["Distance_1", "Distance_3"]


def test_aligning_minimises_the_total_distance(lib):
    model = lib.frame(x=[0, 10], y=[0, 0]).kmeans.fit(XY, 2).model
    later = lib.frame(x=[6, 20], y=[1, 0])  # 6 is nearer to cluster 2, but 20 needs it more
    assert clusters(later.kmeans.fit(XY, 2, align_to=model)) == [1, 2]


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda options: "-".join(options["columns"]))
@pytest.mark.parametrize(
    "of_rows",
    [
        {"missing": "skip", "weights": "w", "by": "shop"},
        {"missing": "impute", "trim": 0.1},
        {"missing": "impute", "sizes": "equal"},
    ],
    ids=str,
)
def test_a_refit_inherits_every_option(lib, options, of_rows):
    df = mixed_table(lib)
    first = df.kmeans.fit(k=3, **options, **of_rows)
    for refit in (df.kmeans.fit(init=first.model), df.kmeans.fit(align_to=first.model)):
        assert clusters(refit) == clusters(first)
        assert refit.cost == pytest.approx(first.cost)
        assert_allclose(values(refit.drift, "Moved"), 0, atol=1e-9)


def test_real_cards_keep_their_clusters(lib):
    logs = ["BALANCE", "ONEOFF_PURCHASES", "INSTALLMENTS_PURCHASES", "CASH_ADVANCE"]
    scale = dict.fromkeys([*logs, "CREDIT_LIMIT", "PAYMENTS"], "log")
    scale |= dict.fromkeys(["PURCHASES_FREQUENCY", "PRC_FULL_PAYMENT"], "standard")
    cards = lib.reference("cc_general")
    first = cards.kmeans.fit(list(scale), 5, scale=scale, missing="impute")
    assert clusters(cards.kmeans.fit(align_to=first.model)) == clusters(first)


def test_a_refit_on_whole_rows_still_imputes(lib):
    model = lib.frame(x=[1, 2, None, 50], y=[1, 1, 1, 9]).kmeans.fit(XY, 2, missing="impute").model
    refit = lib.frame(x=[1, 2, 3, 50], y=[1, 1, 1, 9]).kmeans.fit(init=model)
    assert clusters(lib.frame(x=[None, 60], y=[1, 9]).kmeans.predict(refit.model)) == [1, 2]


def test_an_explicit_none_means_none(lib):
    df = lib.points(blobs() * [1, 50], w=1 + np.arange(300) % 3)
    options = {"scale": "standard", "weights": "w", "importance": {"x": 2}, "trim": 0.1}
    model = df.kmeans.fit(XY, 3, metric="manhattan", **options).model
    refit = df.kmeans.fit(align_to=model, metric=None, **dict.fromkeys(options))
    assert refit.cost == df.kmeans.fit(XY, 3).cost


def test_what_a_refit_cannot_change(lib):
    df = mixed_table(lib)
    model = df.kmeans.fit(
        ["hour", "kind"], 2, categorical="kind", weights="w", missing="skip"
    ).model
    assert "or None to count" in refusal(df[["hour", "kind"]].kmeans.fit, init=model)
    assert "columns=['hour', 'kind']" in refusal(df.kmeans.fit, ["x", "kind"], init=model)
    assert "cyclic=None" in refusal(df.kmeans.fit, init=model, cyclic={"hour": 24})
    assert "init has 2 centroids" in refusal(df.kmeans.fit, k=3, init=model)


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_names_follow_their_clusters(crossed, option):
    model, later = crossed
    frame = later.kmeans.fit(**{option: model.named({1: "Low"})}).frame
    assert values(frame, "ClusterName") == ["Low"] * 100 + ["Cluster 2"] * 100


def test_too_many_centroids_to_match_are_refused_at_once(lib):
    df = lib.frame(x=np.arange(30_000.0))
    model = kf.Model.from_centroids(df)
    assert "limit of 25,000,000" in refusal(df.kmeans.fit, align_to=model, distances="none")


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_each_group_keeps_the_k_that_was_chosen_for_it(lib, tmp_path, option):
    x = blobs([[0], [10], [0], [10], [20], [30]], each=30, spread=0.5)[:, 0]
    df = lib.frame(x=x, shop=["a"] * 60 + ["b"] * 120)
    first = df.kmeans.fit("x", "auto", by="shop")
    first.model.save(tmp_path / "model.json")
    refit = df.kmeans.fit(**{option: kf.load(tmp_path / "model.json")})
    again = df.kmeans.fit(**{option: refit.model})
    assert values(first.centroids, "Cluster") == [1, 2, 1, 2, 3, 4]
    assert clusters(again) == clusters(refit) == clusters(first)
    assert len(df.kmeans.fit(k=4, **{option: first.model}).centroids) == 8


def test_a_group_that_fell_short_of_k_catches_up(lib):
    model = lib.frame(x=[1, 1, 5, 9], shop=list("abbb")).kmeans.fit("x", 3, by="shop").model
    later = lib.frame(x=[1, 5, 9] * 2, shop=list("aaabbb"))
    assert clusters(later.kmeans.fit(init=model)) == [1, 2, 3] * 2


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_a_result_in_place_of_its_model_is_explained(lib, option):
    df = lib.frame(x=[1, 2, 50])
    assert "pass result.model" in refusal(df.kmeans.fit, **{option: df.kmeans.fit("x", 2)})


def test_centroids_keep_their_numbers_and_names_in_any_letter_case(lib):
    df = lib.frame(x=[1, 50])
    centroids = lib.frame(cluster=[2, 1], clustername=["Low", "High"], X=[0, 60])
    model = kf.Model.from_centroids(centroids)
    for frame in (df.kmeans.predict(model), df.kmeans.fit("x", init=centroids).frame):
        assert (clusters(frame), values(frame, "ClusterName")) == ([2, 1], ["Low", "High"])


def test_overwriting_drops_an_earlier_fits_confidence(lib):
    judged = lib.frame(Margin=[0.2] * 3, x=[1, 2, 50]).kmeans.fit("x", 2, prefix="km_").confidence()
    frame = judged.kmeans.fit("x", 1, prefix="km_", overwrite=True, distances="none").frame
    assert list(frame.columns) == ["Margin", "x", "km_Cluster"]
    labelled = lib.frame(x=[1, 2, 50], Cluster=[1, 1, 2], Margin=[0.2] * 3)
    assert "Margin" in labelled.kmeans.fit("x", 2, overwrite=True).frame.columns


def test_a_column_that_is_left_out_is_one_problem(lib):
    df = lib.points(blobs())
    model = df.kmeans.fit(XY, 3, scale="standard").model
    assert refusal(df.kmeans.fit, "x", init=model).startswith("The model given as init")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "haversine"])
def test_bands_that_shift_keep_their_order(lib, metric):
    model = lib.frame(x=[1, 2, 4, 7], y=[0] * 4).kmeans.fit(XY, 4, metric=metric).model
    for x in [10, 20, 40, 70], [-9, -7, -4, -3], [2, 4, 7, 8]:
        assert clusters(lib.frame(x=x, y=[0] * 4).kmeans.fit(align_to=model)) == [1, 2, 3, 4]


def test_a_tie_under_manhattan_goes_to_the_straighter_moves(lib):
    model = lib.frame(x=[0, 1], y=[1, 0]).kmeans.fit(XY, 2, metric="manhattan").model
    assert clusters(lib.frame(x=[5, 6], y=[6, 5]).kmeans.fit(align_to=model)) == [1, 2]
    model = lib.frame(x=[0, 1], y=[3, 0]).kmeans.fit(XY, 2, metric="manhattan").model
    assert clusters(lib.frame(x=[5, 6], y=[4, 9]).kmeans.fit(align_to=model)) == [2, 1]


def test_the_wholesalers_bands_keep_their_order(lib):
    df = lib.reference("wholesale_customers")
    model = rows(df, slice(220)).kmeans.fit("Grocery", 5).model
    bands = values(rows(df, slice(220, None)).kmeans.fit(align_to=model).centroids, "Grocery")
    assert bands == sorted(bands)


@pytest.mark.parametrize("option", ["init", "align_to"])
@pytest.mark.parametrize("south", ["South", "SOUTH"])
def test_a_key_that_changed_case_is_refused(lib, option, south):
    model = lib.frame(x=[1, 2], area=["North", "South"]).kmeans.fit("x", 1, by="area").model
    message = refusal(lib.frame(x=[1, 2], area=["NORTH", south]).kmeans.fit, **{option: model})
    assert "no clusters for area='NORTH', but has area='North'" in message


def test_a_new_group_may_look_like_an_old_one(lib):
    model = lib.frame(x=[1, 2], id=["aB", "z"]).kmeans.fit("x", 1, by="id").model.named({1: "Old"})
    beside = lib.frame(x=[1, 2], id=["aB", "Ab"]).kmeans.fit(init=model)
    assert values(beside.frame, "ClusterName") == ["Old", "Cluster 1"]
    names = {"df": lib.frame(x=[1, 2], id=["Ab", "z"]), "pl": pl}
    exec(refusal(names["df"].kmeans.fit, init=model).splitlines()[-1].strip(), names)
    assert values(names["df"].kmeans.fit(init=model).frame, "ClusterName") == ["Cluster 1", "Old"]


def test_keys_that_are_alike_only_as_numbers_are_new_groups(lib):
    model = (
        lib.frame(x=[0, 1, 5, 6], release=["1.1", "1.9"] * 2).kmeans.fit("x", 2, by="release").model
    )
    later = lib.frame(x=[0, 1, 5, 6], release=["1.10", "1.9"] * 2)
    assert clusters(later.kmeans.fit(init=model)) == [1, 1, 2, 2]
