"""The kernels of the search's own passes."""

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.alternatives import (
    ELSEWHERE,
    OWN,
    alternative_of,
    bound_alternatives,
)
from kmeans_frames.engine.kernels.bounds import forget_travel
from kmeans_frames.engine.kernels.exact import own_costs, table_for
from kmeans_frames.engine.kernels.internals.allocation import empty, zeros
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, step
from kmeans_frames.engine.kernels.internals.lanes import TILE, if_less, magnitude, root, shortened
from kmeans_frames.engine.kernels.internals.memory import read, write
from kmeans_frames.engine.kernels.rows import level_axis
from kmeans_frames.engine.kernels.sums import add_share
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, WORTHWHILE, AssignmentState


@step
def running_costs(points: Points, labels: Array, centroids: Array) -> Array:
    running = own_costs(points, labels, centroids)
    _accumulate(points, running)
    return running


@kernel
def _accumulate(points: Points, running: Array) -> None:
    total = 0.0
    for row in range(len(running)):
        running[row] = total = total + running[row] * points.weights[row]


@kernel
def dissolve_least_useful(
    points: Points, state: AssignmentState, centroids: Array, cutoff: float
) -> None:
    labels, sums, _, travel, due, horizon, _ = state
    size, table, masses = len(labels), table_for(points, centroids), sums.copy()
    bounds = bound_alternatives(points, labels, table, masses)
    dropped = _least_useful(points, labels, table, masses, bounds, cutoff)

    # The bounds are leads too, which spares the next assignment nearly every row.
    forget_travel(travel, horizon)
    for head in range(0, size, TILE):
        left = size - head
        own, elsewhere = read(bounds[OWN], head, left), read(bounds[ELSEWHERE], head, left)
        shortfall = root(own) - root(elsewhere) if points.squared else own - elsewhere
        write(due, head, left, shortened(if_less(shortfall, 0, magnitude(shortfall), 0)))
    for row in range(size):
        if labels[row] == dropped:
            _, rival, _ = alternative_of(points, row, dropped, table, masses, bounds)
            add_share(points, row, sums, rival, 1.0)
            labels[row], due[row] = rival, 0
        labels[row] -= labels[row] > dropped
    for cluster in range(len(table) - 1):
        source = cluster + (cluster >= dropped)
        for axis in range(centroids.shape[1]):
            state.centroids[cluster, axis] = centroids[source, axis]
        for column in range(sums.shape[1]):
            sums[cluster, column] = sums[source, column]


@step
def _least_useful(
    points: Points, labels: Array, table: Array, sums: Array, bounds: Array, cutoff: float
) -> int:
    """Usefulness is bounded from below, and measured only for the clusters that seem least."""
    usefulness, is_measured = zeros(len(table), np.float64), zeros(len(table), np.float64)
    for row in range(len(labels)):
        loss = _loss(bounds[OWN, row], bounds[ELSEWHERE, row], cutoff)
        usefulness[np.uint32(labels[row])] += loss * points.weights[row]
    while True:
        least = 0
        for cluster in range(len(table)):
            if not usefulness[cluster] > -np.inf:
                usefulness[cluster] = -np.inf  # the screen overflowed
            least = cluster if usefulness[cluster] < usefulness[least] else least
        if is_measured[least]:
            return least
        usefulness[least], is_measured[least] = 0.0, True
        for row in range(len(labels)):
            if labels[row] == least:
                own, _, elsewhere = alternative_of(points, row, least, table, sums, bounds)
                usefulness[least] += _loss(own, elsewhere, cutoff) * points.weights[row]


@inner
def _loss(own: float, elsewhere: float, cutoff: float) -> float:
    return (elsewhere if elsewhere < cutoff else cutoff) - own


@kernel
def exchange(points: Points, labels: Array, centroids: Array, sums: Array) -> float:
    table, moving = table_for(points, centroids.copy()), sums.copy()
    bounds, saved = bound_alternatives(points, labels, table, sums), 0.0
    position = empty(table.shape[1], np.float64)
    for row in range(len(labels)):
        home, weight = np.uint32(labels[row]), points.weights[row]
        mass = sums[home, MASS]
        if bounds[ELSEWHERE, row] * (mass - weight) > bounds[OWN, row] * mass:
            continue
        own, away, elsewhere = alternative_of(points, row, home, table, sums, bounds)
        if elsewhere * (mass - weight) < own * mass:
            for axis in range(len(position)):
                position[axis] = points.values[row, axis] if axis < points.values.shape[1] else 0.0
            for span in range(len(points.spans)):
                position[level_axis(points, row, span)] = points.heights[span]
            saved += _shift(position, weight, home, away, centroids, moving)
    return saved


@inner
def _shift(
    position: Array, weight: float, home: Index, away: int, centroids: Array, sums: Array
) -> float:
    """Move a row's weight, and both means, if that still pays. Returns the cost saved."""
    left, joined = sums[home, MASS] - weight, sums[away, MASS] + weight
    relief = burden = 0.0
    for axis in range(len(position)):
        from_home = position[axis] - centroids[home, axis]
        from_away = position[axis] - centroids[away, axis]
        relief, burden = relief + from_home * from_home, burden + from_away * from_away
    relief, burden = relief * sums[home, MASS] / left, burden * sums[away, MASS] / joined
    if left < WORTHWHILE * weight or not burden < relief * (1 - WORTHWHILE):
        return 0.0
    for axis in range(len(position)):
        centroids[home, axis] -= (position[axis] - centroids[home, axis]) * (weight / left)
        centroids[away, axis] += (position[axis] - centroids[away, axis]) * (weight / joined)
    sums[home, MASS], sums[away, MASS] = left, joined
    return float(weight * (relief - burden))
