"""pandera decides what is sound, by the schema that a model also offers."""

import datetime as dt
import importlib
import pickle

import numpy as np
import pandas as pd
import pandera.pandas
import polars as pl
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


def watch(monkeypatch):
    """The values of each column that pandera checks against a Column from now on."""
    seen, validate = [], pandera.pandas.Column.validate

    def watching(column, frame, **options):
        seen.append(frame[column.name].tolist())
        return validate(column, frame, **options)

    monkeypatch.setattr(pandera.pandas.Column, "validate", watching)
    return seen


def test_every_verb_shows_pandera_the_real_columns(lib, monkeypatch):
    df, seen = lib.frame(x=X), watch(monkeypatch)
    model = df.kmeans.fit("x", 2).model
    df.kmeans.predict(model)
    df.kmeans.compare_inits("x", 2, runs=1)
    df.kmeans.choose_k("x", [1, 2, 3])
    assert seen == [X] * 4


@pytest.mark.parametrize("source", [Lazy, Dask])
@pytest.mark.parametrize("row", [0, 17, 39])
def test_every_batch_of_a_stream_is_checked(source, row, monkeypatch):
    stream = source(monkeypatch)
    model = stream.lib.frame(x=X).kmeans.fit("x", 2).model
    df = stream.lib.frame(x=np.where(np.arange(40) == row, np.inf, 1.0))
    labelled = stream.of(df).kmeans.predict(model)
    assert "'x' is infinite in 1 row" in refusal(getattr(labelled, stream.collect))


@pytest.mark.parametrize("cell", [3.0, np.inf, "?"])
def test_lazy_predict_on_many_small_files(tmp_path, cell):
    model = POLARS.frame(x=X).kmeans.fit("x", 2).model
    for number in range(200):
        POLARS.frame(x=[cell, 60.0]).write_parquet(tmp_path / f"{number:03}.parquet")
    labelled = pl.scan_parquet(tmp_path / "*.parquet").kmeans.predict(model)
    if cell != 3:
        assert ("'x' holds text" if cell == "?" else "'x' is infinite") in refusal(
            labelled.collect, engine="in-memory"
        )
    else:
        assert clusters(labelled.collect(engine="in-memory")) == [1, 2] * 200


@pytest.mark.parametrize("cell", [{"a": 1}, b"1", ["a"]], ids=["struct", "binary", "list of text"])
def test_a_lazy_predict_refuses_a_wrong_type_at_the_call(cell):
    model = POLARS.frame(x=X).kmeans.fit("x", 2).model
    assert "'x' holds values that" in refusal(pl.LazyFrame({"x": [cell]}).kmeans.predict, model)


@pytest.mark.filterwarnings("error")
def test_a_refusal_of_several_types_comes_with_no_warning(lib):
    df = lib.frame(x=[1, np.inf, 2], y=["a", None, "b"])
    assert refusal(df.kmeans.fit, XY, 1, categorical="y").startswith("2 problems")


def test_nothing_else_refuses_what_pandera_passes(lib, monkeypatch):
    df = lib.frame(x=X, w=[1, 1, 1, 1e61])
    assert "beyond the limit" in refusal(df.kmeans.fit, "x", 1, weights="w")
    monkeypatch.setattr(pandera.pandas.Column, "validate", lambda column, frame, **_: frame)
    assert clusters(df.kmeans.fit("x", 1, weights="w")) == [1] * 4


@pytest.mark.parametrize(("cell", "expected"), [(np.inf, "is infinite"), ("?", "holds text")])
def test_a_weight_is_checked_in_a_row_that_is_blank(cell, expected):
    df = pd.DataFrame({"x": [1, None, 2], "w": [1, cell, 1]})
    assert expected in refusal(df.kmeans.fit, "x", 1, weights="w", missing="skip")


def test_vectors_and_numbers_do_not_pass_for_each_other(lib):
    numbers, vectors = lib.frame(x=[1.0, 2.0]), lib.frame(x=[[1.0], [2.0]])
    for fitted, other, learnt in (numbers, vectors, "numbers"), (vectors, numbers, "vectors"):
        model = fitted.kmeans.fit("x", 1).model
        assert f"the model was fitted on {learnt}" in refusal(other.kmeans.predict, model)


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
    "v": [
        [[1.0], [1.0, 2.0]],
        [None, [1.0, 2.0]],
        [1.0, 2.0],
        [[1.0, 2.0, 3.0]] * 2,
        [[1.0, np.nan], [1.0, 2.0]],
        [[1.0, np.inf], [1.0, 2.0]],
    ],
    "day": [[1.0, 2.0], [dt.timedelta(1)] * 2, [None, None], [dt.date(2026, 1, 1)] * 2],
    "grade": [["low", "middling"], [None, "high"], ["LOW", "high"], [" ", "low"]],
    "shop": [["a", "z"], ["A", "b"], ["b", "b"], [None, "a"]],
    "other": [[None, "?"]],
}


CHANGES = [(name, cells) for name, ways in DAMAGE.items() for cells in ways]


def model_of_every_type(lib, missing="raise"):
    options = {"ordinal": {"grade": ["low", "high"]}, "scale": {"x": "log"}, "missing": missing}
    return lib.frame(SOUND).kmeans.fit(list(SOUND)[:-1], 1, by="shop", **options).model


def damaged(lib, changes):
    return lib.frame({name: cells[:2] for name, cells in SOUND.items()} | dict(changes))


def through_json(schema):
    return type(schema).from_json(schema.to_json())


@pytest.mark.parametrize("missing", ["raise", "skip", "impute"])
def test_a_models_schema_passes_exactly_what_predict_does_in_silence(lib, missing):
    model = model_of_every_type(lib, missing)
    schema, verdicts = model.schema(lib.name), set()
    copies = pickle.loads(pickle.dumps(schema)), through_json(schema)
    for change in CHANGES:
        df = damaged(lib, [change])
        verdict = succeeds(df.kmeans.predict, model, unless=(kf.KMeansError, kf.DataWarning))
        for copy in copies:
            assert succeeds(copy.validate, df, unless=SchemaError) == verdict, change
        verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("missing", ["raise", "skip"])
def test_columns_that_share_a_check_get_the_same_message(lib, missing, monkeypatch):
    model = model_of_every_type(lib, missing)

    def outcome(df):
        try:
            return clusters(df.kmeans.predict(model))
        except (kf.KMeansError, kf.DataWarning) as error:
            return str(error)

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(CHANGES), min_size=1, max_size=3))
    def check(changes):
        df = damaged(lib, changes)
        alone = outcome(df)
        with monkeypatch.context() as patch:
            patch.setattr("kmeans_frames.validation.validate.FEW_COLUMNS", 0)
            assert outcome(df) == alone

    check()


def succeeds(call, argument, unless):
    try:
        call(argument)
    except unless:
        return False
    return True


def failure_cases(schema, df):
    with pytest.raises(SchemaErrors) as caught:
        schema.validate(df, lazy=True)
    cases = caught.value.failure_cases
    return set(zip(cases["column"], cases["index"], strict=True))


def test_a_models_schema_blames_only_the_cells_at_fault(lib):
    schema = lib.frame(x=X, y=X, z=X).kmeans.fit([*XY, "z"], 2).model.schema(lib.name)
    df = lib.frame(id=list("abcd"), y=[1.0, 2.0, None, 4.0], x=[1.0, 2.0, 3.0, np.inf], z=X)
    for copy in schema, through_json(schema):
        assert copy.validate(df[:2]).equals(df[:2])
        assert failure_cases(copy, df) == {("y", 2), ("x", 3)}
        with pytest.raises(SchemaError, match="column 'y' not in dataframe"):
            copy.validate(df[["x", "z"]])


def test_a_models_schema_reads_as_a_person_would_write_it(lib):
    schema = model_of_every_type(lib).schema(lib.name)
    assert {
        name: (str(column.dtype), column.nullable, [check.error for check in column.checks])
        for name, column in schema.columns.items()
    } == {
        "x": ("any number", False, ["all_in_range(-1e+60, 1e+60)"]),
        "v": (
            "any vector",
            False,
            ["all_in_range(-1e+60, 1e+60)", "has_length(2)", "no_missing_components()"],
        ),
        "day": ("any date or datetime", False, ["all_in_range(-1e+60, 1e+60)"]),
        "grade": ("any level", False, ["is_level_of(['low', 'high'])", "no_blank_text()"]),
        "shop": ("any level", False, ["is_key_of(['a', 'b'])"]),
    }
    assert not schema.checks


def test_only_what_spans_columns_is_a_check_of_the_frame(lib):
    days = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]
    sound = {"x": [1, 0], "grade": ["low", "high"], "shop": ["a", None], "day": days}
    options = {"metric": "cosine", "ordinal": {"grade": ["low", "high"]}, "by": ["shop", "day"]}
    model = lib.frame(sound).kmeans.fit(["x", "grade"], 1, **options).model
    for schema in model.schema(lib.name), through_json(model.schema(lib.name)):
        schema.validate(lib.frame(sound))
        with pytest.raises(SchemaError, match="has_direction"):
            schema.validate(lib.frame(sound | {"grade": ["low", "low"]}))
        with pytest.raises(SchemaError, match="has_known_keys"):
            schema.validate(lib.frame(sound | {"day": days[::-1]}))


def test_a_models_schema_checks_the_names_and_types_of_a_lazyframe(monkeypatch):
    schema = model_of_every_type(POLARS).schema("polars")
    reader = Lazy(monkeypatch)
    sound = damaged(POLARS, [])
    for copy in schema, through_json(schema):
        copy.validate(sound.lazy().map_batches(reader.count))
        with pytest.raises(SchemaError, match="column 'x' not in dataframe"):
            copy.validate(sound.lazy().drop("x"))
        for name, cell in ("x", "1"), ("v", 1.0), ("day", 1.0), ("grade", [1]):
            with pytest.raises(SchemaError, match=f"expected column '{name}' to have type"):
                copy.validate(sound.lazy().with_columns(pl.lit(cell).alias(name)))
    assert reader.rows_read == 0


def test_a_saved_schema_opens_in_another_process(tmp_path):
    PANDAS.frame(x=X).kmeans.fit("x", 2).model.schema("pandas").to_json(tmp_path / "schema.json")
    script = """
import sys, pathlib, pandas as pd, pandera.pandas as pa
import kmeans_frames.validation.checks
try:
    pa.DataFrameSchema.from_json(pathlib.Path(sys.argv[1])).validate(pd.DataFrame({"x": [1e61]}))
except pa.errors.SchemaError as error:
    print(error)
"""
    assert "all_in_range" in python("-c", script, str(tmp_path / "schema.json"))


@pytest.mark.parametrize(
    ("header", "is_found", "is_exact"),
    [
        (["X", " shop "], True, False),
        (["X", "x", "shop"], True, True),
        (["X", "x ", "shop"], False, False),
    ],
)
def test_a_models_schema_wants_exact_names_where_predict_does_not(lib, header, is_found, is_exact):
    model = lib.frame(x=X, shop=[1] * 4).kmeans.fit("x", 2, by="shop").model
    df = lib.frame({name: [1] for name in header})
    assert succeeds(df.kmeans.predict, model, unless=kf.KMeansError) == is_found
    assert succeeds(model.schema(lib.name).validate, df, unless=SchemaError) == is_exact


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


def test_a_models_schema_works_on_panderas_narwhals_back_end():
    script = """
from datetime import timedelta
from pandera.errors import SchemaError
from tests.helpers import PANDAS, POLARS
for lib in PANDAS, POLARS:
    schema = lib.frame(x=[1], shop=["a"]).kmeans.fit("x", 1, by="shop").model.schema(lib.name)
    for x, shop in (1.5, "a"), (1e99, "a"), (True, "b"), (timedelta(1), "a"):
        try:
            schema.validate(lib.frame(x=[x], shop=[shop]))
            print("passed")
        except SchemaError as error:
            print(getattr(error.check, "name", "dtype"))
"""
    printed = python("-c", script, PANDERA_USE_NARWHALS_BACKEND="True")
    assert printed.split() == ["passed", "all_in_range", "is_key_of", "dtype"] * 2
