"""Whether rows thin out between clusters. k-means will slice any cloud, but leaves no valley there.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.tally import measured

NEIGHBOURS = 4
# An axis with fewer distinct values holds kinds of thing, not rounded measurements.
FEWEST_ROUNDED = 5
# As shares of the way from one mean to the other.
WINDOW, BETWEEN = 1 / 3, (0.4, 0.5, 0.6)
# However many rows there are, a count is trusted to no better than this share of it.
ROUGHNESS = 0.06


class Terrain(NamedTuple):
    """Distinct weighted rows, as evidence of where the data is dense."""

    points: Points
    units: Array
    """(n,) the weight of one observation: all of a row's, unless it is many that coincide."""
    blurs: Array
    """(n, d) the step that each number seems to be rounded to. Gaps that narrow are no valleys."""

    @classmethod
    def of(cls, points: Points, one_row: float) -> Self:
        """`one_row` is the most weight that counts as one observation."""
        blurs = np.zeros(points.values.shape)
        for axis, values in enumerate(points.numbers().T):
            blurs[:, axis] = _steps(values)
        return cls(points, np.minimum(points.weights, one_row), blurs)

    @property
    def observations(self) -> Array:
        counts: Array = self.points.weights / self.units
        return counts

    def take(self, rows: Array) -> "Terrain":
        return Terrain(self.points.take(rows), self.units[rows], self.blurs.take(rows, axis=0))


class Valleys(NamedTuple):
    """Depths are in standard errors, and below 0 is a ridge. NaN where there is nothing to see."""

    shallowest: float
    """Between any two neighbouring clusters."""
    dividing: Array
    """(k - 1,) of the valleys that run right through the data. Each parts one more group."""


def valleys(terrain: Terrain, borders: Borders) -> Valleys:
    """Outliers place no line, but they are counted: trimming alone must not dig a valley."""
    points, k = terrain.points, len(borders.centroids)
    assignment = borders.assign(points)
    _, tally = measured(points, assignment, borders.centroids)
    if k == 1 or not tally.rows.all():
        return Valleys(math.nan, np.full(k - 1, np.nan))
    means, homes = tally.means, assignment.homes
    rest = tally.masses[homes] - terrain.units
    placing = (assignment.labels == homes) & (rest > 1e-9 * terrain.units)
    pulls = np.divide(terrain.units, rest, out=np.zeros_like(rest), where=placing)
    members = np.split(homes.argsort(kind="stable"), np.bincount(homes).cumsum()[:-1])

    def depth(a: int, b: int) -> float:
        near, far = members[a], members[b]
        along = np.append(
            _along(points.take(near), pulls[near], means[[a, b]]),
            1 - _along(points.take(far), pulls[far], means[[b, a]]),
        )
        return _depth(terrain.take(np.append(near, far)), along, means[b] - means[a])

    depths = sorted((depth(a, b), a, b) for a, b in _neighbours(means))
    # Join neighbours, shallowest valley first: those that join two groups are what parted them.
    group, dividing = np.arange(k), []
    for found, a, b in depths:
        if group[a] != group[b]:
            group[group == group[a]] = group[b]
            dividing.append(found)
    return Valleys(depths[0][0], np.array(dividing))


def _along(points: Points, pulls: Array, ends: Array) -> Array:
    """How far rows lie from their own mean to the other, each on the line drawn without it.

    A row draws its mean towards itself. In many columns, that alone would open a valley.
    """
    categories = Categories(points.codes, points.spans, points.heights)
    own, other = cost_matrix(Points.of(points.numbers(), None, EUCLIDEAN, categories), ends)
    apart = np.square(ends[1] - ends[0]).sum()
    onto = (own - other + apart) / 2
    lengths = apart + pulls * (2 * onto + pulls * own)
    shares: Array = (1 + pulls) * (onto + pulls * own) / np.where(lengths > 0, lengths, np.inf)
    return shares


def _depth(pair: Terrain, along: Array, line: Array) -> float:
    """How far the count between two clusters falls below the lesser of their own."""
    per_step = line[: pair.blurs.shape[1]] / np.square(line).sum()
    blur = np.sqrt(np.square(pair.blurs) @ np.square(per_step)).clip(1e-9)
    offsets = np.abs(along - np.array([0, 1, *BETWEEN])[:, None])
    inside = np.clip(((WINDOW + blur) / 2 - offsets) / np.minimum(blur, WINDOW), 0, 1)
    counts = inside @ pair.points.weights
    compared = [counts[:2].argmin(), 2 + counts[2:].argmin()]
    peak, valley = counts[compared]
    if peak + valley == 0:
        return 0.0
    unit = (inside[compared] @ (pair.points.weights * pair.units)).sum() / (peak + valley)
    # The root of a count has a variance of a quarter, however small the count.
    error = math.sqrt(unit / 2 + ROUGHNESS**2 * max(peak, valley) / 4)
    return (math.sqrt(peak) - math.sqrt(valley)) / error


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
    reached, links = np.arange(len(means)) == 0, np.zeros(len(means), np.intp)
    while not reached.all():
        gaps = apart[links, np.arange(len(means))]
        joining = int(np.where(reached, np.inf, gaps).argmin())
        pairs.append((int(links[joining]), joining))
        reached[joining], links[apart[joining] < gaps] = True, joining
    return {(min(pair), max(pair)) for pair in pairs}
