"""The same rows clustered at each k, and the scores of each clustering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.density import DensitySample
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.valleys import valley_depths
from kmeans_frames.engine import progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.rule import NEAREST
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import InMemoryProblem, Plan, Problem
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import parallel_map

# Larger tables keep the centroids of their sample, which saves Lloyd on all rows for every k.
MOST_ROWS_FITTED_WHOLE = 2**17


class FitsByK(NamedTuple):
    """A clustering for each k, with its scores."""

    table: dict[str, Array]
    """A row for each k that was asked for."""
    dividing_depths: list[Array]
    """For each of those, the depths of the valleys that run right through the data."""
    clusterings: dict[int, Borders]
    tallies: dict[int, Tally]
    """These two also hold k=1, and the k on either side of those asked for."""
    sample: DensitySample


def fit_each_k(
    problem: Problem, ks: Sequence[int], number: Numbering, one_row: float, circles: Sequence[int]
) -> FitsByK:
    """Return the fits and scores for `ks`, which ascend and do not exceed the distinct rows.

    `one_row` and `circles` are as for `DensitySample.of`.
    """
    points = problem.sample(ks[-1])
    fitted_ks = sorted({1, max(ks[0] - 1, 1), *ks, min(ks[-1] + 1, points.size)})
    progress.expect(len(fitted_ks) + 2, "steps")
    clusterings, tallies = _cluster_each(problem, points, fitted_ks, number)
    table = {
        "k": np.array(ks),
        **score(problem, [clusterings[k] for k in ks], [tallies[k] for k in ks]),
    }
    progress.finish_one()
    sample = DensitySample.of(points, one_row, circles)
    shallowest, dividing = zip(*(valley_depths(sample, clusterings[k]) for k in ks), strict=True)
    bends = _bends(np.array(fitted_ks), np.array([tallies[k].cost for k in fitted_ks]))
    table["Separation"] = np.array(shallowest)
    table["Bend"] = bends[np.isin(fitted_ks, ks)]
    table["Merit"] = quality(table) * table["Bend"]
    table["Smallest"] = np.array([tallies[k].rows.min() for k in ks], np.int64)
    return FitsByK(table, list(dividing), clusterings, tallies, sample)


def quality(table: dict[str, Array]) -> Array:
    """Return Explained x Silhouette / sqrt(k). The root offsets what any extra cluster explains."""
    return np.asarray(table["Explained"] * table["Silhouette"] / np.sqrt(table["k"]))


def _bends(ks: Array, costs: Array) -> Array:
    """Return the fall in log cost for each cluster added before each k, over the fall after it."""
    bends = np.full(len(ks), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        falls = -np.diff(np.log(costs)) / np.diff(ks)
        bends[1:-1] = falls[:-1] / falls[1:]
    return np.where(np.isfinite(bends), bends, np.nan)


def _cluster_each(
    problem: Problem, sample: Points, ks: list[int], number: Numbering
) -> tuple[dict[int, Borders], dict[int, Tally]]:
    """Return a clustering and its tally for each k, with costs that never rise."""
    is_small = (
        isinstance(problem, InMemoryProblem)
        and problem.source.points.size <= MOST_ROWS_FITTED_WHOLE
    )
    # A sample cannot tell where a cutoff lies.
    uses_all_rows = is_small or problem.rule is not NEAREST
    rows = problem if uses_all_rows else InMemoryProblem(sample, problem.seed)

    def cluster(k: int) -> Borders:
        start = problem.searched_start(Plan(k), np.random.default_rng(problem.seed))
        borders = rows.descend(start[number(start).argsort()], Plan.max_iter, number).borders
        progress.finish_one()
        return borders

    # The longest searches go first, so that the threads end together.
    clusterings = parallel_map(cluster, ks[::-1], rows=sample.size)[::-1]
    tallies = tallies_of(problem.source, clusterings)
    for index in range(1, len(ks)):
        if tallies[index].cost > tallies[index - 1].cost:  # more centroids can always do better
            borders = _add_centroids(sample, clusterings[index - 1], ks[index])
            if uses_all_rows:
                borders = rows.descend(borders.centroids, Plan.max_iter, number).borders
            clusterings[index] = borders
            (tallies[index],) = tallies_of(problem.source, [borders])
    return dict(zip(ks, clusterings, strict=True)), dict(zip(ks, tallies, strict=True))


def _add_centroids(sample: Points, borders: Borders, k: int) -> Borders:
    """Return the borders with k centroids, each new one at the costliest row that is no outlier."""
    while len(borders.centroids) < k:
        costs = borders.assign(sample).costs
        costliest = np.where(costs > borders.cutoff, 0.0, costs).argmax(axis=0, keepdims=True)
        centroids = np.vstack([borders.centroids, sample.take(costliest).coordinates()])
        borders = borders._replace(centroids=centroids)
    return borders
