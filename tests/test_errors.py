"""Bad input gets one error, in the user's terms, with a fix that runs."""

import re
import runpy
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import kmeans_frames as kf
from tests.helpers import DATA, ROOT, XY, clusters, refusal, values

X = [1, 2, 50, 51]


def fixed(df, *arguments, path=None, **options):
    """The frame after running the code that a fit's error offers."""
    code = refusal(kf.fit, df, *arguments, **options).splitlines()[-1].strip()
    names = {"df": df, "pd": pd, "pl": pl, "path": path}
    exec(code, names)
    return names["df"]


def test_every_problem_is_listed_at_once(lib):
    df = lib.frame(id=list("abcd"), gap=[1, None, 2, 3], far=[1, 2, np.inf, -np.inf], Cluster=X)
    message = refusal(df.kmeans.fit, ["id", "gap", "far", "Gaps"], 0, scale="zscore")
    assert message.startswith("7 problems:")
    assert message.count("\n  Fix: ") == 7
    assert set(re.findall(r"^\d\. (.*)", message, re.MULTILINE)) == {
        "scale='zscore' is not one of 'standard', 'minmax', 'robust', 'log'.",
        "k must be a positive integer, not 0.",
        "The frame already has 'Cluster'.",
        "There is no column 'Gaps'.",
        "Column 'id' holds text, such as 'a', 'b', 'c', in 4 rows (positions 0, 1, 2, ...).",
        "Column 'gap' has no value in 1 row (position 1).",
        "Column 'far' is infinite in 2 rows (positions 2, 3).",
    }


@pytest.mark.parametrize("column", [[1, None, 2], ["a", "b", "c"], [1, np.inf, 2], None], ids=str)
def test_a_fault_that_many_columns_share_is_one_problem(lib, column):
    names = [f"c{number}" for number in range(59)]
    df = lib.frame(dict.fromkeys(names, column) if column else {}, id=[1, 2, 3])
    message = refusal(df.kmeans.fit, names, 2)
    assert message.count("Fix:") == 1
    assert "58 more columns: 'c1', 'c2'" in message


@pytest.mark.parametrize("missing", ["raise", "skip", "impute"])
@pytest.mark.parametrize("nothing", [None, np.nan, " "])
def test_an_empty_column_is_named(lib, missing, nothing):
    message = refusal(lib.frame(x=X, y=[nothing] * 4).kmeans.fit, XY, 2, missing=missing)
    assert message.startswith("Column 'y' is empty.")
    assert "missing=" not in message


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap(lib, gap):
    df = lib.frame(id=list("abcde"), x=[1.0, gap, 2.0, 50.0, 51.0])
    assert "Column 'x' has no value in 1 row" in refusal(df.kmeans.fit, "x", 2)
    labels = clusters(df.kmeans.fit("x", 2, missing="skip"))
    assert list(map(repr, labels)) == ["1", "None", "1", "2", "2"]


@pytest.mark.parametrize("name", ["x", "*", "^o.*$"])
def test_text_is_never_cast_but_its_fix_runs(lib, name):
    df = lib.frame({name: ["1.5", " 2 ", None, "1e3"], "other": list("abcd")})
    assert "holds text, such as '1.5', ' 2 ', '1e3', in 3 rows" in refusal(df.kmeans.fit, name, 2)
    mended = fixed(df, name, 2, missing="skip")
    assert values(mended, name) == [1.5, 2, None, 1000]
    assert values(mended, "other") == list("abcd")


@pytest.mark.parametrize(
    "text", ["1,234", "12,5", "($300)", "3.5M", "5-", "7 %", "n/a", "01/02/2020", "2020-01-02"]
)
def test_the_conversion_raises_on_what_it_cannot_read(lib, text):
    df = lib.frame(x=["1", text, "3"])
    expected = f"text in 3 rows. It is no plain number in 1 row (position 1), such as {text!r}."
    assert expected in refusal(df.kmeans.fit, "x", 2)
    with pytest.raises((ValueError, pl.exceptions.InvalidOperationError), match=r"conver|parse"):
        fixed(df, "x", 2)


def test_words_are_all_counted_and_may_be_levels(lib):
    df = lib.frame(x=["PhD", "Master", "2n Cycle"])
    message = refusal(df.kmeans.fit, "x", 2)
    assert "such as 'PhD', 'Master', '2n Cycle', in 3 rows" in message
    assert "pass categorical='x' or ordinal={'x'" in message
    model = lib.frame(x=X).kmeans.fit("x", 2).model
    assert "categorical" not in refusal(df.kmeans.predict, model)


def test_an_ordered_column_is_offered_ordinal_first():
    levels = ["low", "high"]
    for df in (
        pd.DataFrame({"x": pd.Categorical(levels, levels, ordered=True)}),
        pl.DataFrame({"x": levels}, {"x": pl.Enum(levels)}),
    ):
        assert "Fix: pass ordinal='x'" in refusal(df.kmeans.fit, "x", 2)


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [(-1.0, {"weights": "x"}, "is negative"), (1e99, {}, "is beyond the limit of ±1e+60")],
)
def test_no_code_is_offered_that_would_change_sound_values(lib, cell, options, expected):
    problem, fix = refusal(lib.frame(x=[cell, 5.0]).kmeans.fit, "x", 1, **options).splitlines()
    assert f"'x' {expected} in 1 row (position 0), such as {cell}" in problem
    assert fix.startswith("  Fix: correct ")


@pytest.mark.parametrize("cells", [[1, 10**400], [[1, 2], [3, -(10**400)]]], ids=["one", "vector"])
def test_an_integer_beyond_every_float(cells):
    df = pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    assert "beyond the limit of ±1e+60 in 1 row (position 1)" in refusal(df.kmeans.fit, "x", 1)


def test_vectors_that_dask_made_text_of():
    df = dd.from_pandas(pd.DataFrame({"x": list(np.eye(2))}), npartitions=1)
    assert '{"dataframe.convert-string": False}' in refusal(kf.fit, df, "x", 2)


@pytest.mark.parametrize(("separator", "trail"), [(";", ""), ("\t", ""), (",", ",")])
def test_the_loans_example_copes_with_separators(tmp_path, monkeypatch, capsys, separator, trail):
    loans, other = DATA / "synthetic_loans.csv", tmp_path / "loans.csv"
    header, *rows = loans.read_text().replace(",", separator).splitlines()
    other.write_text("\n".join([header, *(row + trail for row in rows)]), encoding="utf-8-sig")
    printed = []
    for path in loans, other:
        monkeypatch.setattr(sys, "argv", ["loans.py", str(path)])
        runpy.run_path(ROOT / "examples/loans.py")
        printed.append(capsys.readouterr().out)
    assert "600 rows" in printed[0]
    assert printed[0] == printed[1]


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


def test_excels_separator_line_is_named(tmp_path):
    (path := tmp_path / "loans.csv").write_text("sep=,\nid,shop,x\n1,a,1\n2,a,50\n")
    df = pd.read_csv(path, usecols=[0, 1])
    assert "skipping its first line" in refusal(df.kmeans.fit, "x", 2)
    assert clusters(pd.read_csv(path, skiprows=1).kmeans.fit("x", 2)) == [1, 2]


def test_two_candidates_for_a_name_are_both_named(lib):
    message = refusal(lib.frame({"Spend": X, "spend ": X}).kmeans.fit, "SPEND", 2)
    assert "'SPEND' could be any of the columns 'Spend', 'spend '" in message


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


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: np.array([X]).T, 0),
        (lambda: sparse.csr_matrix(np.array([X]).T), 0),
        (lambda: {"x": X}, "x"),
        (lambda: pd.Series(X, name="x"), "x"),
        (lambda: pl.Series("x", X), "x"),
        (lambda: pa.table({"x": X}), "x"),
        (lambda: pa.table({"x": X}).to_reader(), "x"),
    ],
    ids=["array", "sparse", "dict", "pandas", "polars", "arrow", "reader"],
)
def test_other_tables_are_offered_a_conversion_that_runs(make, name):
    assert clusters(fixed(make(), name, 2).kmeans.fit(name, 2)) == [1, 1, 2, 2]


def test_pandas_repeated_names_and_index_columns():
    repeated = pd.DataFrame(np.array([X, X]).T, columns=["x", "x"])
    assert "More than one column is named 'x'" in refusal(repeated.kmeans.fit, "x", 2)
    indexed = pd.DataFrame({"x": X, "y": X}).set_index("x")
    assert clusters(fixed(indexed, XY, 2).kmeans.fit(XY, 2)) == [1, 1, 2, 2]


def test_habits_from_other_libraries_are_pointed_the_right_way(lib):
    df = lib.frame(x=[1, 2], shop=[1, 1])
    grouped = df.group_by("shop") if lib.name == "polars" else df.groupby("shop")
    assert "its keys as by=" in refusal(kf.fit, grouped, "x", 1)
    assert "did you mean seed=?" in refusal(df.kmeans.fit, "x", 1, random_state=1)


@pytest.mark.parametrize(
    ("texts", "date_format"),
    [
        (["16/11/2007", "18/11/2007"], "%d/%m/%Y"),
        (["16-Nov-07", "18-Nov-07"], "%d-%b-%y"),
        (["2007-11-16 00:00", "2007-11-18 00:00"], "%Y-%m-%d %H:%M"),
    ],
)
def test_dates_as_text_are_offered_a_format(lib, texts, date_format):
    names = {"df": lib.frame(day=texts), "pd": pd, "pl": pl, "date_format": date_format}
    df = lib.frame(day=texts)
    code = refusal(df.kmeans.fit, "day", 1).splitlines()[-1].strip()
    exec(code, names)
    result = names["df"].kmeans.fit("day", 1)
    assert str(values(result.centroids, "day")[0]).startswith("2007-11-17")
    assert refusal(df.kmeans.predict, result.model).endswith(code)
