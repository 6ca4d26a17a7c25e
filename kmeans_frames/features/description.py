"""The terms in which a feature describes its column to profiles and plots."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.times import TimeType

# On the unit circle, anything smaller is rounding.
NEGLIGIBLE = 1e-12


class Circle(NamedTuple):
    """The range of values that wrap around, such as hours or longitudes."""

    period: float
    start: float = 0.0

    def points(self, values: Array) -> Array:
        """Return (n, 1) values as (n, 2) points on the unit circle."""
        angles = np.mod(values, self.period, dtype=np.float64) * (math.tau / self.period)
        return np.hstack([np.cos(angles), np.sin(angles)])

    def values(self, points: Array) -> Array:
        """Return the (n,) values in whose directions the points lie, from 0 up to the period."""
        across, up = np.where(np.abs(points) < NEGLIGIBLE, 0.0, points).T
        values: Array = np.mod(np.arctan2(up, across) / math.tau, 1.0) * self.period
        return values

    def wrapped(self, values: Array) -> Array:
        """Return the same values within one period from the start."""
        return np.asarray(np.mod(values - self.start, self.period) + self.start)


class Axis(NamedTuple):
    """One axis of a scatter plot, with the positions on it of the rows and the centroids."""

    label: str
    rows: Array
    centroids: Array
    log: bool = False
    time: TimeType | None = None
    levels: Sequence[Any] = ()
    """What its ranks stand for."""
    is_longitude: bool = False
    """If so, it runs on past 180 where that keeps places together."""
    parts: Sequence[tuple[str, float]] = ()
    """What chiefly makes a principal component, with the loading of each."""
