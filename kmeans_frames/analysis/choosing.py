"""Clusterings for a range of k, their evidence, and the k that it favours."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.reference import reference_for
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.valleys import Terrain, valleys
from kmeans_frames.engine import progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import HeldProblem, Plan, Problem
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import parallel_map

# Larger tables keep the centroids of their sample, which saves Lloyd on all rows for every k.
MOST_FINISHED_ROWS = 2**17
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_BEND = 0.05
# Data has clusters if a valley divides it that is this much deeper than the references' are.
BEYOND_CHANCE = 1.5
# A table that is wide for its rows must show this depth again on rows held out of the fit.
FEW_COLUMNS, ROWS_PER_COLUMN, UNSEEN_DEPTH = 8, 100, 1.5
MANY_ROWS = 100
# With fewer on average, any rows fall into separate clumps.
ROWS_PER_CLUSTER = 5
# A faint valley may be chance, so its k must explain this much more than any clear one does.
WORTH_A_DOUBT = 0.1


class Evidence(NamedTuple):
    table: dict[str, Array]
    elbow: int | None
    k: int
    divided: bool
    """Whether a valley runs through the data, even if no k follows it without cutting a cluster."""


def gather_evidence(
    problem: Problem, ks: Sequence[int], number: Numbering, weighted: bool
) -> Evidence:
    """`ks` ascend, and none is above the distinct rows."""
    progress.expect(len(ks) + 2, "steps")
    sample = problem.sample(ks[-1])
    clusterings, tallies = _cluster_each(problem, ks, number)
    table = {"k": np.array(ks), **score(problem, clusterings, tallies)}
    progress.finish_one()
    reference = reference_for(sample, tallies[0].rows.sum(), ks, problem.seed)
    table |= reference.gap_statistic(table["Cost"] / tallies[0].masses.sum())

    terrain = Terrain.of(sample, _one_observation(sample, weighted))
    table["Separation"], dividing = np.array([valleys(terrain, each) for each in clusterings]).T
    divided = bool((dividing > reference.dividing.mean() + BEYOND_CHANCE).any())
    k = _best(table, tallies[0].size) if divided else 1
    if k > 1 and not _holds_on_unseen_rows(terrain, k, problem.seed):
        k, divided = 1, False
    return Evidence(table, elbow(table["k"], table["Cost"]), k, divided)


def _one_observation(sample: Points, weighted: bool) -> float:
    """The most weight that counts as one piece of evidence."""
    if weighted:
        return math.inf  # a weight may be a sum of money, which says nothing of how sure a row is
    if sample.size > SAMPLE_ROWS:
        return float(sample.weights.mean())
    # If all of many rows are repeated, a join has copied them.
    return float(sample.weights.min()) if sample.size >= MANY_ROWS else 1.0


def _best(table: dict[str, Array], rows: float) -> int:
    """The k that explains most for its size, of those that split no cluster down a ridge; or 1.

    That is Calinski and Harabasz's ratio, in the metric's own costs. Left to itself, it would go
    on rising with k wherever the data is skewed.
    """
    ks, explained = table["k"], table["Explained"]
    apart = (table["Separation"] > 0) & (ks * ROWS_PER_CLUSTER <= rows)
    clear = apart & (table["Separation"] > BEYOND_CHANCE)
    apart &= clear | (explained > explained[clear].max(initial=0.0) + WORTH_A_DOUBT)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(explained / (1 - explained) * (rows - ks) / (ks - 1))
    return int(ks[apart][ratios[apart].argmax()]) if apart.any() else 1


def _holds_on_unseen_rows(terrain: Terrain, k: int, seed: int) -> bool:
    """With few rows for its columns, even noise has a gap in some direction, for those rows."""
    size, width = terrain.points.values.shape
    if width <= FEW_COLUMNS or size >= ROWS_PER_COLUMN * width:
        return True
    seen, unseen = np.arange(0, size, 2), np.arange(1, size, 2)
    half = HeldProblem(terrain.points.take(seen), seed)
    centroids = half.searched_start(Plan(min(k, len(seen))), np.random.default_rng(seed))
    return valleys(terrain.take(unseen), centroids, held_out=True).dividing > UNSEEN_DEPTH


def elbow(ks: Array, costs: Array) -> int | None:
    """The k at which the cost curve lies farthest below the line between its ends."""
    if len(ks) < 3 or costs[0] <= costs[-1]:
        return None
    sag = (ks[-1] - ks) / (ks[-1] - ks[0]) - (costs - costs[-1]) / (costs[0] - costs[-1])
    return int(ks[sag.argmax()]) if sag.max() > LEAST_BEND else None


def _cluster_each(
    problem: Problem, ks: Sequence[int], number: Numbering
) -> tuple[list[Array], list[Tally]]:
    sample = problem.sample(ks[-1])
    finished = isinstance(problem, HeldProblem) and problem.source.points.size <= MOST_FINISHED_ROWS
    rows = problem if finished else HeldProblem(sample, problem.seed)

    def cluster(k: int) -> Array:
        plan = Plan(k)
        start = problem.searched_start(plan, np.random.default_rng(problem.seed))
        centroids = rows.descend(start[number(start).argsort()], Plan.max_iter, number).centroids
        progress.finish_one()
        return centroids

    # The longest searches go first, so that the threads end together.
    clusterings = parallel_map(cluster, ks[::-1], rows=sample.size)[::-1]
    tallies = tallies_of(problem.source, list(map(Borders, clusterings)))
    for place in range(1, len(ks)):
        if tallies[place].cost > tallies[place - 1].cost:  # more centroids can always do better
            grown = _grown(sample, clusterings[place - 1], ks[place])
            clusterings[place] = (
                rows.descend(grown, Plan.max_iter, number).centroids if finished else grown
            )
            (tallies[place],) = tallies_of(problem.source, [Borders(clusterings[place])])
    return clusterings, tallies


def _grown(sample: Points, centroids: Array, k: int) -> Array:
    while len(centroids) < k:
        centroids = np.vstack([centroids, assigned(sample, centroids).costliest()[1]])
    return centroids
