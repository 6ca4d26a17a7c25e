"""Distances in float32, a tile of rows at a time, allowing for the worst that rounding can do."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.compiler import inner
from kmeans_frames.engine.kernels.exact import level_axis, unit_scale_of
from kmeans_frames.engine.kernels.lanes import (
    TILE,
    if_less,
    load,
    magnitude,
    multiply_add,
    root,
    splat,
    store,
)
from kmeans_frames.engine.kernels.strips import STRIP, copy_strip, prefetch, turn
from kmeans_frames.engine.points import Points

NARROW = 2  # columns so few that single reads beat strips
GROUP = 4  # centroids scored together, so that each load of the tile serves several
REACH = 2.0**30  # the largest screened centroid coordinate: far from overflow and underflow
SINGLE_ROUNDING, UNDERFLOW = 2.0**-24, 1e-30
# The verdicts on a row: its likely nearest centroid, the least by which that one leads, the score
# above which a centroid is ruled out, and the least distance at which any centroid can be.
NEAREST, LEAD, CUTOFF, FLOOR = range(4)


class Screen(NamedTuple):
    """The centroids as the screen sees them: shifted to `origin` and multiplied by `unit`."""

    origin: Array
    unit: float
    error: float
    factors: Array
    """(groups, d, GROUP) coordinates, times -2 unless Manhattan."""
    offsets: Array
    """(groups, GROUP) where each score starts; infinite for padding."""


@inner
def choose_frame(points: Points, centroids: Array, origin: Array) -> float:
    """Set the screen's origin among the rows, and return its unit."""
    k, (size, width) = len(centroids), points.values.shape
    farthest = 1e-200
    for span in range(len(points.spans)):
        farthest = max(farthest, points.heights[span])
    for column in range(width):
        # The median of three rows is central enough, and no lone outlier can drag it away.
        a = points.values[0, column] * unit_scale_of(points, 0)
        b = points.values[size // 2, column] * unit_scale_of(points, size // 2)
        c = points.values[size - 1, column] * unit_scale_of(points, size - 1)
        origin[column] = max(min(a, b), min(max(a, b), c))
        for cluster in range(k):
            farthest = max(farthest, abs(centroids[cluster, column] - origin[column]))
    return REACH / farthest


@inner
def prepare(screen: Screen, centroids: Array, chosen: Array, count: int, squared: bool) -> None:
    """Put the first `count` of the chosen centroids on the screen."""
    origin, unit, error, factors, offsets = screen
    for slot in range(len(factors) * GROUP):
        group, place, bulk = slot // GROUP, slot % GROUP, 0.0
        cluster = chosen[min(slot, count - 1)]
        for column in range(len(origin)):
            coordinate = (centroids[cluster, column] - origin[column]) * unit
            factors[group, column, place] = -2 * coordinate if squared else coordinate
            bulk += coordinate * coordinate if squared else abs(coordinate)
        offset = (1 - error) * bulk if squared else -error * bulk
        offsets[group, place] = offset if slot < count else np.inf


@inner
def error_of(points: Points) -> float:
    """Bounds a score's rounding, as a share of the row's size plus the centroid's."""
    return 2 * (points.values.shape[1] + len(points.spans) + 8) * SINGLE_ROUNDING


@inner
def gather(
    tile: Array, strips: Array, points: Points, screen: Screen, queue: Array, head: int, last: int
) -> None:
    """Read a tile's rows, repeating the last if they are too few, and ask for the next tile's."""
    width = points.values.shape[1]
    if width <= NARROW:
        _gather_narrow(tile, points, screen, queue, head, last)
        return
    for lane in range(TILE):
        row, later = queue[min(head + lane, last)], queue[min(head + lane + TILE, last)]
        prefetch(points.values, np.intp(later) * width)
        factors = (unit_scale_of(points, row), screen.unit)
        for strip in range(len(strips)):
            column, slot = strip * STRIP, strip * TILE + lane
            prefetch(points.values, np.intp(later) * width + min(column + STRIP, width) - 1)
            copy_strip(strips, slot, points.values, row * width, screen.origin, column, factors)
    for square in range(len(tile) * TILE // STRIP**2):
        turn(tile, strips, square)


@inner
def _gather_narrow(
    tile: Array, points: Points, screen: Screen, queue: Array, head: int, last: int
) -> None:
    for column in range(points.values.shape[1]):
        origin = screen.origin[column]
        for lane in range(TILE):
            row = queue[np.uintp(min(head + lane, last))]
            value = points.values[row, column] * unit_scale_of(points, row)
            tile[column, lane] = (value - origin) * screen.unit


@inner
def score(tile: Array, screen: Screen, squared: bool, scores: Array) -> None:
    for group in range(len(screen.factors)):
        _score_group(tile, screen, group, squared, scores)


@inner
def add_levels(
    scores: Array, points: Points, screen: Screen, table: Array, chosen: Array, rows: Array
) -> None:
    """Add each category's term to the scores of the chosen centroids."""
    shrunk = (1 - screen.error) * (screen.unit if points.squared else 1.0)
    for span in range(len(points.spans)):
        for lane in range(min(TILE, len(rows))):
            axis = level_axis(points, rows[lane], span)
            for slot in range(len(scores)):
                scores[slot, lane] += np.float32(table[chosen[slot], axis] * screen.unit * shrunk)


@inner
def judge(tile: Array, screen: Screen, squared: bool, scores: Array, verdicts: Array) -> None:
    """Write the verdicts on each row."""
    nearest = zero = splat(np.float32(0))
    best = second = splat(np.float32(np.inf))
    for cluster in range(len(scores)):
        score = load(scores, cluster)
        loser = if_less(score, best, best, score)
        second = if_less(loser, second, loser, second)
        nearest = if_less(score, best, splat(np.float32(cluster)), nearest)
        best = if_less(score, best, score, best)

    error = splat(np.float32(screen.error))
    bulk = zero
    for column in range(len(screen.origin)):
        values = load(tile, column)
        bulk = bulk + (values * values if squared else magnitude(values))
    # With the row's part added, a score is a lower bound on its cost. The winner's size is at most
    # twice the row's size plus twice its cost, which bounds that cost from above.
    allowance = error * bulk + splat(np.float32(UNDERFLOW))
    row_part = (bulk if squared else zero) - allowance
    doubt = splat(np.float32(7)) * (allowance + error * magnitude(best + row_part))
    floor, at_least, at_most = best + row_part, second + row_part, best + row_part + doubt
    if squared:
        floor, at_least, at_most = root(floor), root(at_least), root(at_most)
    caution = splat(np.float32(1 - 8 * SINGLE_ROUNDING))
    store(verdicts, NEAREST, nearest)
    store(verdicts, LEAD, at_least * caution - at_most)
    store(verdicts, CUTOFF, best + doubt)
    store(verdicts, FLOOR, floor * caution)


@inner
def _score_group(tile: Array, screen: Screen, group: int, squared: bool, scores: Array) -> None:
    """Write the costs to a group of centroids, less a part that depends on the row alone."""
    factors, offsets = screen.factors[group], screen.offsets[group]
    a, b, c, d = splat(offsets[0]), splat(offsets[1]), splat(offsets[2]), splat(offsets[3])
    if not squared:
        for column in range(len(factors)):
            values = load(tile, column)
            a = a + magnitude(values - splat(factors[column, 0]))
            b = b + magnitude(values - splat(factors[column, 1]))
            c = c + magnitude(values - splat(factors[column, 2]))
            d = d + magnitude(values - splat(factors[column, 3]))
    else:
        for column in range(len(factors)):
            values = load(tile, column)
            a = multiply_add(values, splat(factors[column, 0]), a)
            b = multiply_add(values, splat(factors[column, 1]), b)
            c = multiply_add(values, splat(factors[column, 2]), c)
            d = multiply_add(values, splat(factors[column, 3]), d)
    store(scores, group * GROUP, a)
    store(scores, group * GROUP + 1, b)
    store(scores, group * GROUP + 2, c)
    store(scores, group * GROUP + 3, d)
