"""A start for a search that can afford few trials: cluster too finely, and merge by Ward's method.

One merge does about what a trial does, but looks only at the centroids, and not at the rows.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.in_memory import InMemoryRows, InMemorySource
from kmeans_frames.engine.seeding import draw
from kmeans_frames.engine.state import COUNT, MASS

EXTRA_PER_CLUSTER = 2
ITERATIONS = 4
# These bound the memory: merging keeps a cost for each pair, and sparse rows have wide centroids.
MOST_CLUSTERS, MOST_COORDINATES = 2**11, 2**22


def can_merge(points: Points, k: int) -> bool:
    """Return whether costs are squared distances, and there is room for twice k clusters."""
    return points.squared and _extra_clusters(points, k) >= k


def merged_start(points: Points, start: Array, random: np.random.Generator) -> Array:
    """Return a better start: add centroids at costly rows, run Lloyd briefly, and merge to k."""
    k = len(start)
    chances = assigned(points, start).costs() * points.weights
    drawn = np.unique(draw(chances.cumsum(), random.random(_extra_clusters(points, k))))
    sums = _sums_after_lloyd(points, np.concatenate([start, points.take(drawn).coordinates()]))
    if len(sums) < k:  # too few distinct rows, which the last step of the fit reports
        return start
    means = _means(_merge(sums, k))
    return Points.of(means, None, points.metric).coordinates().copy()  # unit length on a sphere


def _extra_clusters(points: Points, k: int) -> int:
    return min(EXTRA_PER_CLUSTER * k, MOST_CLUSTERS - k, MOST_COORDINATES // points.width - k)


def _sums_after_lloyd(points: Points, seeds: Array) -> Array:
    """Return the sums of the clusters that have rows, after a few iterations."""
    rows = InMemoryRows(InMemorySource(points), len(seeds))
    lloyd(rows, seeds, ITERATIONS, 0.0)
    return np.asarray(rows.sums()[rows.sums()[:, COUNT] > 0])


def _means(sums: Array) -> Array:
    return np.asarray(sums[:, :MASS] / sums[:, MASS:COUNT])


def _merge(sums: Array, k: int) -> Array:
    """Return the sums of k clusters, made by merging in turn the pair that adds the least cost.

    It overwrites `sums`.
    """
    masses = sums[:, MASS]  # a view, which follows the merges
    means = _means(sums)
    costs = cost_matrix(Points.of(means, None, EUCLIDEAN), means)
    costs *= masses[:, None] * masses / (masses[:, None] + masses)
    np.fill_diagonal(costs, np.inf)
    partners, is_left = costs.argmin(axis=1), np.ones(len(sums), bool)
    clusters = np.arange(len(sums))

    for _ in range(len(sums) - k):
        kept = costs[clusters, partners].argmin()
        gone = partners[kept]
        # The formula of Lance and Williams gives the merged cluster's costs from its parts'.
        updated = (masses + masses[kept]) * costs[kept] + (masses + masses[gone]) * costs[gone]
        updated -= masses * costs[kept, gone]
        costs[kept] = costs[:, kept] = updated / (masses + masses[kept] + masses[gone])
        costs[gone] = costs[:, gone] = np.inf
        sums[kept] += sums[gone]
        is_left[gone] = False
        # A merge makes no other pair cheaper, so only those who had chosen a part choose again.
        (stale,) = np.nonzero(is_left & ((partners == kept) | (partners == gone)))
        partners[stale] = costs[stale].argmin(axis=1)
    left: Array = sums[is_left]
    return left
