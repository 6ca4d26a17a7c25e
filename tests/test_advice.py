"""Every fix that a message offers is followed, on the input that caused the message."""

import ast
import datetime as dt
import re
from contextlib import suppress

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import kmeans_frames as kf
from kmeans_frames.sklearn import KMeans
from tests.helpers import PANDAS, XY, blobs, clusters, refusal, values
from tests.streams import Dask

X = [1, 2, 50, 51]
HALVES = [1, 1, 2, 2]
FIRST_SKIPPED = [None, 1, 2, 2]
SITE = pd.DataFrame({"x": [0]})
GRADES = ["low", "high"]
PLACES = {"columns": XY, "metric": "haversine"}
COSINE = {"columns": XY, "metric": "cosine"}
DAYS = [dt.date(1950, 1, 1) + dt.timedelta(200 * days) for days in X]


def fix_of(message):
    """The first fix in a message, with any code."""
    return re.split(r"\n\d+\. ", message.split("Fix: ")[1])[0]


def options_in(text):
    """Each option that the text gives a whole value for, as keyword arguments."""
    found = []
    for match in re.finditer(r"(\w+)=", text):
        rest = text[match.end() :].split("\n")[0]
        for end in re.finditer(r"[ ,;:)]|\.(?!\d)|$", rest):
            for spelt in rest[: end.start()], rest[: end.end()]:
                with suppress(SyntaxError, ValueError):
                    value = ast.literal_eval(spelt)
                    if "Ellipsis" not in repr(value):
                        found.append({match[1]: value})
                    break
            else:
                continue
            break
    return found


def after_code(message, **names):
    """The variables, once the code that ends the message has run."""
    names |= {"pd": pd, "pl": pl, "dd": dd, "kf": kf}
    exec(message.splitlines()[-1].strip(), names)
    return names


def table(lib, **columns):
    return lib.frame({"x": X, "y": [60, 59, 2, 1], "w": [1] * 4} | columns)


def labels(frame):
    """The clusters, renumbered in order of appearance."""
    found = clusters(frame)
    order = [number for number in dict.fromkeys(found) if number]
    return [number and order.index(number) + 1 for number in found]


# The columns that differ from `table`, the options, and the clusters under each option offered.
OFFERED_OPTIONS = [
    ({"x": [1, 2, 50, 90]}, {"k": None}, [[1, 1, 2, 3]]),
    ({}, {"k": "2"}, [HALVES]),
    ({}, {"k": 9}, [[1, 2, 3, 4]]),
    ({}, {"seed": None}, [HALVES]),
    ({}, {"n_init": 2.0}, [HALVES]),
    ({}, {"max_iter": 0}, [HALVES]),
    ({}, {"progress": "no"}, [HALVES, HALVES]),
    ({}, {"init": "random"}, [HALVES]),
    ({}, {"scale": "zscore"}, [HALVES]),
    ({}, {"metric": "l1"}, [HALVES]),
    ({}, {"distances": False}, [HALVES]),
    ({}, {"center": "median"}, [HALVES, HALVES]),
    ({}, {**PLACES, "center": "median"}, [HALVES]),
    ({}, {**COSINE, "center": "median"}, [HALVES]),
    ({}, {**PLACES, "scale": "standard"}, [HALVES]),
    ({}, {**PLACES, "importance": {"x": 2}}, [HALVES]),
    ({}, {**COSINE, "scale": "standard"}, [HALVES]),
    ({}, {**COSINE, "categorical": "x"}, [HALVES]),
    ({}, {"metric": "manhattan", "cyclic": {"x": 100}}, [HALVES]),
    ({"x": [1, 2, 50, 90]}, {"sizes": [3, 1]}, [HALVES, [1, 1, 1, 2]]),
    ({}, {"sizes": (None, 1)}, [[1, 2, 3, 4]]),
    ({}, {"sizes": (3, None)}, [[1] * 4]),
    ({}, {"sizes": (1, None), "k": "auto"}, [HALVES]),
    ({}, {"fixed": pd.DataFrame({"x": [1, 2, 50]})}, [[1, 2, 3, 3]]),
    ({}, {"fixed": SITE, "k": "auto"}, [HALVES]),
    ({"w": [3, 3, 3, 1]}, {"weights": "w", "sizes": (5, 5)}, [HALVES]),
    ({"w": [0] * 4}, {"weights": "w"}, [HALVES]),
    ({"w": [None, 1, 1, 1]}, {"weights": "w"}, [FIRST_SKIPPED]),
    ({"x": [None, 2, 50, 51]}, {"columns": XY}, [FIRST_SKIPPED, HALVES]),
    ({"x": [0, 2, 50, 51], "y": [0, 9, 1, 1]}, COSINE, [HALVES]),
    ({"x": DAYS}, COSINE, [HALVES]),
    ({"x": list("aabb")}, {}, [HALVES]),
    ({"x": ["18_24", "18_24", "5_9", "5_9"]}, {}, [HALVES]),
    ({"x": ["18-24", "18-24", "5-9", "5-9"]}, {}, [HALVES]),
    ({"x": [100, 101, 150, 151]}, PLACES, [HALVES]),
    ({"lon": X, "lat": X}, {**PLACES, "columns": ["lon", "lat"]}, [HALVES]),
    ({"Distance": X}, {}, [HALVES, HALVES]),
    ({"old_Cluster": [9, 0, 900, 0]}, {"columns": None}, [HALVES]),
    (
        {"x": [None, None, 5, 6], "w": [1, 1, 2, 2]},
        {"columns": XY, "by": "w", "missing": "impute"},
        [[None, None, 1, 2]],
    ),
]


@pytest.mark.parametrize(("columns", "options", "outcomes"), OFFERED_OPTIONS, ids=str)
def test_options_offered_to_a_fit(lib, columns, options, outcomes):
    df, options = table(lib, **columns), {"columns": "x", "k": 2, **options}
    offers = options_in(fix_of(refusal(df.kmeans.fit, **options)))
    for offer, expected in zip(offers, outcomes, strict=True):
        frame = df.kmeans.fit(**options | offer).frame
        found = labels({"Cluster": frame[offer.get("prefix", "") + "Cluster"]})
        assert found == expected


# The same, with words of the fix, and the columns and options of a user who follows them.
OFFERED_IN_WORDS = [
    ({"y": [None] * 4}, {"columns": XY}, "leave it out", {}, {"columns": "x"}),
    ({}, {"columns": "xx", "k": 2}, "choose from 'x'", {}, {"columns": "x"}),
    ({"Spend": X}, {"columns": "Spnd"}, "did you mean 'Spend'", {}, {"columns": "Spend"}),
    ({}, {"columns": ["x", "x"]}, "name each column once", {}, {"columns": "x"}),
    ({}, {"columns": []}, "name some of 'x'", {}, {"columns": "x"}),
    ({}, {"columns": ["x", "w"], "by": "w"}, "leave it out of the", {}, {"columns": "x"}),
    ({}, {"scale": {"y": 2}}, "add it to the columns", {}, {"columns": XY}),
    ({}, {"scale": {"x": 0}}, 'or "standard"', {}, {"scale": {"x": "standard"}}),
    ({}, {"trim": 5}, "such as 0.05", {"x": [*X, 900], "y": 1, "w": 1}, {"trim": 0.05}),
    ({}, {"cyclic": "x"}, '{"hour": 24}', {}, {"cyclic": {"x": 100}}),
    (
        {},
        {"cyclic": {"x": 100}, "scale": {"x": "log"}},
        '"standard" for it',
        {},
        {"scale": {"x": "standard"}},
    ),
    ({}, {"columns": XY, "categorical": "x", "scale": {"x": 2}}, "out of scale", {}, {"scale": {}}),
    ({}, {"categorical": "x", "cyclic": {"x": 100}}, "in only one", {}, {"categorical": None}),
    ({}, {"ordinal": "x"}, "[lowest, ..., highest]", {}, {"ordinal": {"x": X}}),
    ({}, {"ordinal": {"x": X[:3]}}, "among the levels 1, 2, 50", {}, {"ordinal": {"x": X}}),
    ({}, {"weights": ["w", "y"]}, "multiply them", {}, {"weights": "y"}),
    ({}, {"weights": np.ones(4)}, "pass their name", {}, {"weights": "w"}),
    ({}, {"sizes": (None, 0.5)}, "by the total, 4", {}, {"sizes": (None, 2)}),
    ({}, {"sizes": (None, 1)}, "upper bound to 2 or more", {}, {"sizes": (None, 2)}),
    ({}, {"sizes": (3, None)}, "lower bound to 2 or less", {}, {"sizes": (2, None)}),
    (
        {"w": [3, 1, 1, 1]},
        {"weights": "w", "sizes": (None, 2)},
        "raise the upper bound",
        {},
        {"sizes": (None, 4)},
    ),
    ({}, {"sizes": {1: 2}}, "write (None, 2)", {}, {"sizes": {1: (None, 2)}}),
    ({}, {"sizes": {1: (3, 2)}}, "write (2, 3)", {}, {"sizes": {1: (2, 3)}}),
    ({}, {"sizes": {0: (2, 2)}}, "under its number", {}, {"sizes": {1: (2, 2)}}),
    ({}, {"sizes": {3: (2, 2)}}, "choose from 1, 2", {}, {"sizes": {2: (2, 2)}}),
    ({}, {"sizes": {1: (1.2, 1.8)}}, "widen them", {}, {"sizes": {1: (1, 2)}}),
    ({}, {"sizes": {1: (0, 2), 2: (0, 1)}}, "by 1 in all", {}, {"sizes": {1: (0, 2), 2: (0, 2)}}),
    ({}, {"sizes": {1: (5, None)}}, "by 2 in all", {}, {"sizes": {1: (2, None)}}),
    ({}, {"fixed": SITE, "k": "auto"}, "give sizes one", {}, {"sizes": (None, 2)}),
    ({}, {"fixed": SITE, "k": "auto"}, "a number for k", {}, {"k": 2}),
    ({}, {"fixed": SITE.assign(x=DAYS[0])}, "and fixed, to fit afresh", {}, {"fixed": None}),
    (
        {},
        {"fixed": SITE.assign(Cluster="Leeds")},
        "call the column ClusterName",
        {},
        {"fixed": SITE.assign(ClusterName="Leeds")},
    ),
    ({}, {"fixed": "depots.csv"}, "a row for each site", {}, {"fixed": SITE}),
    ({}, {"fixed": SITE, "init": SITE + 50}, "a row for every", {}, {"init": table(PANDAS)[1:3]}),
    (
        {},
        {"fixed": SITE.assign(Cluster=5), "init": table(PANDAS)[1:3]},
        "as align_to",
        {},
        {"init": "k-means++", "align_to": table(PANDAS)[1:3]},
    ),
    (
        {"x": list("aabb")},
        {"categorical": "x", "fixed": pd.DataFrame({"x": ["c"]})},
        "as the rows do",
        {},
        {"fixed": pd.DataFrame({"x": ["a"]})},
    ),
    ({"w": [-1, 1, 1, 1]}, {"weights": "w"}, "weigh them 0", {"w": [0, 1, 1, 1]}, {}),
    ({"x": [1, 2, 50, 1e99]}, {}, "correct or drop", {"x": X}, {}),
    ({"x": [1e-70 * x for x in X]}, {}, "multiply it", {"x": X}, {}),
    ({"x": DAYS}, {"scale": "log"}, 'with "standard" for it', {}, {"scale": {"x": "standard"}}),
    (
        {"x": DAYS},
        COSINE,
        "subtract a date",
        {"x": [day - DAYS[0] for day in DAYS], "y": [900, 900, 1, 1]},
        {},
    ),
    ({"x": [[1], [2], [50], [51, 0]]}, {}, "the same length", {"x": [[x] for x in X]}, {}),
    (
        {"x": [*GRADES, *GRADES]},
        COSINE,
        "pass ordinal={",
        {"x": sorted(GRADES * 2), "y": [1] * 4},
        {"ordinal": {"x": GRADES}},
    ),
    (
        {"x": ["a", "A", "b", "b"]},
        {"categorical": "x"},
        "spell them alike",
        {"x": list("aabb")},
        {},
    ),
]


@pytest.mark.parametrize(
    ("columns", "options", "words", "mended", "given"), OFFERED_IN_WORDS, ids=str
)
def test_advice_in_words(lib, columns, options, words, mended, given):
    options = {"columns": "x", "k": 2, **options}
    assert words in fix_of(refusal(table(lib, **columns).kmeans.fit, **options))
    found = labels(table(lib, **columns | mended).kmeans.fit(**options | given))
    assert found[:4] == HALVES


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "", None, "5e1", "-.5"], [1, 2, None, None, 50, -0.5]),
        (["007", "1.5"], [7, 1.5]),
        ([1.0, np.inf, -np.inf], [1, None, None]),
        ([dt.time(1, 30), dt.time(23)], [1.5, 23]),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_code_gives_the_right_values(lib, cells, expected, is_lazy, monkeypatch):
    df = lib.frame(x=cells)
    if is_lazy:
        df = Dask(monkeypatch).of(df, 1) if lib is PANDAS else df.lazy()
    df = after_code(refusal(kf.fit, df, "x", 1, missing="skip"), df=df)["df"]
    if is_lazy:
        df = df.compute() if lib is PANDAS else df.collect()
    assert values(df, "x") == expected


@pytest.mark.parametrize("text", ["18_24", "1,234", "1 234", "0x1A", "1d3", "5-", "\uff11\uff12"])
def test_a_conversion_raises_on_what_it_might_misread(lib, text):
    df = lib.frame(x=["1", text, "3"])
    with pytest.raises((ValueError, pl.exceptions.InvalidOperationError), match=text):
        after_code(refusal(df.kmeans.fit, "x", 2), df=df)


@pytest.mark.parametrize(
    ("cells", "offered", "expected"),
    [
        ("128,0 0,5", {"pandas": "decimal", "polars": "decimal_comma"}, [128, 0.5]),
        ("4,583 12,000", {"pandas": "thousands"}, [4583, 12000]),
    ],
)
def test_the_readers_options_come_first_for_numbers(lib, tmp_path, cells, offered, expected):
    (path := tmp_path / "rows.csv").write_text("x\n" + cells.replace(" ", "\n"))
    separator = {"sep" if lib is PANDAS else "separator": ";"}
    df = lib.module.read_csv(path, **separator)
    fix = fix_of(refusal(df.kmeans.fit, "x", 2))
    assert fix.startswith("read the file with")
    if lib.name in offered:
        (option,) = (option for option in options_in(fix) if offered[lib.name] in option)
        df = lib.module.read_csv(path, **separator, **option)
    else:
        assert "but not for 1,000" in fix
        df = after_code(fix, df=df.with_columns(pl.col("x").str.replace_all(",", "")))["df"]
    assert values(df.kmeans.fit("x", 2).frame, "x") == expected


@pytest.mark.parametrize("size", [20, 6000])
def test_an_identifier_is_only_to_be_left_out(lib, size):
    df = lib.frame(id=[f"C{number}" for number in range(size)], x=np.arange(size) % 2)
    assert fix_of(refusal(df.kmeans.fit, k=2)).startswith("leave it out of the columns, as")
    assert clusters(df.kmeans.fit("x", 2)) == [1, 2] * (size // 2)


def test_blank_text_among_numbers_is_converted_to_gaps():
    df = pd.DataFrame({"x": [1, " ", 2.5]})
    df = after_code(refusal(df.kmeans.fit, "x", 2, missing="skip"), df=df)["df"]
    assert values(df, "x") == [1, None, 2.5]


def test_one_word_among_many_numbers_is_found(lib):
    cells = [*map(str, range(9000)), "n/a", None, " "]
    message = refusal(lib.frame(id=1, x=cells).kmeans.fit, "x", 2)
    assert "no plain number in 1 row (position 9000), such as 'n/a'" in message
    assert "no value in 2 rows (positions 9001, 9002)" in message
    assert "categorical" not in message


def test_sizes_in_falling_order_have_both_readings_named(lib):
    fix = fix_of(refusal(table(lib).kmeans.fit, "x", 2, sizes=[70, 30]))
    assert "every cluster between those two" in fix
    assert "a limit on each" in fix


def test_a_flag_is_not_guessed(lib):
    fix = fix_of(refusal(table(lib).kmeans.fit, "x", 2, overwrite="no"))
    assert options_in(fix) == [{"overwrite": False}, {"overwrite": True}]


@pytest.mark.parametrize(
    ("fitted", "changed"),
    [
        ({}, {"columns": "x"}),
        ({}, {"cyclic": {"x": 100}}),
        ({}, {"categorical": "x"}),
        ({}, {"ordinal": {"x": X}}),
        ({}, {"metric": "manhattan"}),
        ({"cyclic": {"x": 100}}, {"cyclic": None}),
        ({"ordinal": {"x": X}}, {"ordinal": None}),
        ({"by": "w"}, {"by": None}),
    ],
    ids=str,
)
def test_options_offered_to_a_refit(lib, fitted, changed):
    df = table(lib)
    result = df.kmeans.fit(XY, 2, **fitted)
    (offer,) = options_in(fix_of(refusal(df.kmeans.fit, init=result.model, **changed)))
    assert offer.keys() == changed.keys()
    assert clusters(df.kmeans.fit(init=result.model, **offer)) == clusters(result)


def test_a_k_that_does_not_suit_init(lib):
    df = table(lib)
    model = df.kmeans.fit(k=2).model
    for call in KMeans(init=model, n_clusters=3).fit, lambda df: df.kmeans.fit(k=3, init=model):
        assert fix_of(refusal(call, df)).startswith("ask for 2 clusters, or leave init out")
    assert KMeans(2, init=model).fit_predict(df).tolist() == [0, 0, 1, 1]


def test_a_refit_that_needs_another_k_is_offered_align_to(lib):
    df = table(lib)
    outgrown = lib.frame(x=[1, 50]).kmeans.fit(k=1, sizes=(None, 2)).model
    for init, k in (lib.frame(x=[1, 2, 3, 4, 5]), 4), (outgrown, 2):
        fix = fix_of(refusal(df.kmeans.fit, "x", init=init))
        assert fix.startswith(f"pass align_to in place of init, and k={k}")
        assert df.kmeans.fit("x", k, align_to=init).model.k == k
    with_site = df.kmeans.fit("x", 2, fixed=SITE).model
    assert "as align_to" in fix_of(refusal(df.kmeans.fit, k=3, init=with_site))
    assert values(df.kmeans.fit(k=3, align_to=with_site).centroids, "x")[0] == 0


@pytest.mark.parametrize("option", ["init", "align_to"])
@pytest.mark.parametrize("cells", [list("aabb"), list("1299"), [dt.time(1)] * 4], ids=str)
def test_a_refit_is_not_offered_another_kind_of_column(lib, option, cells):
    earlier = {option: table(lib).kmeans.fit("x", 2).model}
    fix = fix_of(refusal(table(lib, x=cells).kmeans.fit, **earlier))
    assert not re.search("categorical=|ordinal=|cyclic=|leave it out", fix)
    assert f"leave {option} out" in refusal(table(lib).kmeans.fit, categorical="x", **earlier)


@pytest.mark.filterwarnings("ignore::kmeans_frames.DataWarning")
@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({}, {"x": None}),
        ({}, {"x": np.inf}),
        ({}, {"x": 1e99}),
        ({"ordinal": {"x": X}}, {"x": 7}),
        ({"by": "w"}, {"w": 7}),
        (COSINE, {"x": 0, "y": 0}),
        (PLACES, {"x": 91}),
    ],
    ids=str,
)
def test_options_offered_to_predict(lib, options, first):
    df = table(lib)
    result = df.kmeans.fit(**{"columns": XY, "k": 2, **options})
    later = table(
        lib,
        **{
            name: [cell * 1.0 if cell else cell, *values(df, name)[1:]]
            for name, cell in first.items()
        },
    )
    (offer,) = options_in(fix_of(refusal(later.kmeans.predict, result.model)))
    assert clusters(later.kmeans.predict(result.model, **offer)) == [None, *clusters(result)[1:]]


def test_what_is_no_model(lib, tmp_path):
    df = table(lib)
    result = df.kmeans.fit("x", 2)
    message = refusal(df.kmeans.predict, result.centroids)
    model = after_code(message, centroids=result.centroids)["model"]
    assert clusters(df.kmeans.predict(model)) == HALVES
    message = refusal(df.kmeans.fit, ["x"], init=[[0], [60]])
    init = after_code(message, init=[[0], [60]], columns=["x"])["init"]
    assert clusters(df.kmeans.fit(["x"], init=init)) == HALVES
    result.model.save(path := tmp_path / "model.json")
    for message in refusal(df.kmeans.predict, path), refusal(df.kmeans.fit, init=path):
        assert fix_of(message) == "pass kmeans_frames.load(path)."
    assert clusters(df.kmeans.fit(init=kf.load(path))) == HALVES


@pytest.mark.parametrize(
    "make",
    [
        lambda: duckdb.sql(f"SELECT unnest({X}) AS x"),
        lambda: pa.dataset.dataset(pa.table({"x": X})),
    ],
    ids=["duckdb", "arrow"],
)
def test_tables_that_can_stream_are_offered_a_stream(make, monkeypatch):
    monkeypatch.setattr("kmeans_frames.frames.lazy_frame.HELD_BYTES", -1)
    source = make()
    df = after_code(refusal(kf.fit, source, "x", 2), df=source)["df"]
    assert clusters(df.kmeans.fit("x", 2).frame.collect()) == HALVES


@pytest.mark.parametrize("options", [{"metric": "manhattan"}, {"sizes": "equal"}], ids=str)
def test_what_cannot_stream_is_loaded(lib, options):
    df = dd.from_pandas(table(lib), 2) if lib is PANDAS else table(lib).lazy()
    df = after_code(refusal(kf.fit, df, "x", 2, **options), df=df)["df"]
    assert clusters(df.kmeans.fit("x", 2, **options)) == HALVES


@pytest.mark.parametrize("option", ["fixed", "init", "align_to"])
def test_lazy_centroids_are_loaded(lib, option):
    sites = lib.frame(x=[0, 50])
    lazy = dd.from_pandas(sites, 1) if lib is PANDAS else sites.lazy()
    message = refusal(table(lib).kmeans.fit, "x", 2, **{option: lazy})
    loaded = getattr(lazy, re.search(r"with \.(\w+)\(\)", message)[1])()
    assert clusters(table(lib).kmeans.fit("x", 2, **{option: loaded})) == HALVES


def test_options_offered_by_a_result_and_a_model(lib):
    result = table(lib, cluster=X).kmeans.fit("cluster", 2, by="w")
    for method, arguments, expected in [
        (result.rules, {"n": 1}, {"n": 2}),
        (result.examples, {"n": "1"}, {"n": 1}),
        (result.plot, {"group": 7}, {"group": 1}),
        (result.model.to_sql, {"table": "rows"}, {"prefix": "km_"}),
    ]:
        assert options_in(fix_of(refusal(method, **arguments))) == [expected]
        method(**arguments | expected)


def test_fixes_offered_for_new_rows(lib):
    df = table(lib, shop=["a", "a", "b", "b"])
    model = df.kmeans.fit("x", 1, by="shop").model
    assert "df.kmeans.predict(model), or fit one group" in refusal(KMeans.from_model, model)
    assert clusters(df.kmeans.predict(model)) == [1] * 4
    assert KMeans.from_model(df[:2].kmeans.fit("x", 1).model).cluster_centers_.tolist() == [[1.5]]
    result = df[2:].kmeans.evaluate(model)
    (offer,) = options_in(fix_of(refusal(result.report, group="a")))
    assert offer == {"group": "b"}
    assert "shop=" in result.report(**offer)


def printed(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(("odd", "trim"), [(1, None), (4, None), (4, 0.005)])
def test_the_trim_offered_for_tiny_clusters_sets_them_aside(lib, odd, trim):
    df = lib.points(np.vstack([blobs(each=70), np.full((odd, 2), 900.0)]))
    (offer,) = options_in(printed(df.kmeans.fit(XY, 3, trim=trim)).split("tiny.")[1])
    result = df.kmeans.fit(XY, 3, **offer)
    assert clusters(result)[-odd:] == [None] * odd
    assert "tiny" not in printed(result)


def test_the_scale_offered_gives_every_column_a_say(lib):
    df = lib.points(blobs() * [1000, 1])
    (offer,) = options_in(printed(df.kmeans.fit(k=3)).split("of the spread.")[1])
    result = df.kmeans.fit(k=3, **offer)
    assert labels(result) == np.repeat([1, 2, 3], 100).tolist()
    assert "spread" not in printed(result)
