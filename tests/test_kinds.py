"""Places, times, cycles, ordered answers and importance, each beside an encoding done by hand."""

import datetime as dt
import math
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import haversine_distances

import kmeans_frames as kf
from tests.helpers import (
    PANDAS,
    POLARS,
    XY,
    blobs,
    clusters,
    matrix,
    overlapping,
    refusal,
    same_partition,
    values,
)

EARTH_RADIUS = 6371.0088
PLACE = ["lat", "lon"]
CUTS = ["Fair", "Good", "Very Good", "Premium", "Ideal"]
NEW_YORK = ZoneInfo("America/New_York")
DISTANCES = ["Distance", "Distance_1", "Distance_2", "Distance_3"]


def places(lib, degrees, **more):
    return lib.frame(lat=degrees[:, 0], lon=(degrees[:, 1] + 180) % 360 - 180, **more)


def ordered(lib, cells, levels):
    if lib is POLARS:
        return pl.Series(cells, dtype=pl.Enum(levels))
    return pd.Categorical(cells, levels, ordered=True)


def assert_same_fit(result, expected):
    """The same clusters at the same distances, whatever their numbers."""
    assert same_partition(clusters(result), clusters(expected))
    assert_allclose(*(values(x.frame, "Distance") for x in (result, expected)), atol=1e-9)


def test_places_across_the_date_line_stay_together(lib):
    df = places(lib, blobs([(-17, 180), (-34, 151)]))
    result = df.kmeans.fit(PLACE, 2, metric="haversine")
    assert clusters(result) == [2] * 100 + [1] * 100
    assert_allclose(np.abs(matrix(result.centroids, PLACE)), [[34, 151], [17, 180]], atol=0.3)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_kilometres_match_scikit_learn(lib, dtype):
    degrees = np.random.default_rng(0).uniform([-90, -180], [90, 180], (500, 2)).astype(dtype)
    weights = 1 + np.arange(500) % 3
    df = places(lib, degrees, w=weights)
    result = df.kmeans.fit(PLACE, 3, metric="haversine", weights="w")
    rows, centers = (np.radians(matrix(x, PLACE)) for x in (df, result.centroids))
    angles = haversine_distances(rows, centers)
    assert_allclose(matrix(result.frame, DISTANCES[1:]), angles * EARTH_RADIUS, rtol=1e-7)
    assert clusters(result) == (angles.argmin(axis=1) + 1).tolist()
    chords = 2 * EARTH_RADIUS * np.sin(angles.min(axis=1) / 2)
    assert result.cost == pytest.approx(weights @ np.square(chords))

    north, east = rows.T
    vectors = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    x, y, z = (((np.array(clusters(result)) == [[1], [2], [3]]) * weights) @ vectors).T
    assert_allclose(centers, np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


@pytest.mark.parametrize("name", ["numpy", "numba"])
def test_places_a_few_metres_apart_are_exact(lib, form, name):
    metres = blobs([(0, 0), (0, 6), (6, 0)], spread=0.5)
    df = places(lib, (51.5, -0.12) + np.degrees(metres / 1000 / EARTH_RADIUS) * (1, 1.6))
    with form(name):
        result = df.kmeans.fit(PLACE, 3, metric="haversine")
    assert same_partition(clusters(result), np.repeat(range(3), 100))
    angles = haversine_distances(*(np.radians(matrix(x, PLACE)) for x in (df, result.centroids)))
    assert_allclose(matrix(result.frame, DISTANCES[1:]), angles * EARTH_RADIUS, atol=1e-10)


def test_a_gap_in_a_place_is_filled_on_the_globe(lib):
    df = lib.frame(lat=[10, 10, 10, None], lon=[179, -179, None, 180])
    result = df.kmeans.fit(PLACE, 1, metric="haversine", missing="impute")
    assert max(values(result.frame, "Distance")[2:]) < 1


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        (["lon", "lat"], {}, "if they are swapped"),
        (PLACE, {"scale": "standard"}, "scale= cannot apply"),
        (PLACE, {"importance": {"lat": 2}}, "importance= cannot apply"),
        (["lat"], {}, "takes two columns"),
    ],
)
def test_what_haversine_refuses(lib, columns, options, expected):
    df = lib.frame(lat=[34.0, 37.8], lon=[-118.2, -122.4])
    assert expected in refusal(df.kmeans.fit, columns, 1, metric="haversine", **options)


@pytest.mark.parametrize("scale", [None, "standard", "robust", "log"])
@pytest.mark.parametrize("start", [dt.datetime(2026, 1, 1), dt.datetime(2026, 1, 1, tzinfo=dt.UTC)])
def test_datetimes_count_as_days(lib, start, scale):
    seconds, y = (overlapping(200, 2, 3) * [90_000, 1]).T
    seconds = seconds.round()
    when = [start + dt.timedelta(seconds=each) for each in seconds]
    result = lib.frame(x=when, y=y + 20).kmeans.fit(XY, 3, scale=scale)
    expected = lib.frame(x=20454 + seconds / 86400, y=y + 20).kmeans.fit(XY, 3, scale=scale)
    assert_same_fit(result, expected)
    shown = [(each - start) / dt.timedelta(1) for each in values(result.centroids, "x")]
    assert_allclose(np.add(shown, 20454), values(expected.centroids, "x"), rtol=1e-14)


@pytest.mark.parametrize(
    ("column", "centroids"),
    [
        (
            [dt.timedelta(milliseconds=each) for each in (120, 130, 900, 950)],
            [dt.timedelta(milliseconds=125), dt.timedelta(milliseconds=925)],
        ),
        (
            [dt.date(1969, 1, 1), dt.date(1969, 1, 3), dt.date(2026, 5, 1), dt.date(2026, 5, 5)],
            [dt.date(1969, 1, 2), dt.date(2026, 5, 3)],
        ),
        (
            [dt.datetime(2026, 7, 1, 9, 0, 0, each, NEW_YORK) for each in (1, 3, 20, 24)],
            [dt.datetime(2026, 7, 1, 9, 0, 0, each, NEW_YORK) for each in (2, 22)],
        ),
    ],
    ids=["durations", "dates", "microseconds in a zone"],
)
def test_centroids_come_back_in_the_columns_own_type(lib, tmp_path, column, centroids):
    df = lib.frame(x=column)
    result = df.kmeans.fit("x", 2)
    assert values(result.centroids, "x") == centroids
    assert result.centroids["x"].dtype == df["x"].dtype
    assert clusters(df.kmeans.fit("x", init=result.centroids)) == [1, 1, 2, 2]
    result.model.save(tmp_path / "model.json")
    for other in (PANDAS, POLARS):
        predicted = other.frame(x=column).kmeans.predict(kf.load(tmp_path / "model.json"))
        assert values(predicted, "Distance") == values(result.frame, "Distance")


def test_times_are_printed_in_their_own_zone(lib):
    df = lib.frame(x=[dt.datetime(2026, 7, 1, hour, tzinfo=NEW_YORK) for hour in (8, 10)])
    assert "2026-07-01 09:00:00-04:00" in repr(df.kmeans.fit("x", 1).model)


def test_times_are_not_mistaken_for_numbers_or_text(lib):
    dates = lib.frame(x=[dt.date(2026, 1, 1), dt.date(2026, 2, 1)])
    numbers = lib.frame(x=[20454, 20485])
    for fitted, later in [(dates, numbers), (numbers, dates)]:
        model = fitted.kmeans.fit("x", 2).model
        assert "'x'" in refusal(later.kmeans.predict, model)
        assert "'x'" in refusal(later.kmeans.fit, init=model)
    assert "holds text" in refusal(lib.frame(x=["2026-01-01", "2026-02-01"]).kmeans.fit, "x", 2)


def test_hours_across_midnight_stay_together(lib):
    df = lib.frame(hour=[22, 23, 23, 0, 0, 1, 2] * 10 + [11, 12, 13] * 20)
    result = df.kmeans.fit("hour", 2, cyclic={"hour": 24})
    assert values(result.summary(), "Size") == [60, 70]
    assert_allclose(values(result.centroids, "hour"), [12, 24], atol=0.2)


@pytest.mark.parametrize("hours", [[23, 1], [-1, 25], [24, 0], [22, 23, 1, 2]])
def test_a_mean_at_midnight_is_zero(lib, hours):
    centroids = lib.frame(hour=hours).kmeans.fit("hour", 1, cyclic={"hour": 24}).centroids
    assert values(centroids, "hour") == [0]


@pytest.mark.parametrize("scale", [None, "standard", "robust", "log", "minmax", {"hour": 3}])
def test_a_cycle_is_a_circle_of_that_circumference(lib, scale):
    hours = np.random.default_rng(0).normal(np.repeat([0, 7, 15], [90, 40, 20]), 1) % 24
    circle = np.c_[np.cos(hours * math.tau / 24), np.sin(hours * math.tau / 24)] * 24 / math.tau
    divisors = {"None": 1, "minmax": 48 / math.tau, "{'hour': 3}": 3}
    divisor = divisors.get(str(scale), circle.var(axis=0).sum() ** 0.5)
    result = lib.frame(hour=hours).kmeans.fit("hour", 3, cyclic={"hour": 24}, scale=scale)
    assert_same_fit(result, lib.points(circle / divisor).kmeans.fit(XY, 3))


def test_a_gap_in_a_cycle_takes_the_circular_mean(lib):
    options = {"columns": XY, "k": 3, "cyclic": {"x": 24}, "scale": "standard"}
    gappy, filled = (lib.frame(x=[21, 21.5, x, 2.5, 3], y=[1] * 5) for x in (None, 0))
    assert_same_fit(gappy.kmeans.fit(missing="impute", **options), filled.kmeans.fit(**options))


@pytest.mark.parametrize("declared", ["by type", "by list"])
@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"metric": "manhattan"}], ids=str)
def test_levels_count_as_their_ranks(lib, declared, options):
    random = np.random.default_rng(0)
    ranks, y = random.integers(5, size=300), random.normal(size=300)
    cuts = [CUTS[rank] for rank in ranks]
    df = lib.frame(x=ordered(lib, cuts, CUTS) if declared == "by type" else cuts, y=y)
    result = df.kmeans.fit(XY, 3, ordinal="x" if declared == "by type" else {"x": CUTS}, **options)
    expected = lib.frame(x=ranks, y=y).kmeans.fit(XY, 3, **options)
    assert clusters(result) == clusters(expected)
    assert values(result.frame, "Distance") == values(expected.frame, "Distance")
    nearest = [CUTS[int(rank + 0.5)] for rank in values(expected.centroids, "x")]
    assert values(result.centroids, "x") == nearest
    assert result.centroids["x"].dtype == df["x"].dtype


def test_the_cuts_of_real_diamonds(lib):
    diamonds = lib.reference("diamonds").head(3000)
    ranks = [CUTS.index(cut) for cut in values(diamonds, "cut")]
    options = {"columns": ["cut", "carat"], "k": 4, "scale": "standard"}
    expected = lib.frame(cut=ranks, carat=values(diamonds, "carat")).kmeans.fit(**options)
    assert clusters(diamonds.kmeans.fit(ordinal={"cut": CUTS}, **options)) == clusters(expected)


def test_what_ordinal_refuses(lib):
    df = lib.frame(x=["Fair", "Ideal", "Superb"], y=ordered(lib, CUTS[:3], CUTS))
    assert "'Superb'" in refusal(df.kmeans.fit, "x", 2, ordinal={"x": CUTS})
    assert "its order is unknown" in refusal(df.kmeans.fit, "x", 2, ordinal="x")
    assert "distinct levels" in refusal(df.kmeans.fit, "x", 2, ordinal={"x": ["Fair", "Fair"]})
    assert "distinct levels" in refusal(df.kmeans.fit, "x", 2, ordinal={"x": set(CUTS)})
    assert "both" in refusal(df.kmeans.fit, "y", 2, ordinal="y", categorical="y")
    undeclared = refusal(df.kmeans.fit, "y", 2)
    assert undeclared.index("ordinal=") < undeclared.index("categorical=")


def test_a_refit_may_add_a_level(lib):
    model = lib.frame(x=["Good", "Ideal"]).kmeans.fit("x", 2, ordinal={"x": CUTS[1:]}).model
    result = lib.frame(x=["Good", "Ideal"]).kmeans.fit(init=model, ordinal={"x": CUTS})
    assert values(result.drift, "Moved") == [0, 0]


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        *((kind, "euclidean") for kind in ("numeric", "categorical", "ordinal", "cyclic")),
        *((kind, "manhattan") for kind in ("numeric", "categorical", "ordinal")),
        ("numeric", "cosine"),
    ],
)
def test_importance_equals_repeating_the_column(lib, kind, metric):
    random = np.random.default_rng(0)
    x, y = random.integers(1, 7, 200), random.normal(5, 2, 200)
    df = lib.frame(x=x, y=y, again=x, thrice=x)

    def fit(columns, **options):
        detail = {"categorical": None, "ordinal": range(1, 7), "cyclic": 7}.get(kind)
        if kind != "numeric":
            options[kind] = dict.fromkeys(columns, detail)
        scale = None if metric == "cosine" else "standard"
        return df.kmeans.fit(
            [*columns, "y"], init=df.head(3), scale=scale, metric=metric, **options
        )

    result, expected = fit(["x"], importance={"x": 3}), fit(["x", "again", "thrice"])
    assert clusters(result) == clusters(expected)
    assert_allclose(*(matrix(each.frame, DISTANCES) for each in (result, expected)), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cyclic": "x"}, 'such as {"hour": 24}'),
        ({"cyclic": {"x": 0}}, "cyclic['x'] must be a number"),
        ({"cyclic": {"x": 24}, "metric": "manhattan"}, "where the circle starts"),
        ({"cyclic": {"x": 24}, "scale": {"x": "log"}}, "a circle has no small and large"),
        ({"importance": {"x": -1}}, "importance['x'] must be a number"),
        ({"importance": {"x": 10**400}}, "importance['x'] must be a number"),
        ({"importance": {"y": 2}}, "not among the columns"),
    ],
    ids=lambda case: str(case)[:40],
)
def test_bad_options(lib, options, expected):
    assert expected in refusal(lib.frame(x=[1, 2], y=[1, 2]).kmeans.fit, "x", 1, **options)


@pytest.mark.parametrize(
    "names", [("longitude", "latitude"), ("pickup_lng", "pickup_lat"), ("storeLon", "y")]
)
def test_places_near_greenwich_are_known_to_be_swapped_by_their_names(lib, names):
    df = lib.frame(dict(zip(names, ([2.3, 13.4, -3.7], [48.8, 52.5, 40.4]), strict=True)))
    assert str(list(names[::-1])) in refusal(df.kmeans.fit, names, 2, metric="haversine")
    assert clusters(df.kmeans.fit(names[::-1], 2, metric="haversine")) == [2, 2, 1]
