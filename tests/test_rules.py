"""Rules, held to what pandas' `query` makes of them."""

import datetime
import html
import pickle
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier

from tests.helpers import PENGUIN_COLUMNS, XY, blobs, overlapping, refusal, rows, values

GRADES = ["poor", "fair", "good", "great"]
DAYS = [datetime.date(2023, 11, 5), datetime.date(2023, 12, 30), datetime.date(2024, 2, 2)]


def in_pandas(frame):
    return frame.to_pandas() if isinstance(frame, pl.DataFrame) else frame


def run(result, n=None, weights=None):
    """The rules' texts, once each has been run and found to do as its row says."""
    rules, frame = in_pandas(result.rules(n)), in_pandas(result.frame).reset_index(drop=True)
    df = frame[frame["Cluster"].notna()]
    masses = pd.Series(1, df.index) if weights is None else df[weights]
    df, times_met = df[masses > 0], pd.Series(0, df.index)[masses > 0]
    keys = list(rules.columns[: rules.columns.get_loc("Cluster") + 1])
    summary = in_pandas(result.summary())
    assert rules[keys].drop_duplicates().reset_index(drop=True).equals(summary[keys])
    totals = summary["Size"].to_numpy()[(~rules.duplicated(keys)).cumsum() - 1]
    for (_, rule), total in zip(rules.iterrows(), totals, strict=True):
        met = df.query(rule["Rule"])
        hits = masses[met.index[met["Cluster"] == rule["Cluster"]]].sum()
        size = masses[met.index].sum()
        assert hits > 0
        found = rule[["Size", "Purity", "Coverage"]].astype(float)
        assert_allclose(found, [size, hits / size, hits / total], err_msg=rule["Rule"])
        times_met[met.index] += 1
    assert (times_met == 1).all()
    return rules["Rule"].tolist()


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1187.3, 1241.9, "1200"),
        (1210, 1790, "1500"),
        (3, 4, "3"),
        (999, 1000, "999"),
        (-4.2, 7.5, "0"),
        (-260, -140, "-200"),
        (0.29, 0.3, "0.29"),
        (0.3, 0.1 + 0.2 + 1e-9, "0.3"),
        (1.2e-7, 3.3e-7, "2e-07"),
        (7e22, 2e23, "1e+23"),
    ],
)
def test_a_threshold_is_the_roundest_that_keeps_the_split(lib, low, high, threshold):
    rules = run(lib.frame(x=[float(low), float(high)]).kmeans.fit("x", 2))
    assert rules == [f"x <= {threshold}", f"x > {threshold}"]


def test_thresholds_are_in_the_columns_own_units(lib):
    df = lib.frame(spend=[1, 2, 3, 60, 80, 9000, 20_000])
    rules = run(df.kmeans.fit("spend", 3, scale="log"))
    assert rules == ["spend <= 50", "spend > 50 and spend <= 5000", "spend > 5000"]


def test_dense_rows_still_get_short_thresholds(lib):
    rules = run(lib.points(overlapping(40_000, 3, 4) * 100).kmeans.fit([*XY, "x2"], 4, n_init=1))
    numbers = re.findall(r"(?<!x)\d[\d.]*", " ".join(rules))
    assert max(len(number.replace(".", "").strip("0")) for number in numbers) <= 3
    assert np.mean([number.endswith("0") for number in numbers]) > 0.5


def test_on_average_they_beat_a_tree_with_as_many_leaves(lib):
    leads = []
    for seed in range(6):
        df = lib.points(points := overlapping(1000, 5, 5, seed))
        result = df.kmeans.fit(df.columns, 5, n_init=1)
        rules, clusters = result.rules(), values(result.frame, "Cluster")
        tree = DecisionTreeClassifier(max_leaf_nodes=10, random_state=0).fit(points, clusters)
        assert len(rules) <= 10
        leads.append(np.dot(rules["Size"], rules["Purity"]) / 1000 - tree.score(points, clusters))
    assert np.mean(leads) > 0


def test_k_rules_reach_even_a_lone_row_among_many(lib):
    points = np.vstack([overlapping(30_000, 2, 3), [[3, 900], [900, 3]]])
    assert len(run(lib.points(points).kmeans.fit(XY, 5), n=5)) == 5


def test_one_cluster_has_one_rule_for_all_rows(lib):
    assert len(run(lib.frame(x=[1, 2, None], id=[1, 2, 3]).kmeans.fit("x", 1, missing="skip"))) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "skip", "by": ["species", "sex"]},
        {"missing": "skip", "weights": "year", "trim": 0.1},
        {"missing": "skip", "sizes": "equal"},
        {"missing": "impute", "metric": "cosine", "scale": None},
    ],
    ids=str,
)
def test_they_describe_the_frames_own_clusters(penguins, options):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 3, n_init=1, **{"scale": "standard", **options})
    run(result, weights=options.get("weights"))


def test_gaps_are_mentioned_only_where_they_fall(lib):
    df = lib.frame(x=[1, 2, 3, None, 90, 95], y=[0] * 6)
    assert run(df.kmeans.fit(XY, 2, missing="impute")) == ["(x <= 50 or x.isna())", "x > 50"]


def test_a_gap_can_be_what_tells_clusters_apart(lib):
    df = lib.frame(x=[0, 0, 10, 10, None, None], y=[1] * 6)
    assert "x.isna()" in run(df.kmeans.fit(XY, 3, missing="impute"))


def test_categories_with_gaps_and_blanks(lib):
    df = lib.frame(area=["it's", "it's", "it's", None, " ", "b", "b"], x=[0] * 7)
    result = df.kmeans.fit(["area", "x"], 2, categorical="area", missing="impute")
    assert run(result) == ["area == 'b'", "area != 'b'"]


def test_ordered_answers_are_listed_in_order_as_the_frame_spells_them(lib):
    df = lib.frame(grade=["Poor", "Fair", "Good", "Great"] * 2)
    rules = run(df.kmeans.fit("grade", 2, ordinal={"grade": GRADES}))
    assert rules == ["grade in ['Poor', 'Fair']", "grade in ['Good', 'Great']"]
    if lib.module is pl:
        lazy = df.lazy().kmeans.fit("grade", 2, ordinal={"grade": GRADES})
        assert values(lazy.rules(), "Rule") == rules


def test_flags(lib):
    rules = run(lib.frame(paid=[True, False, True]).kmeans.fit("paid", 2))
    assert rules == ["paid == False", "paid == True"]


def test_flags_with_gaps(lib):
    df = lib.frame(paid=[True, False, True, None], y=[0] * 4)
    rules = run(df.kmeans.fit(df.columns, 2, missing="impute"))
    assert rules == ["paid == False", "paid not in [False]"]


def test_a_notebook_shows_every_rule_in_full(lib):
    name = "a long name " * 5
    rules = lib.frame({name: range(12)}).kmeans.fit(name, 12).rules()
    assert type(rules) is lib.module.DataFrame
    shown = html.unescape(rules._repr_html_())
    assert all(rule in shown for rule in values(rules, "Rule"))
    assert pickle.loads(pickle.dumps(rules)).equals(rules)


def test_dates_are_cut_at_the_start_of_a_year_or_month(lib):
    rules = [re.sub(r"\.astype\(.*?\)", "", x) for x in run(lib.frame(d=DAYS).kmeans.fit("d", 3))]
    assert rules == [
        "d < '2023-12-01'",
        "d >= '2023-12-01' and d < '2024-01-01'",
        "d >= '2024-01-01'",
    ]


def test_datetimes_are_cut_in_their_own_zone_even_as_the_clocks_go_back(lib):
    moments = pd.to_datetime(["2024-11-02 16:00", "2024-11-03 05:40", "2024-11-03 06:20"], utc=True)
    df = lib.frame(at=moments.tz_convert("America/New_York").to_pydatetime().tolist())
    first, _, last = run(df.kmeans.fit("at", 3))
    assert (first, last) == (
        "at < '2024-11-03 00:00:00-04:00'",
        "at >= '2024-11-03 01:00:00-05:00'",
    )


@pytest.mark.parametrize(
    ("seconds", "threshold"),
    [
        ([0.13, 0.9], "500 ms"),
        ([4000, 9000], "2 hours"),
        ([7e6, 9e6], "100 days"),
        ([-9, 9], "0 days"),
    ],
)
def test_durations(lib, seconds, threshold):
    df = lib.frame(wait=[datetime.timedelta(seconds=each) for each in seconds])
    assert run(df.kmeans.fit("wait", 2))[0] == f"wait <= '{threshold}'"


@pytest.mark.parametrize(
    "column",
    [
        np.array([0.1, 0.2, 0.3], np.float32),
        [Decimal("0.3"), Decimal("0.35"), Decimal("0.4")],
        np.array([[0, 1.5], [0, 2.5], [7, 2.5]]),
        np.array([200, 250, 255], np.uint8),
    ],
    ids=["float32", "decimal", "vectors", "uint8"],
)
def test_other_ways_to_hold_numbers(lib, column):
    assert len(run(lib.frame(x=column).kmeans.fit("x", 3))) == 3


@pytest.mark.parametrize(
    "column",
    [
        pd.array([0.1, 0.2, 0.3, None], "Float32"),
        pd.array([1, 2, 9, None], "Int64"),
        pd.array([1, 2, 9, None], "int64[pyarrow]"),
        pd.Series([1, 2.5, 9, None], dtype=object),
        pd.Series([*DAYS, None], dtype="date32[pyarrow]"),
        pd.Series(pd.to_timedelta([1, 2, 9, None], "h")).astype("duration[ns][pyarrow]"),
        pd.Series(pd.to_datetime([*DAYS, None], utc=True)).astype(object),
    ],
    ids=lambda column: str(column.dtype),
)
def test_pandas_own_types(column):
    df = pd.DataFrame({"x": column, "y": 0})
    assert len(run(df.kmeans.fit(XY, 3, missing="impute"))) == 3


@pytest.mark.parametrize("role", ["categorical", "by"])
@pytest.mark.parametrize(
    "levels",
    [
        DAYS,
        [datetime.datetime(2024, 1, day, 9) for day in (1, 2, 3)],
        [-1.5, 2.0, 3.0],
        ["a`b", 'c" or @d # e', "f\ng"],
    ],
    ids=["dates", "datetimes", "floats", "odd text"],
)
def test_levels_and_keys_of_any_type(lib, levels, role):
    df = lib.frame(kind=[*levels, None] * 2, x=[0, 0, 0, 0, 0.1, 0.1, 0.1, 0.1])
    columns = ["kind", "x"] if role == "categorical" else "x"
    run(df.kmeans.fit(columns, 2, missing="impute", **{role: "kind"}))


def test_intervals_as_levels():
    df = pd.DataFrame({"band": pd.cut(pd.Series([1, 5, 20, None]), [0, 2, 9, 30]), "x": 0})
    run(df.kmeans.fit(["band", "x"], 3, ordinal="band", missing="impute"))


@pytest.mark.parametrize(
    "name", ["Income (k$)", "class", "a`b", "it's #1", "a\nb", "µg", "inf", "é"]
)
def test_odd_names(lib, name):
    run(
        lib.frame({name: [1, 2, None, 50], "y": [0] * 4}).kmeans.fit(
            [name, "y"], 2, missing="impute"
        )
    )


def test_names_that_are_not_text():
    run(pd.DataFrame(blobs()).kmeans.fit([0, 1], 3))


@settings(max_examples=12)
@given(seed=st.integers(0, 999), k=st.integers(2, 7), spare=st.integers(0, 6), trim=st.booleans())
def test_rules_over_every_kind_of_column(lib, seed, k, spare, trim):
    random, size = np.random.default_rng(seed), 60

    def gappy(column):
        return [None if random.random() < 0.15 else value for value in column.tolist()]

    df = lib.frame(
        amount=gappy(random.lognormal(3, 2, size).round(seed % 3)),
        hour=gappy(random.integers(24, size=size)),
        grade=gappy(random.choice(GRADES, size)),
        area=gappy(random.choice(list("abcde"), size)),
        seen=gappy(np.datetime64("2024-01-01T00:00:00") + random.integers(10**7, size=size)),
        weight=random.choice([0, 0.5, 1, 7.25], size),
    )
    kinds = {"cyclic": {"hour": 24}, "ordinal": {"grade": GRADES}, "categorical": "area"}
    options = {"scale": "standard", "missing": "impute", "weights": "weight", "trim": 0.1 * trim}
    result = df.kmeans.fit(list(df.columns)[:-1], k, n_init=1, **kinds, **options)
    assert len(run(result, k + spare, "weight")) <= k + spare


def test_row_order_changes_no_rule_even_where_rows_repeat(lib):
    df = lib.points(overlapping(40_000, 3, 3).round())
    shuffled = rows(df, np.random.default_rng(0).permutation(len(df)))
    first, second = (x.kmeans.fit(df.columns, 3, n_init=1).rules() for x in (df, shuffled))
    assert first.equals(second)


def test_refusals(lib):
    result = lib.points(blobs()).kmeans.fit(XY, 3)
    assert "pass n=3 or more" in refusal(result.rules, 2)
    assert "n must be a positive integer" in refusal(result.rules, "many")
    assert "over the limit of 256" in refusal(result.rules, 10**9)
    many = lib.frame(x=range(300)).kmeans.fit("x", 300, distances="none")
    assert "300 clusters need more than the limit" in refusal(many.rules)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize(
    ("times", "start"),
    [
        (["2021-01-01", "9999-12-31T23:59:59.999999"], "6010-01-01"),
        (["2021-01-01", "9999-12-31T23:00"], "6010-01-01"),
        (["9999-12-31T23:10", "9999-12-31T23:50"], "9999-12-31"),
        (["0001-01-01", "0001-03-20"], "0001-"),
    ],
)
def test_times_at_the_ends_of_pythons_years(lib, zone, times, start):
    df = lib.frame(t=np.array(times, "M8[us]"))
    if zone and lib.module is pl:
        df = df.select(pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone(zone))
    elif zone:
        df["t"] = df["t"].dt.tz_localize("UTC").dt.tz_convert(zone)
    rules = df.kmeans.fit("t", 2).rules()
    assert values(rules, "Purity") == values(rules, "Coverage") == [1, 1]
    before, after = values(rules, "Rule")
    assert before.startswith(f"t < '{start}")
    assert after == before.replace("<", ">=")
