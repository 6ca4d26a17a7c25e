"""Whether clusters are real: k-means will slice any cloud, but only real ones have gaps between.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.state import COUNT, MASS

NEIGHBOURS = 4
# An axis with fewer distinct values holds kinds of thing, not rounded measurements.
FEWEST_ROUNDED = 5
# As shares of the way from one mean to the other.
WINDOW, BETWEEN = 1 / 3, (0.4, 0.5, 0.6)
# However many rows there are, a count is trusted to no better than this share of it.
ROUGHNESS = 0.06


class Terrain(NamedTuple):
    """Rows as evidence of where the data is dense."""

    points: Points
    variances: Array
    """(n,) of each row's weight: its square if it is one observation, and less if it is many."""
    blurs: Array
    """(n, d) the step that each value seems to be rounded to. Gaps that narrow are no valleys."""

    @classmethod
    def of(cls, points: Points, one_row: float) -> Self:
        """`one_row` is the most weight that counts as one observation."""
        variances = points.weights * np.minimum(points.weights, one_row)
        return cls(points, variances, np.column_stack(list(map(_steps, points.coordinates().T))))

    def take(self, rows: Array) -> "Terrain":
        return Terrain(self.points.take(rows), self.variances[rows], self.blurs.take(rows, axis=0))


class Valleys(NamedTuple):
    """Depths are in standard errors: below 2 or so is chance, and below 0 is a ridge."""

    shallowest: float
    """Between any two neighbouring clusters."""
    dividing: float
    """The deepest that runs right through the data, with whole clusters on either side."""


def valleys(terrain: Terrain, centroids: Array, held_out: bool = False) -> Valleys:
    """If the rows were `held_out` of the fit, they play no part in placing the lines either."""
    block = assigned(terrain.points, centroids)
    sums, labels = block.sums(), block.state.labels
    if len(centroids) == 1 or not (held_out or sums[:, COUNT].all()):
        return Valleys(math.nan, math.nan)
    means = centroids if held_out else sums[:, :MASS] / sums[:, MASS, None]
    members = [np.flatnonzero(labels == cluster) for cluster in range(len(means))]
    depths = sorted(
        (_depth(terrain.take(np.concatenate([members[a], members[b]])), means[a], means[b]), a, b)
        for a, b in _neighbours(means)
    )
    # Join neighbours, shallowest valley first: the last that joins anything divides the whole.
    part, dividing = np.arange(len(means)), math.nan
    for depth, a, b in depths:
        if part[a] != part[b]:
            part[part == part[a]], dividing = part[b], depth
    return Valleys(depths[0][0], dividing)


def _depth(pair: Terrain, start: Array, end: Array) -> float:
    """How far the count between two clusters falls below the lesser of their own."""
    line = (end - start) / np.square(end - start).sum()
    along = (pair.points.coordinates() - start) @ line
    blur = np.sqrt(np.square(pair.blurs) @ np.square(line)).clip(1e-9)
    offsets = np.abs(along - np.array([0, 1, *BETWEEN])[:, None])
    inside = np.clip(((WINDOW + blur) / 2 - offsets) / np.minimum(blur, WINDOW), 0, 1)
    counts, variances = (inside @ pair.points.weights).tolist(), (inside @ pair.variances).tolist()
    top, low = min(0, 1, key=counts.__getitem__), min(2, 3, 4, key=counts.__getitem__)
    peak, valley = float(counts[top]), float(counts[low])
    error = math.sqrt(variances[top] + variances[low] + (ROUGHNESS * max(peak, valley)) ** 2)
    if valley > 0 or peak == 0:
        return (peak - valley) / (error or 1.0)
    # Even a few rows are telling, if they huddle in a corner of an empty stretch.
    huddled = inside[top] > 0
    breadth = max(np.ptp(along[huddled]) + blur[huddled].max(), WINDOW * error**2 / peak**2)
    return peak / error * math.sqrt(math.log2(1 + max(WINDOW / breadth, 1)))


def _steps(values: Array) -> Array:
    """The room between each value and its neighbours, unless one of them is much farther off."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < FEWEST_ROUNDED:
        return np.zeros(len(values))
    gaps = np.pad(np.diff(distinct), 1, "edge")
    gaps[[0, -1]] = gaps[[2, -3]]
    below, above = gaps[:-1], gaps[1:]
    return np.asarray(np.minimum((below + above) / 2, 1.5 * np.minimum(below, above))[places])


def _neighbours(means: Array) -> set[tuple[int, int]]:
    """Each cluster with its nearest few, and the links of the shortest tree through them all."""
    apart = cost_matrix(Points.of(means, None, EUCLIDEAN), means)
    nearest = apart.argsort(axis=1)[:, 1 : 1 + NEIGHBOURS].tolist()
    pairs = [(a, b) for a, others in enumerate(nearest) for b in others]
    reached = np.arange(len(means)) == 0
    while not reached.all():
        a, b = divmod(int(np.where(reached[:, None] > reached, apart, np.inf).argmin()), len(means))
        reached[b] = True
        pairs.append((a, b))
    return {(min(pair), max(pair)) for pair in pairs}
