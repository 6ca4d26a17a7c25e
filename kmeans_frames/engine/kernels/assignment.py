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
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, stand_in, step
from kmeans_frames.engine.kernels.internals.lanes import shortened
from kmeans_frames.engine.kernels.rows import PADDING, every_row, weight_of
from kmeans_frames.engine.kernels.screen import new_screen
from kmeans_frames.engine.kernels.sums import add_share, add_up
from kmeans_frames.engine.kernels.verdicts import BATCH, judge, new_verdicts
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

# When this share of the rows is due, all are judged, and travel starts again from zero.
NEARLY_ALL = 0.9


def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    """Excuses have a kernel of their own, since few fits should wait for it to compile."""
    return (_with_excuses if len(centroids) > EXCUSE_COST else _plainly)(points, state, centroids)


@kernel
def _plainly(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    steps, queue = empty(len(centroids), np.float64), _new_queue(points)
    count = queue_due(state, add_travel(state, centroids, points.squared, steps), queue)
    return _assign(points, state, centroids, queue, count)


@kernel
def _with_excuses(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    steps, queue = empty(len(centroids), np.float64), _new_queue(points)
    before = state.travel.copy()
    count = queue_due(state, add_travel(state, centroids, points.squared, steps), queue)
    if state.labels[0] >= 0:
        count = excuse(points, state, table_for(points, centroids), steps, before, queue, count)
    return _assign(points, state, centroids, queue, count)


stand_in(_plainly, reassign)


@step
def _new_queue(points: Points) -> Array:
    return empty(len(points.values) + PADDING, np.uint32)


@step
def _assign(
    points: Points, state: AssignmentState, centroids: Array, queue: Array, count: int
) -> tuple[int, float]:
    """Judge the first `count` rows of the queue."""
    labels, sums, _, travel, due, horizon, _ = state
    if count == 0:
        return 0, 0.0
    if count > NEARLY_ALL * len(labels):
        forget_travel(travel, horizon)  # or a long step would drown the short ones after it
        queue, count = every_row(points), len(labels)
    pad(queue, count)
    table, is_first = table_for(points, centroids), labels[0] < 0
    screen, verdicts = new_screen(points, table), new_verdicts()
    nearest, leads, moved, saved = verdicts.nearest, verdicts.leads, 0, 0.0
    for first in range(0, count, BATCH):
        rows = queue[first : first + BATCH if first + BATCH < count else count]
        judge(points, screen, rows, verdicts)
        for place in range(len(rows)):
            row, new = rows[place], nearest[place]
            due[row] = shortened(travel[new] + leads[place])
            if new != labels[row]:
                if not is_first:
                    saved += _move(points, row, np.uint32(labels[row]), new, table, sums)
                labels[row], moved = new, moved + 1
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
