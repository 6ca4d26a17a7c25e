"""Levels and group keys match by value, across libraries, types and a save."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeans_frames as kf
from tests.helpers import PANDAS, POLARS, clusters, refusal, values

DAYS = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]
# Both are one o'clock in New York.
CLOCK_CHANGE = pd.to_datetime(["2024-11-03 05:00", "2024-11-03 06:00"], utc=True)
# Each list holds the same two values, stored in several ways.
ALIKE = [
    [[101, 202], [101.0, 202.0], ["101.0", "202.0"], [Decimal("101.00"), Decimal("202.00")]],
    [[7, 8], ["007", "008"]],
    [[0.1, 0.7], np.float32([0.1, 0.7]), ["0.10", "0.70"], [Decimal("0.1"), Decimal("0.7")]],
    [[2**62, 2**62 + 1], [str(2**62), str(2**62 + 1)]],
    [[False, True], [0, 1], ["false", "TRUE"]],
    [DAYS, np.array(DAYS, "M8[ms]"), list(map(str, DAYS))],
    [np.array([1, 2], "m8[ms]"), np.array([10**6, 2 * 10**6], "m8[ns]")],
    [np.array([1, 2], "M8[ns]")],
]
LIBRARIES = st.sampled_from([PANDAS, POLARS])


def two_groups(df):
    """A model in which the first key has its centroid at 0, and the second at 10."""
    return df.kmeans.fit("x", 1, by="key").model


@pytest.mark.parametrize("ways", ALIKE, ids=lambda ways: str(ways[0]))
@settings(max_examples=12)
@given(data=st.data(), fitted=LIBRARIES, predicted=LIBRARIES)
def test_storage_changes_no_match(tmp_path, ways, data, fitted, predicted):
    first, second = (data.draw(st.sampled_from(ways)) for _ in range(2))
    old, new = fitted.frame(key=first, x=[0, 10]), predicted.frame(key=second, x=[0, 10])
    for model in two_groups(old), old.kmeans.fit("key", 2, categorical="key").model:
        model.save(tmp_path / "model.json")
        for each in model, kf.load(tmp_path / "model.json"):
            labelled = new.kmeans.predict(each)
            assert values(labelled, "Distance") == [0, 0]
            assert clusters(labelled) == clusters(old.kmeans.predict(model))


def test_the_repeated_hour_of_a_clock_change_is_two_keys(tmp_path):
    zoned = pd.DataFrame({"key": CLOCK_CHANGE.tz_convert("America/New_York"), "x": [0, 10]})
    frames = [zoned, pl.from_pandas(zoned), zoned.assign(key=CLOCK_CHANGE)]
    for fitted in frames:
        result = fitted.kmeans.fit("x", 1, by="key")
        assert result.centroids["key"].equals(fitted["key"])
        result.model.save(tmp_path / "model.json")
        for model in result.model, kf.load(tmp_path / "model.json"):
            assert [values(df.kmeans.predict(model), "Distance") for df in frames] == [[0, 0]] * 3


def test_keys_keep_their_nanoseconds_in_a_table(lib):
    df = lib.frame(key=np.array([1, 2, "NaT"], "M8[ns]"), x=[0, 10, 20])
    assert df.kmeans.fit("x", 1, by="key").centroids["key"].equals(df["key"])


def test_keys_never_match_by_letter_case(lib):
    model = two_groups(lib.frame(key=["aB3", "z"], x=[0, 10]))
    other = lib.frame(key=["Ab3", "z "], x=[0, 10])
    message = refusal(other.kmeans.predict, model)
    assert "such as key='Ab3', in 1 row (position 0). It has key='aB3'." in message
    assert clusters(other.kmeans.predict(model, missing="skip")) == [None, 1]
    both = lib.frame(key=["aB3", "Ab3"], x=[0, 10])
    assert values(both.kmeans.predict(two_groups(both)), "Distance") == [0, 0]


def test_two_texts_are_never_read_as_numbers(lib):
    model = two_groups(lib.frame(key=["1.10", "7", "007", "05", "005"], x=[0, 10, 20, 30, 40]))
    assert "no clusters" in refusal(lib.frame(key=["1.1"], x=[0]).kmeans.predict, model)
    labelled = lib.frame(key=[7, 5], x=[0, 0]).kmeans.predict(model, missing="skip")
    assert values(labelled, "Distance") == [10, None]  # 5 could be either of two


@pytest.mark.parametrize(
    ("texts", "options"),
    [(["AA", "Aa", "aa"], {"categorical": "key"}), (["a", "a ", " a"], {"by": "key"})],
    ids=["levels", "keys"],
)
def test_lookalikes_are_refused_until_they_are_declared(lib, texts, options):
    columns, k = ("x", 1) if "by" in options else ("key", 3)
    names = {"df": lib.frame(key=texts, x=[0, 10, 20]), "pl": pl}
    message = refusal(names["df"].kmeans.fit, columns, k, **options)
    assert "differ only in letter case, spaces or type" in message
    exec(message.splitlines()[-1].strip(), names)
    result = names["df"].kmeans.fit(columns, k, **options)
    assert sorted(values(result.centroids, "key")) == sorted(texts)
    plain = lib.frame(key=texts, x=[0, 10, 20]).kmeans.predict(result.model)
    assert values(plain, "Distance") == [0, 0, 0]


@pytest.mark.parametrize(
    "keys",
    [[(1, None), (1, "a")], [10**400, 1], ["a\0b", "a\0c"], ["a\ud800", "b\ud800"], [1j, 2j]],
    ids=["tuples", "huge", "nul", "surrogate", "complex"],
)
def test_pandas_keys_of_any_kind(keys):
    df = pd.DataFrame({"key": pd.Series(keys, dtype=object), "x": [0, 10]})
    result = df.kmeans.fit("x", 1, by="key")
    assert dict(zip(result.centroids["key"], result.centroids["x"], strict=True)) == {
        keys[0]: 0,
        keys[1]: 10,
    }


def test_a_centroid_may_show_a_level_that_the_columns_type_lacks():
    ordinal = {"x": ["low", "mid", "high"]}
    for df in (
        pd.DataFrame({"x": pd.Categorical(["low", "high"])}),
        pl.DataFrame({"x": ["low", "high"]}, {"x": pl.Enum(["low", "high"])}),
    ):
        assert values(df.kmeans.fit("x", 1, ordinal=ordinal).centroids, "x") == ["mid"]


def test_an_arrow_dictionary_with_unsigned_codes_holds_levels():
    levels = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0, None, 1], "uint8"), ["a", "b"])
    df = pd.DataFrame({"kind": pd.arrays.ArrowExtensionArray(levels)})
    result = df.kmeans.fit("kind", 2, categorical="kind", missing="skip")
    assert values(result.frame, "Distance") == [0, None, 0]
    assert sorted(values(result.centroids, "kind")) == ["a", "b"]


def test_nan_and_null_are_one_key_in_an_arrow_column():
    keys = pd.arrays.ArrowExtensionArray(pyarrow.array([float("nan"), None, 0.5]))
    result = pd.DataFrame({"x": [1, 3, 9], "key": keys}).kmeans.fit("x", 1, by="key")
    assert values(result.centroids, "x") == [9, 2]


@pytest.mark.parametrize("option", ["by", "categorical"])
def test_a_date_and_its_midnight_are_lookalikes_too(tmp_path, option):
    """Only pandas can hold both in one column."""
    keys = pd.Series([dt.datetime(2020, 1, 1), dt.date(2020, 1, 1)], dtype=object)
    names = {"df": pd.DataFrame({"key": keys, "x": [0, 10]})}
    arguments = ("x", 1) if option == "by" else ("key", 2)
    message = refusal(names["df"].kmeans.fit, *arguments, **{option: "key"})
    assert "differ only in letter case, spaces or type" in message
    exec(message.splitlines()[-1].strip(), names)
    result = names["df"].kmeans.fit(*arguments, **{option: "key"})
    assert values(result.centroids, "key") == keys.tolist()[::-1]
    result.model.save(path := tmp_path / "model.json")
    assert values(names["df"].kmeans.predict(kf.load(path)), "Distance") == [0, 0]
