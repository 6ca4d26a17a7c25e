"""Whether rows thin out between clusters. k-means will slice any cloud, but leaves no valley there.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.terrain import DensitySample, as_euclidean
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import cost_matrix, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import distances_and_tally

NEIGHBOURS = 4
# As shares of the way from one mean to the other.
WINDOW, BETWEEN = 1 / 3, (0.4, 0.5, 0.6)
# However many rows there are, a count is trusted to no better than this share of it.
ROUGHNESS = 0.06
# A cluster is slight if it weighs under this share of an average one.
SLIGHT = 0.1


class Valleys(NamedTuple):
    """Depths are in standard errors, and below 0 is a ridge. NaN where there is nothing to see."""

    shallowest: float
    """Between any two neighbouring clusters."""
    dividing: Array
    """(k - 1,) of the valleys that run right through the data. Each parts one more group."""


def valleys(terrain: DensitySample, borders: Borders) -> Valleys:
    """Outliers place no line, but they are counted: trimming alone must not dig a valley."""
    points, k = as_euclidean(terrain.flat, terrain.flat.numbers()), len(borders.centroids)
    assignment = borders.assign(terrain.points)
    _, tally = distances_and_tally(points, assignment, borders.centroids)
    if k == 1 or not tally.rows.all():
        return Valleys(math.nan, np.full(k - 1, np.nan))
    means, homes = tally.means, assignment.clusters
    rest = tally.masses[homes] - terrain.units
    placing = (assignment.labels == homes) & (rest > 1e-9 * terrain.units)
    pulls = np.divide(terrain.units, rest, out=np.zeros_like(rest), where=placing)
    members = np.split(homes.argsort(kind="stable"), np.bincount(homes).cumsum()[:-1])

    own = own_costs(points, homes, means)
    within = np.bincount(homes, own * points.weights * (assignment.labels == homes))

    def along(start: int, end: int) -> Array:
        rows = members[start]
        return _along(points.take(rows), pulls[rows], means[[start, end]])

    def depth(a: int, b: int) -> float:
        pair = terrain.take(np.append(members[a], members[b]))
        breadth = math.sqrt(2 * (within[a] + within[b]) / (tally.masses[a] + tally.masses[b]))
        blur = _blur(pair, means[b] - means[a], breadth)
        return _depth(pair, np.append(along(a, b), 1 - along(b, a)), blur)

    depths = sorted((depth(a, b), a, b) for a, b in _neighbours(means))
    # Join neighbours, shallowest valley first: those that join two groups are what parted them.
    # A slight cluster is too thin to show a valley to any side, so it comes last and bridges none.
    group, dividing, is_slight = np.arange(k), [], slight(tally.masses)
    for found, a, b in sorted(depths, key=lambda link: bool(is_slight[list(link[1:])].any())):
        if group[a] != group[b]:
            group[group == group[a]] = group[b]
            dividing.append(found)
    return Valleys(depths[0][0], np.array(dividing))


def slight(masses: Array) -> Array:
    return np.asarray(masses < SLIGHT * masses.mean())


def _along(points: Points, pulls: Array, ends: Array) -> Array:
    """How far rows lie from their own mean to the other, each on the line drawn without it.

    A row draws its mean towards itself. In many columns, that alone would open a valley.
    """
    own, other = cost_matrix(points, ends)
    apart = np.square(ends[1] - ends[0]).sum()
    onto = (own - other + apart) / 2
    lengths = apart + pulls * (2 * onto + pulls * own)
    shares: Array = (1 + pulls) * (onto + pulls * own) / np.where(lengths > 0, lengths, np.inf)
    return shares


def _blur(pair: DensitySample, line: Array, breadth: float) -> Array:
    """(n,) the share of the line over which rounding could have moved each row.

    A step between kinds is a gap only as far as it exceeds the clusters' `breadth`, which is how
    far apart their own rows lie. Otherwise any one question of a survey would make clusters.
    """
    squares = np.square(line / np.square(line).sum())
    steps = np.where(pair.kinds, np.minimum(pair.steps, breadth), pair.steps)
    blurs = np.square(steps) @ squares[: len(pair.kinds)]
    for (first, last), height in zip(pair.flat.spans, pair.flat.heights, strict=True):
        blurs += min(2 * height**2, breadth**2) * squares[first:last].sum()
    return np.asarray(np.sqrt(blurs).clip(1e-9))


def _depth(pair: DensitySample, along: Array, blur: Array) -> float:
    """How far the count between two clusters falls below the lesser of their own."""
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
