"""Profiles."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import circmean

from tests.helpers import PENGUIN_COLUMNS, clusters, matrix, values

AVERAGES = ["Mean", "Median", "OverallMean"]
GRADES = ["poor", "fair", "good", "great"]
DAYS = [datetime.date(2024, *day) for day in [(1, 1), (1, 2), (1, 9), (12, 1), (12, 3)]]


def of_column(profile, name):
    chosen = profile["Column"] == name
    return profile.filter(chosen) if isinstance(profile, pl.DataFrame) else profile[chosen]


def test_profile_of_numbers_and_categories(lib):
    df = lib.frame(x=[1, 2, 6, 50, 51], age=[30, None, 40, 30, 40], area=list("uurrr"))
    profile = df.kmeans.fit("x", 2).profile(["age", "area", "x"]).head(4)
    assert values(profile, "Column") == ["x", "area", "area", "age"]
    assert values(profile, "Level") == [None, "u", "r", None]
    numbers = matrix(profile, ["Mean", "Median", "OverallMean", "Difference"])
    assert_allclose(numbers[[0, 3]], [[3, 2, 22, -19 / np.std([1, 2, 6, 50, 51])], [35, 35, 35, 0]])
    assert_allclose(matrix(profile, ["Share", "OverallShare", "Lift"])[1], [2 / 3, 0.4, 5 / 3])


def test_profile_covers_the_fitted_columns_by_default(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 2, by="species", missing="skip")
    profile = result.profile()
    assert len(profile) == 3 * 2 * 4
    assert_allclose(
        sorted(values(profile, "Mean")), np.sort(matrix(result.centroids, PENGUIN_COLUMNS), None)
    )


def test_profile_refuses_identifiers_and_unknown_columns(lib):
    result = lib.frame(x=np.arange(1500), id=[f"c{n}" for n in range(1500)]).kmeans.fit("x", 2)
    with pytest.raises(ValueError, match="likely an identifier"):
        result.profile("id")
    with pytest.raises(ValueError, match="There is no column 'age'"):
        result.profile("age")
    with pytest.raises(ValueError, match="comes from this fit"):
        result.profile("Distance")


def test_columns_that_would_be_all_null_are_left_out(lib):
    result = lib.frame(x=[1, 2, 50], area=list("uur")).kmeans.fit("x", 2)
    assert list(result.profile().columns) == ["Cluster", "Column", "Difference", *AVERAGES]
    shares = ["Level", "Difference", "Share", "OverallShare", "Lift"]
    assert list(result.profile("area").columns) == ["Cluster", "Column", *shares]


@pytest.mark.parametrize(
    ("options", "as_seen"),
    [
        ({"scale": "log", "missing": "skip"}, np.log1p),
        ({"missing": "impute"}, lambda x: np.where(np.isnan(x), np.nanmedian(x, axis=0), x)),
        ({"metric": "cosine", "missing": "skip"}, lambda x: x / np.hypot(*x.T)[:, None]),
        ({"metric": "manhattan", "missing": "skip", "weights": "w"}, np.asarray),
        ({"trim": 0.2, "missing": "skip"}, np.asarray),
        ({"sizes": "equal", "missing": "skip"}, np.asarray),
    ],
    ids=["log", "impute", "cosine", "manhattan", "trim", "sizes"],
)
def test_differences_are_as_the_fit_saw_them_and_means_are_not(lib, options, as_seen):
    random = np.random.default_rng(0)
    points, weights = random.lognormal(1, 1, (200, 2)).round() + 1, random.integers(1, 4, 200)
    points[:30, 0] = np.nan
    result = lib.points(points, w=weights).kmeans.fit(["x", "y"], 3, **options)
    labels = np.array(clusters(result), float)
    copies = (weights if "weights" in options else 1) * ~np.isnan(labels)
    labels, x, seen = (
        each.repeat(copies) for each in (labels, points[:, 0], as_seen(points)[:, 0])
    )
    expected = [
        [(seen[own].mean() - seen.mean()) / seen.std(), np.nanmean(x[own]), np.nanmedian(x[own])]
        for own in labels == np.c_[1:4]
    ]
    profile = of_column(result.profile(), "x")
    assert_allclose(matrix(profile, ["Difference", "Mean", "Median"]), expected)
    assert_allclose(values(profile, "OverallMean"), np.nanmean(x))


def test_the_cards_one_off_buyers_rank_as_the_fit_saw_them(lib):
    logs = ["BALANCE", "ONEOFF_PURCHASES", "INSTALLMENTS_PURCHASES", "CASH_ADVANCE"]
    scale = dict.fromkeys([*logs, "CREDIT_LIMIT", "PAYMENTS"], "log")
    scale |= dict.fromkeys(["PURCHASES_FREQUENCY", "PRC_FULL_PAYMENT"], "standard")
    result = lib.reference("cc_general").kmeans.fit(list(scale), 5, scale=scale, missing="impute")
    profile = of_column(result.profile(), "ONEOFF_PURCHASES")
    difference, mean, overall = matrix(profile, ["Difference", "Mean", "OverallMean"])[2]
    assert difference == pytest.approx(0.44, abs=0.02)  # near-tied optima give 0.43 and 0.45
    assert mean < overall


def test_a_filled_category_differs_as_filled_but_shares_leave_gaps_out(lib):
    df = lib.frame(x=[0, 0, 0, 9, 9, 9], area=["a", "a", "a", "b", None, None])
    result = df.kmeans.fit(df.columns, 2, categorical="area", missing="impute")
    profile = of_column(result.profile(), "area")
    assert values(profile, "Level") == ["a", "b", "b", "a"]
    assert_allclose(matrix(profile, ["Share", "Difference"])[2], [1, 1 / np.sqrt(5)])


def test_a_constant_does_not_differ(lib):
    df = lib.frame(x=np.arange(1000) % 7, fee=[0.1] * 1000)
    assert values(of_column(df.kmeans.fit(df.columns, 3).profile(), "fee"), "Difference") == [0] * 3


def test_ordered_levels_keep_their_order(lib):
    df = lib.frame(grade=["great", "poor", "good", "fair", "poor", "great", "great"])
    profile = df.kmeans.fit("grade", 2, ordinal={"grade": GRADES}).profile()
    assert values(profile, "Level") == GRADES * 2
    assert_allclose(values(profile, "Share"), [2 / 3, 1 / 3, 0, 0, 0, 0, 1 / 4, 3 / 4])


def test_so_do_those_of_an_ordered_column_that_was_not_clustered(lib):
    grades = GRADES[::-1]
    ordered = pd.Categorical(grades, GRADES, True)
    df = lib.frame(
        x=[0, 1, 8, 9],
        grade=pl.Series(grades, dtype=pl.Enum(GRADES)) if lib.module is pl else ordered,
    )
    assert values(df.kmeans.fit("x", 2).profile("grade"), "Level") == GRADES * 2


def test_hours_average_round_the_clock(lib):
    night, noon = [22, 23, 23, 23, 0, 1, 4], [11, 12, 13]
    profile = lib.frame(hour=night + noon).kmeans.fit("hour", 2, cyclic={"hour": 24}).profile()
    means = [circmean(hours, 24) for hours in (noon, night, night + noon)]
    assert_allclose(matrix(profile, AVERAGES), [[means[0], 12, means[2]], [means[1], 23, means[2]]])
    points = np.exp(2j * np.pi * np.array(night + noon) / 24)
    gaps = np.abs([points[7:].mean() - points.mean(), points[:7].mean() - points.mean()])
    assert_allclose(np.abs(values(profile, "Difference")), gaps / points.std())


def test_longitudes_average_across_the_date_line(lib):
    df = lib.frame(lat=[-34, -33, -17, -16, -18], lon=[150, 152, 179, -178, -177.0])
    profile = of_column(df.kmeans.fit(df.columns, 2, metric="haversine").profile(), "lon")
    expected = [[151, 151], [circmean([179, -178, -177], 180, -180), -178]]
    assert_allclose(matrix(profile, ["Mean", "Median"]), expected)
    assert np.sign(values(profile, "Difference")).tolist() == [-1, 1]


@pytest.fixture
def times(lib):
    moments = pd.to_datetime(DAYS).tz_localize("Asia/Tokyo").to_pydatetime().tolist()
    waits = [datetime.timedelta(milliseconds=each) for each in (100, 110, 150, 900, 950)]
    plain = [moment.replace(tzinfo=None) for moment in moments]
    return lib.frame(day=DAYS, due=DAYS, at=moments, plain=plain, wait=waits, x=[1, 1, 1, 9, 9])


@pytest.mark.parametrize("clustered", [True, False])
@pytest.mark.parametrize("name", ["day", "at", "wait"])
def test_times_come_back_in_their_own_type(times, name, clustered):
    profile = times.kmeans.fit(name if clustered else "x", 2).profile(name)
    first, middle, last, *_ = values(times, name)
    assert [profile[average].dtype for average in AVERAGES] == [times[name].dtype] * 3
    assert values(profile, "Median")[0] == middle
    assert values(profile, "Mean")[0] == first + (middle - first + (last - first)) / 3


def test_mixed_kinds_have_typed_columns_of_their_own(times):
    result = times.kmeans.fit("x", 2)
    assert list(result.profile(["day", "due"]).columns)[3:] == AVERAGES
    profile = result.profile(times.columns)
    sources = {"Date": "day", "Datetime": "at", "Datetime_2": "plain", "Duration": "wait", "": "x"}
    assert set(profile.columns[3:]) == {x + suffix for x in AVERAGES for suffix in sources}
    for suffix, name in sources.items():
        assert values(of_column(profile, name), f"Median{suffix}")[0] == values(times, name)[1]
        assert name == "x" or profile[f"Mean{suffix}"].dtype == times[name].dtype
    assert values(of_column(profile, "day"), "Mean") == [None, None]
