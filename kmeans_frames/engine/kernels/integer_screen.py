"""The screen for wide rows, in 16-bit integers: twice the multiply-adds, and half the memory.

A row less the origin is kept as its length and its direction. The direction is rounded to integers
of length RADIUS, so a dot product fits in 32 bits, and is off by a known share of the two lengths.
"""

import math
import weakref
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from kmeans_frames.engine.arrays import ABSENT, Array, aligned_matrix, read_only
from kmeans_frames.engine.kernels.distances import rough_cost
from kmeans_frames.engine.kernels.jit import HELPER_OPTIONS, helper, kernel
from kmeans_frames.engine.kernels.rows import all_rows, fill_tile, or_one, prefetch_share
from kmeans_frames.engine.kernels.screen import (
    FARTHEST,
    FLOAT32_ROUNDING,
    GROUP,
    ROUND_DOWN,
    UNDERFLOW,
    Screen,
    new_screen,
    score_tile,
)
from kmeans_frames.engine.kernels.simd import (
    TILE,
    add_pair_products,
    mask_not_above,
    rint,
    sqrt,
    to_lanes,
    where_less,
)
from kmeans_frames.engine.kernels.simd_memory import (
    SIDE,
    append_masked,
    load,
    load_row,
    store,
    store_row,
)
from kmeans_frames.engine.points import Points

# The widths for which it is faster than the float32 screen, and precise enough.
WIDTHS = range(64, 2**14)
# With fewer clusters, a rounded copy of the rows is not worth its time and memory.
FEWEST_CLUSTERS, FEWEST_CLUSTERS_FOR_ONE_PASS = 8, 64
# Rounding lengthens a direction by under 64, and a component must stay below 2**15.
RADIUS = 32_700
# The origin is the median of about this many rows.
ORIGIN_ROWS = 63


class Quantized(NamedTuple):
    """Vectors less an origin, as lengths and directions."""

    origin: Array
    lengths: Array
    directions: Array
    """(n, at least d / 2) int32, each of which holds two int16 components."""


class PairBounds(NamedTuple):
    """Lower bounds on the distance from each row to each centroid, for `elkan`."""

    lower: Array
    """(n, k padded) float32: a bound, plus its centroid's travel when it was found."""
    travel: Array
    """(k padded,) float32: the length of each centroid's path."""
    unit: float
    """What distances are multiplied by, to suit float32."""


NO_BOUNDS = PairBounds(np.empty((0, 0), np.float32), np.empty(0, np.float32), 1.0)


class IntegerScreen(NamedTuple):
    """The fields from `unit` on are as in `Screen`."""

    rows: Quantized
    centroids: Quantized
    bounds: PairBounds
    tile: Array
    unit: float
    cost_unit: float
    error: float
    largest_norm: float
    table: Array
    tile32: Array
    scores: Array


AnyScreen = Screen | IntegerScreen

_quantized_rows: dict[int, Quantized] = {}
"""By the id of an array of values, for as long as that lives."""


def is_wide(points: Points) -> bool:
    """Return whether these points get the integer screen."""
    is_dense_numeric = isinstance(points.values, np.ndarray) and len(points.spans) == 0
    return is_dense_numeric and points.squared and points.values.shape[1] in WIDTHS


def screen_for(points: Points, table: Array) -> AnyScreen:
    """Return the screen for one of many passes, with the centroids of this cost table."""
    is_repaid = len(table) >= FEWEST_CLUSTERS or id(points.values) in _quantized_rows
    if is_wide(points) and is_repaid:
        return _integer_screen(points, table)
    return new_screen(points, table)


def screen_for_one_pass(points: Points, table: Array) -> AnyScreen:
    """Return the screen for rows that will not be seen again."""
    if is_wide(points) and len(table) >= FEWEST_CLUSTERS_FOR_ONE_PASS:
        return _integer_screen(points, table)
    return new_screen(points, table)


def _integer_screen(points: Points, table: Array) -> IntegerScreen:
    rows = _quantize_once(points)
    centroids = _quantize(read_only(table), ABSENT, rows.origin)
    farthest = max(float(centroids.lengths.max()), 1e-100)
    unit = FARTHEST / farthest
    # Each component of a direction is off by at most a half.
    off_by = math.sqrt(points.values.shape[1]) / 2 / RADIUS
    return IntegerScreen(
        rows=rows,
        centroids=centroids,
        bounds=NO_BOUNDS,
        tile=aligned_matrix(rows.directions.shape[1] + SIDE, TILE, np.int32),
        unit=unit,
        cost_unit=unit * unit,
        error=2 * off_by + off_by**2 + 32 * FLOAT32_ROUNDING,
        largest_norm=FARTHEST**2,
        table=table,
        tile32=np.empty((1, TILE), np.float32),
        scores=np.empty((len(table) + GROUP, TILE), np.float32),
    )


def rows_maybe_below(points: Points, centroids: Array, caps: Array) -> Array | None:
    if not is_wide(points):
        return None
    rows = all_rows(points)
    listed = np.empty(len(rows), np.uint32)
    return listed[: _list_below(points, _integer_screen(points, centroids), rows, caps, listed)]


@kernel
def _list_below(points: Points, screen: AnyScreen, rows: Array, caps: Array, listed: Array) -> int:
    """List the rows that may cost less than their caps in some cluster, and count them."""
    count: int = 0
    for head in range(0, len(caps), TILE):
        score_tile(points, screen, rows, head)
        left = len(caps) - head
        limits = to_lanes(load(caps, head, left) * (screen.cost_unit / ROUND_DOWN), np.float32)
        mask = 0
        for cluster in range(len(screen.table)):
            mask |= mask_not_above(load_row(screen.scores, cluster), limits)
        if left < TILE:
            mask &= (1 << left) - 1
        count = append_masked(listed, count, head, mask)
    return count


def _quantize_once(points: Points) -> Quantized:
    """Return the rows quantized. Every pass over the same values shares the one copy."""
    key = id(points.values)
    if key not in _quantized_rows:
        few = points.take(np.arange(0, points.size, points.size // ORIGIN_ROWS + 1)).numbers()
        origin = np.sort(few, axis=0)[len(few) // 2]
        _quantized_rows[key] = _quantize(points.values, points.unit_scale, origin)
        weakref.finalize(points.values, _quantized_rows.pop, key, None)
    return _quantized_rows[key]


def _quantize(values: Array, unit_scale: Array, origin: Array) -> Quantized:
    size, width = values.shape
    lengths = np.empty(size)
    components = aligned_matrix(size, width + -width % (2 * TILE), np.int16)
    _round_directions(values, unit_scale, origin, lengths, components)
    return Quantized(origin, lengths, components.view(np.int32))


@kernel
def _round_directions(
    values: Array, unit_scale: Array, origin: Array, lengths: Array, components: Array
) -> None:
    size, width = values.shape
    for row in range(size):
        vector, scale = values[row], or_one(unit_scale, row)
        norm = rough_cost(vector, scale, origin, True)
        lengths[row] = math.sqrt(norm)
        factor = RADIUS / lengths[row] if norm > 1e-280 else 0.0  # below it, squares underflow
        for first in range(0, components.shape[1], TILE):
            coordinates = to_lanes(load(vector, first, width - first), np.float64) * scale
            gaps = coordinates - load(origin, first, width - first)
            store(components[row], first, TILE, to_lanes(rint(gaps * factor), np.int32))


@overload(score_tile, jit_options=HELPER_OPTIONS, strict=False)
def _for_integer_screens(points: Any, screen: Any, rows: Any, head: Any) -> Any:
    return _score_tile if screen.instance_class is IntegerScreen else None


def _score_tile(points: Points, screen: IntegerScreen, rows: Array, head: int) -> None:
    _, lengths, directions = screen.rows
    pairs = (points.values.shape[1] + 1) // 2
    fill_tile(screen.tile, directions, pairs, lengths[:0], rows, head)
    for lane in range(TILE):
        screen.tile32[0, lane] = lengths[rows[head + lane]] * screen.unit
    row_lengths = load_row(screen.tile32, 0)
    allowance = row_lengths * row_lengths * screen.error + UNDERFLOW
    store_row(screen.tile32, 0, allowance)
    row_part = row_lengths * row_lengths - allowance

    k = len(screen.table)
    groups = (k + GROUP - 1) // GROUP
    for group in range(groups):
        prefetch_share(directions, rows, head + TILE, group, groups)
        _dot_group(screen.tile[:pairs], screen.centroids.directions, group * GROUP, screen.scores)
    for cluster in range(k):
        length = screen.centroids.lengths[cluster] * screen.unit
        cross = load_row(screen.scores, cluster) * (2 * length / RADIUS**2) * row_lengths
        store_row(screen.scores, cluster, row_part + length * length * (1 - screen.error) - cross)
    if len(screen.bounds.lower):
        _save_bounds(screen.scores[:k], screen.unit, rows[head:], screen.bounds, screen.scores[k:])


@helper
def _save_bounds(scores: Array, unit: float, rows: Array, bounds: PairBounds, spare: Array) -> None:
    """Keep a tile's scores as the bounds of its rows."""
    for cluster in range(len(scores)):
        distances = sqrt(load_row(scores, cluster)) * (bounds.unit / unit)
        distances = where_less(distances, 1e30, distances, 0)  # and none, where that is NaN
        store_row(spare, 0, (distances + bounds.travel[cluster]) * ROUND_DOWN**2)
        for lane in range(TILE):
            bounds.lower[rows[lane], cluster] = spare[0, lane]


@helper
def _dot_group(tile: Array, directions: Array, first: int, products: Array) -> None:
    """Write the dot products of a tile's rows with GROUP directions. The last fills any gap."""
    last = len(directions) - 1
    one, two = directions[first], directions[first + 1 if first + 1 < last else last]
    three = directions[first + 2 if first + 2 < last else last]
    four = directions[first + 3 if first + 3 < last else last]
    a = b = c = d = to_lanes(0, np.int32)
    for column in range(len(tile)):
        pairs = load_row(tile, column)
        a, b = add_pair_products(pairs, one[column], a), add_pair_products(pairs, two[column], b)
        c, d = add_pair_products(pairs, three[column], c), add_pair_products(pairs, four[column], d)
    store_row(products, first, a)
    store_row(products, first + 1, b)
    store_row(products, first + 2, c)
    store_row(products, first + 3, d)
