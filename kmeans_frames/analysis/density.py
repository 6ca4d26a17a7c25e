"""A sample of rows, prepared for tests of where the data is dense."""

import math
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import EUCLIDEAN, HAVERSINE
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.features.encoder import Encoder

# An axis with fewer distinct values is discrete, and does not hold rounded measurements.
FEWEST_ROUNDED = 5
# If all of this many distinct rows are repeated, they are taken for copies made by a join.
MANY_ROWS = 100
# The places at which a circle may be cut open.
CUTS = 36


class DensitySample(NamedTuple):
    """Rows, with how many observations each counts as and how finely each was measured."""

    points: Points
    """Distinct weighted rows."""
    unrolled: Points
    """The same rows with angles in place of circles, along whose chords even rows seem to bunch."""
    unit_weights: Array
    """(n,) the weight of one observation: all of a row's, unless it is many that coincide."""
    steps: Array
    """(n, d) what each unrolled number seems to be rounded to. Gaps that narrow are no valleys."""
    is_discrete: Array
    """(d,) which axes have so few values that their steps may be real gaps."""

    @classmethod
    def of(cls, points: Points, encoder: Encoder, weighted: bool) -> Self:
        """Return a sample of these points. `weighted` is whether the user gave weights."""
        unit_weights = np.minimum(points.weights, _observation_weight(points, weighted))
        if isinstance(points, SparsePoints):  # no valleys are sought among them
            return cls(points, points, unit_weights, np.empty((points.size, 0)), np.empty(0, bool))
        unrolled = _unrolled(points, encoder)
        steps = np.zeros(unrolled.values.shape)
        is_discrete = np.zeros(unrolled.values.shape[1], bool)
        for axis, values in enumerate(unrolled.numbers().T):
            distinct, inverse = np.unique(values, return_inverse=True)
            steps[:, axis] = _rounding_steps(distinct)[inverse]
            is_discrete[axis] = len(distinct) < FEWEST_ROUNDED
        return cls(points, unrolled, unit_weights, steps, is_discrete)

    @property
    def observations(self) -> Array:
        """Return how many observations each row counts as."""
        counts: Array = self.points.weights / self.unit_weights
        return counts

    def take(self, rows: Array) -> "DensitySample":
        return DensitySample(
            self.points.take(rows),
            self.unrolled.take(rows),
            self.unit_weights[rows],
            self.steps[rows],
            self.is_discrete,
        )


def _observation_weight(sample: Points, weighted: bool) -> float:
    """Return the most weight that counts as one observation."""
    if weighted:
        return math.inf  # a weight may be a sum of money, which says nothing of how sure a row is
    if sample.size > SAMPLE_ROWS:
        return float(sample.weights.mean())
    return float(sample.weights.min()) if sample.size >= MANY_ROWS else 1.0


def as_euclidean(points: Points, numbers: Array) -> Points:
    """Return Euclidean points with these numbers, and the same weights and categories."""
    categories = Categories(points.codes, points.spans, points.heights)
    return Points.of(numbers, points.weights, EUCLIDEAN, categories)


def _unrolled(points: Points, encoder: Encoder) -> Points:
    """Return the points with an arc in place of each circle, and a map in place of the globe."""
    circles = [axes.start for feature, axes in encoder.spans if feature.circle(feature.name)]
    if points.metric.spherical and (points.metric is HAVERSINE or points.width == 2):
        circles = [0]
    if not circles:
        return points
    numbers = points.numbers().copy()
    for axis in circles:
        across, up = numbers[:, axis : axis + 2].T
        radii = np.hypot(across, up)
        # Rows at a pole are one row, whose longitude would be that of whichever came first.
        angles = _cut_open(np.where(radii > 1e-12, np.arctan2(up, across), 0), points.weights)
        if points.metric is HAVERSINE:
            numbers[:, 2] = np.arctan2(numbers[:, 2], radii)
        numbers[:, axis] = angles * radii.mean()
        numbers[:, axis + 1] = 0.0
    # Places on one line of a grid must not differ by the rounding of their sines.
    return as_euclidean(points, numbers.round(13) if points.metric.spherical else numbers)


def _cut_open(angles: Array, weights: Array) -> Array:
    """Return the angles as measured from the emptiest part of the circle."""
    cuts = (np.arange(CUTS) + 0.5) * (math.tau / CUTS)
    density = [weights @ np.exp(CUTS * np.cos(angles - cut)) for cut in cuts]
    opened: Array = np.mod(angles - cuts[np.argmin(density)], math.tau)
    return opened


def _rounding_steps(distinct: Array) -> Array:
    """Return the spacing around each sorted value, discounting a neighbour that is far off."""
    gaps = np.diff(distinct)
    if len(distinct) < FEWEST_ROUNDED:
        return np.full(len(distinct), gaps.min() if len(gaps) else 0.0)
    gaps = np.pad(gaps, 1, "edge")
    gaps[[0, -1]] = gaps[[2, -3]]
    below, above = gaps[:-1], gaps[1:]
    return np.asarray(np.minimum((below + above) / 2, 1.5 * np.minimum(below, above)))
