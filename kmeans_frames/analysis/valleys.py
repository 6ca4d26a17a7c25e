"""Whether the density of rows dips between clusters, as it does not where k-means cuts one cloud.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math

import numpy as np

from kmeans_frames.analysis.density import DensitySample, as_euclidean
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Borders
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import cost_matrix, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.engine.tally import distances_and_tally

NEIGHBOURS = 4
# As shares of the way from one mean to the other: a window's width, and where a valley may lie.
WINDOW = 1 / 3
BETWEEN = (0.4, 0.5, 0.6)
# However many rows there are, a count is trusted to no better than this share of it.
COUNT_ERROR = 0.06
MINOR_SHARE = 0.1
# Fewer rows than this are not taken for a cluster.
SMALLEST_CLUSTER = 5
# Clusters are separate if every valley is this many standard errors deep.
SEPARATE_Z = 3.0
# One test alone shows structure at this many, which allows for the number of tests.
STRUCTURE_Z = 4.0


def valley_depths(sample: DensitySample, borders: Borders) -> tuple[float, float]:
    """Return the depth of the shallowest valley, and of the deepest that divides the data.

    Depths are in standard errors. Below 0 is a ridge, and NaN means that there is nothing to see.
    Outliers move no mean, but they are counted: trimming alone must not dig a valley.
    """
    if isinstance(sample.points, SparsePoints):
        return math.nan, math.nan  # any common term would seem to dig one, by being there or not
    points = as_euclidean(sample.unrolled, sample.unrolled.numbers())
    k = len(borders.centroids)
    assignment = borders.assign(sample.points)
    _, tally = distances_and_tally(points, assignment, borders.centroids)
    if k == 1 or not tally.rows.all():
        return math.nan, math.nan
    means = tally.means
    labels = assignment.clusters
    is_kept = assignment.labels != OUTLIER
    members = np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
    within = np.bincount(labels, own_costs(points, labels, means) * points.weights * is_kept)

    # A row's leverage is its weight over that of the rest of its cluster.
    rest = tally.masses[labels] - sample.unit_weights
    has_leverage = is_kept & (rest > 1e-9 * sample.unit_weights)
    leverages = np.divide(sample.unit_weights, rest, out=np.zeros_like(rest), where=has_leverage)

    def positions(start: int, end: int) -> Array:
        rows = members[start]
        return _positions_on_line(points.take(rows), leverages[rows], means[[start, end]])

    def depth(a: int, b: int) -> float:
        pair = sample.take(np.append(members[a], members[b]))
        breadth = math.sqrt(2 * (within[a] + within[b]) / (tally.masses[a] + tally.masses[b]))
        blur = _rounding_blur(pair, means[b] - means[a], breadth)
        return _depth(pair, np.append(positions(a, b), 1 - positions(b, a)), blur)

    links = sorted((depth(a, b), a, b) for a, b in _neighbours(means))
    return links[0][0], _deepest_divide(links, is_minor(tally.masses))


def is_minor(masses: Array) -> Array:
    """Return a mask of the clusters that weigh far less than an average one."""
    return np.asarray(masses < MINOR_SHARE * masses.mean())


def _deepest_divide(links: list[tuple[float, int, int]], minor: Array) -> float:
    """Return the greatest depth in a minimum spanning forest of sorted (depth, cluster, cluster).

    A minor cluster is too thin to show a valley to any side, so it comes last and bridges none.
    """
    component = np.arange(len(minor))
    depths = []
    for depth, a, b in sorted(links, key=lambda link: bool(minor[link[1]] or minor[link[2]])):
        if component[a] != component[b]:
            component[component == component[a]] = component[b]
            depths.append(depth)
    return max(depths)


def _positions_on_line(points: Points, leverages: Array, ends: Array) -> Array:
    """Return where each row lies on the line from its own mean, at 0, to the other, at 1.

    Each row is left out of its mean, which it draws towards itself. In many columns, that alone
    would open a valley.
    """
    own, other = cost_matrix(points, ends)
    apart = np.square(ends[1] - ends[0]).sum()
    onto = (own - other + apart) / 2
    lengths = apart + leverages * (2 * onto + leverages * own)
    lengths = np.where(lengths > 0, lengths, np.inf)
    shares: Array = (1 + leverages) * (onto + leverages * own) / lengths
    return shares


def _rounding_blur(pair: DensitySample, line: Array, breadth: float) -> Array:
    """Return the share of the line over which rounding could have moved each row.

    A step on a discrete axis is a gap only as far as it exceeds the clusters' `breadth`, which is
    how far apart their own rows lie. Otherwise any one question of a survey would make clusters.
    """
    squares = np.square(line / np.square(line).sum())
    steps = np.where(pair.is_discrete, np.minimum(pair.steps, breadth), pair.steps)
    blurs = np.square(steps) @ squares[: len(pair.is_discrete)]
    for (first, last), height in zip(pair.unrolled.spans, pair.unrolled.heights, strict=True):
        blurs += min(2 * height**2, breadth**2) * squares[first:last].sum()
    return np.asarray(np.sqrt(blurs).clip(1e-9))


def _depth(pair: DensitySample, positions: Array, blur: Array) -> float:
    """Return the z-score of the dip in the count of rows between two clusters' means."""
    offsets = np.abs(positions - np.array([0, 1, *BETWEEN])[:, None])
    inside = np.clip(((WINDOW + blur) / 2 - offsets) / np.minimum(blur, WINDOW), 0, 1)
    counts = inside @ pair.points.weights
    compared = [counts[:2].argmin(), 2 + counts[2:].argmin()]
    peak, valley = counts[compared]
    if peak + valley == 0:
        return 0.0
    unit = (inside[compared] @ (pair.points.weights * pair.unit_weights)).sum() / (peak + valley)
    # The root of a count has a variance of a quarter, however small the count.
    error = math.sqrt(unit / 2 + COUNT_ERROR**2 * max(peak, valley) / 4)
    return (math.sqrt(peak) - math.sqrt(valley)) / error


def _neighbours(means: Array) -> set[tuple[int, int]]:
    """Return each cluster paired with its nearest few."""
    apart = cost_matrix(Points.of(means, None, EUCLIDEAN), means)
    nearest = apart.argsort(axis=1)[:, 1 : 1 + NEIGHBOURS].tolist()
    return {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}
