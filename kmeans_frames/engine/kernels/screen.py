"""The screen: costs in float32, a tile of rows at a time, with a rigorous allowance for rounding.

A *score* is a lower bound on a cost, in the screen's own units. Scores prove most rows' nearest
centroid, and only the other rows are measured in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.kernels.distances import exact_cost, rough_cost
from kmeans_frames.engine.kernels.jit import HELPER_OPTIONS, helper, inlined, kernel
from kmeans_frames.engine.kernels.rows import (
    AHEAD,
    NARROW,
    fill_tile,
    level_axis,
    new_tile,
    or_one,
    prefetch_share,
)
from kmeans_frames.engine.kernels.simd import (
    TILE,
    Lanes,
    absolute,
    lowest_bit,
    mask_not_above,
    multiply_add,
    sqrt,
    to_lanes,
    where_less,
)
from kmeans_frames.engine.kernels.simd_memory import load_row, prefetch, store_row
from kmeans_frames.engine.points import Points

# Centroids are scored this many at a time, so that each load of the tile serves several.
GROUP = 4
# The farthest centroid is scaled to this distance, which is far from overflow and underflow.
FARTHEST = 2.0**30
FLOAT32_ROUNDING, UNDERFLOW = 2.0**-24, 1e-30
ROUND_DOWN = 1 - 8 * FLOAT32_ROUNDING
# Costs within this ratio may be put in another order by the order of their sums.
NEAR_TIE = 1 + 1e-9


class Screen(NamedTuple):
    """The centroids, shifted to `origin` and times `unit`, and scratch space to score rows in."""

    origin: Array
    unit: float
    """What distances are multiplied by, to suit float32."""
    cost_unit: float
    """What costs are multiplied by."""
    error: float
    """Bounds a score's rounding, as a share of the row's norm plus the centroid's."""
    largest_norm: float
    """The largest norm of any centroid; or infinity, which gives looser bounds."""
    table: Array
    """See `passes.cost_table`."""
    factors: Array
    """(groups * (d + 1), GROUP) coordinates, times -2 if squared; then where each score starts."""
    tile: Array
    tile32: Array
    """The tile in the screen's units. Its last row is each row's allowance for rounding."""
    scores: Array
    """(k, TILE), with k rounded up to a multiple of GROUP."""


@jittable
def new_screen(points: Points, table: Array) -> Screen:
    """Return a screen for the centroids of this cost table."""
    width = points.values.shape[1]
    groups = (len(table) + GROUP - 1) // GROUP
    origin, norms = np.empty(width, np.float64), np.empty(len(table), np.float64)
    factors = np.empty((groups * (width + 1), GROUP), np.float32)
    unit, cost_unit, error = _prepare_screen(points, table, origin, norms, factors)
    tile32 = np.empty((width + 1, TILE), np.float32)
    scores = np.empty((groups * GROUP, TILE), np.float32)
    return Screen(
        origin, unit, cost_unit, error, np.inf, table, factors, new_tile(points), tile32, scores
    )


@kernel
def _prepare_screen(
    points: Points, table: Array, origin: Array, norms: Array, factors: Array
) -> tuple[float, float, float]:
    """Fill in a screen's origin and factors, and return its unit, cost unit and error."""
    size, width = points.values.shape
    first, middle, last = size * 0, size // 2, size - 1  # a literal 0 would be compiled apart
    for column in range(width):
        # The median of three rows is central enough, and no lone outlier can drag it away.
        a = points.values[first, column] * or_one(points.unit_scale, first)
        b = points.values[middle, column] * or_one(points.unit_scale, middle)
        c = points.values[last, column] * or_one(points.unit_scale, last)
        origin[column] = b if (a < b) == (b < c) else c if (a < c) == (c < b) else a

    farthest = 1e-100
    for cluster in range(len(table)):
        norms[cluster] = rough_cost(origin, 1.0, table[cluster], points.squared)
        distance = math.sqrt(norms[cluster]) if points.squared else norms[cluster]
        if distance > farthest:
            farthest = distance
    for span in range(len(points.spans)):
        if points.heights[span] > farthest:
            farthest = points.heights[span]

    unit = FARTHEST / farthest
    error = 2 * (width + len(points.spans) + 8) * FLOAT32_ROUNDING
    if points.squared:
        cost_unit, factor, share_of_norm = unit * unit, -2 * unit, 1 - error
    else:
        cost_unit, factor, share_of_norm = unit, unit, -error
    for slot in range(len(factors) // (width + 1) * GROUP):
        cluster = slot if slot < len(table) else 0
        top, lane = slot // GROUP * (width + 1), slot % GROUP
        for column in range(width):
            factors[top + column, lane] = (table[cluster, column] - origin[column]) * factor
        factors[top + width, lane] = norms[cluster] * cost_unit * share_of_norm
    return unit, cost_unit, error


def score_tile(points: Points, screen: Any, rows: Array, head: int) -> None:
    """Write the scores of the rows that are listed from `head` on. Each screen overloads it."""
    raise NotImplementedError


@overload(score_tile, jit_options=HELPER_OPTIONS, strict=False)
def _for_float_screens(points: Any, screen: Any, rows: Any, head: Any) -> Any:
    return _score_tile if screen.instance_class is Screen else None


def _score_tile(points: Points, screen: Screen, rows: Array, head: int) -> None:
    origin, unit, cost_unit, error, _, table, factors, tile, tile32, scores = screen
    width = len(origin)
    fill_tile(tile, points.values, width, points.unit_scale, rows, head)
    norms = to_lanes(0, np.float32)
    for column in range(width):
        values = to_lanes((load_row(tile, column) - origin[column]) * unit, np.float32)
        store_row(tile32, column, values)
        norms = multiply_add(values, values, norms) if points.squared else norms + absolute(values)
    allowance = norms * error + UNDERFLOW
    store_row(tile32, width, allowance)
    row_part = norms - allowance if points.squared else allowance * -1

    groups = len(scores) // GROUP
    if width <= NARROW:
        for lane in range(TILE):
            offset = rows[np.uintp(head + AHEAD + lane)] * width
            prefetch(points.values, offset)
            prefetch(points.values, offset + width - 1)
    for group in range(groups):
        if width > NARROW:
            prefetch_share(points.values, rows, head + TILE, group, groups)
        _score_group(tile32, factors, group, points.squared, row_part, scores)

    level_unit = (1 - error) * cost_unit
    for span in range(len(points.spans)):
        for lane in range(TILE):
            axis = level_axis(points.spans, points.codes, np.intp(rows[head + lane]), span)
            for cluster in range(len(table)):
                scores[cluster, lane] += np.float32(table[cluster, axis] * level_unit)


@helper
def _score_group(
    tile32: Array, factors: Array, group: int, squared: bool, row_part: Lanes, scores: Array
) -> None:
    width = len(tile32) - 1
    own = factors[group * (width + 1) :]
    a, b = to_lanes(own[width, 0], np.float32), to_lanes(own[width, 1], np.float32)
    c, d = to_lanes(own[width, 2], np.float32), to_lanes(own[width, 3], np.float32)
    if squared:
        for column in range(width):
            values = load_row(tile32, column)
            a, b = multiply_add(values, own[column, 0], a), multiply_add(values, own[column, 1], b)
            c, d = multiply_add(values, own[column, 2], c), multiply_add(values, own[column, 3], d)
    else:
        for column in range(width):
            values = load_row(tile32, column)
            a, b = a + absolute(values - own[column, 0]), b + absolute(values - own[column, 1])
            c, d = c + absolute(values - own[column, 2]), d + absolute(values - own[column, 3])
    store_row(scores, group * GROUP, a + row_part)
    store_row(scores, group * GROUP + 1, b + row_part)
    store_row(scores, group * GROUP + 2, c + row_part)
    store_row(scores, group * GROUP + 3, d + row_part)


@helper
def two_best(scores: Array, k: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return each row's centroid of least score, that score, and the next least."""
    winner = number = to_lanes(0, np.float32)
    best = second = to_lanes(np.inf, np.float32)
    for cluster in range(k):
        rival = load_row(scores, cluster)
        loser = where_less(rival, best, best, rival)
        second = where_less(loser, second, loser, second)
        winner = where_less(rival, best, number, winner)
        best = where_less(rival, best, rival, best)
        number = number + 1
    return winner, best, second


@inlined
def upper_bounds(screen: Any, scores: Lanes) -> Lanes:
    """Return upper bounds on the costs that have these scores.

    A centroid's norm is at most the largest, and at most twice the row's plus twice its cost.
    """
    allowance = load_row(screen.tile32, len(screen.tile32) - 1)
    by_cost = (allowance + absolute(scores) * screen.error) * 7
    by_largest = (allowance + screen.largest_norm * screen.error) * 2.01
    return scores + where_less(by_largest, by_cost, by_largest, by_cost)


@inlined
def nearest_exact(
    points: Points, screen: Any, rows: Array, labels: Array, margins: Array, ceilings: Array
) -> None:
    """Write each listed row's exactly nearest centroid, and a lower bound on its margin.

    The rows are cut from a padded list. `ceilings` is scratch space for a tile.
    """
    per_unit = 1 / screen.unit
    for head in range(0, len(rows), TILE):
        score_tile(points, screen, rows, head)
        winner, best, second = two_best(screen.scores, len(screen.table))
        ceiling = upper_bounds(screen, best)
        store_row(ceilings, 0, ceiling)
        if points.squared:
            second, ceiling = sqrt(second), sqrt(ceiling)
        margin = second * ROUND_DOWN - ceiling
        proven = where_less(margin * -1, 0, margin, 0)
        store_row(labels, head // TILE, winner)
        store_row(margins, head // TILE, to_lanes(proven, np.float64) * per_unit)
        in_doubt = mask_not_above(margin, 0)
        while in_doubt and head + lowest_bit(in_doubt) < len(rows):
            lane = lowest_bit(in_doubt)
            in_doubt &= in_doubt - 1
            row = np.intp(rows[head + lane])
            labels[head + lane] = _nearest_in_float64(
                points, screen.table, screen.scores, row, lane, ceilings[lane]
            )


@helper
def _nearest_in_float64(
    points: Points, table: Array, scores: Array, row: Index, lane: int, ceiling: float
) -> int:
    """Return a row's nearest centroid, among those whose scores are not above the ceiling."""
    if len(points.spans) == 0:
        # On wide rows a sum in any order is ten times as fast, and settles all but near ties.
        least, second, nearest = np.inf, np.inf, 0
        unit_scale = or_one(points.unit_scale, row)
        for cluster in range(len(table)):
            if not scores[cluster, lane] > ceiling:
                cost = rough_cost(points.values[row], unit_scale, table[cluster], points.squared)
                if cost < least:
                    least, second, nearest = cost, least, cluster
                elif cost < second:
                    second = cost
        if second > least * NEAR_TIE:
            return nearest
    least, nearest = np.inf, 0
    for cluster in range(len(table)):
        if not scores[cluster, lane] > ceiling:  # also when the screen overflowed to NaN
            cost = exact_cost(points, row, table, cluster)
            if cost < least:
                least, nearest = cost, cluster
    return nearest
