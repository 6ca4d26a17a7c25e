"""Clusterings for a range of k, their evidence, and the k that it favours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames import progress
from kmeans_frames.analysis.gap import gaps
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.valleys import valleys
from kmeans_frames.engine.block import assigned
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Array, Points
from kmeans_frames.engine.problem import HeldProblem, Plan, Problem
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import spread

# Larger tables keep the centroids of their sample, which saves Lloyd on all rows for every k.
MOST_FINISHED_ROWS = 2**17
MAX_ITER = 1000
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_BEND = 0.05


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
    table |= gaps(sample, tallies, problem.seed)
    one_row = tallies[0].masses.sum() / min(tallies[0].size, sample.size)
    shallowest, dividing = np.array([valleys(sample, each, one_row) for each in clusterings]).T
    table |= {"Separation": shallowest, "Dividing": dividing}
    return Evidence(table, elbow(table["k"], table["Cost"]), 1)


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
        plan = Plan(k, "k-means++", None, MAX_ITER)
        start = problem.searched_start(plan, np.random.default_rng(problem.seed))
        centroids = rows.descend(start[number(start).argsort()], MAX_ITER, number).centroids
        progress.finish_one()
        return centroids

    # The longest searches go first, so that the threads end together.
    clusterings = (spread if sample.compiled else _in_turn)(cluster, ks[::-1])[::-1]
    tallies = tallies_of(problem.source, clusterings)
    for place in range(1, len(ks)):
        if tallies[place].cost > tallies[place - 1].cost:  # more centroids can always do better
            grown = _grown(sample, clusterings[place - 1], ks[place])
            clusterings[place] = (
                rows.descend(grown, MAX_ITER, number).centroids if finished else grown
            )
            (tallies[place],) = tallies_of(problem.source, [clusterings[place]])
    return clusterings, tallies


def _in_turn(work, items):
    return list(map(work, items))


def _grown(sample: Points, centroids: Array, k: int) -> Array:
    while len(centroids) < k:
        centroids = np.vstack([centroids, assigned(sample, centroids).costliest()[1]])
    return centroids
