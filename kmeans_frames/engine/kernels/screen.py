"""The assignment kernel, which avoids exact distances wherever they cannot matter.

1. A row is skipped while its bound shows that it cannot have moved; see `bounds`.
2. Rows that are due are screened a tile at a time in float32, allowing for its worst rounding.
3. A row whose lead the screen cannot prove is settled in float64.
"""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.kernels.bounds import add_travel, queue_due, watch
from kmeans_frames.engine.kernels.compiler import inner, kernel
from kmeans_frames.engine.kernels.exact import add_share, cost_of, stretch_of, weight_of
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
from kmeans_frames.engine.passes import Ledger
from kmeans_frames.engine.points import MANHATTAN, Array, Index, Points

NARROW = 2  # columns so few that single reads beat strips
GROUP = 4  # centroids scored together, so that each load of the tile serves several
BATCH = 2048  # rows tested against their bounds between runs of tiles
REACH = 2.0**30  # the largest screened centroid coordinate: far from overflow and underflow
SINGLE_ROUNDING, UNDERFLOW = 2.0**-24, 1e-30


class Screen(NamedTuple):
    """The centroids as the screen sees them: shifted to `origin` and multiplied by `unit`."""

    origin: Array
    unit: float
    error: float
    """Bounds a score's rounding, as a share of the row's size plus the centroid's."""
    factors: Array
    """(groups, d, GROUP) coordinates, times -2 unless Manhattan."""
    offsets: Array
    """(groups, GROUP) where each score starts; infinite for padding."""


@kernel
def reassign(points: Points, ledger: Ledger, centroids: Array) -> tuple[int, float]:
    width = points.values.shape[1]
    groups = (len(centroids) + GROUP - 1) // GROUP
    size = int(watch(ledger, add_travel(ledger, centroids, points.metric)))
    factors = np.empty((groups, width, GROUP), np.float32)
    offsets = np.empty((groups, GROUP), np.float32)
    origin, error = np.empty(width), 2 * (width + 8) * SINGLE_ROUNDING
    screen = Screen(origin, _choose_frame(points, centroids, origin), error, factors, offsets)
    _prepare(screen, centroids, points.metric)
    strips = np.empty(((width + STRIP - 1) // STRIP, TILE, STRIP), np.float32)
    tile = np.empty((len(strips) * STRIP, TILE), np.float32)
    scores, verdicts = np.empty((groups * GROUP, TILE), np.float32), np.empty((3, TILE), np.float32)
    queue = np.empty(BATCH + 2 * TILE, np.uint32)
    per_unit = 1 / screen.unit

    moved, saved, queued = 0, 0.0, 0
    for first in range(0, size, BATCH):
        last = min(first + BATCH, size)
        queued = queue_due(ledger, first, last, queue, queued)
        # One tile is held back, so that its rows can be prefetched.
        ready = queued if last == size else max(queued // TILE - 1, 0) * TILE
        for head in range(0, ready, TILE):
            filled = min(TILE, ready - head)
            if width <= NARROW:
                _gather_narrow(tile, points, screen, queue, head, queued - 1)
            else:
                _gather(strips, points, screen, queue, head, queued - 1)
                for square in range(len(tile) * TILE // STRIP**2):
                    turn(tile, strips, square)
            _screen(tile, screen, points.metric, scores, verdicts)
            for lane in range(filled):
                row = queue[np.uintp(head + lane)]
                nearest: Index = np.intp(verdicts[0, lane])
                lead = verdicts[1, lane] * per_unit
                if not lead > 0:
                    nearest = _settle(points, row, centroids, scores[:, lane], verdicts[2, lane])
                    lead = 0.0
                ledger.due[row] = ledger.travel[np.uintp(nearest)] + lead
                if nearest != ledger.labels[row]:
                    moved += 1
                    saved += _move(points, ledger, row, nearest)
        queued -= ready
        for place in range(queued):
            queue[place] = queue[ready + place]
    return moved, saved


@inner
def _choose_frame(points: Points, centroids: Array, origin: Array) -> float:
    """Set the screen's origin among the rows, and return its unit."""
    k, width = centroids.shape
    size = len(points.values)
    farthest = 1e-200
    for column in range(width):
        # The median of three rows is central enough, and no lone outlier can drag it away.
        a = points.values[0, column] * stretch_of(points, 0)
        b = points.values[size // 2, column] * stretch_of(points, size // 2)
        c = points.values[size - 1, column] * stretch_of(points, size - 1)
        origin[column] = max(min(a, b), min(max(a, b), c))
        for cluster in range(k):
            farthest = max(farthest, abs(centroids[cluster, column] - origin[column]))
    return REACH / farthest


@inner
def _prepare(screen: Screen, centroids: Array, metric: int) -> None:
    k, width = centroids.shape
    origin, unit, error, factors, offsets = screen
    manhattan = metric == MANHATTAN
    for cluster in range(len(factors) * GROUP):
        group, place, bulk = cluster // GROUP, cluster % GROUP, 0.0
        for column in range(width):
            coordinate = (centroids[min(cluster, k - 1), column] - origin[column]) * unit
            factors[group, column, place] = coordinate if manhattan else -2 * coordinate
            bulk += abs(coordinate) if manhattan else coordinate * coordinate
        offset = -error * bulk if manhattan else (1 - error) * bulk
        offsets[group, place] = offset if cluster < k else np.inf


@inner
def _gather(
    strips: Array, points: Points, screen: Screen, queue: Array, head: int, last: int
) -> None:
    """Read a tile's rows, repeating the last if they are too few, and ask for the next tile's."""
    width = points.values.shape[1]
    for lane in range(TILE):
        row, later = queue[min(head + lane, last)], queue[min(head + lane + TILE, last)]
        prefetch(points.values, np.intp(later) * width)
        factors = (stretch_of(points, row), screen.unit)
        for strip in range(len(strips)):
            column, slot = strip * STRIP, strip * TILE + lane
            prefetch(points.values, np.intp(later) * width + min(column + STRIP, width) - 1)
            copy_strip(strips, slot, points.values, row * width, screen.origin, column, factors)


@inner
def _gather_narrow(
    tile: Array, points: Points, screen: Screen, queue: Array, head: int, last: int
) -> None:
    for column in range(points.values.shape[1]):
        origin = screen.origin[column]
        for lane in range(TILE):
            row = queue[np.uintp(min(head + lane, last))]
            value = points.values[row, column] * stretch_of(points, row)
            tile[column, lane] = (value - origin) * screen.unit


@inner
def _screen(tile: Array, screen: Screen, metric: int, scores: Array, verdicts: Array) -> None:
    """Write each row's likely nearest centroid, its least lead, and the score that rules out."""
    for group in range(len(screen.factors)):
        _score_group(tile, screen, group, metric, scores)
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
        bulk = bulk + (magnitude(values) if metric == MANHATTAN else values * values)
    # With the row's part added, a score is a lower bound on its cost. The winner's size is at most
    # twice the row's size plus twice its cost, which bounds that cost from above.
    allowance = error * bulk + splat(np.float32(UNDERFLOW))
    row_part = (zero if metric == MANHATTAN else bulk) - allowance
    doubt = splat(np.float32(7)) * (allowance + error * magnitude(best + row_part))
    at_least, at_most = second + row_part, best + row_part + doubt
    if metric != MANHATTAN:
        at_least, at_most = root(at_least), root(at_most)
    store(verdicts, 0, nearest)
    store(verdicts, 1, at_least * splat(np.float32(1 - 8 * SINGLE_ROUNDING)) - at_most)
    store(verdicts, 2, best + doubt)


@inner
def _score_group(tile: Array, screen: Screen, group: int, metric: int, scores: Array) -> None:
    """Write the costs to a group of centroids, less a part that depends on the row alone."""
    factors, offsets = screen.factors[group], screen.offsets[group]
    a, b, c, d = splat(offsets[0]), splat(offsets[1]), splat(offsets[2]), splat(offsets[3])
    if metric == MANHATTAN:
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


@inner
def _settle(points: Points, row: int, centroids: Array, scores: Array, cutoff: float) -> Index:
    """The exactly nearest centroid, among those that the screen could not rule out."""
    least, nearest = np.inf, 0
    for cluster in range(len(centroids)):
        if not scores[cluster] > cutoff:  # also when the screen overflowed to NaN
            cost = cost_of(points, row, centroids, cluster)
            if cost < least:
                least, nearest = cost, cluster
    return nearest


@inner
def _move(points: Points, ledger: Ledger, row: int, new: Index) -> float:
    """Carry a row's share of the sums to its new cluster; return the cost saved."""
    old, weight = np.intp(ledger.labels[row]), weight_of(points, row)
    ledger.labels[row] = new
    add_share(points, row, ledger.sums[new], 1.0)
    if old < 0:
        return 0.0
    add_share(points, row, ledger.sums[old], -1.0)
    before = cost_of(points, row, ledger.centroids, old)
    return (before - cost_of(points, row, ledger.centroids, new)) * weight
