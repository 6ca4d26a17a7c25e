"""Rows as evidence of where the data is dense."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import EUCLIDEAN, HAVERSINE
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.sampling import SAMPLE_ROWS

# An axis with fewer distinct values holds kinds of thing, not rounded measurements.
FEWEST_ROUNDED = 5
# If each of this many distinct rows is repeated, a join has copied them.
MANY_ROWS = 100
# The places at which a circle may be cut open.
CUTS = 36


class DensitySample(NamedTuple):
    points: Points
    """Distinct weighted rows."""
    flat: Points
    """The same with circles cut open. Seen along a chord, even rows on a curve seem to bunch."""
    units: Array
    """(n,) the weight of one observation: all of a row's, unless it is many that coincide."""
    steps: Array
    """(n, d) what each flat number seems to be rounded to. Gaps that narrow are no valleys."""
    kinds: Array
    """(d,) which axes have so few values that their steps may be real gaps."""

    @classmethod
    def of(cls, points: Points, one_row: float, circles: Sequence[int]) -> Self:
        """`circles` are the first axes of the pairs that hold a cosine and a sine."""
        flat = _flattened(points, circles)
        steps, kinds = np.zeros(flat.values.shape), np.zeros(flat.values.shape[1], bool)
        for axis, values in enumerate(flat.numbers().T):
            distinct, places = np.unique(values, return_inverse=True)
            steps[:, axis], kinds[axis] = _steps(distinct)[places], len(distinct) < FEWEST_ROUNDED
        return cls(points, flat, np.minimum(points.weights, one_row), steps, kinds)

    @property
    def observations(self) -> Array:
        counts: Array = self.points.weights / self.units
        return counts

    def take(self, rows: Array) -> "DensitySample":
        by_row = self.points.take(rows), self.flat.take(rows), self.units[rows], self.steps[rows]
        return DensitySample(*by_row, self.kinds)


def one_observation(sample: Points, weighted: bool) -> float:
    """The most weight that counts as one piece of evidence."""
    if weighted:
        return math.inf  # a weight may be a sum of money, which says nothing of how sure a row is
    if sample.size > SAMPLE_ROWS:
        return float(sample.weights.mean())
    return float(sample.weights.min()) if sample.size >= MANY_ROWS else 1.0


def as_euclidean(points: Points, numbers: Array) -> Points:
    """The same weights and categories, with these numbers."""
    categories = Categories(points.codes, points.spans, points.heights)
    return Points.of(numbers, points.weights, EUCLIDEAN, categories)


def _flattened(points: Points, circles: Sequence[int]) -> Points:
    """With an arc in place of each circle, and a map in place of the globe."""
    if points.metric.spherical and (points.metric is HAVERSINE or points.width == 2):
        circles = [0]
    if not circles:
        return points
    numbers = points.numbers().copy()
    for axis in circles:
        across, up = numbers[:, axis : axis + 2].T
        radii, angles = np.hypot(across, up), _cut_open(np.arctan2(up, across), points.weights)
        if points.metric is HAVERSINE:
            numbers[:, 2] = np.arctan2(numbers[:, 2], radii)
        numbers[:, axis], numbers[:, axis + 1] = angles * radii.mean(), 0.0
    # Places on one line of a grid must not differ by the rounding of their sines.
    return as_euclidean(points, numbers.round(13) if points.metric.spherical else numbers)


def _cut_open(angles: Array, weights: Array) -> Array:
    """The angles from the emptiest part of the circle."""
    cuts = (np.arange(CUTS) + 0.5) * (math.tau / CUTS)
    density = [weights @ np.exp(CUTS * np.cos(angles - cut)) for cut in cuts]
    opened: Array = np.mod(angles - cuts[np.argmin(density)], math.tau)
    return opened


def _steps(distinct: Array) -> Array:
    """The room between each value and its neighbours, unless one of them is much farther off."""
    gaps = np.diff(distinct)
    if len(distinct) < FEWEST_ROUNDED:
        return np.full(len(distinct), gaps.min() if len(gaps) else 0.0)
    gaps = np.pad(gaps, 1, "edge")
    gaps[[0, -1]] = gaps[[2, -3]]
    below, above = gaps[:-1], gaps[1:]
    return np.asarray(np.minimum((below + above) / 2, 1.5 * np.minimum(below, above)))
