"""Clusterings for a range of k, their evidence, and the k that it favours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames import progress
from kmeans_frames.analysis.reference import reference_for
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.valleys import rounding_steps, valleys
from kmeans_frames.engine.block import assigned
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Array, Points
from kmeans_frames.engine.problem import HeldProblem, Plan, Problem
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import spread

# Larger tables keep the centroids of their sample, which saves Lloyd on all rows for every k.
MOST_FINISHED_ROWS = 2**17
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_BEND = 0.05
# Data has clusters if a valley divides it that is this much deeper than the references' are.
BEYOND_CHANCE = 1.5


class Evidence(NamedTuple):
    table: dict[str, Array]
    elbow: int | None
    k: int


def weigh(problem: Problem, ks: Sequence[int], number: Numbering) -> Evidence:
    """`ks` ascend, and none is above the distinct rows."""
    progress.expect(len(ks) + 2, "steps")
    sample = problem.sample(ks[-1])
    clusterings, tallies = _cluster_each(problem, ks, number)
    table = {"k": np.array(ks), **score(problem, clusterings, tallies)}
    progress.finish_one()
    mass, rows = tallies[0].masses.sum(), tallies[0].size
    reference = reference_for(sample, rows, ks, problem.seed)
    table |= reference.gap_statistic(table["Cost"] / mass)
    one_row = mass / (rows if sample.size <= SAMPLE_ROWS else sample.size)
    steps = rounding_steps(sample)
    shallowest, dividing = np.array([valleys(sample, c, one_row, steps) for c in clusterings]).T
    table["Separation"] = shallowest
    has_clusters = (dividing > reference.dividing.mean() + BEYOND_CHANCE).any()
    k = _best(table, tallies) if has_clusters else 1
    return Evidence(table, elbow(table["k"], table["Cost"]), k)


def _best(table: dict[str, Array], tallies: Sequence[Tally]) -> int:
    """The k that explains most for its size, of those that split no cluster down a ridge.

    That is Calinski and Harabasz's ratio, in the metric's own costs. Left to itself, it would go
    on rising with k wherever the data is skewed.
    """
    ks, explained = table["k"], table["Explained"]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = explained / (1 - explained) * (tallies[0].size - ks) / (ks - 1)
    apart = table["Separation"] > 0
    merits = np.where(apart, ratios, np.nan) if apart.any() else table["Silhouette"]
    return int(ks[np.nan_to_num(merits, nan=-np.inf).argmax()])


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
    finished = isinstance(problem, HeldProblem) and problem.like.size <= MOST_FINISHED_ROWS
    rows = problem if finished else HeldProblem(sample, problem.seed, len(sample.ranking) > 0)

    def cluster(k: int) -> Array:
        plan = Plan(k)
        start = problem.searched_start(plan, np.random.default_rng(problem.seed))
        centroids = rows.descend(start[number(start).argsort()], Plan.max_iter, number).centroids
        progress.finish_one()
        return centroids

    # The longest searches go first, so that the threads end together.
    clusterings = spread(cluster, ks[::-1], rows=sample.size)[::-1]
    tallies = tallies_of(problem.source, clusterings)
    for place in range(1, len(ks)):
        if tallies[place].cost > tallies[place - 1].cost:  # more centroids can always do better
            grown = _grown(sample, clusterings[place - 1], ks[place])
            clusterings[place] = (
                rows.descend(grown, Plan.max_iter, number).centroids if finished else grown
            )
            (tallies[place],) = tallies_of(problem.source, [clusterings[place]])
    return clusterings, tallies


def _grown(sample: Points, centroids: Array, k: int) -> Array:
    while len(centroids) < k:
        centroids = np.vstack([centroids, assigned(sample, centroids).costliest()[1]])
    return centroids
