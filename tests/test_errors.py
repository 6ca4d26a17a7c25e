"""Bad input gets one error, in the user's terms, with a fix that runs."""

import datetime as dt
import importlib

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kmeans_frames as kf
from tests.helpers import POLARS, XY, clusters, python, refusal, values

X = [1, 2, 50, 51]


def fixed(df, *arguments, path=None, **options):
    """The frame after running the code that a fit's error offers."""
    code = refusal(df.kmeans.fit, *arguments, **options).splitlines()[-1].strip()
    names = {"df": df, "pd": pd, "pl": pl, "path": path}
    exec(code, names)
    return names["df"]


def test_every_problem_is_listed_at_once(lib):
    df = lib.frame(id=list("abcd"), gap=[1, None, 2, 3], far=[1, 2, np.inf, -np.inf], Cluster=X)
    assert refusal(df.kmeans.fit, ["id", "gap", "far", "Gaps"], 0, scale="zscore").split("\n")[
        :-1
    ] == [
        "7 problems:",
        "1. scale='zscore' is not one of 'standard', 'minmax', 'robust', 'log'.",
        '  Fix: pass scale="standard".',
        "2. k must be a positive integer, not 0.",
        "  Fix: pass k=3.",
        "3. The frame already has 'Cluster'.",
        '  Fix: pass prefix="km_" to keep both, or overwrite=True to replace.',
        "4. There is no column 'Gaps'.",
        "  Fix: did you mean 'gap'?",
        "5. Column 'id' holds text, such as 'a', 'b', 'c', in 4 rows (positions 0, 1, 2, ...).",
        "  Fix: pass categorical='id', or leave it out of the columns.",
        "6. Column 'gap' has no value in 1 row (position 1).",
        '  Fix: pass missing="skip" to leave those rows out, or missing="impute" to fill the gaps.',
        "7. Column 'far' is infinite in 2 rows (positions 2, 3).",
        '  Fix: turn the infinities into gaps, and pass missing="skip":',
    ]


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap(lib, gap):
    df = lib.frame(id=list("abcde"), x=[1.0, gap, 2.0, 50.0, 51.0])
    assert "Column 'x' has no value in 1 row" in refusal(df.kmeans.fit, "x", 2)
    labels = clusters(df.kmeans.fit("x", 2, missing="skip"))
    assert list(map(repr, labels)) == ["1", "None", "1", "2", "2"]


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234", "12", "1,000,000"], [1234, 12, 1e6]),
        (["3+", "0", "1"], [3, 0, 1]),
        (["12,5", "1.234,5", "-3"], [12.5, 1234.5, -3]),
        (["00501", "10001", "94016"], [501, 10001, 94016]),
        (["$1,200.50", "$3", "-$4"], [1200.5, 3, -4]),
        (["7.5 %", "12%", "0%"], [7.5, 12, 0]),
        (["1.5", " 2 ", "1e3"], [1.5, 2, 1000]),
        (["n/a", "2", "3"], [None, 2, 3]),
        (["Rs. 1,200", "Rs. 300", "Rs. 4.5"], [1200, 300, 4.5]),
        (["1,200 EUR", "300 EUR", "-1 EUR"], [1200, 300, -1]),
        (["1,5E+03", "2,5", "1\xa0000"], [1500, 2.5, 1000]),
        (["1.234.567", "2.500", "7"], [1234567, 2500, 7]),
        (["1970-01-02", "unknown", "1970-01-03 10:00"], [1, None, 2]),
        (["1970-01-02", "1970-01-11", "1970-02-01"], [1, 10, 31]),
    ],
)
def test_text_is_never_cast_but_its_fix_runs(lib, texts, numbers):
    df = lib.frame(x=texts)
    message = refusal(df.kmeans.fit, "x", 2)
    assert "Column 'x' holds text" in message
    assert repr(texts[0]) in message
    assert values(fixed(df, "x", 2), "x") == numbers


@pytest.mark.parametrize(
    "texts",
    [
        ["($300.00)", "$1,200.50"],
        ["3,5", "1.5", "2.5"],
        ["\N{MINUS SIGN}5", "3"],
        ["3.5M", "1,200", "900K"],
        ["$5", "€5"],
        ["5-", "3"],
        ["01/02/2020", "13/01/2020"],
    ],
    ids=str,
)
def test_no_code_is_offered_that_would_misread_a_value(lib, texts):
    problem, fix = refusal(lib.frame(x=texts).kmeans.fit, "x", 2).splitlines()
    assert repr(texts[0]) in problem + fix


@pytest.mark.parametrize(
    ("column", "options", "mended"),
    [
        ([dt.date(1970, 1, 2), dt.date(1970, 1, 5)], {}, [1, 4]),
        ([dt.datetime(1970, 1, 2), dt.datetime(1970, 1, 5)], {}, [1, 4]),
        ([dt.timedelta(minutes=1), dt.timedelta(hours=1)], {}, [60, 3600]),
        ([1.0, np.inf], {}, [1, None]),
        ([1e200, 3e200], {}, [1, 3]),
        ([-1, 5], {"scale": "log"}, [0, 5]),
        (["Urban", "urban "], {"categorical": "x"}, ["urban", "urban"]),
    ],
)
def test_other_fixes_run(lib, column, options, mended):
    assert values(fixed(lib.frame(x=column), "x", 1, **options), "x") == pytest.approx(mended)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x;y\n1;2\n3;4\n", "wrong separator"),
        ("x\ty\n1\t2\n3\t4\n", "wrong separator"),
        ("Loans in March,\nx,y\n1,2\n3,4\n", "a title above it"),
        ("sep=;\nx;y\n1;2\n3;4\n", "a title above it"),
        ("Loans in March,\n,\nx,y\n1,2\n3,4\n", "a title above it"),
        ("Loans in March,\n\nx,y\n1,2\n3,4\n", "a title above it"),
    ],
)
def test_a_misread_file_is_recognised(lib, tmp_path, text, cause):
    (path := tmp_path / "loans.csv").write_text(text)
    df = lib.read(path)
    assert cause in refusal(df.kmeans.fit, XY, 2)
    assert clusters(fixed(df, XY, 2, path=path).kmeans.fit(XY, 2)) == [1, 2]


@pytest.mark.parametrize(
    ("ids", "x", "kept"),
    [
        (["a", "b", "c", "Total", None], [1.1, 2.2, 3.3, 6.6, None], [1.1, 2.2, 3.3, None]),
        (["Grand total", "a", "b"], [-3, -1, -2], [-1, -2]),
        ([*"abcdefghij", None], [*range(1, 11), 55], list(range(1, 11))),
    ],
)
def test_a_row_of_totals_is_recognised(lib, ids, x, kept):
    df = lib.frame(id=ids, x=x)
    assert "looks like a total" in refusal(df.kmeans.fit, "x", 2)
    assert values(fixed(df, "x", 2), "x") == kept


@pytest.mark.parametrize(
    ("ids", "x"),
    [
        (["a", "b", "c"], [1, 2, 3]),
        (["a", "b", "Total Energies"], [1, 2, 9]),
        (["a"] * 22, [0] * 20 + [1, 1]),
    ],
)
def test_a_sum_by_chance_is_no_total(lib, ids, x):
    assert clusters(lib.frame(id=ids, x=x).kmeans.fit("x", 2))[-1] == 2


@pytest.mark.parametrize(("typed", "real"), [("loan_amount", "LoanAmount"), ("Incom", "Income ")])
def test_a_near_name_is_suggested(lib, typed, real):
    assert f"did you mean {real!r}?" in refusal(lib.frame({real: X}).kmeans.fit, typed, 2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"k": None}, "k, the number of clusters, is missing"),
        ({"k": 2.0}, "not 2.0.\n  Fix: pass k=2."),
        ({"scale": False}, "or leave it out"),
        ({"missing": "median"}, 'pass missing="impute"'),
        ({"scale": "standard", "metric": "cosine"}, "directions from zero"),
        ({"k": True}, "positive integer, not True"),
        ({"k": 10**9}, "over the limit of 100,000"),
        ({"k": 3, "columns": "tied"}, "more than the 2 distinct rows"),
        ({"columns": []}, "No columns were chosen"),
        ({"columns": ["x", "x"]}, "more than once"),
        ({"init": "kmeans++"}, 'pass init="k-means++"'),
        ({"init": "random"}, 'pass init="sample"'),
        ({"init": np.zeros((2, 1))}, "pd.DataFrame(init, columns=columns)"),
        ({"missing": "drop"}, 'pass missing="skip"'),
        ({"metric": "Manhatan"}, 'pass metric="manhattan"'),
        ({"distances": "near"}, 'pass distances="nearest"'),
        ({"n_init": 0}, "n_init must be a positive integer"),
        ({"max_iter": -1}, "max_iter must be a positive integer"),
        ({"seed": None}, "seed must be an integer"),
        ({"overwrite": "no"}, "overwrite must be True or False"),
        ({"center": "median"}, "Medians do not minimise euclidean"),
        ({"scale": {"x": 0}}, "is no divisor"),
        ({"scale": {"tied": "log"}}, "not among the columns"),
        ({"categorical": "tied"}, "not among the columns"),
        ({"categorical": "x", "metric": "cosine"}, "which categories do not have"),
        ({"by": "x"}, "in both columns and by"),
        ({"weights": [1, 1, 2, 2]}, "weights takes"),
        ({"weights": np.ones(4)}, "not a column's values"),
        ({"by": pd.Series(list("aabb"))}, "not a column's values"),
    ],
    ids=str,
)
def test_bad_options(lib, options, expected):
    df = lib.frame(x=X, tied=[4, 4, 9, 9])
    assert expected in refusal(df.kmeans.fit, **{"columns": "x", "k": 2, **options})


@pytest.mark.parametrize(
    ("start", "k", "expected"),
    [
        ({"y": [1, 2]}, None, "In the centroid frame: There is no column 'x'"),
        ({"x": [1, np.inf]}, None, "In the centroid frame: Column 'x' is infinite"),
        ({"x": [1, 2]}, 3, "k=3, but init has 2 centroids"),
        ({"x": [1, 2], "Cluster": [0, 1]}, None, "distinct integers from 1 up"),
        ({"x": [1, 2, 3, 4, 5]}, None, "more than the 4 distinct rows"),
    ],
)
def test_a_wrong_init_frame(lib, start, k, expected):
    assert expected in refusal(lib.frame(x=X).kmeans.fit, "x", k, init=lib.frame(start))


def test_no_rows(lib):
    assert "has no rows" in refusal(lib.frame(x=np.empty(0)).kmeans.fit, "x", 1)
    gappy = lib.frame(x=[1.0, None], y=[None, 1.0])
    assert "No rows are left" in refusal(gappy.kmeans.fit, XY, 1, missing="skip")


def test_too_many_distance_cells_are_refused_at_once(lib):
    df = lib.frame(x=np.arange(1_000_001.0))
    assert 'distances="nearest"' in refusal(df.kmeans.fit, "x", 1000)


def test_only_frames_are_taken():
    assert "not ndarray" in refusal(kf.fit, np.zeros((3, 2)), [0, 1], 2)


def test_pandas_repeated_names_and_index_columns():
    repeated = pd.DataFrame(np.array([X, X]).T, columns=["x", "x"])
    assert clusters(fixed(repeated, "x", 2).kmeans.fit("x", 2)) == [1, 1, 2, 2]
    indexed = pd.DataFrame({"x": X, "y": X}).set_index("x")
    assert clusters(fixed(indexed, XY, 2).kmeans.fit(XY, 2)) == [1, 1, 2, 2]


def test_the_users_schema_is_checked_too(lib):
    pa = importlib.import_module(f"pandera.{lib.name}")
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


@pytest.mark.parametrize(
    "environment",
    [
        {"PANDERA_VALIDATION_ENABLED": "False", "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY"},
        {"PANDERA_USE_NARWHALS_BACKEND": "True"},
    ],
    ids=["switched off", "narwhals"],
)
def test_panderas_environment_lets_nothing_through(environment):
    script = """
from tests.helpers import PANDAS, POLARS, refusal
for lib in PANDAS, POLARS:
    df = lib.frame(a=[1, 2, float("inf")], b=[1, None, 2], c=["x", "y", "z"])
    print(refusal(df.kmeans.fit, ["a", "b", "c", "zzz"], 2))
"""
    printed = python("-c", script, **environment)
    assert printed.count("4 problems") == printed.count("infinite in 1 row (position 2)") == 2
