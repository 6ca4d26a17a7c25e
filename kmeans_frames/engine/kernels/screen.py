"""Costs in float32, a tile of rows at a time, allowing for the worst that rounding can do.

A *score* is a lower bound on a cost, in the screen's own units.
"""

import math
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.exact import rough_cost
from kmeans_frames.engine.kernels.internals.allocation import empty, zeros
from kmeans_frames.engine.kernels.internals.compiler import inner, step, subroutine
from kmeans_frames.engine.kernels.internals.lanes import (
    TILE,
    Lanes,
    if_less,
    magnitude,
    multiply_add,
    spread,
)
from kmeans_frames.engine.kernels.internals.memory import load, store
from kmeans_frames.engine.kernels.rows import (
    AHEAD,
    NARROW,
    ask_for,
    fill,
    level_axis,
    new_tile,
    unit_scale_of,
)
from kmeans_frames.engine.points import Points

GROUP = 4  # centroids scored together, so that each load of the tile serves several
REACH = 2.0**30  # the farthest screened centroid: far from overflow and underflow
SINGLE_ROUNDING, UNDERFLOW = 2.0**-24, 1e-30
CAUTION = 1 - 8 * SINGLE_ROUNDING


class Screen(NamedTuple):
    """Centroids as the screen sees them, shifted to `origin` and times `unit`, and room to work."""

    origin: Array
    unit: float
    cost_unit: float
    error: float
    """Bounds a score's rounding, as a share of the row's size plus the centroid's."""
    table: Array
    """See `passes.cost_table`."""
    factors: Array
    """(groups * (d + 1), GROUP) coordinates, times -2 if squared; then where each score starts."""
    tile: Array
    singles: Array
    """The tile in the screen's terms. Its last row is each row's allowance for rounding."""
    scores: Array
    """(k, TILE), and room for k to be a multiple of GROUP."""


@subroutine
def new_screen(points: Points, table: Array) -> Screen:
    k, width = len(table), points.values.shape[1]
    origin, bulks, farthest = _central_row(points), zeros(k + GROUP, np.float64), 1e-100
    for cluster in range(k):
        bulks[cluster] = bulk = rough_cost(origin, 1.0, table[cluster], points.squared)
        away = math.sqrt(bulk) if points.squared else bulk
        farthest = away if away > farthest else farthest
    for span in range(len(points.spans)):
        farthest = points.heights[span] if points.heights[span] > farthest else farthest
    unit, error = REACH / farthest, 2 * (width + len(points.spans) + 8) * SINGLE_ROUNDING
    cost_unit, slots = unit * unit if points.squared else unit, (k + GROUP - 1) // GROUP * GROUP
    factor, kept = (-2 * unit, 1 - error) if points.squared else (unit, -error)
    factors = empty((slots // GROUP * (width + 1), GROUP), np.float32)
    for slot in range(slots):
        own, centroid = factors[slot // GROUP * (width + 1) :], table[slot if slot < k else 0]
        for column in range(width):
            own[column, slot % GROUP] = (centroid[column] - origin[column]) * factor
        own[width, slot % GROUP] = bulks[slot] * cost_unit * kept
    singles, scores = empty((width + 1, TILE), np.float32), empty((slots, TILE), np.float32)
    return Screen(origin, unit, cost_unit, error, table, factors, new_tile(points), singles, scores)


@step
def _central_row(points: Points) -> Array:
    """The median of three rows is central enough, and no lone outlier can drag it away."""
    size, middle = len(points.values), empty(points.values.shape[1], np.float64)
    for column in range(len(middle)):
        a = points.values[0, column] * unit_scale_of(points, 0)
        b = points.values[size // 2, column] * unit_scale_of(points, size // 2)
        c = points.values[size - 1, column] * unit_scale_of(points, size - 1)
        middle[column] = b if (a < b) == (b < c) else c if (a < c) == (c < b) else a
    return middle


@inner
def score(points: Points, screen: Screen, rows: Array, head: int) -> None:
    """Score the tile of rows that are listed from `head` on."""
    origin, unit, cost_unit, error, table, factors, tile, singles, scores = screen
    fill(tile, points, rows, head)
    bulk = spread(0, np.float32)
    for column in range(len(origin)):
        values = spread((load(tile, column) - origin[column]) * unit, np.float32)
        store(singles, column, values)
        bulk = multiply_add(values, values, bulk) if points.squared else bulk + magnitude(values)
    allowance = bulk * error + UNDERFLOW
    store(singles, len(origin), allowance)
    row_part = bulk - allowance if points.squared else allowance * -1
    groups, ahead = len(scores) // GROUP, head + (AHEAD if len(origin) <= NARROW else TILE)
    for group in range(groups):
        # Asked for a few at a time, the next tile's rows arrive while this one is scored.
        lane = group
        while lane < TILE:
            ask_for(points, rows[np.uintp(ahead + lane)])
            lane += groups
        _score_group(singles, factors, group, points.squared, row_part, scores)
    shrunk = (1 - error) * cost_unit
    for span in range(len(points.spans)):
        for lane in range(TILE):
            axis = level_axis(points, rows[head + lane], span)
            for cluster in range(len(table)):
                scores[cluster, lane] += np.float32(table[cluster, axis] * shrunk)


@inner
def _score_group(
    singles: Array, factors: Array, group: int, squared: bool, row_part: Lanes, scores: Array
) -> None:
    width = len(singles) - 1
    own = factors[group * (width + 1) :]
    a, b = spread(own[width, 0], np.float32), spread(own[width, 1], np.float32)
    c, d = spread(own[width, 2], np.float32), spread(own[width, 3], np.float32)
    if squared:
        for column in range(width):
            values = load(singles, column)
            a, b = multiply_add(values, own[column, 0], a), multiply_add(values, own[column, 1], b)
            c, d = multiply_add(values, own[column, 2], c), multiply_add(values, own[column, 3], d)
    else:
        for column in range(width):
            values = load(singles, column)
            a, b = a + magnitude(values - own[column, 0]), b + magnitude(values - own[column, 1])
            c, d = c + magnitude(values - own[column, 2]), d + magnitude(values - own[column, 3])
    store(scores, group * GROUP, a + row_part)
    store(scores, group * GROUP + 1, b + row_part)
    store(scores, group * GROUP + 2, c + row_part)
    store(scores, group * GROUP + 3, d + row_part)


@inner
def two_best(scores: Array, k: int) -> tuple[Lanes, Lanes, Lanes]:
    """Each row's centroid of least score, that score, and the next."""
    winner = number = spread(0, np.float32)
    best = second = spread(np.inf, np.float32)
    for cluster in range(k):
        rival = load(scores, cluster)
        loser = if_less(rival, best, best, rival)
        second = if_less(loser, second, loser, second)
        winner, best = if_less(rival, best, number, winner), if_less(rival, best, rival, best)
        number = number + 1
    return winner, best, second


@inner
def at_most(screen: Screen, best: Lanes) -> Lanes:
    """Upper bounds on the costs that have these scores.

    A centroid's size is at most twice the row's size plus twice its cost.
    """
    allowance = load(screen.singles, len(screen.origin))
    return best + (allowance + magnitude(best) * screen.error) * 7
