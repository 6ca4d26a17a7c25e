"""With `by`, a stream gives the clusters and the tables that a frame in memory does."""

import tempfile
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from kmeans_frames.validation import streamed
from tests.helpers import MIXED_OPTIONS, PANDAS, XY, blobs, mixed_table, overlapping, refusal
from tests.streams import Dask, Lazy, assert_alike, loaded


@pytest.fixture(params=[Lazy, Dask])
def stream(request, monkeypatch):
    return request.param(monkeypatch)


@pytest.fixture
def shops(stream):
    """Shop "c" is in the first batch alone, and has fewer rows than there are clusters."""
    names = ["c", "c", *["b", "a", None] * 66]
    return stream.lib.points(overlapping(200, 2, 2), shop=names, row=np.arange(200))


@pytest.mark.parametrize(
    "options",
    [
        {**MIXED_OPTIONS[-1], "weights": "w", "trim": 0.1},
        MIXED_OPTIONS[3],
        {"columns": ["x", "v"], "missing": "skip", "k": "auto"},
    ],
    ids=["all kinds", "manhattan", "auto"],
)
def test_the_model_is_that_in_memory(stream, options):
    df = mixed_table(stream.lib)
    options = {"k": 3, "by": "shop", "missing": "impute", "n_init": 1, **options}
    if options["k"] == "auto":
        del options["n_init"]
    result, expected = (each.kmeans.fit(**options) for each in (stream.of(df), df))
    assert result.model == expected.model
    assert str(result) == str(expected)
    assert_alike(loaded(stream, result.frame), expected.frame)
    assert_alike(result.history, expected.history)


def test_the_analyses_are_those_in_memory(stream, shops):
    fits = [each.kmeans.fit(XY, 3, by="shop", n_init=1) for each in (stream.of(shops), shops)]
    for analyse in (
        lambda fit: fit.scores(),
        lambda fit: fit.profile(["x", "row"]),
        lambda fit: fit.rules(),
        lambda fit: fit.stability(2),
        lambda fit: fit.examples(2),
    ):
        assert_alike(*map(analyse, fits))
    axes = (fit.plot(group="b", ax=Figure().subplots()) for fit in fits)
    assert_array_equal(*(ax.collections[0].get_offsets() for ax in axes))


def test_keys_that_are_equal_but_stored_apart_are_one_group(stream):
    zeros = [0.0, -0.0, np.nan, None, 1.0] * 12
    df = stream.lib.points(blobs(each=20), zero=zeros, day=[1, 2] * 30)
    result, expected = (x.kmeans.fit(XY, 2, by=["zero", "day"]) for x in (stream.of(df), df))
    assert len(result.centroids) == 2 * 6
    assert_alike(result.summary(), expected.summary())


def test_a_refit_keeps_its_numbers_and_may_gain_a_lookalike(stream):
    df = stream.lib.points(blobs(each=20), shop=["a", "A", "b"] * 20)
    model = df[::3].kmeans.fit(XY, 3, by="shop").named({1: "First"}).model
    assert stream.of(df).kmeans.fit(init=model).model == df.kmeans.fit(init=model).model
    respelt = stream.lib.points(blobs(each=20), shop=["A", "b"] * 30)
    assert refusal(stream.of(respelt).kmeans.fit, init=model) == refusal(
        respelt.kmeans.fit, init=model
    )


@pytest.mark.parametrize(
    "columns", [{"x": [1, 2, np.inf, 4]}, {"shop": ["a", "a", "a ", "b"]}, {"w": [1, 1, 0, 0]}]
)
def test_bad_data_raises_as_in_memory(stream, columns):
    df = stream.lib.frame({"x": [1, 2, 3, 4], "shop": list("aabb"), "w": [1] * 4} | columns)
    ours, expected = (
        refusal(each.kmeans.fit, "x", 1, by="shop", weights="w") for each in (stream.of(df), df)
    )
    assert ours.splitlines()[0] == expected.splitlines()[0]


def test_a_group_past_the_limit_is_refused_after_one_pass(stream, shops, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_GROUP_VALUES", 3 * 65)
    message = refusal(stream.watched(shops).kmeans.fit, XY, 2, by="shop")
    assert "allows 65 rows of these columns. That is too few for 3 groups" in message
    assert stream.rows_read == len(shops)
    assert stream.of(shops[3::3]).kmeans.fit(XY, 2).converged  # as the message advises
    monkeypatch.setattr(streamed, "MOST_GROUP_VALUES", 3 * 66)
    assert stream.of(shops).kmeans.fit(XY, 2, by="shop").converged


def test_passes_do_not_grow_with_the_groups_and_leave_no_files(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    df, lazy = pl.DataFrame({"x": np.arange(200), "shop": np.arange(200) % 20}), Lazy(monkeypatch)
    lazy.watched(df).kmeans.fit("x", 1, by="shop")
    assert lazy.rows_read == 3 * len(df)
    assert list(tmp_path.iterdir()) == []


def test_a_small_source_is_reported_on_until_it_changes(tmp_path):
    df, path = pl.DataFrame({"x": [1, 2, 50, 51], "shop": list("aabb")}), tmp_path / "rows.csv"
    df.write_csv(path)
    result = pl.scan_csv(path).kmeans.fit("x", 1, by="shop")
    assert result.report().count("<img") == df.kmeans.fit("x", 1, by="shop").report().count("<img")
    for changed in df.with_columns(pl.col("x") + 1), df.with_columns(shop=pl.lit("a")):
        changed.write_csv(path)
        assert "no longer gives the rows" in refusal(result.profile)


def test_keys_may_have_names_that_look_like_patterns(stream):
    df = stream.lib.points(blobs(each=20), **{"*": [1, 2] * 30, "^a$": ["a", "b", None] * 20})
    result, expected = (x.kmeans.fit(XY, 2, by=["*", "^a$"]) for x in (stream.of(df), df))
    assert_alike(result.centroids, expected.centroids)


def test_equal_keys_of_unlike_types_are_one_group(monkeypatch):
    df = PANDAS.points(blobs(each=20), shop=np.array([1, 1.0, Decimal("1.00"), 2] * 15, object))
    result, expected = (x.kmeans.fit(XY, 2, by="shop") for x in (Dask(monkeypatch).of(df), df))
    assert_alike(result.summary(), expected.summary())
