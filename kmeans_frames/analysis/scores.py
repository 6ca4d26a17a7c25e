"""Measures of how well a clustering fits. Outliers count in none of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmeans_frames.analysis.silhouette import CHUNK_CELLS, silhouettes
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
    tied: tuple[Points, Array] | None = None,
) -> dict[Any, Array]:
    """Return a row of scores for each clustering of the same rows; NaN where one has no meaning.

    `tied` is as in `silhouettes`.
    """
    metric = problem.metric
    fits = list(zip(clusterings, tallies, strict=True))
    costs = np.array([tally.cost for tally in tallies])
    if any(tally.outliers for tally in tallies):  # each clustering may keep different rows
        totals = np.array([_total_cost(problem, *fit) for fit in fits])
    else:
        totals = np.array([_total_cost(problem, *fits[0])])
    return {
        "Cost": costs,
        "Explained": 1 - costs / np.where(totals > 0, totals, np.nan),
        "Silhouette": silhouettes(problem, clusterings, tallies, tied),
        "CalinskiHarabasz": np.array([_calinski_harabasz(*fit, metric) for fit in fits]),
        "DaviesBouldin": np.array([_davies_bouldin(*fit, metric) for fit in fits]),
    }


def _total_cost(problem: Problem, borders: Borders, tally: Tally) -> float:
    """Return what the clustered rows would cost as one cluster."""
    metric = problem.metric
    centroids = borders.centroids
    if len(centroids) == 1:
        return tally.cost
    if metric.squared:
        squares = np.sum(tally.within_and_between(centroids))
        if metric.spherical:
            # This is twice the mass less the length of the sum, without the cancellation.
            squares *= 2 / (1 + np.linalg.norm(tally.sums.sum(axis=0)) / tally.masses.sum())
        return float(metric.objective(squares))
    if not isinstance(problem, InMemoryProblem):
        return math.nan  # sums cannot tell the cost around a median
    points = problem.source.points
    outliers = borders.assign(points).outliers
    if outliers is not None:
        points = points.take(np.flatnonzero(~outliers))
    whole = InMemoryProblem(points, problem.seed)
    one_cluster = whole.descend(centroids[:1], 1, by_position).borders
    return tallies_of(whole.source, [one_cluster])[0].cost


def _calinski_harabasz(borders: Borders, tally: Tally, metric: Metric) -> float:
    """Return the variance between the clusters over that within them."""
    if not metric.sums_squares:
        return math.nan  # it is a ratio of variances
    within, between = np.sum(tally.within_and_between(borders.centroids), axis=1)
    k = len(borders.centroids)
    return between * (tally.size - k) / (within * (k - 1)) if k > 1 and within > 0 else math.nan


def _davies_bouldin(borders: Borders, tally: Tally, metric: Metric) -> float:
    """Return the mean of each cluster's worst ratio of scatter to separation from another."""
    centroids = borders.centroids
    k = len(centroids)
    if k == 1:
        return math.nan
    scatter = tally.distances / tally.masses
    points = Points.of(centroids, None, metric)
    backend.expect(k, points.cells, k, passes=1)

    def worst_ratios(clusters: Array) -> Array:
        apart = metric.distances(cost_matrix(points, centroids[clusters]))
        apart[np.arange(len(clusters)), clusters] = np.inf
        with np.errstate(divide="ignore", invalid="ignore"):  # sized clusters can coincide
            worst: Array = ((scatter + scatter[clusters, None]) / apart).max(axis=1)
        return worst

    chunks = np.array_split(np.arange(k), min(1 + k * k // CHUNK_CELLS, k))
    mean = float(np.concatenate(parallel_map(worst_ratios, chunks)).mean())
    return mean if math.isfinite(mean) else math.nan
