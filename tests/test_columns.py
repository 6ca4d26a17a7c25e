"""Scaling, gaps, categories, metrics and vectors."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from kmeans_frames.features.recipe import Recipe
from tests.helpers import (
    PENGUIN_COLUMNS,
    XY,
    blobs,
    clusters,
    group_means,
    matrix,
    overlapping,
    refusal,
    rows,
    values,
)

SKEWED = np.exp(overlapping(400, 2, 3) / 2) * [1000, 1]


@pytest.mark.parametrize(
    ("scale", "by_hand"),
    [
        ("standard", SKEWED / SKEWED.std(axis=0)),
        ("minmax", SKEWED / np.ptp(SKEWED, axis=0)),
        ("robust", SKEWED / np.subtract(*np.quantile(SKEWED, [0.75, 0.25], axis=0))),
        ({"x": 500}, SKEWED / [500, 1]),
        ({"x": "minmax", "y": 9.5}, SKEWED / [np.ptp(SKEWED[:, 0]), 9.5]),
    ],
    ids=["standard", "minmax", "robust", "divisor", "mixed"],
)
def test_scaling_equals_scaling_by_hand_with_centroids_in_original_units(lib, scale, by_hand):
    result = lib.points(SKEWED).kmeans.fit(XY, 3, scale=scale)
    expected = lib.points(by_hand).kmeans.fit(XY, 3)
    assert clusters(result) == clusters(expected)
    assert_allclose(values(result.frame, "Distance"), values(expected.frame, "Distance"))
    assert_allclose(matrix(result.centroids, XY), matrix(group_means(result.frame, XY), XY))


def test_log_scaling(lib):
    df, logs = lib.points(SKEWED), np.log1p(SKEWED)
    result = df.kmeans.fit(XY, 3, scale="log")
    expected = lib.points(logs).kmeans.fit(XY, 3, scale="standard")
    assert clusters(result) == clusters(expected)
    assert_allclose(matrix(result.centroids, XY), np.expm1(matrix(expected.centroids, XY)))
    again = df.kmeans.fit(XY, init=result.centroids, scale="log")
    assert (again.iterations, clusters(again)) == (1, clusters(result))


def test_the_log_of_a_negative_value_is_minus_that_of_its_size(lib, tmp_path):
    signed = SKEWED * np.resize([1, -1, 1], len(SKEWED))[:, None]
    df, logs = lib.points(signed), lib.points(np.sign(signed) * np.log1p(np.abs(signed)))
    result, expected = df.kmeans.fit(XY, 3, scale="log"), logs.kmeans.fit(XY, 3, scale="standard")
    assert clusters(result) == clusters(expected)
    assert_allclose(values(result.frame, "Distance"), values(expected.frame, "Distance"))
    means = matrix(expected.centroids, XY)
    assert means.min() < -1
    assert_allclose(matrix(result.centroids, XY), np.sign(means) * np.expm1(np.abs(means)))
    result.model.save(tmp_path / "model.json")
    model = kf.load(tmp_path / "model.json")
    model.schema(lib.name).validate(df)
    assert clusters(df.kmeans.predict(model)) == clusters(result)
    for init in model, result.centroids:
        again = df.kmeans.fit(XY, init=init, scale="log")
        assert (again.iterations, clusters(again)) == (1, clusters(result))
    differences = [values(fit.profile(), "Difference") for fit in (result, expected)]
    assert_allclose(*differences)
    axes = result.plot()
    assert axes.get_xscale() == "symlog"
    assert axes.get_xlim()[0] < signed[:, 0].min()


def test_rules_and_gaps_under_the_log_of_negative_values(lib):
    df = lib.frame(x=[-9000, -8000, -2, 0, 1, None, 7000, 9000], id=list("abcdefgh"))
    result = df.kmeans.fit("x", 3, scale="log", missing="skip")
    assert clusters(result) == [1, 1, 2, 2, 2, None, 3, 3]
    plain = pd.DataFrame({"x": values(df, "x")})
    found = [plain.query(rule).index.tolist() for rule in values(result.rules(), "Rule")]
    assert found == [[0, 1], [2, 3, 4], [6, 7]]


def test_a_refund_gets_a_cluster(lib):
    model = lib.frame(x=[0, 9, 999, 9999]).kmeans.fit("x", 2, scale="log").model
    labelled = lib.frame(x=[-12.5]).kmeans.predict(model)
    deviation = np.log([1, 10, 1000, 10000]).std()
    assert clusters(labelled) == [1]
    assert_allclose(values(labelled, "Distance"), (np.log(13.5) + np.log(10) / 2) / deviation)


def test_with_no_columns_all_but_the_weights_and_keys_are_clustered(lib):
    df = lib.frame(x=[1, 2, 50, 51], n=[1, 2, 1, 2], y=[4, 3, 2, 1], shop=["a"] * 4)
    options = {"k": 2, "weights": "N", "by": "shop"}
    assert df.kmeans.fit(**options).model == df.kmeans.fit(XY, **options).model
    assert df[XY].kmeans.fit(k=2).model.columns == XY
    model = df.kmeans.fit("y", 2).model
    assert df.kmeans.fit(init=model).model.columns == ["y"]


@pytest.mark.parametrize("prefix", ["", "km_"])
@pytest.mark.parametrize("distances", ["all", "none"])
def test_an_earlier_fits_outputs_are_not_clustered_unasked(lib, prefix, distances):
    df = lib.frame(x=[1, 2, 50, 51, 900], Distance_km=[4, 3, 2, 1, 0])
    labelled = df.kmeans.fit(k=2, trim=0.2, prefix=prefix, distances=distances).confidence()
    for options in {"prefix": "new_"}, {"prefix": prefix, "overwrite": True}:
        message = refusal(labelled.kmeans.fit, k=2, **options)
        assert message.startswith(f"The columns would take in '{prefix}Cluster', '{prefix}Outlier'")
        assert message.endswith("as in columns=['x', 'Distance_km'].")


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_selector_takes_no_output_that_it_does_not_name(is_lazy):
    df = pl.DataFrame({"x": [1.0, 2, 50, 51]}).kmeans.fit(k=2).frame
    df = df.lazy() if is_lazy else df
    for columns in cs.numeric(), [cs.float()], pl.col("^.*$"), cs.float() | cs.by_name("Cluster"):
        assert "'Distance_1'" in refusal(df.kmeans.fit, columns, 2, prefix="new_")
    assert "'Distance_1'" in refusal(df.drop("Cluster").kmeans.fit, cs.numeric(), 2, prefix="new_")
    assert "'Distance_1'" in refusal(df.kmeans.choose_k, cs.numeric())
    named = ["x", "Distance_1"]
    for columns in named, pl.col(named), cs.starts_with("x") | cs.by_name("Distance_1"):
        assert df.kmeans.fit(columns, 2, prefix="new_").model.columns == named


@pytest.mark.parametrize("residue", [0, 0.1 + 0.2 - 0.3])
def test_a_zero_interquartile_range_is_harmless(lib, residue):
    result = lib.frame(x=[0.0, residue] * 5 + [100]).kmeans.fit("x", 1, scale="robust")
    assert result.cost == pytest.approx(11)


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "log"])
@pytest.mark.parametrize("value", [np.float64(0.3), np.float32(0.3), np.float64(1.8e18)])
def test_a_column_that_is_constant_but_for_rounding_is_harmless(lib, scale, value):
    df = lib.frame(x=[1, 2, 3, 50, 51, 52], y=np.array([value, np.nextafter(value, 0)] * 3))
    assert clusters(df.kmeans.fit(XY, 2, scale=scale)) == [1, 1, 1, 2, 2, 2]


def test_skipping_equals_a_fit_on_the_clean_rows(penguins):
    clean = np.flatnonzero(~np.isnan(matrix(penguins, PENGUIN_COLUMNS)).any(axis=1))
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 4, scale="robust", missing="skip")
    expected = rows(penguins, clean).kmeans.fit(PENGUIN_COLUMNS, 4, scale="robust")
    assert clusters(rows(result.frame, clean)) == clusters(expected)
    assert result.centroids.equals(expected.centroids)
    assert "Skipped 2 rows with gaps." in repr(result)


@pytest.mark.parametrize("scale", [None, "standard", "robust", "log"])
def test_imputing_equals_filling_by_hand_and_is_remembered(lib, scale):
    df = lib.frame(x=[1, 2, None, 7, 50, 51], kind=["a", None, "b", "b", "b", "c"])
    filled = lib.frame(x=[1, 2, 7, 7, 50, 51], kind=["a", "b", "b", "b", "b", "c"])
    options = {"columns": ["x", "kind"], "k": 2, "categorical": "kind", "scale": scale}
    result, expected = df.kmeans.fit(missing="impute", **options), filled.kmeans.fit(**options)
    assert_allclose(values(result.frame, "Distance"), values(expected.frame, "Distance"))
    assert values(result.frame, "x")[2] is None
    assert "Imputed gaps in 2 rows." in repr(result)
    later = lib.frame(x=[None, 999], kind=["b", "b"]).kmeans.predict(result.model)
    assert values(later, "Distance")[0] == values(result.frame, "Distance")[2]
    assert "has not learnt" in refusal(df.kmeans.predict, expected.model, missing="impute")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_mismatch_of_categories_costs_one(lib, metric):
    df = lib.frame(kind=["a", "a", "b", "b"])
    result = df.kmeans.fit("kind", 2, categorical="kind", metric=metric)
    assert values(result.centroids, "kind") == ["a", "b"]
    later = lib.frame(kind=["b", "unseen", " A"]).kmeans.predict(result.model)
    assert_allclose(
        matrix(later, ["Distance_1", "Distance_2"]), [[1, 0], [1, 1], [0, 1]], atol=1e-12
    )


@pytest.mark.parametrize(
    "df",
    [
        pd.DataFrame({"kind": pd.Categorical(list("bbbac"), list("cbaz"))}),
        pd.DataFrame({"kind": [20, 20, 20, 10, 30]}),
        pl.DataFrame({"kind": pl.Series(list("bbbac"), dtype=pl.Categorical)}),
        pl.DataFrame({"kind": pl.Series(list("bbbac"), dtype=pl.Enum(list("cbaz")))}),
        pl.DataFrame({"kind": [True, True, True, False, False]}),
    ],
)
def test_a_centroid_shows_the_commonest_level_in_the_columns_type(df):
    centroids = df.kmeans.fit("kind", 1, categorical="kind").centroids
    assert values(centroids, "kind") == values(df, "kind")[:1]
    assert centroids["kind"].dtype == df["kind"].dtype


def test_codes_match_whether_read_as_text_or_as_numbers(lib):
    as_text, as_numbers = lib.frame(zip=["00501", "02134"]), lib.frame(zip=[501, 2134])
    for fitted, later in itertools.permutations([as_text, as_numbers]):
        model = fitted.kmeans.fit("zip", 2, categorical="zip").model
        assert values(later.kmeans.predict(model), "Distance") == [0, 0]
    model = as_text.kmeans.fit("zip", 2, categorical="zip").model
    assert values(lib.frame(zip=["0501"]).kmeans.predict(model), "Distance") == pytest.approx([1])


def test_an_identifier_is_refused(lib):
    df = lib.frame(id=np.arange(1001))
    assert "likely an identifier" in refusal(df.kmeans.fit, "id", 2, categorical="id")


def test_drowned_categories_are_pointed_out(penguins):
    options = {
        "columns": ["body_mass_g", "island"],
        "k": 3,
        "categorical": "island",
        "missing": "skip",
    }
    assert "drowns the categories" in repr(penguins.kmeans.fit(**options))
    assert "drown" not in repr(penguins.kmeans.fit(scale="standard", **options))


@pytest.mark.parametrize("size", [301, 40_000])
def test_manhattan_centroids_are_medians(lib, size):
    points = overlapping(size, 2, 4).round(1)
    result = lib.points(points).kmeans.fit(XY, 4, metric="manhattan")
    labels, centroids = np.array(clusters(result)), matrix(result.centroids, XY)
    assert_allclose([np.median(points[labels == c], axis=0) for c in range(1, 5)], centroids)
    nearest = np.abs(points[:, None] - centroids).sum(axis=2).min(axis=1)
    assert_allclose(values(result.frame, "Distance"), nearest)
    assert result.cost == pytest.approx(nearest.sum())


@pytest.mark.parametrize("size", [300, 40_000])
def test_manhattan_centroids_stand_at_the_commonest_level(lib, size):
    random = np.random.default_rng(0)
    kinds, x = random.choice(list("abcdefg"), size), random.normal(0, 3, size)
    df = lib.frame(kind=kinds.tolist(), x=x)
    result = df.kmeans.fit(["kind", "x"], 3, categorical="kind", metric="manhattan")
    own, shown = np.array(clusters(result)) - 1, values(result.centroids, "kind")
    assert shown == [max("abcdefg", key=kinds[own == c].tolist().count) for c in range(3)]
    assert shown == sorted(shown)
    apart = np.abs(x - np.take(values(result.centroids, "x"), own)) + (kinds != np.take(shown, own))
    assert_allclose(values(result.frame, "Distance"), apart)


def test_manhattan_with_means_stops_when_it_cycles(lib):
    """Three rows pull the mean of whichever cluster they join away from each of themselves."""
    poles = np.array([[0, 0, 0, 3], [0, 0, 0, -3]])
    df, start = lib.points(np.vstack([12 * np.eye(3, 4), *[poles] * 6])), lib.points(poles)
    with pytest.warns(kf.ConvergenceWarning, match="cycles"):
        result = df.kmeans.fit(df.columns, init=start, metric="manhattan", center="mean")
    assert result.iterations < 20
    assert clusters(df.kmeans.predict(result.model)) == clusters(result)


def test_cosine_ignores_length(lib):
    points = overlapping(500, 3, 4)
    units = points / np.linalg.norm(points, axis=1)[:, None]
    df = lib.points(points)
    result = df.kmeans.fit(df.columns, 4, metric="cosine")
    labels, centroids = np.array(clusters(result)), matrix(result.centroids, df.columns)
    sums = np.array([units[labels == c].sum(axis=0) for c in range(1, 5)])
    assert_allclose(centroids, sums / np.linalg.norm(sums, axis=1)[:, None])
    assert_allclose(values(result.frame, "Distance"), 1 - (units @ centroids.T).max(axis=1))
    assert clusters(lib.points(points * 37).kmeans.predict(result.model)) == clusters(result)


def test_cosine_centroids_are_unit_directions_in_original_units(lib):
    result = lib.frame(x=[3, 6], y=[4, 8]).kmeans.fit(XY, 1, metric="cosine", scale={"x": 100})
    assert_allclose(matrix(result.centroids, XY), [[0.6, 0.8]])


def test_multiples_are_one_direction(lib):
    df = lib.frame(x=[*range(1, 60), 0], y=[*range(1, 60), 1])
    for start in ({"k": 3}, {"init": lib.frame(x=[1, 0, -1], y=[1, 1, 0])}):
        assert "2 distinct directions" in refusal(df.kmeans.fit, XY, metric="cosine", **start)


def test_cosine_refuses_a_zero_row(lib):
    df = lib.frame(x=[1, 0, 0], y=[1, 0, 2])
    assert "zero in 1 row (position 1)" in refusal(df.kmeans.fit, XY, 2, metric="cosine")


@pytest.mark.parametrize("as_lists", [False, True])
def test_a_vector_counts_as_its_components(lib, as_lists):
    points = blobs()
    df = lib.frame(v=points.tolist() if as_lists else points)
    result = df.kmeans.fit("v", 3, scale="standard")
    expected = lib.points(points).kmeans.fit(XY, 3, scale="standard")
    assert values(result.frame, "Distance") == values(expected.frame, "Distance")
    assert_allclose(values(result.centroids, "v"), matrix(expected.centroids, XY))
    assert "does not have length 2" in refusal(
        lib.frame(v=[[1, 2, 3]]).kmeans.predict, result.model
    )


def test_ragged_and_missing_vectors(lib):
    ragged = lib.frame(v=[[1, 2], [3, 4], [5], [7, 8]])
    assert "length 2, as most rows have, in 1 row (position 2)" in refusal(
        ragged.kmeans.fit, "v", 2
    )
    gappy = lib.frame(id=[1, 2, 3, 4], v=[[1, 2], None, [5, None], [7, 8]])
    assert clusters(gappy.kmeans.fit("v", 2, missing="skip")) == [1, None, None, 2]


@pytest.mark.parametrize(
    ("options", "copies"), [({}, 0), ({"metric": "cosine"}, 0), ({"scale": "robust"}, 1)], ids=str
)
def test_float32_embeddings_are_not_doubled(lib, form, options, copies):
    embeddings = blobs(np.eye(2, 256) * 50, each=150_000).astype(np.float32)
    df = lib.frame(v=embeddings)
    with form("numba"):
        df.head(20_000).kmeans.fit("v", 2, **options)  # compiling has its own needs
        tracemalloc.start()
        df.kmeans.fit("v", 2, distances="nearest", **options)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    gathered = lib.name == "pandas"  # whose rows are separate arrays
    assert peak < (copies + gathered + 0.75) * embeddings.nbytes


def test_lists_of_columns_are_not_made_again_for_each_column(lib, monkeypatch):
    calls, columns, of_kind = [], Recipe.columns.fget, Recipe.of_kind
    monkeypatch.setattr(Recipe, "columns", property(lambda x: calls.append(x) or columns(x)))
    monkeypatch.setattr(Recipe, "of_kind", lambda x, kind: calls.append(x) or of_kind(x, kind))

    def lists_made(width):
        df = lib.points(np.random.default_rng(0).normal(size=(9, width)))
        result = df.kmeans.fit(df.columns, 2, n_init=1)
        calls.clear()
        repr(result), result.profile()
        return len(calls)

    assert lists_made(3) == lists_made(30)
