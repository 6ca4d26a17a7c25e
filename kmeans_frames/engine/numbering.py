"""The rules that give clusters their numbers. Each maps (k, d) centroids to k numbers."""

import functools
from collections.abc import Callable

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.metrics import EUCLIDEAN, Metric
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points

Numbering = Callable[[Array], Array]

# Means that are equal on paper can differ by rounding, which must not decide an order.
SAME = 1e-12
# Matching holds a distance for every pair of centroids, and can take time as the cube of k.
MOST_PAIRS = 25_000_000
# The weight of squared distances in a matching: well above rounding, and enough only for ties.
TIE_BREAK = 1e-6


def by_position(keys: Array) -> Array:
    """Return the numbers 1..k, in the order of the first column, then the next."""

    def compare(one: list[float], other: list[float]) -> int:
        for a, b in zip(one, other, strict=True):
            if abs(a - b) > SAME * abs(a):
                return 1 if a > b else -1
        return 0

    ranks = [functools.cmp_to_key(compare)(key) for key in keys.tolist()]
    return np.argsort(sorted(range(len(keys)), key=ranks.__getitem__)) + 1


def within_kinds(kinds: Array, number: Numbering, centroids: Array) -> Array:
    """Return `number(centroids)`, permuted so that clusters swap only with their own kind.

    Clusters of unlike kinds, such as those with unlike bounds on size, are not interchangeable.
    """
    numbers = number(centroids)
    permuted = np.empty_like(numbers)
    permuted[np.lexsort((numbers, kinds))] = np.sort(numbers)[kinds.argsort(kind="stable")]
    return permuted


def by_match(
    earlier: Array, numbers: Array, metric: Metric, fallback: Numbering, centroids: Array
) -> Array:
    """Return the `numbers` of the matching `earlier` centroids; new ones for any unmatched."""
    optimize = import_module("scipy.optimize")
    distances = metric.distances(cost_matrix(Points.of(earlier, None, metric), centroids))
    # Along a line, many matchings have the same total distance. Squares pick the one in order.
    squares = cost_matrix(Points.of(earlier, None, EUCLIDEAN), centroids)
    squares /= squares.max() or 1.0
    squares *= TIE_BREAK * distances.max()
    distances += squares
    matched, partners = optimize.linear_sum_assignment(distances)
    result = np.zeros(len(centroids), np.int64)
    result[matched] = numbers[partners]
    (extra,) = (result == 0).nonzero()
    result[extra] = numbers.max() + fallback(centroids[extra])
    return result
