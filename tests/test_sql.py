"""The SQL of a model, run on real engines beside `predict`."""

import datetime as dt
import re
import sys
from contextlib import closing
from decimal import Decimal

import numpy as np
import pytest
import sqlglot
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.databases import Database, Spark, quote
from tests.generated import NEW_YORK, random_options, random_rows
from tests.helpers import PANDAS, PENGUIN_COLUMNS, POLARS, XY, refusal, values

pytestmark = pytest.mark.filterwarnings("ignore::kmeans_frames.DataWarning")

QUICK = ["duckdb", "sqlite", "postgres"]
DIALECTS = [*QUICK, "spark", "bigquery", "snowflake"]
# Spark takes up to seconds to plan a query, so it is spared the longest runs of like cases.
not_on_spark = pytest.mark.parametrize("database", QUICK, indirect=True)


def labelled(database, model, columns):
    """The columns that the query adds, in the order of the rows."""
    size = len(next(iter(columns.values())))
    database.create("rows", {"position": list(range(size)), **columns})
    count = len(columns) + 1
    names, rows = database.run_for_added(model.to_sql("rows", database.dialect), count)
    assert names[:count] == ["position", *columns]
    _, *added = zip(*sorted(rows), strict=True)
    return dict(zip(names[count:], map(list, added), strict=True))


def assert_as_predict(database, model, columns, lib=POLARS, **options):
    expected = lib.frame(columns).kmeans.predict(model, distances="nearest", **options)
    found = labelled(database, model, columns)
    assert list(found) == list(expected.columns)[len(columns) :]
    distances = (np.array(x, float) for x in (found.pop("Distance"), values(expected, "Distance")))
    assert_allclose(*distances, rtol=1e-12, atol=1e-11)
    assert found == {name: values(expected, name) for name in found}
    return found["Cluster"]


def assert_random_options_as_predict(database, seed):
    random, lib = np.random.default_rng(seed), POLARS
    options, fitted = random_options(random), random_rows(random, 150, gaps=0.05)
    try:
        model = lib.frame(fitted).kmeans.fit(**options).model
    except kf.errors.TooManyClusters as shortage:
        model = lib.frame(fitted).kmeans.fit(**options | {"k": shortage.distinct}).model
    later = random_rows(random, 100, gaps=0.2)
    later["kind"][:3], later["code"][3] = ["new", " b\t", " "], 404
    model = model.named({1: "It's first"}) if seed % 3 == 0 else model
    assert_as_predict(database, model, {name: fitted[name] + later[name] for name in fitted})


@not_on_spark
@pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(30))
def test_any_options_label_as_predict_does(database, seed):
    assert_random_options_as_predict(database, seed)


@pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")
@pytest.mark.parametrize(("seed", "ansi"), [(2, True), (9, True), (19, False), (27, False)])
def test_any_options_label_as_predict_does_on_spark(spark, seed, ansi):
    with closing(Spark(spark, ansi)) as database:
        assert_random_options_as_predict(database, seed)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_ties_go_as_in_predict(database, lib, metric):
    """Tenths tie on paper, so that the last bit of each sum decides."""
    grid = np.mgrid[1:10, 1:10, 1:10].reshape(3, -1) / 10
    centres = lib.points(np.array([[1, 3, 7], [7, 1, 3], [3, 7, 1], [3, 1, 7]]) / 10)
    model = centres.kmeans.fit(centres.columns, 4, metric=metric).model
    rows = dict(zip(centres.columns, grid.tolist(), strict=True))
    assert set(assert_as_predict(database, model, rows, lib)) == {1, 2, 3, 4}


def test_real_rows(database, lib, penguins):
    columns = [*PENGUIN_COLUMNS, "sex"]
    options = {"scale": "standard", "categorical": "sex", "missing": "impute", "trim": 0.05}
    result = penguins.kmeans.fit(columns, 3, by="island", **options).named({2: "Middling"})
    found = labelled(database, result.model, {x: values(penguins, x) for x in penguins.columns})
    for name in ("Cluster", "ClusterName", "Outlier"):
        assert found[name] == values(result.frame, name)


@not_on_spark
def test_floats_keep_every_digit(database):
    """A row on a centroid is at no distance from it."""
    random = np.random.default_rng(0)
    points = random.normal(size=(300, 2)) * 10.0 ** random.integers(-20, 20, (300, 2))
    model = kf.Model.from_centroids(POLARS.points(points))
    found = labelled(database, model, dict(zip(XY, points.T.tolist(), strict=True)))
    assert found == {"Cluster": list(range(1, 301)), "Distance": [0] * 300}


@pytest.mark.parametrize(
    "column",
    [[1, 3, 2**60 + 1], [np.float32(0.1), np.float32(2.7)], [Decimal("0.25"), Decimal("2.5")]],
    ids=["integers", "float32", "decimals"],
)
def test_numbers_of_any_type(database, column):
    model = POLARS.frame(x=[0, 1, 2, 3]).kmeans.fit("x", 2, scale={"x": 2}).model
    expected = POLARS.frame(x=list(map(float, column))).kmeans.predict(model)
    found = labelled(database, model, {"x": column})
    assert found["Distance"] == pytest.approx(values(expected, "Distance"), rel=1e-14)


def test_the_log_of_tiny_values(database):
    rows = {"x": [1e-18, 2e-18, 8e-18, 9e-18]}
    model = POLARS.frame(rows).kmeans.fit("x", 2, scale="log").model
    assert assert_as_predict(database, model, rows) == [1, 1, 2, 2]


@pytest.mark.parametrize("unit", [1, 1e-18])
def test_the_log_of_negative_values(database, unit):
    rows = {"x": [unit * x for x in (-900.0, -800.0, -0.5, 0.0, 2.0, 700.0, 900.0)]}
    model = POLARS.frame(rows).kmeans.fit("x", 3, scale="log").model
    assert assert_as_predict(database, model, rows) == [1, 1, 2, 2, 2, 3, 3]


def test_groups_that_differ_in_kind(database):
    """One has a single cluster, in a column too constant to take the log of."""
    fitted = {"shop": [1, 1, 2, 2, 2], "x": [5.0, 5, 0, 1, 90]}
    model = POLARS.frame(fitted).kmeans.fit("x", 2, by="shop", scale="log").model
    assert assert_as_predict(database, model, {"shop": [1, 2, 2], "x": [70.0, 70, 2]}) == [1, 2, 1]


def test_durations(database):
    rows = {"wait": [dt.timedelta(milliseconds=x) for x in (120, 130, 900, 950, 9e8)]}
    model = POLARS.frame(rows).kmeans.fit("wait", 3).model
    if database.dialect == "sqlite":
        assert "no type for" in refusal(model.to_sql, "rows", "sqlite")
    else:
        assert assert_as_predict(database, model, rows) == [1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("options", "bad"),
    [
        ({}, {"x": None}),
        ({}, {"x": np.nan}),
        ({"missing": "impute"}, {"x": np.inf}),
        ({"missing": "impute"}, {"x": 1e99}),
        ({"metric": "cosine"}, {"x": 0.0, "y": 0.0}),
        ({"metric": "haversine"}, {"x": 91.0}),
        ({"by": "kind", "missing": "impute"}, {"kind": "c"}),
        ({"by": "kind"}, {"kind": "A"}),
        ({"by": "kind"}, {"kind": None}),
        ({"columns": ["x", "kind"], "categorical": "kind"}, {"kind": " "}),
        ({"columns": ["x", "kind"], "ordinal": {"kind": ["a", "b"]}}, {"kind": "c"}),
    ],
    ids=str,
)
def test_what_predict_refuses_has_no_cluster(database, options, bad):
    df = POLARS.frame(x=[1.0, 2, 50, 51] * 2, y=[4.0, 3, 2, 1] * 2, kind=list("aaaabbbb"))
    model = df.kmeans.fit(**{"columns": XY, "k": 2, **options}).model
    good = {"x": 1.0, "y": 4.0, "kind": "a"}
    rows = {name: [value, bad.get(name, value)] for name, value in good.items()}
    refusal(POLARS.frame(rows).kmeans.predict, model)
    assert_as_predict(database, model, rows, missing="skip")
    expected = POLARS.frame(rows).kmeans.predict(model, distances="nearest", missing="skip")
    for name in ("Cluster", "Distance"):
        assert expected[name].is_null().to_list() == [False, True]


def assert_unreadable_text_is_not_filled(database):
    model = POLARS.frame(x=[0, 1, 50, 51, 52], day=DAYS[0]).kmeans.fit(k=2, missing="impute").model
    days = [None, *["2026-01-01"] * 4, "2026-13-45"]
    rows = {"x": ["1.5", "n/a", "50 kg", "", "52", "1"], "day": days}
    assert labelled(database, model, rows)["Cluster"] == [1, None, None, 2, 2, None]


def test_sqlite_takes_no_text_for_zero():
    with closing(Database("sqlite")) as database:
        assert_unreadable_text_is_not_filled(database)


@pytest.mark.parametrize("ansi", [True, False])
def test_spark_takes_no_text_for_a_gap(spark, ansi):
    with closing(Spark(spark, ansi)) as database:
        assert_unreadable_text_is_not_filled(database)


def test_spark_filters_without_copying_the_costs(spark, tmp_path):
    """A filter on the table's own columns still reaches the file, which gives only those in use."""
    POLARS.frame(x=[1.0, 9, 9], y=[1, 2, 3], unused=0).write_parquet(tmp_path / "rows.parquet")
    spark.read.parquet(str(tmp_path)).createOrReplaceTempView("rows")
    query = kf.Model.from_centroids(POLARS.frame(x=[0, 10.125])).to_sql("rows", "spark")
    filtered = spark.sql(f"SELECT y FROM ({query}) WHERE Cluster = 2 AND y > 2")
    assert [row.y for row in filtered.collect()] == [3]
    (plan,) = spark.sql(f"EXPLAIN SELECT y FROM ({query}) WHERE Cluster = 2 AND y > 2").first()
    assert plan.count("10.125") == query.count("10.125")
    assert "GreaterThan(y,2)" in plan
    assert "unused" not in plan


EASTERN = [dt.datetime(2024, 11, 3, hour, tzinfo=dt.UTC).astimezone(NEW_YORK) for hour in (5, 6)]
DAYS = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]
INSTANTS = [dt.datetime(2026, 1, 1, 23, 59, 59, x) for x in (999998, 999999)]


@pytest.mark.parametrize("role", ["categorical", "by"])
@pytest.mark.parametrize(
    ("fitted", "stored"),
    [
        (["101.0", "202.0"], [101, 202, 303]),
        ([101, 202], ["101.0", " 0202", "x"]),
        ([101, 202], [101.0, 202.0, np.nan]),
        ([1, 2.5], [Decimal("1.00"), Decimal("2.50")]),
        (["007", "7"], ["007", "7", "07", " 7"]),
        (["007", "7"], [7, 8]),
        (["007", "8"], [7.0, 8.0]),
        ([2**60, 2**60 + 1], [2**60 + 1, 2**60, 2**60 + 2]),
        ([False, True], [1, 0]),
        ([0, 1], [True, False]),
        (["False", "True"], [True, False]),
        ([0.1, 0.1 + 0.2], [0.1 + 0.2, 0.1, 0.3]),
        (["north", "South"], ["NORTH", " South\n", "south", "", None]),
        (["Été", "Straße"], ["Été", "ÉTÉ", "été", "STRASSE", "ete"]),
        (DAYS, [dt.datetime(2026, 1, 2), dt.datetime(2026, 1, 1, 12)]),
        (DAYS, ["2026-01-02", "2026-01-01"]),
        (["2026-01-01", "2026-01-02"], DAYS),
        (INSTANTS, INSTANTS[::-1]),
        (EASTERN, [each.astimezone(dt.UTC) for each in EASTERN]),
    ],
    ids=lambda levels: str(levels[0]),
)
def test_levels_and_keys_match_as_in_predict(database, role, fitted, stored):
    df = POLARS.frame(level=[fitted[0]] * 3 + [fitted[1]] * 3, x=[0, 1, 2, 10, 20, 30])
    columns = ["x", "level"] if role == "categorical" else ["x"]
    model = df.kmeans.fit(columns, 2, missing="skip", **{role: "level"}).model
    assert any(assert_as_predict(database, model, {"level": stored, "x": [5] * len(stored)}))


def test_levels_that_differ_only_in_case_or_spaces(database):
    levels = ["AA", "Aa", "aa", "aa "]
    df = PANDAS.frame(kind=levels).astype("category")
    model = df.kmeans.fit("kind", 4, categorical="kind").model
    found = assert_as_predict(database, model, {"kind": [*levels, "aA", " Aa"]})
    assert sorted(found[:4]) == [1, 2, 3, 4]


ODD = [
    "it's",
    'a"b',
    "back\\slash\\",
    "x; DROP TABLE rows --",
    "two\n  lines",
    "%s ? :a",
    "日本",
    "*",
    "*/ `a`.b",
]


def test_names_and_levels_stay_text(database):
    odd = [*ODD, "${x} \\${env:HOME}"]
    rows = {name: [float(place), 9.0] * 5 for place, name in enumerate(odd)}
    rows |= {"select": odd, "from": [odd[3], odd[4], odd[-1]] * 3 + [odd[3]]}
    options = {"categorical": "select", "by": "from"}
    model = POLARS.frame(rows).kmeans.fit([*odd, "select"], 3, **options).model
    assert all(assert_as_predict(database, model.named({1: odd[2], 2: odd[4], 3: odd[-1]}), rows))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_comments_explain_each_guard_once_in_words_of_our_own(dialect):
    def comments(x, day, kind, shop, table):
        rows = {x: [1, 2] * 2, day: DAYS * 2, kind: [x, day] * 2, shop: [kind, kind, shop, shop]}
        options = {"categorical": kind, "by": shop, "missing": "impute"}
        model = POLARS.frame(rows).kmeans.fit([x, day, kind], 2, **options).model.named({1: x})
        tokens = sqlglot.tokenize(model.to_sql(quote(table), dialect, prefix=x), dialect)
        return [" ".join(comment.split()) for token in tokens for comment in token.comments]

    plain = comments(*"abcde")
    assert comments("*/ a /*", "-- b", "c /* d */", "e\n-- f", "/* g") == plain
    assert len(set(plain)) == len(plain)
    for guard in ("1e300", "16/11/07", "out of range", "A gap is -1", "ambiguous", "no-break"):
        assert guard in " ".join(plain)
    assert not re.search("['\"`;:%?{$]", "".join(plain))


@pytest.mark.parametrize(
    ("table", "written"),
    [
        *((name, quote(name)) for name in ODD),
        ("order", "Order"),
        ("my table", "my table"),
        ("My.Table", '"My.Table"'),
        ("t", "{}.t"),
    ],
)
def test_the_table_is_a_name(database, table, written):
    model = kf.Model.from_centroids(POLARS.frame(x=[0, 10]))
    database.create(table, {"x": [9], "Cluster": [7]})
    query = model.to_sql(written.format(database.schema), database.dialect, prefix='"new" ')
    names = ["x", "Cluster", '"new" Cluster', '"new" Distance']
    assert database.run(query) == (names, [(9, 7, 2, 1)])


@pytest.mark.parametrize(
    "table",
    [
        "(select * from rows)",
        "SELECT x FROM rows",
        "rows as r",
        "{{ ref('t') }}",
        "${table}",
        "read_parquet('t.parquet')",
        "'t.csv'",
        "[dbo].[t]",
        "shop.my table",
        "rows;",
    ],
)
def test_what_is_no_name_is_refused(lib, table):
    model = kf.Model.from_centroids(lib.frame(x=[0, 10]))
    assert "is not the name of a table" in refusal(model.to_sql, table)


def test_a_query_is_labelled_as_the_refusal_says(database):
    model = kf.Model.from_centroids(POLARS.frame(x=[0, 10]))
    database.create("rows", {"x": [1, 9]})
    source = "SELECT x FROM rows WHERE x > 5"
    code = refusal(model.to_sql, source, database.dialect).splitlines()[-1]
    code = code.replace("SELECT ...", source).replace("'src'", f"'src', '{database.dialect}'")
    assert database.run(eval(code))[1] == [(9, 2, 1)]


def assert_large_model_runs(database, k, width):
    random = np.random.default_rng(0)
    model = kf.Model.from_centroids(centres := POLARS.points(random.normal(size=(k, width))))
    rows = dict(zip(centres.columns, random.normal(size=(width, 20)).tolist(), strict=True))
    assert_as_predict(database, model, rows)


@not_on_spark
@pytest.mark.parametrize(("k", "width"), [(100, 30), (2, 300)])
def test_large_models_run(database, k, width):
    assert_large_model_runs(database, k, width)


def test_spark_runs_as_many_columns_as_it_is_offered(spark):
    with closing(Spark(spark)) as database:
        assert_large_model_runs(database, 1, 300)
    model = kf.Model.from_centroids(POLARS.points(np.zeros((1, 301))))
    assert "too large for spark" in refusal(model.to_sql, "rows", "spark")


def test_many_groups(database):
    rows = {"shop": [f"s{x // 3}" for x in range(600)], "x": np.sqrt(np.arange(600)).tolist()}
    model = POLARS.frame(rows).kmeans.fit("x", 2, by="shop", n_init=1).model
    assert_as_predict(database, model, rows)


@pytest.mark.parametrize(("k", "width"), [(1, 1000), (1000, 100), (2500, 1)])
def test_a_model_too_large_is_refused(k, width):
    model = kf.Model.from_centroids(POLARS.points(np.arange(k * width * 1.0).reshape(k, width)))
    assert "too large for postgres" in refusal(model.to_sql, "rows", "postgres")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_other_dialects_are_generated(dialect):
    rows = random_rows(np.random.default_rng(0), 60)
    rows["kind"] = (ODD * 8)[:60]
    options = {"categorical": ["kind", "code"], "cyclic": {"hour": 24}, "by": "shop", "trim": 0.1}
    columns = ["amount", "day", "instant", "hour", "kind", "code"]
    model = POLARS.frame(rows).kmeans.fit(columns, 2, missing="impute", **options).model
    (query,) = sqlglot.parse(model.to_sql("shop.rows", dialect), dialect)
    assert query.named_selects == ["*", "Cluster", "Outlier", "Distance"]
    texts = {each.this for each in query.find_all(sqlglot.exp.Literal)}
    assert texts >= {level.lower() for level in ODD}


def test_snowflake_reads_plain_names_in_upper_case_and_booleans_through_a_variant():
    df = POLARS.frame({"spend": [1, 2], "isNew": [True, False], "net pay": [1, 2], "été": [1, 2]})
    query = df.kmeans.fit(k=2).model.to_sql("shop.rows", "snowflake")
    assert 'FROM "SHOP"."ROWS"' in query
    read = re.findall(r'TO_DOUBLE\(TO_VARIANT\(source\."(.*?)"', query)
    assert read == ["SPEND", "ISNEW", "net pay", "été"]


@pytest.mark.parametrize(
    ("names", "told_apart"),
    [(["pay", "Pay"], ["postgres"]), (["net pay", "Net pay"], ["postgres", "snowflake"])],
)
def test_names_that_an_engine_takes_for_one_column_are_refused(names, told_apart):
    df = POLARS.frame(dict.fromkeys(names, (1, 2)))
    for model in df.kmeans.fit(k=1).model, df.kmeans.fit(k=1, by=names[0]).model:
        for dialect in DIALECTS:
            if dialect in told_apart:
                assert all(f'"{name}"' in model.to_sql("rows", dialect) for name in names)
            else:
                assert "rename one of them" in refusal(model.to_sql, "rows", dialect)


def test_refusals(monkeypatch):
    df = POLARS.frame(distance=[1, 2], v=np.eye(2), kind=["a\0", "b"])

    def sql_of(column, *arguments, **options):
        model = df.kmeans.fit(column, 2, **options).model
        return refusal(model.to_sql, *arguments or ["rows"])

    assert "holds vectors" in sql_of("v")
    assert 'prefix="km_"' in sql_of("distance")
    assert "a character that SQL cannot" in sql_of("kind", categorical="kind")
    assert "'duckdb'" in sql_of("distance", "rows", "oracle")
    assert "read a variable" in refusal(
        df.kmeans.fit("distance", 2).model.to_sql, "t", "spark", prefix="${x}"
    )
    assert "must be text" in sql_of("distance", df)
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert "pip install sqlglot" in sql_of("distance")


@pytest.mark.parametrize("zone", [None, dt.UTC])
def test_text_is_a_time_only_in_iso_form(database, lib, zone):
    days = [dt.datetime(year, 11, 16, tzinfo=zone) for year in (2007, 2016)]
    model = lib.frame(day=days, x=[0, 0]).kmeans.fit(["day", "x"], 2, missing="impute").model
    texts = ["16/11/07", "16-11-07", "05/11/07", "16.11.2007", "soon"]
    assert labelled(database, model, {"day": texts, "x": [0] * 5})["Cluster"] == [None] * 5
    texts = ["2007-11-16", "2016-11-16T10:00:00", "", None]
    found = labelled(database, model, {"day": texts, "x": [0] * 4})["Cluster"]
    assert found[:2] == [1, 2]
    assert found[2] == found[3] is not None


def test_text_matches_a_date_key_only_in_iso_form(database, lib):
    model = lib.frame(day=[dt.date(2016, 11, 7)], x=[0]).kmeans.fit("x", 1, by="day").model
    rows = {"day": ["16/11/07", "11/07/16", "2016-11-07"], "x": [0] * 3}
    assert assert_as_predict(database, model, rows, lib, missing="skip") == [None, None, 1]


@pytest.mark.parametrize("taken", ["Cluster", "ClusterName", "Distance"])
def test_a_table_that_is_already_labelled_is_an_error(database, lib, taken):
    model = kf.Model.from_centroids(lib.frame(x=[0, 10])).named({1: "Low"})
    database.create("rows", {"x": [9], taken: [7]})
    with pytest.raises(Exception, match=rf"(?is)ambiguous.*{taken}|{taken}.*ambiguous"):
        database.run(model.to_sql("rows", database.dialect))
