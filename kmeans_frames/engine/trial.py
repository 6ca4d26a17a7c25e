"""One trial of the search: drop the centroids that help least, and descend to a local optimum.

Here any `fixed` centroids come first, so that dropping others leaves their positions alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import has_kernel, jittable
from kmeans_frames.engine.fixed import put_back, with_heavy_fixed
from kmeans_frames.engine.lloyd import (
    assign_and_refill,
    has_negligible_cluster,
    iterate,
    lloyd,
    updated,
)
from kmeans_frames.engine.metrics import HAVERSINE, METRICS
from kmeans_frames.engine.moves import hartigan_moves, remove_least_useful
from kmeans_frames.engine.passes import own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, assigned, new_block, without_last

WARM_UP_ITERATIONS = 2
DESCENT_ITERATIONS = 100
# A descent stops once an assignment saves less than this share of an average cluster's cost.
SETTLED = 1e-4
# Single-row moves are tried when a trial is within this share of the best cost.
PROMISING = 0.03
HARTIGAN_ROUNDS = 10
# Under haversine those moves take up to a third more time and gain next to nothing.
HAVERSINE_ID = METRICS.index(HAVERSINE)


class Candidate(NamedTuple):
    """The clustering that a trial ended with."""

    centroids: Array
    chances: Array
    """(n,) the running total of the rows' chances of being given a new centroid."""
    cost: float
    passes: int
    """The passes over the rows that it took, which the search counts as its work."""


Run = tuple[Candidate, int]
"""The last trial of a run, with the passes of the whole run; and the number of trials."""


@has_kernel
def run_trials(
    points: Points,
    starts: Array,
    counts: Array,
    k: int,
    fixed: Array,
    to_beat: float,
    spare_passes: int,
) -> Run:
    """Return `until_gain(trial, ...)`. Its kernel is that whole loop, compiled."""
    return until_gain(trial, points, starts, counts, k, fixed, to_beat, spare_passes)


def until_gain(
    attempt: Callable[[Points, Array, int, Array, float], Candidate],
    points: Points,
    starts: Array,
    counts: Array,
    k: int,
    fixed: Array,
    to_beat: float,
    spare_passes: int,
) -> Run:
    """Return a run of trials, which ends when one costs less than `to_beat`.

    It also ends when the starts or the spare passes run out. Trial i starts from the first
    `counts[i]` centroids of `starts[i]`.
    """
    trials = spent = 0
    while True:
        start = starts[trials][: counts[trials]]
        centroids, chances, cost, passes = attempt(points, start, k, fixed, to_beat)
        pruning = 1 + WARM_UP_ITERATIONS + 4 * (len(start) - k) if to_beat < np.inf else 0
        trials, spent = trials + 1, spent + pruning + passes
        if cost < to_beat or spent > spare_passes or trials == len(starts):
            return Candidate(centroids, chances, cost, spent), trials


def trial(points: Points, centroids: Array, k: int, fixed: Array, to_beat: float) -> Candidate:
    """Return a clustering from k or more centroids. For the first, `to_beat` is infinite."""
    if to_beat < np.inf:
        return _descend(pruned(points, centroids, k, fixed, np.inf), fixed, to_beat)
    return _descend(assigned(points, centroids), fixed, to_beat)


@jittable
def pruned(points: Points, centroids: Array, k: int, fixed: Array, cutoff: float) -> Block:
    """Return the rows assigned to the k most useful centroids. No row costs over `cutoff`."""
    block = new_block(points, len(centroids))
    lloyd(block, centroids, WARM_UP_ITERATIONS, 0.0, fixed)
    while len(block.sums()) > k:
        centers = updated(block, block.state.centroids, fixed)
        remove_least_useful(points, block.state, centers, cutoff, fixed)
        block = without_last(block)
        block.assign(block.state.centroids)
        if has_negligible_cluster(block):
            block.recount(block.state.centroids)
    block.recount(block.state.centroids)  # whole clusters have passed through the running sums
    return block


@jittable
def tolerance_for(to_beat: float, k: int) -> float:
    """Return the least saving for which Lloyd goes on."""
    return SETTLED * to_beat / k if to_beat < np.inf else 0.0


@jittable
def _descend(block: Block, fixed: Array, to_beat: float) -> Candidate:
    """Run Lloyd, then Hartigan's moves and Lloyd in turn while the result is worth refining."""
    points, centroids = block.points, block.state.centroids.copy()
    tolerance = tolerance_for(to_beat, len(centroids))
    uses_hartigan = points.squared and points.metric_id != HAVERSINE_ID
    assign_and_refill(block, centroids, fixed)
    centroids, iterations, _ = iterate(block, centroids, DESCENT_ITERATIONS, tolerance, fixed)
    passes = rounds = 0
    while True:
        running = (own_costs(points, block.state.labels, centroids) * points.weights).cumsum()
        cost, passes = running[-1], passes + iterations + 2
        is_same_optimum = abs(cost - to_beat) <= 1e-12 * cost
        is_hopeless = cost > to_beat * (1 + PROMISING)
        if is_same_optimum or is_hopeless or not uses_hartigan or rounds == HARTIGAN_ROUNDS:
            break
        refined = updated(block, centroids, fixed)
        sums = with_heavy_fixed(block.sums(), centroids, fixed)
        saved = hartigan_moves(points, block.state.labels, refined, sums)
        put_back(refined, centroids, fixed)
        passes, rounds = passes + 3, rounds + 1
        if saved <= tolerance:
            break
        centroids, iterations, _ = lloyd(block, refined, DESCENT_ITERATIONS, tolerance, fixed)
    return Candidate(centroids, running, cost, passes)
