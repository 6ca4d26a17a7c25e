"""Each way of storing a time is read as days, and comes back as it was stored."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.helpers import clusters, refusal, values

START = dt.datetime(2026, 1, 1)
SPANS = [dt.timedelta(days) for days in (0, 2, 20, 24)]
MOMENTS = [START + span for span in SPANS]
DATES = [moment.date() for moment in MOMENTS]
ZONED = pd.Series(MOMENTS).dt.tz_localize("America/New_York")


@pytest.mark.parametrize(
    "column",
    [
        *(pd.Series(cells, dtype=object) for cells in (SPANS, MOMENTS, DATES, ZONED)),
        pd.Series(MOMENTS).astype("M8[s]"),
        pd.Series(MOMENTS).dt.tz_localize("+05:30"),
        pd.Series(DATES, dtype="date32[pyarrow]"),
        pd.Series(SPANS, dtype="duration[ms][pyarrow]"),
        ZONED.astype("timestamp[ms, tz=America/New_York][pyarrow]"),
        pl.Series(DATES),
        pl.Series(SPANS).cast(pl.Duration("ms")),
        pl.Series(MOMENTS).cast(pl.Datetime("ns")).dt.replace_time_zone("Asia/Tokyo"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_every_storage_of_times(column):
    df = column.to_frame("x")
    frame, centroids = df.kmeans.fit("x", 2)
    assert values(frame, "Distance") == pytest.approx([1, 1, 2, 2])
    assert centroids["x"].dtype == column.dtype
    first = values(df, "x")[0]
    assert values(centroids, "x") == [first + dt.timedelta(1), first + dt.timedelta(22)]


def test_a_centroid_is_rounded_to_its_columns_unit(lib):
    df = lib.frame(x=np.array([1, 2, 2, -11, -11, -12], "m8[ms]"))
    expected = [dt.timedelta(milliseconds=ticks) for ticks in (-11, 2)]
    assert values(df.kmeans.fit("x", 2).centroids, "x") == expected


KINDS = {
    "numbers": [1.0, 2.0, 3.0, 4.0],
    "durations": SPANS,
    "datetimes without a time zone": MOMENTS,
    "datetimes with a time zone": [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS],
}


@pytest.mark.parametrize("fitted", KINDS)
def test_a_column_must_be_of_the_models_kind(lib, fitted):
    model = lib.frame(x=KINDS[fitted]).kmeans.fit("x", 2).model
    for given in KINDS.keys() - {fitted}:
        message = refusal(lib.frame(x=KINDS[given]).kmeans.predict, model)
        assert f"'x' holds {given}, but the model was fitted on {fitted}." in message
    assert clusters(lib.frame(x=[np.nan]).kmeans.predict(model)) == [None]


def test_datetimes_of_which_only_some_have_a_zone_are_refused():
    df = pd.DataFrame({"x": [START, START.replace(tzinfo=dt.UTC)]})
    assert "Column 'x' holds values that are" in refusal(df.kmeans.fit, "x", 1)


@pytest.mark.parametrize(
    "ends",
    [
        [pd.Timestamp.min, pd.Timestamp.max],
        [pd.Timedelta.min, pd.Timedelta.max],
    ],
    ids=["moments", "spans"],
)
def test_the_ends_of_pandas_time_do_not_wrap_round(ends):
    frame, centroids = pd.DataFrame({"x": ends}).kmeans.fit("x", 2)
    assert clusters(frame) == [1, 2]
    assert [x.value for x in centroids["x"]] == pytest.approx([x.value for x in ends], abs=5000)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_last_of_pythons_times_is_shown(zone):
    ends = pl.Series([dt.datetime.min, dt.datetime.max])
    if zone:
        ends = ends.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    result = ends.to_frame("x").kmeans.fit("x", 2)
    assert result.centroids["x"].equals(ends)
    assert "0001-01-01" in str(result)


def test_nothing_but_nulls_are_gaps_whatever_their_type():
    df = pd.DataFrame({"seen": ZONED, "span": SPANS, "x": [1, 2, 50, 51]})
    model = df.kmeans.fit(df.columns, 2, scale="standard", missing="impute").model
    later = pd.DataFrame({"seen": pd.NaT, "span": pd.NaT, "x": [0, 60]})
    assert clusters(later.kmeans.predict(model)) == [1, 2]


def test_dates_before_1970_have_no_log(lib):
    df = lib.frame(born=[dt.date(year, 1, 1) for year in (1950, 1975, 1995)])
    assert "has dates before 1970" in refusal(df.kmeans.fit, "born", 2, scale="log")


def offered(df, **options):
    """The frame, after the code that a refusal to fit it offers."""
    scope = {"df": df, "pd": pd, "pl": pl}
    exec(refusal(df.kmeans.fit, "x", 2, **options).splitlines()[-1].strip(), scope)
    return scope["df"]


@pytest.mark.parametrize("options", [{}, {"cyclic": {"x": 24}}], ids=str)
def test_times_of_day_are_offered_hours(lib, options):
    df = lib.frame(x=[dt.time(23, 30), None, dt.time(0, 0, 4, 500_000)])
    assert values(offered(df, **options), "x") == pytest.approx([23.5, None, 4.5 / 3600])


def test_periods_are_offered_their_starts():
    df = pd.DataFrame({"x": pd.PeriodIndex(["2026-01", "2026-03"], freq="M")})
    assert values(offered(df), "x") == [START, dt.datetime(2026, 3, 1)]
