"""Blank rows and rows of totals, in memory and on streams."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.helpers import PANDAS, POLARS, XY, clusters, refusal, values
from tests.streams import Dask, Lazy, loaded

TERMS = [50, 10, 8, 7, 6, 5, 4, 3, 3, 2, 1, 1]


class Held:
    def __init__(self, lib):
        self.lib = lib

    def of(self, df):
        return df


@pytest.fixture(params=[PANDAS, POLARS, Lazy, Dask], ids=["pandas", "polars", "lazy", "dask"])
def source(request, monkeypatch):
    return request.param(monkeypatch) if callable(request.param) else Held(request.param)


def labels(source, frame):
    return clusters(frame if isinstance(source, Held) else loaded(source, frame))


@pytest.mark.parametrize("missing", ["raise", "skip", "impute"])
def test_a_row_with_no_clustered_value_gets_no_cluster(source, missing):
    x, expected = [1, 2, None, 50, 51], [1, 1, None, 2, 2]
    bare = source.of(source.lib.frame(id=["a", "b", " ", "d", "e"], x=x, y=x))
    named = source.of(source.lib.frame(id=list("abcde"), x=x, y=x))
    result = bare.kmeans.fit(XY, 2, missing=missing)
    assert labels(source, result.frame) == expected
    assert ("Skipped 1 row" if missing == "skip" else "1 row with no value") in repr(result)
    assert labels(source, named.kmeans.predict(result.model)) == expected
    if missing == "raise":
        assert "'x' has no value in 1 row (position 2)" in refusal(named.kmeans.fit, XY, 2)
    else:
        assert named.kmeans.fit(XY, 2, missing=missing).model == result.model


def test_a_part_of_a_vector_is_a_value(lib):
    df = lib.frame(v=np.array([[1, 1], [9, 9], [9, np.nan], [np.nan, np.nan]]))
    assert clusters(df.kmeans.fit("v", 2, missing="impute")) == [1, 2, 2, None]


def test_a_lazy_predict_reads_only_the_columns_that_are_needed(tmp_path):
    df = pl.DataFrame({"x": [1, None, 50], "note": ["a", "b", "c"], "id": [1, 2, 3]})
    df.write_parquet(tmp_path / "rows.parquet")
    model = df.drop_nulls().kmeans.fit("x", 2).model
    query = pl.scan_parquet(tmp_path / "rows.parquet").kmeans.predict(model).select("id", "Cluster")
    assert "PROJECT 2/3 COLUMNS" in query.explain()
    assert query.collect().rows() == [(1, 1), (2, None), (3, 2)]


@pytest.mark.parametrize(
    ("label", "position", "terms", "total"),
    [
        ("Total", 3, [1.104, 2.204, 3.304], 6.61),
        ("Grand total", 0, [-1, -2], -3),
        ("TOTAL (EUR):", 2, np.float32([0.1, 0.2, 0.7, 1.3]), 2.3),
        ("All", 1, [90, -70, np.nan, 5], 25),
    ],
)
def test_a_row_of_totals_is_refused_wherever_it_stands(source, label, position, terms, total):
    ids = ["shop"] * len(terms)
    ids.insert(position, label)
    df = source.lib.frame(id=ids, x=np.insert(terms, position, total))
    message = refusal(source.of(df).kmeans.fit, "x", 2, missing="skip")
    assert f"position {position}, labelled {label!r}, looks like a total: in 'x'" in message
    if isinstance(source, Held):
        exec(message.splitlines()[-1].strip(), names := {"df": df, "pd": pd, "pl": pl})
        assert values(names["df"], "id") == ["shop"] * len(terms)


def test_a_total_labelled_in_the_index():
    df = pd.DataFrame({"x": [1, 2, 4]})
    df.loc["Total"] = df.sum()
    assert "position 3, labelled 'Total'" in refusal(df.kmeans.fit, "x", 2)


@pytest.mark.parametrize(
    ("label", "first"), [(None, 50), ("All Saints", 50), ("Total Energies", 50), ("Total", 60)]
)
def test_a_sum_with_no_label_and_a_label_with_no_sum_are_fitted(lib, label, first):
    df = lib.frame(id=[label, *"abcdefghijk"], x=[first, *TERMS[1:]])
    assert clusters(df.kmeans.fit("x", 2)) == [2] + [1] * 11


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ([1, 1, 0, 0, 0, 0, 0, 0], ["All", "Web"] * 4),
        ([True, *[False] * 6, True], ["All", *["Web"] * 7]),
        ([0.1, -1.2, 0.1, 1.3, 0.1, -0.7, 0.5, 0], ["All", *["Web"] * 7]),
        ([28, 1, 2, 3, 4, 5, 6, 7], ["All", *["Web"] * 6, "All"]),
    ],
    ids=["shared label, flag", "flag", "z-scores", "shared label"],
)
def test_ordinary_rows_are_not_taken_for_totals(source, x, labels):
    result = source.of(source.lib.frame(channel=labels, x=x)).kmeans.fit("x", 2)
    assert sum(values(result.summary(), "Size")) == 8


def test_a_total_of_shares_or_of_one_term_is_refused(lib):
    for x in ([0, 0.3, 0.7, 1], [0, 5, 0, 5]):
        df = lib.frame(channel=["All"] * 4, id=[*"abc", "Total"], x=np.array(x, float))
        assert "position 3, labelled 'Total'" in refusal(df.kmeans.fit, "x", 2)


@pytest.mark.parametrize("scale", [None, "standard"])
def test_a_total_with_no_label_is_named_in_a_note(source, scale):
    def printed(total):
        df = source.lib.frame(id=[*"abcdefghijkl", None], x=[*TERMS, 100], y=[*[2] * 12, total])
        return " ".join(repr(source.of(df).kmeans.fit(XY, 3, scale=scale)).split())

    assert "Cluster 3 looks like a row of totals: in 'x', 'y', it holds the sum" in printed(24)
    assert "totals" not in printed(30)


def test_a_total_with_no_key_is_named_in_a_note(lib):
    result = lib.frame(shop=[*"ab" * 6, None], x=[*TERMS, 100]).kmeans.fit("x", 2, by="shop")
    assert "Cluster 1 where shop=None looks like a row of totals" in repr(result)


@pytest.mark.parametrize("flag", [[0] * 12, [1] + [0] * 10 + [1]])
def test_no_total_is_noted_in_a_flag(lib, flag):
    df = lib.frame(kind=[*"ab" * 5, "a", "c"], flag=flag)
    result = df.kmeans.fit(["kind", "flag"], 3 + flag[0], categorical="kind")
    assert 1 in values(result.summary(), "Size")
    assert "totals" not in repr(result)
