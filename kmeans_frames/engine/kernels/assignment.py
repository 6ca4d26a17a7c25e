"""The assignment kernel, which avoids exact distances wherever they cannot matter.

1. A row is skipped while its bound shows that it cannot have moved; see `bounds`.
2. If few centroids have moved, a row that is still clear of those few is excused.
3. Rows that are still due are screened a tile at a time; see `screen`.
4. A row whose lead the screen cannot prove is settled in float64.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.bounds import add_travel, list_shifted, queue_due, watch
from kmeans_frames.engine.kernels.compiler import inner, kernel
from kmeans_frames.engine.kernels.exact import add_share, cost_of, table_for, weight_of
from kmeans_frames.engine.kernels.lanes import TILE
from kmeans_frames.engine.kernels.screen import (
    CUTOFF,
    FLOOR,
    GROUP,
    LEAD,
    NEAREST,
    Screen,
    add_levels,
    choose_frame,
    error_of,
    gather,
    judge,
    prepare,
    score,
)
from kmeans_frames.engine.kernels.strips import STRIP
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

BATCH = 2048  # rows tested against their bounds between runs of tiles
EXCUSE_COST = 64  # fetching a row and measuring its own distance, in screened centroids


@kernel
def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    k, width, table = len(centroids), points.values.shape[1], table_for(points, centroids)
    rivals, travel_before = np.empty(k, np.uint32), np.empty(k)
    shifted = list_shifted(state, centroids, rivals, travel_before)
    size = int(watch(state, add_travel(state, centroids, points.squared)))

    origin = np.empty(width)
    unit = choose_frame(points, centroids, origin)
    per_unit = 1 / unit
    strips = np.empty(((width + STRIP - 1) // STRIP, TILE, STRIP), np.float32)
    tile = np.empty((len(strips) * STRIP, TILE), np.float32)
    verdicts = np.empty((4, TILE), np.float32)
    queue = np.empty(BATCH + 2 * TILE, np.uint32)

    moved, saved = 0, 0.0
    few_shifted = shifted > 0 and 2 * shifted + EXCUSE_COST < k
    # Both sweeps share one loop, so that the screen is compiled once.
    for excusing in (True, False):
        if excusing and not few_shifted:
            continue
        if not excusing:
            for cluster in range(k):
                rivals[cluster] = cluster
        count = shifted if excusing else k
        groups = (count + GROUP - 1) // GROUP
        factors = np.empty((groups, width, GROUP), np.float32)
        screen = Screen(
            origin, unit, error_of(points), factors, np.empty((groups, GROUP), np.float32)
        )
        prepare(screen, centroids, rivals, count, points.squared)
        scores, queued = np.empty((groups * GROUP, TILE), np.float32), 0

        for first in range(0, size, BATCH):
            last = min(first + BATCH, size)
            queued = queue_due(state, first, last, queue, queued)
            # One tile is held back, so that its rows can be prefetched.
            ready = queued if last == size else max(queued // TILE - 1, 0) * TILE
            for head in range(0, ready, TILE):
                gather(tile, strips, points, screen, queue, head, queued - 1)
                score(tile, screen, points.squared, scores)
                add_levels(scores[:count], points, screen, table, rivals, queue[head:ready])
                judge(tile, screen, points.squared, scores, verdicts)
                for lane in range(min(TILE, ready - head)):
                    row = queue[np.uintp(head + lane)]
                    if excusing:
                        floor = verdicts[FLOOR, lane] * per_unit
                        _excuse(points, state, table, row, floor, travel_before)
                        continue
                    nearest: Index = np.intp(verdicts[NEAREST, lane])
                    lead = verdicts[LEAD, lane] * per_unit
                    if not lead > 0:
                        cutoff, lead = verdicts[CUTOFF, lane], 0.0
                        nearest = _settle(points, row, table, scores[:, lane], cutoff)
                    state.due[row] = state.travel[np.uintp(nearest)] + lead
                    if nearest != state.labels[row]:
                        moved += 1
                        saved += _move(points, state, table, row, nearest)
            queued -= ready
            for place in range(queued):
                queue[place] = queue[ready + place]
    return moved, saved


@inner
def _excuse(
    points: Points,
    state: AssignmentState,
    table: Array,
    row: int,
    floor: float,
    travel_before: Array,
) -> None:
    """Put off a row if no moved centroid is within `floor`: its lead over the rest still stands."""
    home = np.uint32(state.labels[row])
    cost = cost_of(points, row, table, home)
    lead = floor - (math.sqrt(cost) if points.squared else cost)
    if lead > 0:
        state.due[row] = state.travel[home] + min(lead, state.due[row] - travel_before[home])


@inner
def _settle(points: Points, row: int, table: Array, scores: Array, cutoff: float) -> Index:
    """The exactly nearest centroid, among those that the screen could not rule out."""
    least, nearest = np.inf, 0
    for cluster in range(len(table)):
        if not scores[cluster] > cutoff:  # also when the screen overflowed to NaN
            cost = cost_of(points, row, table, cluster)
            if cost < least:
                least, nearest = cost, cluster
    return nearest


@inner
def _move(points: Points, state: AssignmentState, table: Array, row: int, new: Index) -> float:
    """Carry a row's share of the sums to its new cluster; return the cost saved."""
    old, weight = np.intp(state.labels[row]), weight_of(points, row)
    state.labels[row] = new
    add_share(points, row, state.sums[new], 1.0)
    if old < 0:
        return 0.0
    add_share(points, row, state.sums[old], -1.0)
    before = cost_of(points, row, table, old)
    return (before - cost_of(points, row, table, new)) * weight
