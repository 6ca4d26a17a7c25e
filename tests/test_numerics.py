"""Inputs on which careless arithmetic goes wrong, in both forms of the pass."""

from decimal import Decimal

import numpy as np
import pytest

import kmeans_frames as kf
from kmeans_frames.engine.assignment import borders
from tests.helpers import XY, blobs, clusters, matrix, refusal, same_partition, values

THREE = np.repeat([1, 2, 3], 100).tolist()


@pytest.fixture(autouse=True, params=["numpy", "numba"])
def either_form(request, form):
    with form(request.param):
        yield


def test_timestamps(lib):
    df = lib.frame(x=1.7e9 + np.array([0, 1, 10, 11]))
    result = df.kmeans.fit("x", 2)
    for frame in (result.frame, df.kmeans.predict(result.model)):
        assert clusters(frame) == [1, 1, 2, 2]
        assert values(frame, "Distance") == [0.5] * 4


@pytest.mark.parametrize(
    "points",
    [
        blobs() + 1e9,
        np.column_stack([blobs(), np.full(300, 1.8e18)]),
        (blobs() / 1000 + (40.75, -73.98)).astype(np.float32),
        blobs() * 1e55,
        blobs() * 1e-55,
    ],
    ids=["offset", "constant column", "float32 places", "huge", "tiny"],
)
def test_blobs_survive_their_units(lib, points):
    df = lib.points(points)
    result = df.kmeans.fit(df.columns, 3)
    assert same_partition(clusters(result), THREE)
    assert clusters(df.kmeans.predict(result.model)) == clusters(result)


@pytest.mark.parametrize(("factor", "limit"), [(1e200, "1e+60"), (1e-200, "1e-60")])
def test_units_beyond_the_limits_are_refused(lib, factor, limit):
    message = refusal(lib.points(blobs() * factor).kmeans.fit, XY, 3)
    assert "Column 'x'" in message
    assert limit in message


def test_a_wild_row_is_alone(lib):
    df = lib.points(np.vstack([blobs(), [999_999_999_999, 0]]))
    assert same_partition(clusters(df.kmeans.fit(XY, 4)), [*THREE, 4])


def test_types_need_not_match_between_fit_and_predict(lib):
    x = np.array([1, 2, 250, 255])
    model = lib.frame(x=x.astype(np.float32)).kmeans.fit("x", 2).model
    for dtype in (np.float64, np.int64, np.uint8):
        assert clusters(lib.frame(x=x.astype(dtype)).kmeans.predict(model)) == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("column", "centroids"),
    [
        (np.array([1, 2, 250, 255], np.uint8), [1.5, 252.5]),
        (np.array([1, 2, 2**63, 2**63], np.uint64), [1.5, 2**63]),
        (np.array([1, 2, 2040, 2047], np.float16), [1.5, 2043.5]),
        ([Decimal("1.5"), Decimal("2.5"), Decimal("50.0"), Decimal("51.0")], [2, 50.5]),
        ([False, False, True, True], [0, 1]),
    ],
    ids=["uint8", "uint64", "float16", "decimal", "boolean"],
)
def test_any_numeric_type(lib, column, centroids):
    assert values(lib.frame(x=column).kmeans.fit("x", 2).centroids, "x") == centroids


@pytest.mark.parametrize(
    ("x", "start", "cost"),
    [
        ([0, 1, 10, 11], [0, 10, 500], 0.5),
        ([8, 0, 1, 8, 0], [24, 18, 23], 0),
        ([4, 8, 8, 6, 7], [23, 12, 2], None),
        ([0, 1, 10, 11], [5, 5, 5], 0.5),
    ],
)
def test_no_cluster_is_left_empty(lib, x, start, cost):
    df = lib.frame(x=x)
    result = df.kmeans.fit("x", init=lib.frame(x=start))
    assert set(clusters(result)) == {1, 2, 3}
    assert cost is None or result.cost == cost
    assert clusters(df.kmeans.predict(result.model)) == clusters(result)


def test_ties_go_to_the_lowest_number(lib):
    model = kf.Model.from_centroids(lib.frame(Cluster=[3, 2, 1], x=[0, 10, 20]))
    assert clusters(lib.frame(x=[5, 15]).kmeans.predict(model)) == [2, 1]


def test_near_ties_are_settled_exactly(lib, monkeypatch):
    """Each row is nearer one of a pair of centroids, by far less than float32 can tell."""
    random = np.random.default_rng(0)
    pairs = random.normal(0, 100, (100, 1, 8)) + random.normal(size=(100, 2, 8))
    sides = random.integers(2, size=100)
    middles = pairs.mean(axis=1)
    df = lib.points(middles + 1e-10 * (pairs[np.arange(100), sides] - middles))
    model = kf.Model.from_centroids(lib.points(pairs.reshape(200, 8)))
    monkeypatch.delattr(borders, "nearest")  # that way measures every distance, and screens none
    assert clusters(df.kmeans.predict(model)) == (2 * np.arange(100) + sides + 1).tolist()


@pytest.mark.parametrize("scale", [None, "standard", "minmax", "robust", "log"])
def test_a_constant_column_is_harmless(lib, scale):
    result = lib.frame(x=[1, 2, 50, 51], y=[0.1] * 4).kmeans.fit(XY, 2, scale=scale)
    assert values(result.centroids, "y") == [0.1, 0.1]
    assert np.isfinite(matrix(result.frame, ["Distance", "Distance_1", "Distance_2"])).all()
    assert clusters(result) == [1, 1, 2, 2]
