"""New rows under a saved model: their tables, their drift, and the warning of a broken feed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import kmeans_frames as kf
from tests.helpers import (
    MIXED_OPTIONS,
    PANDAS,
    ROOT,
    XY,
    blobs,
    clusters,
    group_means,
    matrix,
    mixed_table,
    refusal,
    rows,
    values,
)
from tests.streams import Dask, Lazy, loaded

DRIFT = ["Moved", "Radius", "Ratio", "ShareBefore", "ShareAfter", "RadiusBefore"]


def printed(result):
    return " ".join(repr(result).split())


@pytest.fixture
def model(lib):
    return lib.points(blobs()).kmeans.fit(XY, 3, n_init=1).model


@pytest.mark.parametrize(
    ("metric", "average", "power"), [("euclidean", np.mean, 2), ("manhattan", np.median, 1)]
)
def test_drift_is_what_numpy_gives(lib, metric, average, power):
    before, after = blobs(), blobs(spread=1.5, seed=1)[30:] + np.array([0.5, 0])
    fitted = lib.points(before).kmeans.fit(XY, 3, metric=metric, scale={"x": 2}, n_init=1)
    result = lib.points(after).kmeans.evaluate(fitted.model)
    assert result.frame.equals(lib.points(after).kmeans.predict(fitted.model))
    assert result.centroids.equals(fitted.centroids)
    assert (result.model, result.iterations, len(result.history)) == (fitted.model, 0, 0)

    def length(gaps):
        return np.mean((np.abs(gaps / [2, 1]) ** power).sum(axis=-1)) ** (1 / power)

    expected = []
    for number, centroid in enumerate(matrix(fitted.centroids, XY), start=1):
        old = before[np.equal(clusters(fitted), number)]
        new = after[np.equal(clusters(result), number)]
        moved, radius = length(average(new, axis=0) - centroid), length(old - centroid)
        shares = len(old) / len(before), len(new) / len(after)
        expected.append([moved, length(new - centroid), moved / radius, *shares, radius])
    assert_allclose(matrix(result.drift, DRIFT), expected)


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda options: "-".join(options["columns"]))
def test_the_fits_own_rows_have_the_fits_tables_and_no_drift(lib, options):
    df = mixed_table(lib)
    of_rows = {"missing": "impute", "weights": "w", "by": "shop", "trim": 0.1}
    fitted = df.kmeans.fit(k=2, n_init=1, **options, **of_rows)
    result = df.kmeans.evaluate(fitted.model)
    assert clusters(result.examples()) == clusters(fitted.examples())
    assert_allclose(*(values(each.profile(), "Difference") for each in (result, fitted)), atol=1e-9)
    assert_allclose(*(matrix(each.summary(), ["Size", "Cost"]) for each in (result, fitted)))
    assert_allclose(values(result.drift, "Moved"), 0, atol=1e-9)
    assert_allclose(*matrix(result.drift, ["Radius", "RadiusBefore"]).T)
    assert "No cluster's centre has moved" in printed(result)


def test_a_cluster_with_no_new_rows_is_counted_but_not_described(lib, model):
    df = lib.points(blobs(each=30, seed=1)[30:])
    result = pickle.loads(pickle.dumps(df.kmeans.evaluate(model).named({3: "Last"})))
    present = sorted(set(clusters(result)))
    (absent,) = {1, 2, 3}.difference(present)
    assert values(result.summary(), "Size")[absent - 1] == 0
    assert values(result.drift, "Moved")[absent - 1] is None
    for table in (result.profile(), result.rules(), result.examples(), result.stability(2)):
        assert sorted(set(clusters(table))) == present
    means = matrix(group_means(result.frame, XY), XY)
    assert_allclose(sorted(values(result.profile(), "Mean")), sorted(means.ravel()))
    oracles = {
        "Silhouette": metrics.silhouette_score,
        "CalinskiHarabasz": metrics.calinski_harabasz_score,
    }
    expected = [oracle(matrix(df, XY), clusters(result)) for oracle in oracles.values()]
    assert_allclose(matrix(result.scores(), oracles)[0], expected)
    assert set(values(result.confidence(), "RunnerUp")) == {absent}
    assert "1 cluster has no rows" in printed(result)


@pytest.mark.parametrize(("metric", "center"), [("euclidean", 5), ("manhattan", 8)])
def test_a_fixed_clusters_rows_have_a_centre_too(lib, metric, center):
    before, sites = lib.frame(x=[0, 0, 8, 8, 9, 100, 102]), lib.frame(x=[0, -90])
    model = before.kmeans.fit("x", 3, fixed=sites, metric=metric).model
    same = before.kmeans.evaluate(model)
    assert values(same.drift, "Moved") == [center, None, 0]
    assert "shifted" not in printed(same)
    later = lib.frame(x=[30, 40, -80, -70, 101]).kmeans.evaluate(model)
    assert values(later.drift, "Moved") == [35, 15, 0]
    assert values(later.drift, "RadiusBefore")[1] is None  # it had no rows
    assert "Cluster 1 shifted in 'x', from 0 to 35" in printed(later)


def test_groups_may_be_absent_or_unseen(lib):
    df = lib.frame(x=[0, 10, 100, 110], shop=["a", "a", "b", "b"])
    model = df.kmeans.fit("x", 2, by="shop").model
    later = lib.frame(x=[111, 113, 5], shop=["b", "b", "c"])
    assert "'c'" in refusal(later.kmeans.evaluate, model)
    result = later.kmeans.evaluate(model, missing="skip")
    assert values(result.drift, "shop") == ["a", "a", "b", "b"]
    assert values(result.drift, "Moved") == [None, None, None, 2]
    assert values(result.profile(), "shop") == ["b"]
    assert values(result.examples(1), "x") == [111]
    assert "No row of group 'a'" in refusal(result.plot, group="a")


def test_weights_count_if_they_are_there(lib):
    model = lib.frame(x=[0, 10], w=[1, 3]).kmeans.fit("x", 2, weights="w").model
    weighted = lib.frame(x=[1, 2, 9], w=[3, 1, 0]).kmeans.evaluate(model)
    assert values(weighted.drift, "Moved") == [1.25, None]
    assert clusters(weighted.examples()) == [1, 1]
    plain = lib.frame(x=[1, 2, 9]).kmeans.evaluate(model)
    assert values(plain.summary(), "Size") == [2, 1]
    assert "each row counts once" in printed(plain)


def test_what_cannot_be_evaluated(lib, model):
    assert "evaluate takes a Model" in refusal(lib.points(blobs()).kmeans.evaluate, "model.json")
    assert "no rows" in refusal(lib.points(blobs()[:0]).kmeans.evaluate, model)
    gaps = lib.frame(x=[1.0, np.nan], y=[np.nan, 1.0])
    assert "can place none" in refusal(gaps.kmeans.evaluate, model, missing="skip")


def test_the_printed_form_names_what_shifted_in_its_own_units(lib):
    before = lib.frame(spend=[10, 30, 1000, 1200], kind=["a", "a", "a", "b"], age=[30, 32, 60, 62])
    model = before.kmeans.fit(k=2, scale="standard", categorical="kind").model.named({1: "Low"})
    after = lib.frame(spend=[100, 140, 120, 1100], kind=["a", "a", "a", "b"], age=[30, 32, 31, 61])
    text = printed(after.kmeans.evaluate(model))
    assert "Cluster 1 ('Low') has changed most in share: 75.0%, against 50.0% at the fit." in text
    assert "Cluster 1 ('Low') shifted in 'spend', from 20 to 120 (Ratio" in text
    assert "Cluster 2 shifted in 'kind', from 50.0% to 100.0% 'b' (Ratio" in text


def test_a_cluster_with_no_radius_can_have_shifted_most(lib):
    model = lib.frame(x=[1, 1, 9, 14]).kmeans.fit("x", 2).model
    text = printed(lib.frame(x=[-500, -400, 9, 15]).kmeans.evaluate(model))
    assert text.index("Cluster 1 shifted") < text.index("Cluster 2 shifted")


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_refit_shows_a_change_of_units(lib, factor):
    before = blobs(centers=[(5, 0), (15, 10)])
    first = lib.points(before).kmeans.fit(XY, 2, scale="standard", n_init=1)
    refit = lib.points(before * [factor, 1]).kmeans.fit(init=first.model)
    old, new = (matrix(each.centroids, XY) for each in (first, refit))
    smaller_deviations = before.std(axis=0) * [min(factor, 1), 1]
    assert_allclose(values(refit.drift, "Moved"), np.hypot(*((new - old) / smaller_deviations).T))
    assert_allclose(*np.sort(matrix(refit.drift, ["Radius", "RadiusBefore"]).T))
    assert f"shifted in 'x', from {old[1, 0]:,.6g} to {new[1, 0]:,.6g} (Ratio" in printed(refit)


def test_a_refit_under_another_scale_has_not_moved(lib, model):
    drift = lib.points(blobs()).kmeans.fit(init=model, scale={"x": 100, "y": 100}).drift
    assert values(drift, "Moved") == [0, 0, 0]
    assert values(drift, "RadiusBefore") == [None] * 3


@pytest.mark.parametrize("kind", [Lazy, Dask])
@pytest.mark.parametrize(
    "options", [{"weights": "w"}, {"by": "shop", "trim": 0.1}, {"metric": "manhattan"}], ids=str
)
def test_a_stream_is_evaluated_as_a_frame_is(kind, options, monkeypatch):
    stream = kind(monkeypatch)
    columns = {"w": np.arange(90) % 4, "shop": ["a", "b"] * 45}
    before, after = (stream.lib.points(blobs(each=30, seed=seed), **columns) for seed in (0, 1))
    after = rows(after, np.arange(60))
    model = before.kmeans.fit(XY, 3, n_init=1, **options).model
    result, expected = stream.watched(after).kmeans.evaluate(model), after.kmeans.evaluate(model)
    assert printed(result) == printed(expected)
    assert_allclose(matrix(result.drift, DRIFT), matrix(expected.drift, DRIFT))
    if kind is Lazy:  # medians take a pass of their own
        assert stream.rows_read == len(after) * (2 if "metric" in options else 1)
    assert clusters(loaded(stream, result.frame)) == clusters(expected)
    assert values(result.examples(2), "x") == values(expected.examples(2), "x")
    assert_allclose(*(values(each.profile(), "Median") for each in (result, expected)))


@pytest.mark.parametrize(("distances", "by"), [("none", None), ("all", "shop")])
def test_predict_names_the_column_in_other_units(lib, distances, by):
    before = blobs(centers=[(5, 5, 5), (15, 15, 15)])
    shop = ["a", "b"] * 100
    model = lib.points(before, shop=shop).kmeans.fit([*XY, "x2"], 2, scale="standard", by=by).model

    def with_cents(count):
        factors = np.where(np.arange(200)[:, None] < count, [1, 100, 1], 1)
        return lib.points(before * factors, shop=shop)

    with pytest.warns(kf.DataWarning, match=r"^101 of 200 rows .* because of 'y'\.") as caught:
        with_cents(101).kmeans.predict(model, distances=distances)
    assert [each.filename for each in caught] == [__file__]
    for quiet in (with_cents(100), with_cents(200)[:19]):  # a warning would be an error
        quiet.kmeans.predict(model, distances=distances)


def test_rows_that_are_all_outliers_are_explained(lib):
    model = lib.points(blobs()).kmeans.fit(XY, 3, trim=0.05, n_init=1).model
    with pytest.warns(kf.DataWarning, match="because of 'x'"):
        result = lib.points(blobs() + np.array([99, 0])).kmeans.evaluate(model)
    assert "because of 'x'" in printed(result)
    assert (values(result.summary(), "Size"), result.cost) == ([0, 0, 0], 0)
    assert values(result.drift, "Moved") == [None] * 3
    assert "Every row is an outlier" in refusal(result.profile)


def test_a_stream_in_other_units_warns_once(monkeypatch):
    model = PANDAS.points(blobs()).kmeans.fit(XY, 3, n_init=1).model
    with pytest.warns(kf.DataWarning, match="In one batch: 75 of 75 rows") as caught:
        Dask(monkeypatch).of(PANDAS.points(blobs() + 99)).kmeans.evaluate(model)
    assert len(caught) == 1


@pytest.mark.parametrize("scale", [None, "standard", "log"])
def test_real_cards_warn_in_cents_and_never_in_dollars(scale):
    cards = PANDAS.reference("cc_general").drop(columns="CUST_ID").dropna()
    model = cards[::2].kmeans.fit(k=5, scale=scale, n_init=1).model
    later = cards[1::2]
    for _, segment in later.groupby(later.kmeans.predict(model)["Cluster"]):
        segment.kmeans.predict(model)
    amounts = later.columns[later.max() > 1000]
    with pytest.warns(kf.DataWarning, match="because of .*'CREDIT_LIMIT'"):
        later.assign(**100 * later[amounts]).kmeans.predict(model)


def test_an_older_model_lacks_only_the_radii_and_the_warning():
    model = kf.load(ROOT / "tests/fixtures/version_2/model_places.json")
    antipodes = model.centroids[model.columns] * [-1, 1] + [0, 180]
    drift = pd.concat([antipodes] * 20).kmeans.evaluate(model).drift
    assert_array_equal(drift["RadiusBefore"], np.nan)
    assert drift["ShareBefore"].sum() == pytest.approx(1)
    assert drift["Moved"].max() > 5000
