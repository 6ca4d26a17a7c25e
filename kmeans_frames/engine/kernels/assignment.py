"""The assignment kernel, which avoids exact distances wherever they cannot matter.

1. A row is skipped while its bound shows that it cannot have moved; see `bounds`.
2. If few centroids have moved, a row that is still clear of those few is excused.
3. Rows that are still due are screened a tile at a time; see `screen`.
4. A row whose lead the screen cannot prove is settled in float64.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.bounds import add_travel, pad, queue_due
from kmeans_frames.engine.kernels.exact import cost_of, table_for, two_costs
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, step, subroutine
from kmeans_frames.engine.kernels.internals.lanes import (
    TILE,
    if_less,
    lowest_bit,
    not_above,
    root,
    spread,
)
from kmeans_frames.engine.kernels.internals.memory import store
from kmeans_frames.engine.kernels.rows import PADDING, every_row, weight_of
from kmeans_frames.engine.kernels.screen import (
    CAUTION,
    Screen,
    at_most,
    new_screen,
    score,
    two_best,
)
from kmeans_frames.engine.kernels.sums import add_share, add_up
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

EXCUSE_COST = 64  # fetching a row and measuring its own distance, in screened centroids
BATCH = 256  # rows that are screened before their verdicts are acted on
# The verdicts on a row: the least by which its nearest centroid leads, and the least distance at
# which that centroid can be.
LEAD, FLOOR = range(2)


@kernel
def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    labels, sums, _, travel, due, horizon, _ = state
    table, steps, travel_before = table_for(points, centroids), np.empty(len(travel)), travel.copy()
    narrowed, is_first = add_travel(state, centroids, points.squared, steps), labels[0] < 0
    if is_first:
        queue, count = every_row(points), len(labels)
        for cluster in range(len(travel)):
            travel[cluster], horizon[cluster] = 0.0, -np.inf
    else:
        queue = np.empty(len(labels) + PADDING, np.uint32)
        count = queue_due(state, narrowed, queue)
        pad(queue, count)
        count = _excuse(points, state, table, steps, travel_before, queue, count)

    screen, moved, saved = new_screen(points, table), 0, 0.0
    nearest, movers = np.empty(BATCH, np.uint32), np.empty(BATCH, np.uint32)
    verdicts = np.empty((2, BATCH))
    for first in range(0, count, BATCH):
        rows, moving = queue[first : first + BATCH if first + BATCH < count else count], 0
        _judge(points, screen, rows, nearest, verdicts)
        # A loop without branches, which would go wrong for every row that moves.
        for place in range(len(rows)):
            row, movers[np.uintp(moving)] = rows[place], place
            due[row] = travel[nearest[place]] + verdicts[LEAD, place]
            moving += nearest[place] != labels[row]
        moved += moving
        for mover in range(moving):
            row, new = rows[movers[mover]], nearest[movers[mover]]
            old, labels[row] = np.uint32(labels[row]), new
            if not is_first:
                add_share(points, row, sums, new, 1.0)
                add_share(points, row, sums, old, -1.0)
                before, after = two_costs(points, row, table, old, new)
                saved += (before - after) * weight_of(points, row)
    if is_first:
        add_up(points, labels, sums)
    return moved, saved


@subroutine
def _judge(points: Points, screen: Screen, rows: Array, nearest: Array, verdicts: Array) -> None:
    """Write each row's exactly nearest centroid, and the verdicts on it."""
    k, per_unit = len(screen.table), 1 / screen.unit
    for head in range(0, len(rows), TILE):
        score(points, screen, rows, head)
        winner, floor, second = two_best(screen.scores, k)
        ceiling = cutoff = at_most(screen, floor)
        if points.squared:
            floor, second, ceiling = root(floor), root(second), root(ceiling)
        lead, tile = second * CAUTION - ceiling, head // TILE
        store(nearest, tile, winner)
        store(verdicts[LEAD], tile, spread(if_less(lead * -1, 0, lead, 0), np.float64) * per_unit)
        store(verdicts[FLOOR], tile, spread(floor * CAUTION, np.float64) * per_unit)
        doubts = not_above(lead, 0)
        store(screen.singles, 0, cutoff)  # the tile has been scored, so its room is free
        while doubts and head + lowest_bit(doubts) < len(rows):
            lane, doubts = lowest_bit(doubts), doubts & (doubts - 1)
            nearest[head + lane] = _settle(points, screen, rows[head + lane], lane)


@inner
def _settle(points: Points, screen: Screen, row: int, lane: int) -> int:
    """The exactly nearest centroid, among those whose scores are not above the cutoff."""
    least, nearest = np.inf, 0
    for cluster in range(len(screen.table)):
        if not screen.scores[cluster, lane] > screen.singles[0, lane]:  # also on overflow to NaN
            cost = cost_of(points, row, screen.table, cluster)
            if cost < least:
                least, nearest = cost, cluster
    return nearest


@step
def _excuse(
    points: Points,
    state: AssignmentState,
    table: Array,
    steps: Array,
    travel_before: Array,
    queue: Array,
    count: int,
) -> int:
    """Put off the rows that are clear of every moved centroid, and return how many are left.

    Such a row's lead over the other centroids still stands.
    """
    (k, width), shifted = table.shape, 0
    for cluster in range(k):
        shifted += steps[cluster] > 0
    if shifted == 0 or 2 * shifted + EXCUSE_COST >= k:
        return count
    rivals, shifted = np.empty((shifted, width)), 0
    for cluster in range(k):
        if steps[cluster] > 0:
            for axis in range(width):
                rivals[shifted, axis] = table[cluster, axis]
            shifted += 1
    screen, left = new_screen(points, rivals), 0
    nearest, verdicts = np.empty(BATCH, np.uint32), np.empty((2, BATCH))
    for first in range(0, count, BATCH):
        rows = queue[first : first + BATCH if first + BATCH < count else count]
        _judge(points, screen, rows, nearest, verdicts)
        for place in range(len(rows)):
            row = rows[place]
            home = np.uint32(state.labels[row])
            cost = cost_of(points, row, table, home)
            lead = verdicts[FLOOR, place] - (math.sqrt(cost) if points.squared else cost)
            old_lead = state.due[row] - travel_before[home]
            if lead > 0 and old_lead > 0:
                state.due[row] = state.travel[home] + (lead if lead < old_lead else old_lead)
            else:
                queue[left], left = row, left + 1
    return left
