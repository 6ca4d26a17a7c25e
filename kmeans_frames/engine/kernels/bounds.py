"""Which rows an assignment must look at (Hamerly's bound, as one number for each row).

A row's *lead* is how much nearer its centroid is than any other. It cannot change cluster until
the centroids have travelled that far. Late in a fit they creep, so the rows that will soon fall
due are listed, and the others are not even tested.

Travel is compared by the upper 32 bits of its float64, which halves the memory that a test reads.
Dropping the rest only makes a row due sooner, and the range of exponents is kept.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.exact import rough_cost
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import inner, subroutine
from kmeans_frames.engine.kernels.internals.lanes import TILE, not_above, shortened
from kmeans_frames.engine.kernels.internals.memory import (
    FEW,
    list_lanes,
    load,
    look_up,
    look_up_few,
)
from kmeans_frames.engine.kernels.rows import PADDING
from kmeans_frames.engine.state import AssignmentState

DOUBLE_ROUNDING = 2.0**-53
STEPS_WATCHED = 8
# Rows in their own order are tested about this many times as fast as listed ones.
IN_ORDER = 12


@inner
def add_travel(state: AssignmentState, centroids: Array, squared: bool, steps: Array) -> float:
    """A lead narrows by at most its own centroid's step plus the longest step of any other.

    Writes each step, and returns the most that any lead narrowed.
    """
    k, width = centroids.shape
    longest, runner_up, leader = 0.0, 0.0, 0
    for cluster in range(k):
        step = rough_cost(centroids[cluster], 1.0, state.centroids[cluster], squared)
        for column in range(width):
            state.centroids[cluster, column] = centroids[cluster, column]
        steps[cluster] = step = math.sqrt(step) if squared else step
        if step > longest:
            longest, runner_up, leader = step, longest, cluster
        elif step > runner_up:
            runner_up = step
    for cluster in range(k):
        travel = state.travel[cluster] + steps[cluster]
        travel += runner_up if cluster == leader else longest
        state.travel[cluster] = travel * (1 + (width + 8) * DOUBLE_ROUNDING)  # lose no small step
    return longest + runner_up


@inner
def forget_travel(travel: Array, horizon: Array) -> None:
    """Start again from here, with each row's lead as its `due`."""
    for cluster in range(len(travel)):
        travel[cluster], horizon[cluster] = 0.0, -np.inf


@inner
def is_due(state: AssignmentState, row: Index) -> bool:
    return bool(state.due[row] <= shortened(state.travel[np.uint32(state.labels[row])]))


@inner
def queue_due(state: AssignmentState, step: float, queue: Array) -> int:
    """List the rows that are due, and return how many they are. At first, all are, unlisted."""
    labels, _, _, travel, due, horizon, watched = state
    if labels[0] < 0:
        return len(labels)
    stale = False
    for cluster in range(len(travel)):
        stale |= travel[cluster] > horizon[cluster]
        stale |= 0 < 4 * STEPS_WATCHED * step < horizon[cluster] - travel[cluster]
    if stale:  # the list has run out, or was far too long
        for cluster in range(len(travel)):
            horizon[cluster] = travel[cluster] + STEPS_WATCHED * step
        watched[0] = _select(labels, due, horizon, watched[1:], len(labels) // IN_ORDER)
    if watched[0] > len(labels) // IN_ORDER:
        return _select(labels, due, travel, queue, len(labels))
    count = 0
    for place in range(watched[0]):
        queue[np.uintp(count)] = row = watched[place + 1]
        count += is_due(state, row)
    return count


@subroutine
def _select(labels: Array, due: Array, travel: Array, chosen: Array, most: int) -> int:
    """List the rows that are due at this travel, giving up once they are more than `most`."""
    size, k = len(labels), len(travel)
    count: int = 0
    marks = empty(k + FEW, np.int32)
    for cluster in range(k):
        marks[cluster] = shortened(travel[cluster])
    for tile in range(size // TILE):
        if k <= FEW:
            reached = look_up_few(marks, load(labels, tile))
        else:
            reached = look_up(marks, load(labels, tile))
        count = list_lanes(chosen, count, tile * TILE, not_above(load(due, tile), reached))
        if count > most:
            return count
    for row in range(size // TILE * TILE, size):
        chosen[np.uintp(count)] = row
        count += due[row] <= marks[np.uint32(labels[row])]
    return count


@inner
def pad(queue: Array, count: int) -> None:
    for place in range(count, count + PADDING):
        queue[place] = 0
