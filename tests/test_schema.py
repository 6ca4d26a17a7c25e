"""pandera decides what is sound, by the schema that a model also offers."""

import datetime as dt
import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandera.errors import SchemaError, SchemaErrors

import kmeans_frames as kf
from tests.helpers import PANDAS, POLARS, XY, clusters, python, refusal
from tests.streams import Dask, Lazy

X = [1, 2, 50, 51]


@pytest.fixture
def pa(lib):
    return importlib.import_module(f"pandera.{lib.name}")


def watch(monkeypatch, pa):
    """The rows of each frame that pandera is given from now on."""
    seen, validate = [], pa.DataFrameSchema.validate

    def watching(schema, frame, **options):
        seen.append(list(frame.collect()["x"] if hasattr(frame, "collect") else frame["x"]))
        return validate(schema, frame, **options)

    monkeypatch.setattr(pa.DataFrameSchema, "validate", watching)
    return seen


def test_every_verb_shows_pandera_the_real_columns(lib, pa, monkeypatch):
    df, seen = lib.frame(x=X), watch(monkeypatch, pa)
    model = df.kmeans.fit("x", 2).model
    df.kmeans.predict(model)
    df.kmeans.compare_inits("x", 2, runs=1)
    df.kmeans.choose_k("x", [1, 2, 3])
    assert seen == [X] * 4


@pytest.mark.parametrize("source", [Lazy, Dask])
def test_a_stream_is_shown_batch_by_batch(source, monkeypatch):
    stream = source(monkeypatch)
    model = stream.lib.frame(x=X).kmeans.fit("x", 2).model
    seen = watch(monkeypatch, importlib.import_module(f"pandera.{stream.lib.name}"))
    labelled = stream.of(stream.lib.frame(x=range(40))).kmeans.predict(model)
    getattr(labelled, stream.collect)()
    assert sorted(x for batch in seen for x in batch) == list(range(40))


def test_nothing_else_refuses_what_pandera_passes(lib, pa, monkeypatch):
    df = lib.frame(x=X, w=[1, 1, 1, 1e61])
    assert "beyond the limit" in refusal(df.kmeans.fit, "x", 1, weights="w")
    monkeypatch.setattr(pa.DataFrameSchema, "validate", lambda schema, frame, **_: frame)
    assert clusters(df.kmeans.fit("x", 1, weights="w")) == [1] * 4


def test_the_last_of_many_columns_is_checked(lib):
    df = lib.frame({f"c{number}": [1.0, 2.0] for number in range(99)}, last=[1.0, np.inf])
    assert "'last' is infinite" in refusal(df.kmeans.fit, df.columns, 1)


SOUND = {
    "x": [1.0, 2.0, 50.0, 51.0],
    "v": [[1.0, 0.0]] * 4,
    "day": [dt.datetime(2026, 1, day) for day in (1, 2, 3, 4)],
    "grade": ["low", "high"] * 2,
    "shop": ["a", "b"] * 2,
}
DAMAGE = {
    "x": [[None, 1.0], [np.inf, 1.0], [1e61, 1.0], [-1.0, 1.0], ["1", "2"], [None, None], [0, 3]],
    "v": [[[1.0], [1.0, 2.0]], [None, [1.0, 2.0]], [1.0, 2.0], [[1.0, 2.0, 3.0]] * 2],
    "day": [[1.0, 2.0], [dt.timedelta(1)] * 2, [None, None], [dt.date(2026, 1, 1)] * 2],
    "grade": [["low", "middling"], [None, "high"], ["LOW", "high"]],
    "shop": [["a", "z"], ["A", "b"], ["b", "b"]],
    "other": [[None, "?"]],
}


@pytest.mark.parametrize("missing", ["raise", "skip", "impute"])
def test_a_models_schema_passes_exactly_what_predict_does(lib, missing):
    options = {"ordinal": {"grade": ["low", "high"]}, "scale": {"x": "log"}, "missing": missing}
    model = lib.frame(SOUND).kmeans.fit(list(SOUND)[:-1], 1, by="shop", **options).model
    schema, verdicts = pickle.loads(pickle.dumps(model.schema(lib.name))), set()
    changes = [(name, cells) for name, ways in DAMAGE.items() for cells in ways]

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(changes), max_size=2))
    def check(damage):
        df = lib.frame({name: cells[:2] for name, cells in SOUND.items()} | dict(damage))
        verdict = succeeds(df.kmeans.predict, model, unless=kf.KMeansError)
        assert succeeds(schema.validate, df, unless=SchemaError) == verdict
        verdicts.add(verdict)

    check()
    assert verdicts == {True, False}


def succeeds(call, argument, unless):
    try:
        call(argument)
    except unless:
        return False
    return True


def test_a_models_schema_takes_a_whole_frame_and_shows_the_rows_at_fault(lib):
    schema = lib.frame(x=X, y=X).kmeans.fit(XY, 2).model.schema(lib.name)
    df = lib.frame(id=list("abcd"), y=[1.0, None, None, 4.0], x=[1.0, None, 3.0, np.inf])
    assert schema.validate(df[:2]).equals(df[:2])
    with pytest.raises(SchemaErrors) as caught:
        schema.validate(df, lazy=True)
    assert [error.check.name for error in caught.value.schema_errors] == ["ranges", "gaps"]
    assert set(caught.value.failure_cases["index"]) == {2, 3}
    with pytest.raises(SchemaError, match="one column for each of 'x', 'y'"):
        schema.validate(df[["x"]])


@pytest.mark.parametrize(
    ("header", "is_sound"),
    [(["X", " shop "], True), (["X", "x", "SHOP"], True), (["X", "x ", "shop"], False)],
)
def test_a_models_schema_matches_names_as_predict_does(lib, header, is_sound):
    model = lib.frame(x=X, shop=[1] * 4).kmeans.fit("x", 2, by="shop").model
    for cell, verdict in ((1.0, is_sound), (np.inf, False)):
        df = lib.frame({name: [cell] for name in header[:-1]} | {header[-1]: [1]})
        assert succeeds(df.kmeans.predict, model, unless=kf.KMeansError) == verdict
        assert succeeds(model.schema(lib.name).validate, df, unless=SchemaError) == verdict


def test_a_models_schema_refuses_a_repeated_column():
    schema = PANDAS.frame(x=X).kmeans.fit("x", 2).model.schema("pandas")
    assert not succeeds(schema.validate, pd.DataFrame([[1, 2]], columns=["x", "x"]), SchemaError)


def test_a_schema_is_for_a_library():
    model = PANDAS.frame(x=X).kmeans.fit("x", 2).model
    assert 'pass "pandas" or "polars"' in refusal(model.schema, "spark")


def test_the_users_schema_is_checked_too(lib, pa):
    df, schema = lib.frame(x=X), pa.DataFrameSchema({"x": pa.Column(int, pa.Check.le(50))})
    message = refusal(df.kmeans.fit, "x", 0, schema=schema)
    assert "2 problems" in message
    assert "less_than_or_equal_to(50)" in message
    assert clusters(df.head(3).kmeans.fit("x", 2, schema=schema)) == [1, 1, 2]
    dropping = pa.DataFrameSchema(schema.columns, drop_invalid_rows=True)
    assert "less_than_or_equal_to(50)" in refusal(df.kmeans.fit, "x", 2, schema=dropping)
    misspelt = pa.DataFrameSchema({"xx": pa.Column(int, pa.Check.le(50), coerce=True)})
    assert "xx" in refusal(df.kmeans.fit, "x", 2, schema=misspelt)
    other = importlib.import_module("pandera.pandas" if lib is POLARS else "pandera.polars")
    wrong = other.DataFrameSchema({})
    assert f"pandera.{lib.name}.DataFrameSchema" in refusal(df.kmeans.fit, "x", 2, schema=wrong)


@pytest.mark.parametrize("nested", [False, True])
def test_an_index_that_would_drop_bad_rows_refuses_them(nested):
    pa = importlib.import_module("pandera.pandas")
    df = pd.DataFrame({"x": X, "a": X, "b": X}).set_index(["a", "b"] if nested else "a")
    index = pa.Index(int, pa.Check.le(50), name="a", drop_invalid_rows=True)
    index = pa.MultiIndex([index, pa.Index(int, name="b")]) if nested else index
    schema = pa.DataFrameSchema(index=index)
    assert "less_than_or_equal_to(50)" in refusal(df.kmeans.fit, "x", 2, schema=schema)


def test_panderas_environment_lets_nothing_through():
    script = """
import sys, pandas as pd
from tests.helpers import PANDAS, POLARS, refusal
pd.DataFrame([[1, 2, 3]], columns=[0, "note", "note"]).kmeans.fit(0, 1)
assert "pandera.polars" not in sys.modules
for lib in PANDAS, POLARS:
    df = lib.frame(a=[1, 2, float("inf")], b=[1, None, 2], c=["x", "y", "z"])
    print(refusal(df.kmeans.fit, ["a", "b", "c", "zzz"], 2))
"""
    printed = python(
        *("-W", "error::UserWarning", "-c", script),
        PANDERA_VALIDATION_ENABLED="False",
        PANDERA_VALIDATION_DEPTH="SCHEMA_ONLY",
        PANDERA_USE_NARWHALS_BACKEND="True",
    )
    assert printed.count("4 problems") == printed.count("infinite in 1 row (position 2)") == 2
