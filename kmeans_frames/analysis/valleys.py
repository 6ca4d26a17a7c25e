"""Whether clusters are real: k-means will slice any cloud, but only real ones have gaps between.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.block import assigned
from kmeans_frames.engine.passes import MASS, cost_matrix
from kmeans_frames.engine.points import Array, Points

NEIGHBOURS = 4
# As shares of the way from one mean to the other.
WINDOW, BETWEEN = 1 / 3, (0.4, 0.5, 0.6)


class Valleys(NamedTuple):
    """Depths are in standard errors: below 2 or so is chance, and below 0 is a ridge."""

    shallowest: float
    """Between any two neighbouring clusters."""
    dividing: float
    """The deepest that runs right through the data, with whole clusters on either side."""


def valleys(sample: Points, centroids: Array, one_row: float) -> Valleys:
    """`one_row` is the weight that counts as a single observation."""
    k, coordinates = len(centroids), sample.coordinates()
    if k == 1:
        return Valleys(math.nan, math.nan)
    block = assigned(sample, centroids)
    sums, labels = block.sums(), block.ledger.labels
    means = sums[:, :MASS] / np.maximum(sums[:, MASS, None], 1e-300)
    members = [np.flatnonzero(labels == cluster) for cluster in range(k)]
    apart = cost_matrix(Points.of(means, None, 0, compiled=False), means)
    nearest = apart.argsort(axis=1)[:, 1 : 1 + NEIGHBOURS].tolist()
    pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}

    def depth(a: int, b: int) -> float:
        rows, line = np.concatenate([members[a], members[b]]), means[b] - means[a]
        along = (coordinates[rows] - means[a]) @ line / apart[a, b]
        counts = sample.weights[rows] / one_row
        windows = np.abs(along - np.array([0, 1, *BETWEEN])[:, None]) < WINDOW / 2
        totals = windows @ counts
        peak, valley = totals[:2].min(), totals[2:].min()
        return float((peak - valley) / math.sqrt(max(peak + valley, 1.0)))

    depths = sorted((depth(*pair), *pair) for pair in pairs)
    joined, dividing = np.arange(k), math.inf
    for deep, a, b in depths:
        joined[joined == joined[a]] = joined[b]
        if (joined == joined[0]).all():
            dividing = deep
            break
    return Valleys(depths[0][0], dividing)
