"""Rules in SQL, run on real engines beside the same rules in pandas' `query`."""

import datetime as dt
import math
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import sqlglot

from tests.generated import NEW_YORK
from tests.helpers import PANDAS, PENGUIN_COLUMNS, POLARS, refusal, values

DAYS = [dt.date(2023, 11, 5), dt.date(2023, 12, 30), dt.date(2024, 2, 2)]
MOMENTS = [dt.datetime(2024, 11, 3, hour, 30) for hour in (0, 5, 9)]


def run(database, columns, result):
    """The conditions, once each has picked out the same rows as its rule does in pandas."""
    df = result.frame.to_pandas() if isinstance(result.frame, pl.DataFrame) else result.frame
    database.create("sample", {"position": list(range(len(df))), **columns})
    conditions = values(result.rules(dialect=database.dialect), "Rule")
    tests = ", ".join(f"CASE WHEN {condition} THEN 1 ELSE 0 END" for condition in conditions)
    _, rows = database.run(f"SELECT position, {tests} FROM sample")
    _, *by_rule = zip(*sorted(rows), strict=True)
    for met, rule in zip(by_rule, values(result.rules(), "Rule"), strict=True):
        assert np.flatnonzero(met).tolist() == df.query(rule).index.tolist(), rule
    return conditions


def test_a_range_is_two_plain_comparisons(database, lib):
    columns = {"value": [100_000, 150_000, 260_000]}
    conditions = run(database, columns, lib.frame(columns).kmeans.fit("value", 3))
    assert conditions[1].replace("`", '"') == '"value" > 100000 AND "value" <= 200000'


def test_real_rows_with_gaps_categories_and_groups(database, penguins):
    options = {"scale": "standard", "categorical": "island", "missing": "impute", "n_init": 1}
    result = penguins.kmeans.fit([*PENGUIN_COLUMNS, "island"], 3, by="sex", **options)
    run(database, {name: values(penguins, name) for name in penguins.columns}, result)


@pytest.mark.parametrize(
    "column",
    [
        [-5, 1, 40],
        [1.2e-7, 3.3e-7, 9e-7],
        list(np.array([0.1, 0.2, 0.3], np.float32)),
        list(np.array([0.7, 0.8, 0.9], np.float32)),
        [Decimal("0.3"), Decimal("0.35"), Decimal("0.4")],
        [False, True, True],
        DAYS,
        MOMENTS,
        [moment.replace(tzinfo=NEW_YORK) for moment in MOMENTS],
        [dt.timedelta(hours=hours) for hours in (0, 2, 70)],
    ],
    ids=lambda column: repr(column[0]),
)
def test_numbers_and_times_with_gaps(database, lib, column):
    columns = {"x": [*column, None], "y": [0] * 4}
    df = lib.frame(columns)
    if isinstance(column[0], np.float32):
        df = lib.frame(x=np.array([*column, np.nan], np.float32), y=columns["y"])
    result = df.kmeans.fit(["x", "y"], len(set(column)), missing="impute")
    if isinstance(column[0], dt.timedelta) and database.dialect == "sqlite":
        assert "has no type for" in refusal(result.rules, dialect=database.dialect)
    else:
        run(database, columns, result)


@pytest.mark.parametrize("x", [[1.0, 2.0, 90.0], [1.0, 90.0, 91.0], [0.0, 10.0]])
def test_a_stored_nan_is_a_gap(database, x):
    columns = {"x": [*x, math.nan, None], "y": [0] * (len(x) + 2)}
    k = 3 if len(x) == 2 else 2
    run(database, columns, POLARS.frame(columns).kmeans.fit(["x", "y"], k, missing="impute"))


@pytest.mark.parametrize("role", ["categorical", "by"])
@pytest.mark.parametrize(
    "levels",
    [DAYS, [1, 2, 30], [-1.5, 2.0, 3.0], ["it's", "a\\b ${x} -- %", "f\ng"]],
    ids=["dates", "integers", "floats", "odd text"],
)
def test_levels_and_keys_under_an_odd_name(database, lib, levels, role):
    name = 'a "kind" ${x}; --'
    columns = {name: [*levels, None] * 2, "x": [0.0] * 4 + [0.1] * 4}
    clustered = [name, "x"] if role == "categorical" else "x"
    result = lib.frame(columns).kmeans.fit(
        clustered, 3 if role == "categorical" else 1, missing="impute", **{role: name}
    )
    run(database, columns, result)


def test_one_cluster_takes_every_row(database):
    columns = {"x": [1, 2, None], "y": [0] * 3}
    run(database, columns, PANDAS.frame(columns).kmeans.fit(["x", "y"], 1, missing="impute"))


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_other_dialects_parse(dialect):
    df = POLARS.frame(x=[1.0, 2.0, None, 50.0] * 2, seen=[*DAYS, None] * 2, kind=[*"aaaabbbb"])
    result = df.kmeans.fit(["x", "seen"], 2, missing="impute", by="kind")
    for condition in values(result.rules(dialect=dialect), "Rule"):
        assert isinstance(sqlglot.parse_one(condition, dialect=dialect), sqlglot.exp.And)


def test_refusals(lib, monkeypatch):
    result = lib.frame(v=np.eye(2)).kmeans.fit("v", 2)
    assert "leave dialect out" in refusal(result.rules, dialect="duckdb")
    assert len(result.rules()) == 2
    twins = lib.frame(pay=[1, 2], Pay=[2, 1]).kmeans.fit(k=2)
    assert "the same column" in refusal(twins.rules, dialect="snowflake")
    assert "is not one of" in refusal(result.rules, dialect="oracle")
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert "pip install sqlglot" in refusal(result.rules, dialect="duckdb")
