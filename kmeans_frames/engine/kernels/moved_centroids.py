"""When few of many centroids have moved far, a row need only be screened against those few.

Drift counts the longest step against every row, so one long step would make them all due.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.distances import rough_cost
from kmeans_frames.engine.kernels.integer_screen import AnyScreen, screen_for
from kmeans_frames.engine.kernels.jit import inlined, kernel
from kmeans_frames.engine.kernels.rows import PADDING, level_axis, or_one
from kmeans_frames.engine.kernels.screen import ROUND_DOWN, score_tile, two_best
from kmeans_frames.engine.kernels.simd import TILE, from_high_bits, high_bits
from kmeans_frames.engine.kernels.simd_memory import store_row
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

# A centroid has moved far if its step is at least this share of the longest.
FAR_STEP = 1 / 8
# Pruning a row takes about as long as screening it against this many centroids.
PRUNING_COST = 128


def prune_by_moved_centroids(
    points: Points,
    state: AssignmentState,
    table: Array,
    steps: Array,
    drift_before: Array,
    queue: Array,
    count: int,
) -> int:
    """Drop the queued rows that the few far-moved centroids cannot take, and count the rest."""
    moved_table = np.empty(table.shape, np.float64)
    moved, short_step = _list_moved(table, steps, moved_table)
    if moved == 0 or 2 * moved + PRUNING_COST >= len(table):
        return count
    screen = screen_for(points, moved_table[:moved])
    rows, margins = np.empty(count + PADDING, np.uint32), np.empty(count, np.float64)
    least_scores = np.empty(TILE, np.float32)
    return _prune(
        points,
        state,
        table,
        screen,
        steps,
        short_step,
        drift_before,
        queue[:count],
        rows,
        margins,
        least_scores,
    )


@kernel
def _list_moved(table: Array, steps: Array, moved_table: Array) -> tuple[int, float]:
    """Copy out the centroids that moved far. Return their number, and the longest other step."""
    longest = short_step = 0.0
    for step in steps:
        if step > longest:
            longest = step
    for step in steps:
        if short_step < step < FAR_STEP * longest:
            short_step = step
    moved = 0
    for cluster in range(len(table)):
        if steps[cluster] > short_step:
            for axis in range(table.shape[1]):
                moved_table[moved, axis] = table[cluster, axis]
            moved += 1
    return moved, short_step


@kernel
def _prune(
    points: Points,
    state: AssignmentState,
    table: Array,
    screen: AnyScreen,
    steps: Array,
    short_step: float,
    drift_before: Array,
    queue: Array,
    rows: Array,
    margins: Array,
    least_scores: Array,
) -> int:
    """Renew the margins of rows that are clear of the far-moved centroids; count the rest."""
    labels, _, _, drift, due_at, _, _ = state
    # The rows that still have a margin over the centroids that took short steps.
    count = 0
    for row in queue:
        label = np.uint32(labels[row])
        margin = from_high_bits(due_at[row]) - drift_before[label]
        margin -= (steps[label] + short_step) * (1 + 1e-9)
        rows[count], margins[count] = row, margin
        count += (margin > 0) & (steps[label] <= short_step)
    for position in range(count, count + PADDING):
        rows[position] = 0

    for position in range(count):
        if position % TILE == 0:
            score_tile(points, screen, rows, position)
            store_row(least_scores, 0, two_best(screen.scores, len(screen.table))[1])
        row = rows[position]
        label = np.uint32(labels[row])
        least = least_scores[position % TILE] * ROUND_DOWN / screen.cost_unit
        to_moved = math.sqrt(least) if points.squared else least
        margin = to_moved - _distance(points, np.intp(row), table, label)
        if 0 < margin < np.inf:  # a score that overflowed proves nothing
            margin = margin if margin < margins[position] else margins[position]
            due_at[row] = high_bits(drift[label] + margin)

    left = 0
    for row in queue:
        queue[left] = row
        left += due_at[row] <= high_bits(drift[np.uint32(labels[row])])
    return left


@inlined
def _distance(points: Points, row: Index, table: Array, cluster: Index) -> float:
    unit_scale = or_one(points.unit_scale, row)
    cost = rough_cost(points.values[row], unit_scale, table[cluster], points.squared)
    for span in range(len(points.spans)):
        cost += table[cluster, level_axis(points.spans, points.codes, row, span)]
    return math.sqrt(cost) if points.squared else cost
