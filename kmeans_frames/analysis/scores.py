"""Measures of how well a clustering fits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmeans_frames.analysis.silhouette import silhouettes
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import Problem
from kmeans_frames.engine.tally import Tally, tallies_of


def score(
    problem: Problem, clusterings: Sequence[Array], tallies: Sequence[Tally]
) -> dict[Any, Array]:
    """A row of scores for each set of centroids on the same rows. NaN where one has no meaning."""
    metric, pairs = problem.metric, list(zip(clusterings, tallies, strict=True))
    costs = np.array([tally.cost for tally in tallies])
    undivided = _cost_of_one_cluster(problem, *pairs[0])
    return {
        "Cost": costs,
        "Explained": 1 - costs / (undivided or np.nan),
        "Silhouette": silhouettes(problem, clusterings, tallies),
        "CalinskiHarabasz": np.array([_calinski_harabasz(*pair, metric) for pair in pairs]),
        "DaviesBouldin": np.array([_davies_bouldin(*pair, metric) for pair in pairs]),
    }


def _cost_of_one_cluster(problem: Problem, centroids: Array, tally: Tally) -> float:
    if len(centroids) == 1:
        return tally.cost
    if problem.metric.has_variance:
        return float(np.sum(tally.within_and_between(centroids)))
    if problem.metric.spherical:
        return float(tally.masses.sum() - np.linalg.norm(tally.sums.sum(axis=0)))
    center = problem.descend(centroids[:1], 1, by_position).borders
    return tallies_of(problem.source, [center])[0].cost


def _calinski_harabasz(centroids: Array, tally: Tally, metric: Metric) -> float:
    if not metric.has_variance:
        return math.nan  # it is a ratio of variances
    within, between = np.sum(tally.within_and_between(centroids), axis=1)
    k = len(centroids)
    return between * (tally.size - k) / (within * (k - 1)) if k > 1 and within > 0 else math.nan


def _davies_bouldin(centroids: Array, tally: Tally, metric: Metric) -> float:
    if len(centroids) == 1:
        return math.nan
    scatter, points = tally.distances / tally.masses, Points.of(centroids, None, metric)
    worst = []
    for cluster, centroid in enumerate(centroids):
        apart = metric.distances(cost_matrix(points, centroid[None])[0])
        apart[cluster] = np.inf
        worst.append(((scatter + scatter[cluster]) / apart).max())
    return float(np.mean(worst))
