"""The same rows clustered at each k, and the scores of each clustering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.density import DensitySample
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.valleys import SEPARATE_Z, SMALLEST_CLUSTER, is_minor, valley_depths
from kmeans_frames.engine import progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Borders
from kmeans_frames.engine.assignment.rule import NEAREST
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import InMemoryProblem, Plan, Problem
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.fitting.clustering import rule_of, too_few_rows
from kmeans_frames.fitting.loading import Group
from kmeans_frames.options.call import Options

# Larger tables keep the centroids of their sample, which saves Lloyd on all rows for every k.
MOST_ROWS_FITTED_WHOLE = 2**17


class FitsByK(NamedTuple):
    """A clustering for each k, with its scores."""

    table: dict[str, Array]
    """A row for each k that was asked for."""
    deepest_valleys: Array
    """For each of those, the depth of the deepest valley that runs right through the data."""
    clusterings: dict[int, Borders]
    tallies: dict[int, Tally]
    """Like `clusterings`, it also has k=1, and the k on either side of those asked for."""
    sample: DensitySample

    @property
    def ks(self) -> list[int]:
        return list(self.table["k"].tolist())

    @property
    def by_merit(self) -> list[int]:
        """The values of k that have a Merit, with the largest Merit first."""
        merits = self.table["Merit"]
        order = np.argsort(-merits, kind="stable")
        return list(self.table["k"][order[~np.isnan(merits[order])]].tolist())

    def value(self, column: str, k: int) -> float:
        """Return one cell of the table."""
        return float(self.table[column][self.ks.index(k)])

    def inliers(self, k: int) -> DensitySample:
        """Return the sample, less the rows that a trim sets aside at k."""
        labels = self.clusterings[k].assign(self.sample.points).labels
        return self.sample.take(np.flatnonzero(labels != OUTLIER))

    def join(self, larger: "FitsByK") -> "FitsByK":
        """Return these fits, followed by those of the same rows at larger k."""
        return FitsByK(
            {name: np.append(column, larger.table[name]) for name, column in self.table.items()},
            np.append(self.deepest_valleys, larger.deepest_valleys),
            larger.clusterings | self.clusterings,
            larger.tallies | self.tallies,
            self.sample,
        )


def fit_each_k(group: Group, options: Options, ks: Sequence[int]) -> FitsByK:
    """Return the fits and scores for those of the ascending `ks` that the rows allow."""
    for k in ks:
        if k <= group.size:
            Plan(k).expect(group.size, group.encoder.row_width)
    problem = group.problem(options.seed, rule_of(options.recipe))
    points = problem.sample(ks[-1])
    if points.size < ks[0]:
        raise too_few_rows(options, ks[0], points.size)
    ks = [k for k in ks if k <= points.size]
    fitted_ks = sorted({1, max(ks[0] - 1, 1), *ks, min(ks[-1] + 1, points.size)})
    progress.expect(len(fitted_ks) + 2, "steps")
    clusterings, tallies = _cluster_each(problem, points, fitted_ks, group.encoder.number)
    scores = score(problem, [clusterings[k] for k in ks], [tallies[k] for k in ks])
    progress.finish_one()

    sample = DensitySample.of(points, group.encoder, options.recipe.weights is not None)
    depths = [valley_depths(sample, clusterings[k]) for k in ks]
    separation, deepest_valleys = np.transpose(depths)
    costs = np.array([tallies[k].cost for k in fitted_ks])
    bend = bends(np.array(fitted_ks), costs)[np.isin(fitted_ks, ks)]
    is_separate = separation > SEPARATE_Z
    # A cluster for each distinct row is a perfect fit, which counts only if gaps part them.
    bend[np.equal(ks, points.size) & is_separate] = np.inf
    merit = scores["Explained"] * scores["Silhouette"] * bend / np.sqrt(ks)
    has_rows = np.multiply(ks, SMALLEST_CLUSTER) <= sample.observations.sum()
    # Cutting off a thin tail earns a high silhouette, but leaves the table all but whole.
    divides_bulk = [np.count_nonzero(~is_minor(tallies[k].masses)) > 1 for k in ks]
    merit[~(has_rows & (is_separate | divides_bulk))] = np.nan
    table = {
        "k": np.array(ks),
        **scores,
        "Separation": separation,
        "Bend": bend,
        "Merit": merit,
        "Smallest": np.array([tallies[k].rows.min() for k in ks], np.int64),
        "MaxDistance": np.array([tallies[k].farthest.max() for k in ks]),
    }
    return FitsByK(table, deepest_valleys, clusterings, tallies, sample)


def bends(ks: Array, costs: Array) -> Array:
    """Return each k's Bend: the slope of the log cost before it, over the slope after it."""
    ratios = np.full(len(ks), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        falls = -np.diff(np.log(costs)) / np.diff(ks)
        ratios[1:-1] = falls[:-1] / falls[1:]
    return np.where(np.isfinite(ratios), ratios, np.nan)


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
