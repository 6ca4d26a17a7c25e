"""The assignment kernel, which avoids exact distances wherever they cannot matter.

1. A row is skipped while its bound shows that it cannot have moved; see `bounds`.
2. If few centroids have moved far, a row that is still clear of those few is too; see `excuses`.
3. Rows that are still due are screened a tile at a time; see `screen`.
4. A row whose lead the screen cannot prove is settled in float64; see `verdicts`.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.bounds import add_travel, forget_travel, pad, queue_due
from kmeans_frames.engine.kernels.exact import table_for, two_costs
from kmeans_frames.engine.kernels.excuses import EXCUSE_COST, excuse
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import (
    inner,
    kernel,
    stand_in,
    step,
    subroutine,
)
from kmeans_frames.engine.kernels.rows import PADDING, every_row, weight_of
from kmeans_frames.engine.kernels.screen import new_screen
from kmeans_frames.engine.kernels.sums import add_share, add_up
from kmeans_frames.engine.kernels.verdicts import BATCH, judge, new_verdicts
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState


def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    """Excuses have a kernel of their own, since few fits should wait for it to compile."""
    return (_with_excuses if len(centroids) > EXCUSE_COST else _plainly)(points, state, centroids)


@kernel
def _plainly(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    queue, count = _due_rows(points, state, centroids, empty(len(centroids), np.float64))
    return _assign(
        points, state.labels, state.sums, state.travel, state.due, centroids, queue[:count]
    )


@kernel
def _with_excuses(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    steps, travel_before = empty(len(centroids), np.float64), state.travel.copy()
    queue, count = _due_rows(points, state, centroids, steps)
    if state.labels[0] >= 0:
        table = table_for(points, centroids)
        count = excuse(points, state, table, steps, travel_before, queue, count)
    return _assign(
        points, state.labels, state.sums, state.travel, state.due, centroids, queue[:count]
    )


stand_in(_plainly, reassign)


@step
def _due_rows(
    points: Points, state: AssignmentState, centroids: Array, steps: Array
) -> tuple[Array, int]:
    """A padded list of the rows to look at, and how many they are. Writes each centroid's step."""
    narrowed, size = add_travel(state, centroids, points.squared, steps), len(points.values)
    if state.labels[0] < 0:
        forget_travel(state.travel, state.horizon)
        return every_row(points), size
    queue = empty(size + PADDING, np.uint32)
    count = queue_due(state, narrowed, queue)
    pad(queue, count)
    return queue, count


@subroutine
def _assign(
    points: Points,
    labels: Array,
    sums: Array,
    travel: Array,
    due: Array,
    centroids: Array,
    queue: Array,
) -> tuple[int, float]:
    if len(queue) == 0:
        return 0, 0.0
    table, is_first = table_for(points, centroids), labels[0] < 0
    screen, verdicts, movers = new_screen(points, table), new_verdicts(), empty(BATCH, np.uint32)
    nearest, leads, moved, saved = verdicts.nearest, verdicts.leads, 0, 0.0
    for first in range(0, len(queue), BATCH):
        rows, moving = queue[first : first + BATCH], 0
        judge(points, screen, rows, verdicts)
        # This loop has no branch, which would be mispredicted for every row that moves.
        for place in range(len(rows)):
            row, movers[np.uintp(moving)] = rows[place], place
            due[row] = travel[nearest[place]] + leads[place]
            moving += nearest[place] != labels[row]
        moved += moving
        for mover in range(moving):
            row, new = rows[movers[mover]], nearest[movers[mover]]
            if not is_first:
                saved += _move(points, row, np.uint32(labels[row]), new, table, sums)
            labels[row] = new
    if is_first:
        add_up(points, labels, sums)
    return moved, saved


@inner
def _move(points: Points, row: int, old: Index, new: int, table: Array, sums: Array) -> float:
    """Carry a row's share of the sums to its new cluster; return the cost saved."""
    add_share(points, row, sums, new, 1.0)
    add_share(points, row, sums, old, -1.0)
    before, after = two_costs(points, row, table, old, new)
    return (before - after) * weight_of(points, row)
