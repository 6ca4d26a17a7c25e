"""Kernels that add rows up by cluster, and find the clusters' means and medians."""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.kernels.jit import helper, kernel
from kmeans_frames.engine.kernels.rows import level_axis, or_one
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import COUNT, MASS, WEIGHT_ROUNDING

# Medians are sought in runs of this many rows.
RUN = 1024


@helper
def add_row(points: Points, row: Index, sums: Array, cluster: Index, sign: float) -> None:
    """Add a row to a cluster's sums, or with a sign of -1 take it away."""
    weight = sign * or_one(points.weights, row)
    unit_scale = or_one(points.unit_scale, row)
    for column in range(points.values.shape[1]):
        sums[cluster, column] += points.values[row, column] * unit_scale * weight
    for span in range(len(points.spans)):
        axis = level_axis(points.spans, points.codes, row, span)
        sums[cluster, axis] += points.heights[span] * weight
    sums[cluster, MASS] += weight
    sums[cluster, COUNT] += sign


@kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    for row in range(len(labels)):
        add_row(points, row, sums, np.intp(np.uint32(labels[row])), 1.0)


def tally_rows(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k = len(centroids)
    totals = np.zeros((k, 3))
    sums = np.zeros((k, points.width + 2))
    squares = np.zeros((k, points.values.shape[1]))
    _tally_rows(points, labels, centroids, costs, distances, totals, sums, squares)
    return totals, sums, squares


@kernel
def _tally_rows(
    points: Points,
    labels: Array,
    centroids: Array,
    costs: Array,
    distances: Array,
    totals: Array,
    sums: Array,
    squares: Array,
) -> None:
    for row in range(len(labels)):
        cluster, weight = np.intp(np.uint32(labels[row])), or_one(points.weights, row)
        if weight > 0:
            add_row(points, row, sums, cluster, 1.0)
            totals[cluster, 0] += weight * costs[row]
            totals[cluster, 1] += weight * distances[row]
            if distances[row] > totals[cluster, 2]:
                totals[cluster, 2] = distances[row]
            unit_scale = or_one(points.unit_scale, row)
            for column in range(points.values.shape[1]):
                gap = points.values[row, column] * unit_scale - centroids[cluster, column]
                squares[cluster, column] += gap * gap * weight


@jittable
def means(points: Points, sums: Array, current: Array) -> Array:
    centers = current.copy()
    _means(sums, len(points.unit_scale) > 0, centers)
    return centers


@kernel
def _means(sums: Array, is_spherical: bool, centers: Array) -> None:
    k, width = centers.shape
    for cluster in range(k):
        divisor = sums[cluster, MASS]
        if is_spherical:
            squares = 0.0
            for column in range(width):
                squares += sums[cluster, column] * sums[cluster, column]
            divisor = math.sqrt(squares)
        if divisor > 0 and sums[cluster, COUNT] > 0:
            for column in range(width):
                centers[cluster, column] = sums[cluster, column] / divisor


@jittable
def medians(points: Points, labels: Array, mass: Array, first: int, last: int) -> Array:
    k = len(mass)
    result, scratch = np.empty((k, last - first), np.float64), np.empty((4, k), np.float64)
    run_labels, counts = np.empty(RUN, np.uint32), np.zeros(k, np.uint32)
    _medians(points, labels, mass, first, scratch, run_labels, counts, result)
    return result


@kernel
def _medians(
    points: Points,
    labels: Array,
    mass: Array,
    first: int,
    scratch: Array,
    run_labels: Array,
    counts: Array,
    result: Array,
) -> None:
    """Walk once through each column's order, adding up each cluster's weight."""
    k = len(mass)
    reached, after_run, goal, medians_found = scratch[0], scratch[1], scratch[2], scratch[3]
    for column in range(first, first + result.shape[1]):
        for cluster in range(k):
            reached[cluster] = after_run[cluster] = medians_found[cluster] = 0.0
            result[cluster, column - first] = 0.0
            goal[cluster] = mass[cluster] / 2 * (1 - WEIGHT_ROUNDING)
        unfinished = k
        for start in range(0, len(labels), RUN):
            # Few runs hold a median, so each is first only counted.
            rows = points.ranking[column, start : start + RUN]
            for position in range(len(rows)):  # a loop of their own lets scattered reads overlap
                run_labels[position] = labels[np.uint32(rows[position])]
            if len(points.weights):
                for position in range(len(rows)):
                    after_run[run_labels[position]] += points.weights[np.uint32(rows[position])]
            else:  # each sum waits for the last, and integers are quick
                for position in range(len(rows)):
                    counts[run_labels[position]] += 1
            has_median = False
            for cluster in range(k):
                after_run[cluster] += counts[cluster]
                counts[cluster] = 0
                has_median |= after_run[cluster] >= goal[cluster]
            if has_median:
                for position in range(len(rows)):
                    row, label = np.intp(rows[position]), run_labels[position]
                    reached[label] += or_one(points.weights, row)
                    # The goal is the lower median's, then the upper median's, then out of reach.
                    while reached[label] >= goal[label]:
                        result[label, column - first] += points.values[row, column] * 0.5
                        medians_found[label] += 1
                        if medians_found[label] == 1:
                            upper = mass[label] / 2 * (1 + WEIGHT_ROUNDING)
                            goal[label] = math.nextafter(upper, np.inf)
                        else:
                            goal[label] = np.inf
                            unfinished -= 1
            if unfinished == 0:
                break
            for cluster in range(k):
                reached[cluster] = after_run[cluster]
