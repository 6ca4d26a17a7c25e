"""Kernels that add rows up by cluster."""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, step
from kmeans_frames.engine.kernels.rows import level_axis, unit_scale_of, weight_of
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import COUNT, MASS


@inner
def add_share(points: Points, row: Index, sums: Array, cluster: Index, sign: float) -> None:
    weight, unit_scale = sign * weight_of(points, row), unit_scale_of(points, row)
    for column in range(points.values.shape[1]):
        sums[cluster, column] += points.values[row, column] * unit_scale * weight
    for span in range(len(points.spans)):
        sums[cluster, level_axis(points, row, span)] += points.heights[span] * weight
    sums[cluster, MASS] += weight
    sums[cluster, COUNT] += sign


@kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    for row in range(len(labels)):
        add_share(points, row, sums, np.uint32(labels[row]), 1.0)


@step
def measure_rows(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k, width = len(centroids), points.values.shape[1]
    tally, squares = np.zeros((k, 3)), np.zeros((k, width))
    sums = np.zeros((k, centroids.shape[1] + 2))
    _measure_rows(points, labels, centroids, costs, distances, tally, sums, squares)
    return tally, sums, squares


@kernel
def _measure_rows(
    points: Points,
    labels: Array,
    centroids: Array,
    costs: Array,
    distances: Array,
    tally: Array,
    sums: Array,
    squares: Array,
) -> None:
    width = points.values.shape[1]
    for row in range(len(labels)):
        cluster, weight = np.uint32(labels[row]), weight_of(points, row)
        if weight > 0:
            add_share(points, row, sums, cluster, 1.0)
            distance, farthest = distances[row], tally[cluster, 2]
            tally[cluster, 0] += weight * costs[row]
            tally[cluster, 1] += weight * distance
            if distance > farthest:
                tally[cluster, 2] = distance
            unit_scale = unit_scale_of(points, row)
            for column in range(width):
                gap = points.values[row, column] * unit_scale - centroids[cluster, column]
                squares[cluster, column] += gap * gap * weight


@step
def means(points: Points, sums: Array, current: Array) -> Array:
    centers = current.copy()
    _means(points, sums, centers)
    return centers


@kernel
def _means(points: Points, sums: Array, result: Array) -> None:
    for cluster in range(len(result)):
        divisor = sums[cluster, MASS]
        if len(points.unit_scale):
            squares = 0.0
            for column in range(result.shape[1]):
                squares += sums[cluster, column] * sums[cluster, column]
            divisor = math.sqrt(squares)
        if divisor > 0 and sums[cluster, COUNT] > 0:
            for column in range(result.shape[1]):
                result[cluster, column] = sums[cluster, column] / divisor
