"""The assignment kernel, which avoids exact distances wherever they cannot matter.

1. A row is skipped while its bound shows that it cannot have moved; see `bounds`.
2. If few centroids have moved far, a row that is still clear of those few is too; see `excuses`.
3. Rows that are still due are screened a tile at a time; see `screen`.
4. A row whose lead the screen cannot prove is settled in float64; see `verdicts`.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.bounds import add_travel, forget_travel, pad, queue_due
from kmeans_frames.engine.kernels.exact import table_for, two_costs
from kmeans_frames.engine.kernels.excuses import EXCUSE_COST, excuse
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel
from kmeans_frames.engine.kernels.rows import PADDING, every_row, weight_of
from kmeans_frames.engine.kernels.screen import new_screen
from kmeans_frames.engine.kernels.sums import add_share, add_up
from kmeans_frames.engine.kernels.verdicts import BATCH, judge, new_verdicts
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState


@kernel
def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    labels, sums, _, travel, due, _, _ = state
    table, steps, travel_before = table_for(points, centroids), np.empty(len(travel)), travel.copy()
    narrowed, is_first = add_travel(state, centroids, points.squared, steps), labels[0] < 0
    if is_first:
        queue, count = every_row(points), len(labels)
        forget_travel(travel, state.horizon)
    else:
        queue = np.empty(len(labels) + PADDING, np.uint32)
        count = queue_due(state, narrowed, queue)
        pad(queue, count)
        if len(table) > EXCUSE_COST:
            count = excuse(points, state, table, steps, travel_before, queue, count)
    if count == 0:
        return 0, 0.0

    screen, verdicts, movers = new_screen(points, table), new_verdicts(), np.empty(BATCH, np.uint32)
    nearest, moved, saved = verdicts.nearest, 0, 0.0
    for first in range(0, count, BATCH):
        rows, moving = queue[:count][first : first + BATCH], 0
        judge(points, screen, rows, verdicts)
        # This loop has no branch, which would be mispredicted for every row that moves.
        for place in range(len(rows)):
            row, movers[np.uintp(moving)] = rows[place], place
            due[row] = travel[nearest[place]] + verdicts.leads[place]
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
def _move(points: Points, row: int, old: int, new: int, table: Array, sums: Array) -> float:
    """Carry a row's share of the sums to its new cluster; return the cost saved."""
    add_share(points, row, sums, new, 1.0)
    add_share(points, row, sums, old, -1.0)
    before, after = two_costs(points, row, table, old, new)
    return (before - after) * weight_of(points, row)
