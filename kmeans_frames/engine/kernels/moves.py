"""Kernels of the search's passes, which need each row's cost in its own and its next best cluster.

The screen bounds both for every row, and they are measured for the few rows where it matters.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.fixed import with_heavy_fixed
from kmeans_frames.engine.kernels.assign import reset_drift
from kmeans_frames.engine.kernels.centers import add_row
from kmeans_frames.engine.kernels.distances import cost_table, exact_cost, two_costs
from kmeans_frames.engine.kernels.integer_screen import AnyScreen, screen_for
from kmeans_frames.engine.kernels.jit import helper, inlined, kernel
from kmeans_frames.engine.kernels.rows import all_rows, level_axis, or_one
from kmeans_frames.engine.kernels.screen import (
    ROUND_DOWN,
    UNDERFLOW,
    score_tile,
    two_best,
    upper_bounds,
)
from kmeans_frames.engine.kernels.simd import TILE, absolute, high_bits, sqrt, to_lanes, where_less
from kmeans_frames.engine.kernels.simd_memory import load, load_row, store, store_row
from kmeans_frames.engine.moves import cost_per_weight, size_after
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, MIN_GAIN, AssignmentState

# The rows of an array of bounds: the most that a row costs in its own cluster; the least in any
# other; the cluster where that may be so; and the least in any third cluster.
OWN, ELSEWHERE, RIVAL, THIRD = range(4)


@jittable
def remove_least_useful(
    points: Points, state: AssignmentState, centroids: Array, cutoff: float, fixed: Array
) -> None:
    table, sums = cost_table(points, centroids), with_heavy_fixed(state.sums, centroids, fixed)
    bounds = bound_costs(points, state.labels, table, sums)
    scratch = np.zeros((2, len(table)), np.float64)
    _remove_least_useful(points, state, centroids, table, sums, bounds, cutoff, len(fixed), scratch)


@kernel
def _remove_least_useful(
    points: Points,
    state: AssignmentState,
    centroids: Array,
    table: Array,
    old_sums: Array,
    bounds: Array,
    cutoff: float,
    first_free: int,
    scratch: Array,
) -> None:
    labels, sums, _, drift, due_at, watch_until, _ = state
    size = len(labels)
    removed = _least_useful(points, labels, table, old_sums, bounds, cutoff, first_free, scratch)

    # The bounds give margins too, which spares the next assignment nearly every row.
    reset_drift(drift, watch_until)
    for head in range(0, size, TILE):
        left = size - head
        own, elsewhere = load(bounds[OWN], head, left), load(bounds[ELSEWHERE], head, left)
        shortfall = sqrt(own) - sqrt(elsewhere) if points.squared else own - elsewhere
        store(due_at, head, left, high_bits(where_less(shortfall, 0, absolute(shortfall), 0)))
    for row in range(size):
        if labels[row] == removed:
            _, rival, _ = _best_rival(points, row, np.intp(labels[row]), table, old_sums, bounds)
            add_row(points, row, sums, rival, 1.0)
            labels[row], due_at[row] = rival, 0
        labels[row] -= labels[row] > removed
    for cluster in range(len(table) - 1):
        old = cluster + (cluster >= removed)
        for axis in range(centroids.shape[1]):
            state.centroids[cluster, axis] = centroids[old, axis]
        for column in range(sums.shape[1]):
            sums[cluster, column] = sums[old, column]


@inlined
def _least_useful(
    points: Points,
    labels: Array,
    table: Array,
    sums: Array,
    bounds: Array,
    cutoff: float,
    first_free: int,
    scratch: Array,
) -> int:
    """Return the cluster whose rows would lose least. Only those that seem so are measured."""
    losses, is_measured = scratch[0], scratch[1]
    for row in range(len(labels)):
        elsewhere = bounds[ELSEWHERE, row]
        loss = (elsewhere if elsewhere < cutoff else cutoff) - bounds[OWN, row]
        losses[np.uint32(labels[row])] += loss * points.weights[row]
    while True:
        least = first_free
        for cluster in range(first_free, len(table)):
            if not losses[cluster] > -np.inf:
                losses[cluster] = -np.inf  # the screen overflowed
            if losses[cluster] < losses[least]:
                least = cluster
        if is_measured[least]:
            return least
        losses[least], is_measured[least] = 0.0, True
        for row in range(len(labels)):
            if labels[row] == least:
                own, _, elsewhere = _best_rival(
                    points, row, np.intp(labels[row]), table, sums, bounds
                )
                loss = (elsewhere if elsewhere < cutoff else cutoff) - own
                losses[least] += loss * points.weights[row]


@jittable
def hartigan_moves(points: Points, labels: Array, centroids: Array, sums: Array) -> float:
    table = cost_table(points, centroids.copy())
    if len(points.unit_scale):
        sums = sums.copy()
        _lengths_for_masses(sums)
    bounds = bound_costs(points, labels, table, sums)
    position = np.empty(table.shape[1], np.float64)
    return _hartigan_moves(points, labels, table, sums, bounds, position, sums.copy(), centroids)


@kernel
def _lengths_for_masses(sums: Array) -> None:
    """Put each cluster's size on a sphere, which is the length of its sum, in place of its mass."""
    for cluster in range(len(sums)):
        squares = 0.0
        for axis in range(sums.shape[1] - 2):
            squares += sums[cluster, axis] * sums[cluster, axis]
        sums[cluster, MASS] = math.sqrt(squares)


@kernel
def _hartigan_moves(
    points: Points,
    labels: Array,
    table: Array,
    old_sums: Array,
    bounds: Array,
    position: Array,
    sums: Array,
    centroids: Array,
) -> float:
    saved, is_spherical = 0.0, len(points.unit_scale) > 0
    for row in range(len(labels)):
        label, weight = np.intp(np.uint32(labels[row])), points.weights[row]
        mass = old_sums[label, MASS]
        if bounds[ELSEWHERE, row] * (mass - weight) > bounds[OWN, row] * mass:
            continue
        own, rival, elsewhere = _best_rival(points, row, label, table, old_sums, bounds)
        if elsewhere * (mass - weight) < own * mass:
            for axis in range(len(position)):
                position[axis] = points.values[row, axis] if axis < points.values.shape[1] else 0.0
                position[axis] *= or_one(points.unit_scale, row)
            for span in range(len(points.spans)):
                position[level_axis(points.spans, points.codes, row, span)] = points.heights[span]
            saved += _move_if_better(position, weight, label, rival, centroids, sums, is_spherical)
    return saved


@inlined
def _move_if_better(
    position: Array,
    weight: float,
    label: Index,
    rival: int,
    centroids: Array,
    sums: Array,
    is_spherical: bool,
) -> float:
    """Move a row's weight, and both means, if that still pays. Return the cost saved."""
    own = other = 0.0
    for axis in range(len(position)):
        from_own = position[axis] - centroids[label, axis]
        from_rival = position[axis] - centroids[rival, axis]
        own += from_own * from_own
        other += from_rival * from_rival
    own_size, rival_size = sums[label, MASS], sums[rival, MASS]
    left = size_after(own_size, -weight, own, is_spherical)
    joined = size_after(rival_size, weight, other, is_spherical)
    gain = cost_per_weight(own_size, left, -weight, own)
    loss = cost_per_weight(rival_size, joined, weight, other)
    if not loss < gain * (1 - MIN_GAIN):
        return 0.0
    for axis in range(len(position)):
        value, old_own, old_rival = position[axis], centroids[label, axis], centroids[rival, axis]
        if is_spherical:
            centroids[label, axis] = (old_own * own_size - value * weight) / left
            centroids[rival, axis] = (old_rival * rival_size + value * weight) / joined
        else:
            centroids[label, axis] -= (value - old_own) * (weight / left)
            centroids[rival, axis] += (value - old_rival) * (weight / joined)
    sums[label, MASS], sums[rival, MASS] = left, joined
    saved: float = weight * (gain - loss)
    return saved


@jittable
def bound_costs(points: Points, labels: Array, table: Array, sums: Array) -> Array:
    """Return (4, n) bounds. Where the screen overflows, a row's OWN is infinite or NaN."""
    bounds = np.empty((4, len(labels)), np.float64)
    _bound_costs(points, labels, sums, screen_for(points, table), all_rows(points), bounds)
    return bounds


@kernel
def _bound_costs(
    points: Points, labels: Array, sums: Array, screen: AnyScreen, rows: Array, bounds: Array
) -> None:
    size, k = len(labels), len(screen.table)
    per_cost, total_mass = 1 / screen.cost_unit, 0.0
    for cluster in range(k):
        total_mass += sums[cluster, MASS]
    per_mass = 1 / total_mass
    for head in range(0, size, TILE):
        score_tile(points, screen, rows, head)
        left, own = size - head, to_lanes(0, np.float32)
        own_labels = to_lanes(load(labels, head, left), np.float32)
        # Weights are taken as shares, to fit in float32, and rounded so that scores only fall.
        shares = to_lanes(load(points.weights, head, left) * per_mass + UNDERFLOW, np.float32)
        for cluster in range(k):
            scores, label_gap = load_row(screen.scores, cluster), absolute(own_labels - cluster)
            own = where_less(label_gap, 0.5, scores, own)
            if points.squared:
                share = sums[cluster, MASS] * per_mass
                share = share if share > UNDERFLOW else 0.0
                scores = scores * (to_lanes(share * ROUND_DOWN, np.float32) / (shares + share))
            store_row(screen.scores, cluster, where_less(label_gap, 0.5, np.inf, scores))
        rival, best, third = two_best(screen.scores, k)
        own = upper_bounds(screen, own)
        best, third = where_less(own, np.inf, best, 0), where_less(own, np.inf, third, 0)
        store(bounds[OWN], head, left, to_lanes(own, np.float64) * per_cost)
        store(bounds[ELSEWHERE], head, left, to_lanes(best, np.float64) * per_cost)
        store(bounds[RIVAL], head, left, rival)
        store(bounds[THIRD], head, left, to_lanes(third, np.float64) * per_cost)


@helper
def _best_rival(
    points: Points, row: int, label: Index, table: Array, sums: Array, bounds: Array
) -> tuple[float, int, float]:
    """Return a row's own cost, the other cluster that is cheapest to join, and the cost there."""
    rival, weight = int(bounds[RIVAL, row]), points.weights[row]
    own, least = two_costs(points, table, (row, label), (row, rival))
    if points.squared:
        least *= sums[rival, MASS] / (sums[rival, MASS] + weight)
    if least < bounds[THIRD, row] and rival != label:
        return own, rival, least
    rival, least = 0, np.inf
    for cluster in range(len(table)):
        cost = exact_cost(points, row, table, cluster)
        if points.squared:
            cost *= sums[cluster, MASS] / (sums[cluster, MASS] + weight)
        if cost < least and cluster != label:
            rival, least = cluster, cost
    return own, rival, least
