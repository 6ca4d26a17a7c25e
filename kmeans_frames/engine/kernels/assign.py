"""The kernel of `reassign`, which avoids exact distances wherever they cannot matter.

1. A row's *margin* is how much nearer its centroid is than any other. The row is skipped until
   the centroids have *drifted* that far (Hamerly's bound, as one number for each row).
2. If only a few have moved far, a row that is clear of those `moved_centroids` is skipped too.
3. Wide rows are checked against only the centroids that their `elkan` bounds allow.
4. The rows that are left go through the `screen`.

Drift is compared by the upper 32 bits of its float64, which halves the memory that a test reads.
Dropping the rest only makes a row due sooner, and the range of exponents is kept.
"""

import math
from collections.abc import Callable

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.centers import add_row
from kmeans_frames.engine.kernels.distances import cost_table, rough_cost, two_costs
from kmeans_frames.engine.kernels.elkan import prune_by_elkan
from kmeans_frames.engine.kernels.integer_screen import (
    AnyScreen,
    IntegerScreen,
    is_wide,
    screen_for,
    screen_for_one_pass,
)
from kmeans_frames.engine.kernels.jit import Kernel, helper, inlined, kernel, substitute
from kmeans_frames.engine.kernels.moved_centroids import PRUNING_COST, prune_by_moved_centroids
from kmeans_frames.engine.kernels.rows import PADDING, all_rows, or_one
from kmeans_frames.engine.kernels.screen import (
    nearest_exact,
    new_screen,
)
from kmeans_frames.engine.kernels.simd import TILE, high_bits, mask_not_above
from kmeans_frames.engine.kernels.simd_memory import (
    SMALL_TABLE,
    append_masked,
    gather,
    gather_small,
    load_row,
)
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

FLOAT64_ROUNDING = 2.0**-53
# The watch list holds the rows that could fall due within this many steps like the last.
STEPS_WATCHED = 8
# Rows in their own order are tested about this many times as fast as listed ones.
IN_ORDER_SPEEDUP = 12
# When this share of the rows is due, all are assigned, and drift starts again from zero.
NEARLY_ALL = 0.9
# Rows are screened this many at a time, and then their labels and sums are updated.
BATCH = 256


def nearest_labels(points: Points, centroids: Array) -> Array:
    table = cost_table(points, centroids)
    screen = screen_for_one_pass(points, table)
    labels = np.empty(points.size + TILE, np.int32)
    margins, ceilings = np.empty(BATCH, np.float64), np.empty(TILE, np.float32)
    _nearest_labels(points, screen, all_rows(points)[: points.size], labels, margins, ceilings)
    return labels[: points.size]


@kernel
def _nearest_labels(
    points: Points, screen: AnyScreen, rows: Array, labels: Array, margins: Array, ceilings: Array
) -> None:
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        nearest_exact(points, screen, batch, labels[first:], margins, ceilings)


def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    if is_wide(points) or len(centroids) > PRUNING_COST:
        return reassign_in_steps(points, state, centroids)
    return _reassign(points, state, centroids)


def reassign_in_steps(
    points: Points, state: AssignmentState, centroids: Array
) -> tuple[int, float]:
    """Do what `reassign` does. Compiled, it has only the float32 screen, and does not `prune`."""
    k, size = len(centroids), len(points.values)
    steps, drift_before = np.empty(k, np.float64), state.drift.copy()
    queue, drift32 = np.empty(size + PADDING, np.uint32), np.empty(k + SMALL_TABLE, np.int32)
    count = _queue_due_rows(state, centroids, points.squared, steps, drift32, queue)
    if count == 0:
        return 0, 0.0
    table = cost_table(points, centroids)
    screen = screen_for(points, table)
    if state.labels[0] >= 0:
        screen, count = prune(points, state, screen, steps, drift_before, queue, count)
    labels, margins = np.empty(BATCH, np.uint32), np.empty(BATCH, np.float64)
    ceilings = np.empty(TILE, np.float32)
    return _assign_queue(points, state, screen, queue, count, labels, margins, ceilings)


@kernel
def _queue_due_rows(
    state: AssignmentState,
    centroids: Array,
    squared: bool,
    steps: Array,
    drift32: Array,
    queue: Array,
) -> int:
    """List the rows that are due, and count them. The first time, all are due and none listed.

    Late in a fit centroids hardly move, so only a watch list of rows is even tested.
    """
    step = _add_drift(state, centroids, squared, steps)
    labels, _, _, drift, due_at, watch_until, watch_list = state
    if labels[0] < 0:
        return len(labels)
    is_stale = False
    for cluster in range(len(drift)):
        has_run_out = drift[cluster] > watch_until[cluster]
        is_too_long = 0 < 4 * STEPS_WATCHED * step < watch_until[cluster] - drift[cluster]
        is_stale |= has_run_out | is_too_long
    longest_list = len(labels) // IN_ORDER_SPEEDUP
    if is_stale:
        for cluster in range(len(drift)):
            watch_until[cluster] = drift[cluster] + STEPS_WATCHED * step
        watch_list[0] = _list_due(
            labels, due_at, watch_until, drift32, watch_list[1:], longest_list
        )
    if watch_list[0] > longest_list:
        return _list_due(labels, due_at, drift, drift32, queue, len(labels))
    count = 0
    for position in range(watch_list[0]):
        row = watch_list[position + 1]
        queue[np.uintp(count)] = row
        count += due_at[row] <= high_bits(drift[np.uint32(labels[row])])
    return count


@inlined
def _add_drift(state: AssignmentState, centroids: Array, squared: bool, steps: Array) -> float:
    """Move the state to these centroids, and return the most that any margin narrowed.

    A margin narrows by at most its own centroid's step plus the longest step of any other.
    """
    k, width = centroids.shape
    longest, second_longest, fastest = 0.0, 0.0, 0
    for cluster in range(k):
        cost = rough_cost(centroids[cluster], 1.0, state.centroids[cluster], squared)
        for column in range(width):
            state.centroids[cluster, column] = centroids[cluster, column]
        steps[cluster] = step = math.sqrt(cost) if squared else cost
        if step > longest:
            longest, second_longest, fastest = step, longest, cluster
        elif step > second_longest:
            second_longest = step
    for cluster in range(k):
        drift = state.drift[cluster] + steps[cluster]
        drift += second_longest if cluster == fastest else longest
        state.drift[cluster] = drift * (1 + (width + 8) * FLOAT64_ROUNDING)  # lose no small step
    return longest + second_longest


@helper
def _list_due(
    labels: Array, due_at: Array, drift: Array, drift32: Array, rows: Array, most: int
) -> int:
    """List the rows that are due at this drift, and count them. Stop once they exceed `most`."""
    size, k = len(labels), len(drift)
    for cluster in range(k):
        drift32[cluster] = high_bits(drift[cluster])
    count: int = 0
    for tile in range(size // TILE):
        if k <= SMALL_TABLE:
            reached = gather_small(drift32, load_row(labels, tile))
        else:
            reached = gather(drift32, load_row(labels, tile))
        is_due = mask_not_above(load_row(due_at, tile), reached)
        count = append_masked(rows, count, tile * TILE, is_due)
        if count > most:
            return count
    for row in range(size // TILE * TILE, size):
        rows[np.uintp(count)] = row
        count += due_at[row] <= drift32[np.uint32(labels[row])]
    return count


@kernel
def _assign_queue(
    points: Points,
    state: AssignmentState,
    screen: AnyScreen,
    queue: Array,
    count: int,
    nearest: Array,
    margins: Array,
    ceilings: Array,
) -> tuple[int, float]:
    """Assign the first `count` rows of the queue, and return the rows moved and the cost saved."""
    labels, sums, _, drift, due_at, watch_until, _ = state
    if count > NEARLY_ALL * len(labels):
        reset_drift(drift, watch_until)  # or a long step would drown the short ones after it
        count = len(labels)
        for position in range(count):
            queue[position] = position
    for position in range(count, count + PADDING):
        queue[position] = 0

    moved, saved = 0, 0.0
    for first in range(0, count, BATCH):
        rows = queue[first : first + BATCH if first + BATCH < count else count]
        nearest_exact(points, screen, rows, nearest, margins, ceilings)
        for position in range(len(rows)):
            row, new = rows[position], nearest[position]
            due_at[row] = high_bits(drift[new] + margins[position])
            old = labels[row]
            if np.int32(new) == old:
                continue
            labels[row] = new
            moved += 1
            add_row(points, np.intp(row), sums, np.intp(new), 1.0)
            if old >= 0:
                add_row(points, np.intp(row), sums, np.intp(old), -1.0)
                before, after = two_costs(points, screen.table, (row, np.uint32(old)), (row, new))
                saved += (before - after) * or_one(points.weights, row)
    return moved, saved


@helper
def reset_drift(drift: Array, watch_until: Array) -> None:
    """Count drift from here, so that each row's `due_at` must be set to its margin."""
    for cluster in range(len(drift)):
        drift[cluster] = 0.0
        watch_until[cluster] = -np.inf


def prune(
    points: Points,
    state: AssignmentState,
    screen: AnyScreen,
    steps: Array,
    drift_before: Array,
    queue: Array,
    count: int,
) -> tuple[AnyScreen, int]:
    """Shorten the queue where that pays. Return the screen for the rest, and their number."""
    if len(steps) > PRUNING_COST:
        count = prune_by_moved_centroids(
            points, state, screen.table, steps, drift_before, queue, count
        )
    if isinstance(screen, IntegerScreen):
        return prune_by_elkan(state, screen, queue, count)
    return screen, count


# Most passes are so short that Python between the steps would leave threads waiting for its lock.
_reassign: Callable[..., tuple[int, float]] = Kernel(reassign_in_steps)
# `_reassign` serves narrow rows and few centroids, which need no integer screen and no pruning.
substitute(screen_for, new_screen)
substitute(prune, lambda points, state, screen, steps, drift_before, queue, count: (screen, count))
