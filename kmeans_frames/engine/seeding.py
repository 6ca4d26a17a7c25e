"""Starts for Lloyd, drawn from distinct weighted rows in an order set by their values."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points

Init = Literal["k-means++", "plain-k-means++", "sample", "uniform"]
Seeder = Callable[[Points, int, np.random.Generator], Array]


def greedy_plus_plus(points: Points, k: int, random: np.random.Generator) -> Array:
    """k-means++ that keeps the best of 2 + ln k candidates at each step."""
    return _plus_plus(points, k, random, candidates=2 + int(math.log(k)))


def plain_plus_plus(points: Points, k: int, random: np.random.Generator) -> Array:
    """k-means++ as first published: one draw, in proportion to squared distance."""
    return _plus_plus(points, k, random, candidates=1)


def sampled_rows(points: Points, k: int, random: np.random.Generator) -> Array:
    """k distinct rows, drawn in proportion to weight."""
    arrivals = random.exponential(size=points.size) / points.weights
    return points.take(np.argsort(arrivals)[:k]).coordinates()


def uniform_in_box(points: Points, k: int, random: np.random.Generator) -> Array:
    """k positions anywhere between each column's least and greatest value."""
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
    """Rows drawn in proportion to the terms of a cumulative sum."""
    rows = np.searchsorted(running_total, uniforms * running_total[-1], side="right")
    result: Array = np.minimum(rows, len(running_total) - 1)
    return result


def _plus_plus(points: Points, k: int, random: np.random.Generator, candidates: int) -> Array:
    start = np.empty((k, points.width))
    nearest = np.full(points.size, np.inf)
    for cluster in range(k):
        chances = points.weights * nearest if cluster else points.weights
        rows = draw(chances.cumsum(), random.random(candidates if cluster else 1))
        positions = points.take(rows).coordinates().copy()
        costs = np.minimum(cost_matrix(points, positions), nearest)
        best = (costs * points.weights).sum(axis=1).argmin()
        start[cluster], nearest = positions[best], costs[best]
    return start
