"""Initial centroids, drawn from distinct weighted rows that are in an order set by their values.

Each seeder returns k new centroids. Those of k-means++ keep away from any already `placed`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.passes import cost_matrix, rows_maybe_below
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.threads import block_slices, parallel_map

Init = Literal["k-means++", "plain-k-means++", "sample", "uniform"]
Seeder = Callable[[Points, int, np.random.Generator, Array], Array]

# From this many columns on, rows are screened before they are measured, in blocks no shorter.
WIDE = 64


def greedy_plus_plus(
    points: Points, k: int, random: np.random.Generator, placed: Array = ABSENT
) -> Array:
    """Return k-means++ centroids, each the best of 2 + ln k candidates."""
    return _plus_plus(points, k, random, placed, candidates=2 + int(math.log(k)))


def plain_plus_plus(
    points: Points, k: int, random: np.random.Generator, placed: Array = ABSENT
) -> Array:
    """Return k-means++ centroids as first published: one draw each, by squared distance."""
    return _plus_plus(points, k, random, placed, candidates=1)


def sampled_rows(points: Points, k: int, random: np.random.Generator, placed: Array) -> Array:
    """Return k distinct rows, drawn in proportion to weight."""
    # The first k to arrive in an exponential race are a weighted sample without replacement.
    arrivals = random.exponential(size=points.size) / points.weights
    return points.take(np.argsort(arrivals)[:k]).coordinates()


def uniform_in_box(points: Points, k: int, random: np.random.Generator, placed: Array) -> Array:
    """Return k positions anywhere between each column's least and greatest value."""
    numbers = points.numbers()
    low, high = np.zeros(points.width), np.zeros(points.width)
    low[: numbers.shape[1]], high[: numbers.shape[1]] = numbers.min(axis=0), numbers.max(axis=0)
    for axes, height in zip(points.level_axes().T, points.heights, strict=True):
        high[axes] = height
    start = random.uniform(low, high, (k, points.width))
    return start / np.linalg.norm(start, axis=1)[:, None] if points.metric.spherical else start


SEEDERS: dict[Init, Seeder] = {
    "k-means++": greedy_plus_plus,
    "plain-k-means++": plain_plus_plus,
    "sample": sampled_rows,
    "uniform": uniform_in_box,
}


def draw(running_total: Array, uniforms: Array) -> Array:
    """Return a row for each uniform number, with chances that `running_total` adds up."""
    rows = running_total.searchsorted(uniforms * running_total[-1], side="right")
    result: Array = np.minimum(rows, len(running_total) - 1)
    return result


def _plus_plus(
    points: Points, k: int, random: np.random.Generator, placed: Array, candidates: int
) -> Array:
    """Return k centroids, each the one of some `candidates` that lowers the cost most."""
    start = np.empty((k, points.width))
    least = assigned(points, placed).costs() if len(placed) else np.full(points.size, np.inf)
    slices = block_slices(points.size, 4 * min(points.cells, WIDE))
    parts = [(rows, points.take(rows)) for rows in slices]

    def costs_if_added(positions: Array, part: tuple[slice, Points]) -> tuple[Array, Array]:
        rows, block = part
        costs = _capped_costs(block, positions, least[rows])
        return costs, (costs * block.weights).sum(axis=1)

    for cluster in range(k):
        is_first = cluster + len(placed) == 0
        chances = points.weights if is_first else points.weights * least
        rows = draw(chances.cumsum(), random.random(1 if is_first else candidates))
        positions = points.take(rows).coordinates().copy()
        costs, totals = zip(*parallel_map(partial(costs_if_added, positions), parts), strict=True)
        best = sum(totals[1:], totals[0]).argmin()
        start[cluster] = positions[best]
        least = np.concatenate([of_block[best] for of_block in costs])
    return start


def _capped_costs(points: Points, centroids: Array, caps: Array) -> Array:
    """Return the (k, n) costs, or each row's cap where that is less."""
    is_worth_screening = points.cells >= WIDE and caps[0] < np.inf
    rows = rows_maybe_below(points, centroids, caps) if is_worth_screening else None
    if rows is None or 2 * len(rows) > points.size:
        costs = cost_matrix(points, centroids)
        return np.minimum(costs, caps, out=costs)
    costs = np.tile(caps, (len(centroids), 1))
    costs[:, rows] = np.minimum(cost_matrix(points.take(rows), centroids), caps[rows])
    return costs
