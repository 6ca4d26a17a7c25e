"""Weighted medians of each cluster, from one walk through each column's order."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.internals.allocation import empty, zeros
from kmeans_frames.engine.kernels.internals.compiler import kernel, step
from kmeans_frames.engine.kernels.rows import weight_of
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import BALANCE

STRETCH = 1024


@step
def medians(points: Points, labels: Array, mass: Array, first: int, last: int) -> Array:
    middles = np.empty((len(mass), last - first))
    _medians(points, labels, mass, first, last, middles)
    return middles


@kernel
def _medians(
    points: Points, labels: Array, mass: Array, first: int, last: int, result: Array
) -> None:
    k = len(mass)
    reached, ahead, mark, ends_found = (
        empty(k, np.float64),
        empty(k, np.float64),
        empty(k, np.float64),
        empty(k, np.float64),
    )
    homes, counts = empty(STRETCH, np.uint32), zeros(k, np.uint32)
    for column in range(first, last):
        for cluster in range(k):
            reached[cluster] = ahead[cluster] = ends_found[cluster] = 0.0
            result[cluster, column - first] = 0.0
            mark[cluster] = mass[cluster] / 2 * (1 - BALANCE)
        waiting = k
        for start in range(0, len(labels), STRETCH):
            # Few stretches hold a median, so each is first only counted.
            rows = points.ranking[column, start : start + STRETCH]
            for place in range(len(rows)):  # a loop of their own lets the scattered reads overlap
                homes[place] = labels[np.uint32(rows[place])]
            if len(points.weights):
                for place in range(len(rows)):
                    ahead[homes[place]] += points.weights[np.uint32(rows[place])]
            else:  # each sum waits for the last, and integers are quick
                for place in range(len(rows)):
                    counts[homes[place]] += 1
            holds_one = False
            for cluster in range(k):
                ahead[cluster], counts[cluster] = ahead[cluster] + counts[cluster], 0
                holds_one |= ahead[cluster] >= mark[cluster]
            for place in range(len(rows) if holds_one else 0):
                row, home = np.uint32(rows[place]), homes[place]
                reached[home] += weight_of(points, row)
                # The mark is the lower median's, then the upper median's, then out of reach.
                while reached[home] >= mark[home]:
                    result[home, column - first] += points.values[row, column] * 0.5
                    ends_found[home] += 1
                    upper = np.nextafter(mass[home] / 2 * (1 + BALANCE), np.inf)
                    mark[home] = upper if ends_found[home] == 1 else np.inf
                    waiting -= ends_found[home] == 2
            if waiting == 0:
                break
            for cluster in range(k):
                reached[cluster] = ahead[cluster]
