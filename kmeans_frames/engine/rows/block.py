"""One block of rows in memory, as Lloyd sees it."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array, Index, empty, extremes, places_of, zeros
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.passes import add_up, means, medians, own_costs, reassign
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, AssignmentState

SAME_DIRECTION = 1e-26
# Levels whose weights are within this ratio differ only by rounding, and the first is taken.
AS_COMMON = 1 - 1e-9


class Block(NamedTuple):
    """Points and their current assignment. See `lloyd.Rows`."""

    points: Points
    state: AssignmentState

    @jittable
    def assign(self, centroids: Array) -> tuple[int, float]:
        return reassign(self.points, self.state, centroids)

    @jittable
    def recount(self, centroids: Array) -> None:
        self.assign(centroids)
        self.state.sums.fill(0.0)
        add_up(self.points, self.state.labels, self.state.sums)

    @jittable
    def sums(self) -> Array:
        return self.state.sums

    @jittable
    def centers(self, current: Array) -> Array:
        points, sums = self.points, self.state.sums
        if is_presorted(points):
            mass = sums[:, MASS].copy()
            middles = medians(points, self.state.labels, mass, 0, len(points.ranking))
            return with_modes(points, sums, middles)
        return means(points, sums, current)

    @jittable
    def costliest(self) -> tuple[float, Array]:
        costs = self.costs()
        _, worst = extremes(costs)
        # Values, not positions, break ties, so that row order does not matter.
        for row in places_of(costs, costs[worst]):
            worst = row if _comes_after(self.points, row, worst) else worst
        is_rounding = len(self.points.unit_scale) > 0 and costs[worst] < SAME_DIRECTION
        return 0.0 if is_rounding else costs[worst], row_at(self.points, worst)

    @jittable
    def costs(self) -> Array:
        return own_costs(self.points, self.state.labels, self.state.centroids)


@jittable
def new_block(points: Points, k: int) -> Block:
    return Block(points, new_state(points, k))


@jittable
def new_state(points: Points, k: int) -> AssignmentState:
    size, width = len(points.values), width_of(points)
    labels, due = empty(size, np.int32), empty(size, np.int32)
    labels.fill(-1)
    sums, centroids = zeros((k, width + 2), np.float64), zeros((k, width), np.float64)
    travel, horizon = zeros(k, np.float64), zeros(k, np.float64)
    return AssignmentState(
        labels, sums, centroids, travel, due, horizon, empty(size + 1, np.uint32)
    )


@jittable
def assigned(points: Points, centroids: Array) -> Block:
    """A block whose rows have been given their nearest centroids."""
    block = new_block(points, len(centroids))
    block.assign(centroids)
    return block


@jittable
def without_last(block: Block) -> Block:
    """The same block, less a last cluster that has no rows."""
    labels, sums, centroids, travel, due, horizon, watched = block.state
    state = AssignmentState(
        labels, sums[:-1], centroids[:-1], travel[:-1], due, horizon[:-1], watched
    )
    return Block(block.points, state)


@jittable
def is_presorted(points: Points) -> bool:
    """Whether the points are ready to have medians for centres."""
    return bool(points.ranking.shape[1] > 0)


@jittable
def with_modes(points: Points, sums: Array, middles: Array) -> Array:
    """Centres of these medians and each category's commonest level, which medians may not give."""
    centers = zeros((len(middles), width_of(points)), np.float64)
    for cluster in range(len(middles)):
        for axis in range(middles.shape[1]):
            centers[cluster, axis] = middles[cluster, axis]
        for span in range(len(points.spans)):
            mode = points.spans[span, 0]
            for axis in range(mode, points.spans[span, 1]):
                mode = axis if sums[cluster, axis] * AS_COMMON > sums[cluster, mode] else mode
            centers[cluster, mode] = points.heights[span]
    return centers


@jittable
def width_of(points: Points) -> int:
    return int(points.spans[-1, 1] if len(points.spans) else points.values.shape[1])


@jittable
def row_at(points: Points, row: Index) -> Array:
    """One row's coordinates."""
    unit_scale = points.unit_scale[row] if len(points.unit_scale) else 1.0
    coordinates = zeros(width_of(points), np.float64)
    for axis in range(points.values.shape[1]):
        coordinates[axis] = np.float64(points.values[row, axis]) * unit_scale
    for span in range(len(points.spans)):
        coordinates[points.spans[span, 0] + points.codes[row, span]] = points.heights[span]
    return coordinates


@jittable
def _comes_after(points: Points, row: Index, other: Index) -> bool:
    """Whether a row has the greater coordinate on the first axis where they differ."""
    for axis in range(points.values.shape[1]):
        if points.values[row, axis] != points.values[other, axis]:
            return bool(points.values[row, axis] > points.values[other, axis])
    for span in range(len(points.spans)):
        if points.codes[row, span] != points.codes[other, span]:
            return bool(points.codes[row, span] < points.codes[other, span])
    return False
