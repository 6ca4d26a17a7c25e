"""The same rows clustered at each k, and the measures of each clustering."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.terrain import DensitySample
from kmeans_frames.analysis.valleys import valleys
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
MOST_FINISHED_ROWS = 2**17


class Sweep(NamedTuple):
    table: dict[str, Array]
    """A row for each k that was asked for."""
    dividing: list[Array]
    """For each of those, the depths of the valleys that run right through the data."""
    clusterings: dict[int, Borders]
    tallies: dict[int, Tally]
    """These two also hold k=1, and the k on either side of those asked for."""
    terrain: DensitySample


def sweep(
    problem: Problem,
    ks: Sequence[int],
    number: Numbering,
    terrain_of: Callable[[Points], DensitySample],
) -> Sweep:
    """`ks` ascend, and none is above the distinct rows."""
    sample = problem.sample(ks[-1])
    tried = sorted({1, max(ks[0] - 1, 1), *ks, min(ks[-1] + 1, sample.size)})
    progress.expect(len(tried) + 2, "steps")
    clusterings, tallies = _cluster_each(problem, sample, tried, number)
    table = {
        "k": np.array(ks),
        **score(problem, [clusterings[k] for k in ks], [tallies[k] for k in ks]),
    }
    progress.finish_one()
    terrain = terrain_of(sample)
    found = [valleys(terrain, clusterings[k]) for k in ks]
    bends = _bends(np.array(tried), np.array([tallies[k].cost for k in tried]))
    table["Separation"] = np.array([each.shallowest for each in found])
    table["Bend"] = bends[np.isin(tried, ks)]
    table["Merit"] = quality(table) * table["Bend"]
    table["Smallest"] = np.array([tallies[k].rows.min() for k in ks], np.int64)
    return Sweep(table, [each.dividing for each in found], clusterings, tallies, terrain)


def quality(table: dict[str, Array]) -> Array:
    """How much each k explains, and how cleanly. More clusters explain more, so they must pay."""
    return np.asarray(table["Explained"] * table["Silhouette"] / np.sqrt(table["k"]))


def _bends(ks: Array, costs: Array) -> Array:
    """The fall in the cost's logarithm for each cluster added up to k, over the fall after it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        falls = -np.diff(np.log(costs)) / np.diff(ks)
        bends = np.array([np.nan, *(falls[:-1] / falls[1:]), np.nan])[: len(ks)]
    return np.where(np.isfinite(bends), bends, np.nan)


def _cluster_each(
    problem: Problem, sample: Points, ks: list[int], number: Numbering
) -> tuple[dict[int, Borders], dict[int, Tally]]:
    is_small = (
        isinstance(problem, InMemoryProblem) and problem.source.points.size <= MOST_FINISHED_ROWS
    )
    finished = is_small or problem.rule is not NEAREST  # a sample cannot tell where a cutoff lies
    rows = problem if finished else InMemoryProblem(sample, problem.seed)

    def cluster(k: int) -> Borders:
        start = problem.searched_start(Plan(k), np.random.default_rng(problem.seed))
        borders = rows.descend(start[number(start).argsort()], Plan.max_iter, number).borders
        progress.finish_one()
        return borders

    # The longest searches go first, so that the threads end together.
    found = parallel_map(cluster, ks[::-1], rows=sample.size)[::-1]
    tallies = tallies_of(problem.source, found)
    for place in range(1, len(ks)):
        if tallies[place].cost > tallies[place - 1].cost:  # more centroids can always do better
            grown = _grown(sample, found[place - 1], ks[place])
            found[place] = (
                rows.descend(grown.centroids, Plan.max_iter, number).borders if finished else grown
            )
            (tallies[place],) = tallies_of(problem.source, [found[place]])
    return dict(zip(ks, found, strict=True)), dict(zip(ks, tallies, strict=True))


def _grown(sample: Points, borders: Borders, k: int) -> Borders:
    """With more centroids, each at the costliest row that is no outlier."""
    while len(borders.centroids) < k:
        costs = borders.assign(sample).costs
        costliest = np.where(costs > borders.cutoff, 0.0, costs).argmax(axis=0, keepdims=True)
        centroids = np.vstack([borders.centroids, sample.take(costliest).coordinates()])
        borders = borders._replace(centroids=centroids)
    return borders
