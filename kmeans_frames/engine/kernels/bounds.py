"""Which rows an assignment must look at (Hamerly's bound, as one number for each row).

A row's *lead* is how much nearer its centroid is than any other. It cannot change cluster until
the centroids have travelled that far. Late in a fit they creep, so the rows that will soon fall
due are listed, and the others are not even tested.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.compiler import inner
from kmeans_frames.engine.state import AssignmentState

DOUBLE_ROUNDING = 2.0**-53
STEPS_WATCHED = 8
WORD = 64


@inner
def list_shifted(state: AssignmentState, centroids: Array, shifted: Array, travel: Array) -> int:
    """Note the travel so far, and which centroids have since moved; return how many have."""
    count = 0
    for cluster in range(len(centroids)):
        travel[cluster], shifted[count] = state.travel[cluster], cluster
        differs = False
        for column in range(centroids.shape[1]):
            differs |= centroids[cluster, column] != state.centroids[cluster, column]
        count += differs
    return count if state.labels[0] >= 0 else len(centroids)


@inner
def add_travel(state: AssignmentState, centroids: Array, squared: bool) -> float:
    """A lead narrows by at most its own centroid's step plus the longest step of any other.

    Returns the most that any lead narrowed.
    """
    k, width = centroids.shape
    longest, runner_up, leader = 0.0, 0.0, 0
    for cluster in range(k):
        step = 0.0
        for column in range(width):
            gap = centroids[cluster, column] - state.centroids[cluster, column]
            step += gap * gap if squared else abs(gap)
            state.centroids[cluster, column] = centroids[cluster, column]
        step = math.sqrt(step) if squared else step
        state.travel[cluster] += step
        runner_up = max(runner_up, min(longest, step))
        if step > longest:
            longest, leader = step, cluster
    for cluster in range(k):
        state.travel[cluster] += runner_up if cluster == leader else longest
        state.travel[cluster] *= 1 + (width + 8) * DOUBLE_ROUNDING  # never lose a small step
        if state.labels[0] < 0:
            state.travel[cluster] = 0.0  # after a first assignment, `due` is each row's lead
    return longest + runner_up


@inner
def watch(state: AssignmentState, step: float) -> Index:
    """Renew the list of watched rows if it has run out, or was far too long.

    Returns how many rows are to be tested.
    """
    labels, travel, horizon, watched = state.labels, state.travel, state.horizon, state.watched
    if labels[0] < 0:
        horizon[0] = -np.inf
        return len(labels)
    stale = False
    for cluster in range(len(travel)):
        stale |= travel[cluster] > horizon[cluster]
        stale |= 0 < 4 * STEPS_WATCHED * step < horizon[cluster] - travel[cluster]
    if stale:
        for cluster in range(len(travel)):
            horizon[cluster] = travel[cluster] + STEPS_WATCHED * step
        watched[0] = _select(state, horizon, False, 0, len(labels), watched, 1) - 1
    return np.intp(watched[0]) if _list_pays(state) else len(labels)


@inner
def queue_due(state: AssignmentState, first: int, last: int, queue: Array, queued: int) -> int:
    """Queue those that are due from a stretch of the watched rows; return the queue's length."""
    if state.horizon[0] < 0:
        for row in range(first, last):
            queue[np.uintp(queued + row - first)] = row
        return queued + last - first
    return _select(state, state.travel, _list_pays(state), first, last, queue, queued)


@inner
def _list_pays(state: AssignmentState) -> bool:
    """Rows in their own order are tested about three times as fast as listed ones."""
    return bool(3 * state.watched[0] < len(state.labels))


@inner
def _select(
    state: AssignmentState,
    travel: Array,
    listed: bool,
    first: int,
    last: int,
    chosen: Array,
    count: int,
) -> int:
    """Append the rows that are due at this travel, from a stretch of all or of the `listed` ones.

    Tests are gathered into the bits of a word, so that no branch or store waits for each one.
    """
    rows = state.watched[1:]
    for head in range(first, last, WORD):
        bits = np.uint64(0)
        for bit in range(np.uintp(min(WORD, last - head))):
            place = np.uintp(head) + np.uintp(bit)
            row = np.uintp(rows[place]) if listed else place
            is_due = state.due[row] <= travel[np.uint32(state.labels[row])]
            bits |= np.uint64(is_due) << np.uint64(bit)
        while bits:
            place = np.uintp(head) + trailing_zeros(bits)
            chosen[np.uintp(count)] = rows[place] if listed else place
            bits &= bits - np.uint64(1)
            count += 1
    return count
