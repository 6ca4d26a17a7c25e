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
