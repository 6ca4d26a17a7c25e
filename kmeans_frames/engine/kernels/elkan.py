"""Elkan's bounds, one for each row and centroid, which spare wide rows most of their screening.

In many dimensions margins are small, so Hamerly's one bound leaves most rows due. But each of
those is then in doubt between only a few centroids.
"""

import math
import weakref
from dataclasses import dataclass

import numpy as np

from kmeans_frames.engine.arrays import Array, Index, aligned_matrix
from kmeans_frames.engine.kernels.distances import rough_cost
from kmeans_frames.engine.kernels.integer_screen import RADIUS, IntegerScreen, PairBounds
from kmeans_frames.engine.kernels.jit import helper, kernel
from kmeans_frames.engine.kernels.rows import prefetch_row
from kmeans_frames.engine.kernels.screen import ROUND_DOWN, UNDERFLOW
from kmeans_frames.engine.kernels.simd import (
    TILE,
    add_pair_products,
    high_bits,
    least_lane,
    mask_not_above,
    sum_lanes,
    to_lanes,
    where_less,
)
from kmeans_frames.engine.kernels.simd_memory import append_masked, load_row
from kmeans_frames.engine.state import AssignmentState

# With fewer clusters, screening a row against every centroid is as fast as reading its bounds.
FEWEST_CLUSTERS = 28
# The first few moves are long, and many assignments, as in a trial's pruning, end among them.
MOVES_BEFORE_BOUNDS = 3
# One dot product alone costs about as much as this many in a tile.
PAIR_COST = 2
# Rows are prefetched this many places early.
AHEAD = 2


@dataclass
class _History:
    """How the centroids of one block's assignment have moved."""

    centroids: Array
    travel: Array
    """(k,) the length of each centroid's path."""
    moves: int = 0
    bounds: PairBounds | None = None


_histories: dict[int, _History] = {}
"""By the id of a state's labels, for as long as those live."""


def prune_by_elkan(
    state: AssignmentState, screen: IntegerScreen, queue: Array, count: int
) -> tuple[IntegerScreen, int]:
    """Drop the queued rows that keep their cluster, and count the rest.

    The screen that is returned renews the bounds of the rows that it scores.
    """
    k, width = screen.table.shape
    if not FEWEST_CLUSTERS <= k <= width:  # with more, bounds would take more memory than rows
        return screen, count
    history = _history_of(state)
    if history.moves < MOVES_BEFORE_BOUNDS:
        history.moves += 1
        return screen, count
    if history.bounds is None:
        lower = aligned_matrix(len(state.labels), k + -k % TILE, np.float32)
        lower[:, :k], lower[:, k:] = 0.0, np.inf
        history.bounds = PairBounds(lower, np.zeros(lower.shape[1], np.float32), screen.unit)
    _add_travel(screen.table, history.centroids, history.travel, history.bounds)
    screen = screen._replace(bounds=history.bounds)
    rivals = np.empty(history.bounds.lower.shape[1] + TILE, np.uint32)
    return screen, _prune(state, screen, queue[:count], rivals)


def _history_of(state: AssignmentState) -> _History:
    key = id(state.labels)
    if key not in _histories:
        weakref.finalize(state.labels, _histories.pop, key, None)
    if key not in _histories or len(_histories[key].travel) != len(state.centroids):
        _histories[key] = _History(state.centroids.copy(), np.zeros(len(state.centroids)))
    return _histories[key]


@kernel
def _add_travel(centroids: Array, previous: Array, travel: Array, bounds: PairBounds) -> None:
    for cluster in range(len(centroids)):
        step = math.sqrt(rough_cost(centroids[cluster], 1.0, previous[cluster], True))
        travel[cluster] = (travel[cluster] + step) * (1 + 1e-12)
        bounds.travel[cluster] = travel[cluster] * bounds.unit / ROUND_DOWN
        for axis in range(centroids.shape[1]):
            previous[cluster, axis] = centroids[cluster, axis]


@kernel
def _prune(state: AssignmentState, screen: IntegerScreen, queue: Array, rivals: Array) -> int:
    """Keep in the queue the rows that the bounds cannot settle, and return their number."""
    lower, travel, unit = screen.bounds
    k, left = len(screen.table), 0
    for position in range(len(queue)):
        if position + AHEAD < len(queue):
            prefetch_row(screen.rows.directions, queue[position + AHEAD])
            prefetch_row(lower, queue[position + AHEAD])
        row = queue[position]
        label, own = np.uint32(state.labels[row]), lower[row]
        least, most = _distance_between(screen, row, label)
        own[label] = np.inf

        # The rivals are listed, then measured, with few branches to mispredict.
        count: int = 0
        others = to_lanes(np.inf, np.float32)
        for tile in range(len(own) // TILE):
            bounds = load_row(own, tile) - load_row(travel, tile)
            count = append_masked(rivals, count, tile * TILE, mask_not_above(bounds, most))
            bounds = where_less(to_lanes(most, np.float32), bounds, bounds, np.inf)
            others = where_less(bounds, others, bounds, others)
        nearest = least_lane(others) * ROUND_DOWN
        if count * PAIR_COST >= k:  # the screen is quicker, so the row stays queued
            nearest, count = 0.0, 0
        for place in range(count):
            rival = rivals[place]
            distance, _ = _distance_between(screen, row, rival)
            own[rival] = (distance + travel[rival]) * ROUND_DOWN**2
            nearest = distance if distance < nearest else nearest
        own[label] = (least + travel[label]) * ROUND_DOWN**2

        # A row with no margin stays queued, and the screen gives it a new one.
        state.due_at[row] = high_bits(state.drift[label] + (nearest - most) / unit)
        queue[np.uintp(left)] = row
        left += not nearest > most
    return left


@helper
def _distance_between(screen: IntegerScreen, row: Index, cluster: Index) -> tuple[float, float]:
    """Return the least and the most that a row's distance from a centroid is, in bounds' units."""
    one, other = screen.rows.directions[row], screen.centroids.directions[cluster]
    products = to_lanes(0, np.int32)
    for tile in range(len(one) // TILE):
        products = add_pair_products(load_row(one, tile), load_row(other, tile), products)
    a = screen.rows.lengths[row] * screen.bounds.unit
    b = screen.centroids.lengths[cluster] * screen.bounds.unit
    cost = a * a + b * b - a * b * sum_lanes(products) * (2 / RADIUS**2)
    allowance = (a * a + b * b) * screen.error + UNDERFLOW
    least = math.sqrt(cost - allowance) if cost > allowance else 0.0
    return least if least < 1e30 else 1e30, math.sqrt(cost + allowance)
