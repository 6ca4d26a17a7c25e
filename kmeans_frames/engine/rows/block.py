"""The `lloyd.Rows` of one block in memory. Its functions are also compiled, for the search."""

from dataclasses import dataclass

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.backend import has_sparse_form, jittable
from kmeans_frames.engine.passes import add_up, means, medians, own_costs, reassign
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, AssignmentState

# On a sphere, a cost under this is only the rounding of a row to unit length.
SAME_DIRECTION = 1e-26
# Levels whose weights are within this ratio differ only by rounding, and the first is taken.
AS_COMMON = 1 - 1e-9


@dataclass(frozen=True)
class Block:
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
            numeric_medians = medians(points, self.state.labels, mass, 0, len(points.ranking))
            return with_modes(points, sums, numeric_medians)
        return means(points, sums, current)

    @jittable
    def costliest(self) -> tuple[float, Array]:
        costs = self.costs()
        cost = costs[costs.argmax()]
        # Values, not positions, break ties, so that row order does not matter.
        row = greatest_row(self.points, np.flatnonzero(costs == cost))
        is_rounding = len(self.points.unit_scale) > 0 and cost < SAME_DIRECTION
        return 0.0 if is_rounding else cost, row

    @jittable
    def costs(self) -> Array:
        """Return each row's cost in its cluster."""
        return own_costs(self.points, self.state.labels, self.state.centroids)


@jittable
def new_block(points: Points, k: int) -> Block:
    """Return a block whose rows are not yet assigned."""
    size, width = points.values.shape[0], width_of(points)
    labels, due_at = np.empty(size, np.int32), np.empty(size, np.int32)
    labels.fill(-1)
    sums, centroids = np.zeros((k, width + 2), np.float64), np.zeros((k, width), np.float64)
    drift, watch_until = np.zeros(k, np.float64), np.zeros(k, np.float64)
    watch_list = np.empty(size + 1, np.uint32)
    state = AssignmentState(labels, sums, centroids, drift, due_at, watch_until, watch_list)
    return Block(points, state)


@jittable
def assigned(points: Points, centroids: Array) -> Block:
    """Return a block whose rows have been given their nearest centroids."""
    block = new_block(points, len(centroids))
    block.assign(centroids)
    return block


@jittable
def without_last(block: Block) -> Block:
    """Return the same block, less a last cluster that has no rows."""
    labels, sums, centroids, drift, due_at, watch_until, watch_list = block.state
    state = AssignmentState(
        labels, sums[:-1], centroids[:-1], drift[:-1], due_at, watch_until[:-1], watch_list
    )
    return Block(block.points, state)


@jittable
def is_presorted(points: Points) -> bool:
    """Return whether the points have a `ranking`, which means that centres are medians."""
    return bool(points.ranking.shape[1] > 0)


@jittable
def with_modes(points: Points, sums: Array, numeric_medians: Array) -> Array:
    """Return centres that have these medians, and each category's commonest level."""
    centers = np.zeros((len(numeric_medians), width_of(points)), np.float64)
    for cluster in range(len(numeric_medians)):
        for axis in range(numeric_medians.shape[1]):
            centers[cluster, axis] = numeric_medians[cluster, axis]
        for span in range(len(points.spans)):
            mode = points.spans[span, 0]
            for axis in range(mode, points.spans[span, 1]):
                if sums[cluster, axis] * AS_COMMON > sums[cluster, mode]:
                    mode = axis
            centers[cluster, mode] = points.heights[span]
    return centers


@jittable
def width_of(points: Points) -> int:
    """Return `points.width`, since compiled code cannot read a property."""
    return int(points.spans[-1, 1] if len(points.spans) else points.values.shape[1])


@has_sparse_form
def greatest_row(points: Points, rows: Array) -> Array:
    """Return the coordinates of whichever of these rows sorts last."""
    greatest = rows[0]
    for row in rows:
        if _comes_after(points, row, greatest):
            greatest = row
    return row_at(points, greatest)


@jittable
def row_at(points: Points, row: Index) -> Array:
    """Return one row's coordinates."""
    unit_scale = points.unit_scale[row] if len(points.unit_scale) else 1.0
    coordinates = np.zeros(width_of(points), np.float64)
    for axis in range(points.values.shape[1]):
        coordinates[axis] = np.float64(points.values[row, axis]) * unit_scale
    for span in range(len(points.spans)):
        coordinates[points.spans[span, 0] + points.codes[row, span]] = points.heights[span]
    return coordinates


@jittable
def _comes_after(points: Points, row: Index, other: Index) -> bool:
    """Return whether a row has the greater coordinate on the first axis where they differ."""
    for axis in range(points.values.shape[1]):
        if points.values[row, axis] != points.values[other, axis]:
            return bool(points.values[row, axis] > points.values[other, axis])
    for span in range(len(points.spans)):
        if points.codes[row, span] != points.codes[other, span]:
            return bool(points.codes[row, span] < points.codes[other, span])
    return False
