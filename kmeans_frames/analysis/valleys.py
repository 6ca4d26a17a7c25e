"""Whether clusters are real: k-means will slice any cloud, but only real ones have gaps between.

Two neighbouring clusters are seen along the line between their means. Rows are counted in a
window around each mean and in one between them, where a valley would be.
"""

import math
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.block import assigned
from kmeans_frames.engine.passes import COUNT, MASS, cost_matrix
from kmeans_frames.engine.points import EUCLIDEAN, Array, Points

NEIGHBOURS = 4
# An axis with fewer distinct values holds kinds of thing, not rounded measurements.
FEWEST_ROUNDED = 5
# As shares of the way from one mean to the other.
WINDOW, BETWEEN = 1 / 3, (0.4, 0.5, 0.6)


class Valleys(NamedTuple):
    """Depths are in standard errors: below 2 or so is chance, and below 0 is a ridge."""

    shallowest: float
    """Between any two neighbouring clusters."""
    dividing: float
    """The deepest that runs right through the data, with whole clusters on either side."""


def valleys(
    sample: Points, centroids: Array, one_row: float = 1.0, steps: Array | float = 0.0
) -> Valleys:
    """`one_row` is the most weight that counts as one observation; see `rounding_steps` too."""
    block = assigned(sample, centroids)
    sums, labels = block.sums(), block.ledger.labels
    if len(centroids) == 1 or not sums[:, COUNT].all():
        return Valleys(math.nan, math.nan)
    means, coordinates = sums[:, :MASS] / sums[:, MASS, None], sample.coordinates()
    members = [np.flatnonzero(labels == cluster) for cluster in range(len(means))]
    masses = np.array([sample.weights, sample.weights * np.minimum(sample.weights, one_row)]).T
    marks = np.array([0, 1, *BETWEEN])[:, None]

    def depth(a: int, b: int) -> float:
        rows, line = np.concatenate([members[a], members[b]]), means[b] - means[a]
        along = (coordinates.take(rows, axis=0) - means[a]) @ line / (line @ line)
        blur = max(np.linalg.norm(steps * line) / (line @ line), 1e-9)
        inside = np.clip(((WINDOW + blur) / 2 - np.abs(along - marks)) / min(blur, WINDOW), 0, 1)
        windows = (inside @ masses.take(rows, axis=0)).tolist()
        (peak, peak_variance), (valley, valley_variance) = min(windows[:2]), min(windows[2:])
        return float((peak - valley) / (math.sqrt(peak_variance + valley_variance) or 1.0))

    # Join neighbours, shallowest valley first: the last that joins anything divides the whole.
    depths = sorted((depth(a, b), a, b) for a, b in _neighbours(means))
    part, dividing = np.arange(len(means)), math.nan
    for deep, a, b in depths:
        if part[a] != part[b]:
            part[part == part[a]], dividing = part[b], deep
    return Valleys(depths[0][0], dividing)


def rounding_steps(sample: Points) -> Array:
    """What each axis seems to be rounded to: the gaps between whole numbers are no valleys."""
    steps = (np.diff(np.unique(column)) for column in sample.coordinates().T)
    return np.array([gaps.min() if len(gaps) + 1 >= FEWEST_ROUNDED else 0.0 for gaps in steps])


def _neighbours(means: Array) -> set[tuple[int, int]]:
    """Each cluster with its nearest few, and the links of the shortest tree through them all."""
    apart = cost_matrix(Points.of(means, None, EUCLIDEAN, compiled=False), means)
    nearest = apart.argsort(axis=1)[:, 1 : 1 + NEIGHBOURS].tolist()
    pairs = [(a, b) for a, others in enumerate(nearest) for b in others]
    reached = np.arange(len(means)) == 0
    while not reached.all():
        a, b = divmod(int(np.where(reached[:, None] > reached, apart, np.inf).argmin()), len(means))
        reached[b] = True
        pairs.append((a, b))
    return {(min(pair), max(pair)) for pair in pairs}
