"""What goes in comes out: rows, names, types and all."""

import inspect
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest

import kmeans_frames as kf
from kmeans_frames.frames import polars_frame
from tests.helpers import POLARS, XY, blobs, clusters, refusal, values

X = [1, 2, 50, 51]
ADDED = ["Cluster", "Distance", "Distance_1", "Distance_2"]


def test_a_result_unpacks_into_frames_of_the_same_library(lib):
    df = lib.frame(id=list("abcd"), x=X)
    frame, centroids = df.kmeans.fit("x", 2)
    assert type(frame) is type(centroids) is type(df)
    assert list(frame.columns) == ["id", "x", *ADDED]
    assert frame[["id", "x"]].equals(df)
    assert list(centroids.columns) == ["Cluster", "x"]
    assert values(frame, "Distance_2") == [49.5, 48.5, 0.5, 0.5]


@pytest.mark.parametrize(("distances", "added"), [("nearest", 2), ("none", 1)])
def test_fewer_distances(lib, distances, added):
    frame, _ = kf.fit(lib.frame(x=X), "x", 2, distances=distances, prefix="km_")
    assert list(frame.columns) == ["x", *(f"km_{name}" for name in ADDED[:added])]


def test_overwriting_drops_stale_distances_only(lib):
    df = lib.frame(Distance_2024=X, x=X).kmeans.fit("x", 4).frame
    assert "overwrite=True" in refusal(df.kmeans.fit, "x", 2)
    refitted = df.kmeans.fit("x", 2, overwrite=True).frame
    assert list(refitted.columns) == ["Distance_2024", "x", *ADDED]


def test_overwriting_spares_distances_that_no_fit_wrote(lib):
    df = lib.frame(x=X, Distance=X, Distance_1=X)
    frame, _ = df.kmeans.fit("x", 2, distances="nearest", overwrite=True)
    assert list(frame.columns) == ["x", "Distance_1", "Cluster", "Distance"]


def test_a_column_that_is_read_is_never_replaced(lib):
    df = lib.frame(Distance=X)
    assert 'prefix="km_"' in refusal(df.kmeans.fit, "Distance", 2, overwrite=True)
    assert values(df.kmeans.fit("Distance", 2, prefix="km_").frame, "Distance") == X


def test_predict_matches_columns_by_name(lib):
    df = lib.points(points := blobs())
    result = df.kmeans.fit(XY, 3)
    other = lib.frame(extra=np.arange(300), y=points[:, 1], x=points[:, 0])
    assert clusters(other.kmeans.predict(result.model)) == clusters(result)
    bare = kf.Model.from_centroids(result.centroids)
    assert clusters(other.kmeans.predict(bare)) == clusters(result)


def test_predict_on_no_rows(lib):
    model = lib.frame(x=X).kmeans.fit("x", 2).model
    assert lib.frame(x=np.empty(0)).kmeans.predict(model).shape == (0, 5)


def test_a_subclass_is_kept(lib):
    class Ledger(lib.module.DataFrame):
        _constructor = property(type)

    assert type(Ledger({"x": X}).kmeans.fit("x", 2).frame) is Ledger


def test_names_that_look_like_patterns(lib):
    df = lib.frame({"^a.*$": X, "*": X, "ab": X[::-1]})
    frame, centroids = df.kmeans.fit(["^a.*$", "*"], 2, overwrite=True)
    assert list(frame.columns) == [*df.columns, *ADDED]
    assert values(centroids, "*") == [1.5, 50.5]


def test_a_result_is_not_mistaken_for_its_frame(lib):
    result = lib.frame(x=X).kmeans.fit("x", 2)
    with pytest.raises(AttributeError, match=r"result\.frame\.group"):
        getattr(result, "group_by" if lib is POLARS else "groupby")
    with pytest.raises(TypeError, match=r"result\.frame\['Cluster'\]"):
        result["Cluster"]


def test_results_pickle(lib):
    result = lib.points(blobs()).kmeans.fit(XY, 3, scale="standard")
    copy = pickle.loads(pickle.dumps(result))
    assert copy.model == result.model
    assert copy.frame.equals(result.frame)
    assert copy.scores().equals(result.scores())


def test_printing_shows_sizes_and_centroids_as_text(lib):
    result = lib.frame({"<b>$x$": X}).kmeans.fit("<b>$x$", 2)
    assert repr(result).split("\n") == [
        "k-means: 4 rows, 2 clusters, cost 1",
        "Cluster  Size  <b>$x$",
        "      1     2   1.500",
        "      2     2  50.500",
    ]
    assert "<th>&lt;b&gt;$x$</th>" in result._repr_html_()


@pytest.mark.parametrize("verb", ["fit", "predict", "choose_k", "compare_inits"])
def test_methods_show_their_functions_signature(lib, verb):
    method, function = getattr(lib.frame(x=X).kmeans, verb), getattr(kf, verb)
    assert method.__doc__ == function.__doc__
    parameters = [list(inspect.signature(each).parameters) for each in (method, function)]
    assert parameters[0] == parameters[1][1:]


@pytest.mark.parametrize("progress", [True, None, False])
def test_progress_shows_only_when_asked_for_or_watched(lib, capsys, progress):
    lib.points(blobs()).kmeans.fit(XY, 3, progress=progress)
    assert ("k-means" in capsys.readouterr().err) == bool(progress)


@pytest.mark.parametrize(
    "index", [[3, 2, 1, 9], [7, 7, 7, 7], pd.MultiIndex.from_product([["b", "a"], [2, 1]])]
)
def test_pandas_index_and_attrs_are_kept(index):
    df = pd.DataFrame({"x": X}, index)
    df.attrs["source"] = "till"
    frame, _ = df.kmeans.fit("x", 2)
    assert clusters(frame) == [1, 1, 2, 2]
    assert frame.index.equals(df.index)
    assert frame.attrs == {"source": "till"}


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "int32[pyarrow]", object, ">f8"])
def test_pandas_storage_types(dtype):
    df = pd.DataFrame({"x": pd.Series(X).astype(dtype)})
    frame, centroids = df.kmeans.fit(df.columns, 2)
    assert values(centroids, "x") == [1.5, 50.5]
    assert frame["x"].dtype == df["x"].dtype


def test_pandas_names_of_any_kind():
    assert clusters(pd.DataFrame(np.array([X, X]).T).kmeans.fit([0, 1], 2)) == [1, 1, 2, 2]
    nested = pd.DataFrame({("spend", "sum"): X, ("spend", "max"): X})
    result = nested.kmeans.fit(("spend", "sum"), 2)
    assert result.frame.columns[2] == ("Cluster", "")
    bare = kf.Model.from_centroids(result.centroids)
    assert clusters(nested.kmeans.predict(bare)) == [1, 1, 2, 2]
    repeated = pd.DataFrame(np.array([X, X, X]).T, columns=["x", "note", "note"])
    assert list(repeated.kmeans.fit("x", 2).frame.columns) == ["x", "note", "note", *ADDED]


@pytest.mark.parametrize("dtype", ["float64", "Float64", object])
def test_pandas_edits_after_a_fit_do_not_reach_it(dtype):
    df = pd.DataFrame({"x": pd.Series(X, dtype=dtype), "other": X})
    result = df.kmeans.fit("x", 2)
    predicted = df.kmeans.predict(result.model)
    df.loc[0, "x"] = df.loc[0, "other"] = 99
    assert values(result.frame, "x") == values(predicted, "x") == X
    result.frame.loc[1, "x"] = 77
    assert values(df, "x") == [99, 2, 50, 51]
    for name in "x", "other":
        assert values(result.profile(name), "Mean") == [1.5, 50.5]


def test_dask_edits_after_a_fit_do_not_reach_it():
    df = dd.from_pandas(pd.DataFrame({"x": X}), npartitions=2)
    result = kf.fit(df, "x", 2)
    df["x"] = 0
    assert values(result.profile(), "Mean") == [1.5, 50.5]


@pytest.mark.parametrize("levels", [1, 2])
def test_tuples_as_names_on_dask(levels):
    names = pd.Index([("spend", "sum"), ("spend", "max")], tupleize_cols=levels == 2)
    df = dd.from_pandas(pd.DataFrame(np.array([X, X]).T, columns=names), npartitions=2)
    frame, centroids = kf.fit(df, ("spend", "sum"), 2)
    assert frame.compute().iloc[:, 2].tolist() == [1, 1, 2, 2]
    assert centroids.iloc[:, 1].tolist() == [1.5, 50.5]


@pytest.mark.parametrize("name", ["^g.*$", "*", "", "_kmeans_end", "_" * 5])
def test_polars_takes_any_name_as_it_stands(name):
    df = pl.DataFrame({name: list("aabb"), "gg": [9, 1, 9, 1], "x": X})
    assert values(df.kmeans.fit("x", 1, by=name).centroids, name) == ["a", "b"]
    frame, centroids = df.lazy().kmeans.fit([name, "x"], 2, categorical=name)
    assert frame.collect().columns == [*df.columns, *ADDED]
    assert centroids.rows() == [(1, "a", 1.5), (2, "b", 50.5)]


@pytest.mark.parametrize("choice", [cs.numeric(), pl.col("x", "y"), ["x", pl.col("y")]])
def test_polars_selectors(choice):
    df = pl.DataFrame({"id": list("abcd"), "x": X, "y": X})
    assert df.kmeans.fit(choice, 2).model.columns == XY


def test_polars_columns_converted_in_blocks_give_the_same_answer(monkeypatch):
    half = pl.DataFrame({"x": [1, None, 2], "y": [1.0, 1.0, 1.0], "w": [1, 1, 2]})
    df = pl.concat([half, half.select(pl.all() + 50)], rechunk=False)
    whole = df.kmeans.fit(XY, 2, missing="impute", scale="standard", weights="w")
    monkeypatch.setattr(polars_frame, "LONGEST_COPY", 0)
    blockwise = df.kmeans.fit(XY, 2, missing="impute", scale="standard", weights="w")
    assert blockwise.frame.equals(whole.frame)
    assert blockwise.profile().equals(whole.profile())


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_that_polars_exports_as_arrow_views(dtype):
    source = pl.DataFrame({"x": [*X, None], "text": pl.Series([*"aabb", None], dtype=dtype)})
    table = source.to_arrow(compat_level=pl.CompatLevel.newest())
    df = pd.DataFrame({name: pd.arrays.ArrowExtensionArray(table[name]) for name in source.columns})
    assert "string_view" in str(df["text"].dtype)
    result = df.kmeans.fit("x", 2)
    assert clusters(result) == [1, 1, 2, 2, None]
    assert result.frame["text"].dtype == df["text"].dtype
    assert result.examples(1)["text"].tolist() == ["a", "b"]
    assert values(result.profile("text"), "Level") == ["a", "b", "b", "a"]
    assert df.kmeans.fit("text", 2, categorical="text").centroids["text"].tolist() == ["a", "b"]
    assert "text" in refusal(df.kmeans.fit, ["x", "text"], 2)
