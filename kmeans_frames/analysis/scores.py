"""Measures of how well a clustering fits. Outliers count in none of them."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from kmeans_frames.analysis.silhouette import STRIPE_CELLS, PinnedRows, silhouettes
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import InMemoryProblem, Problem
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import parallel_map


def score(
    problem: Problem,
    clusterings: Sequence[Borders],
    tallies: Sequence[Tally],
    tied_rows: PinnedRows | None = None,
) -> dict[Any, Array]:
    """A row of scores for each clustering of the same rows. NaN where one has no meaning."""
    metric, pairs = problem.metric, list(zip(clusterings, tallies, strict=True))
    costs = np.array([tally.cost for tally in tallies])
    same_rows = not any(tally.outliers for tally in tallies)
    undivided = np.array([_undivided(problem, *pair) for pair in pairs[: 1 if same_rows else None]])
    return {
        "Cost": costs,
        "Explained": 1 - costs / np.where(undivided > 0, undivided, np.nan),
        "Silhouette": silhouettes(problem, clusterings, tallies, tied_rows),
        "CalinskiHarabasz": np.array([_calinski_harabasz(*pair, metric) for pair in pairs]),
        "DaviesBouldin": np.array([_davies_bouldin(*pair, metric) for pair in pairs]),
    }


def _undivided(problem: Problem, borders: Borders, tally: Tally) -> float:
    """What the clustered rows would cost as one cluster."""
    metric, centroids = problem.metric, borders.centroids
    if len(centroids) == 1:
        return tally.cost
    if metric.squared:
        squares = np.sum(tally.within_and_between(centroids))
        if metric.spherical:
            # This is twice the mass less the length of the sum, without the cancellation.
            squares *= 2 / (1 + np.linalg.norm(tally.sums.sum(axis=0)) / tally.masses.sum())
        return float(metric.objective(squares))
    points = cast(
        InMemoryProblem, problem
    ).source.points  # sums cannot tell it, so it never streams
    if (outliers := borders.assign(points).outliers) is not None:
        points = points.take(np.flatnonzero(~outliers))
    whole = InMemoryProblem(points, problem.seed)
    return tallies_of(whole.source, [whole.descend(centroids[:1], 1, by_position).borders])[0].cost


def _calinski_harabasz(borders: Borders, tally: Tally, metric: Metric) -> float:
    if not metric.sums_squares:
        return math.nan  # it is a ratio of variances
    within, between = np.sum(tally.within_and_between(borders.centroids), axis=1)
    k = len(borders.centroids)
    return between * (tally.size - k) / (within * (k - 1)) if k > 1 and within > 0 else math.nan


def _davies_bouldin(borders: Borders, tally: Tally, metric: Metric) -> float:
    centroids, k = borders.centroids, len(borders.centroids)
    if k == 1:
        return math.nan
    scatter, points = tally.distances / tally.masses, Points.of(centroids, None, metric)
    backend.expect(k, points.cells, k, passes=1)

    def worst_ratios(clusters: Array) -> Array:
        apart = metric.distances(cost_matrix(points, centroids[clusters]))
        apart[np.arange(len(clusters)), clusters] = np.inf
        with np.errstate(divide="ignore", invalid="ignore"):  # sized clusters can coincide
            worst: Array = ((scatter + scatter[clusters, None]) / apart).max(axis=1)
        return worst

    stripes = np.array_split(np.arange(k), min(1 + k * k // STRIPE_CELLS, k))
    mean = float(np.concatenate(parallel_map(worst_ratios, stripes)).mean())
    return mean if math.isfinite(mean) else math.nan
