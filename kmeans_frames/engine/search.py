"""The search for a better clustering than Lloyd's first; docs/search.md explains it.

Each trial adds centroids where rows are costly, drops those that help least, and descends.
A `rule` of None is the nearest centroid, the one rule under which the search can be compiled.
"""

from functools import partial
from typing import NamedTuple, cast

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.assignment.labelled import LabelledRows
from kmeans_frames.engine.assignment.rule import Rule
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.passes import alternatives, total
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned, new_block, row_at
from kmeans_frames.engine.rows.held import HeldSource
from kmeans_frames.engine.seeding import draw
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import parallel_map, threads_for

MOST_ADDED = 5
MOST_AHEAD = 4
WARM_UP_ITERATIONS = 2
DESCENT_ITERATIONS = 100
# A descent stops once an assignment saves less than this share of an average cluster's cost.
SETTLED = 1e-4
# A trial that beats the best by less than this share of an average cluster's cost is kept,
# but does not renew the search's patience.
PROGRESS = 1e-3
# Single-row moves are tried when a trial is within this share of the best cost.
PROMISING = 0.03
EXCHANGE_ROUNDS = 10
# In units of about one processor cycle of the kernels.
WORK_LIMIT = 1.2e9
FEWEST_PASSES = 150


class Effort(NamedTuple):
    """The limits of a search, and all the luck that it will use."""

    patience: int
    passes: int
    uniforms: Array


class Candidate(NamedTuple):
    centroids: Array
    costs: Array
    """(n,) weighted: each row's chance of being given a new centroid."""
    cost: float
    passes: int


def patience_for(k: int) -> int:
    """Failures in a row that end a search: more clusters offer more to try."""
    return min(4 * k + 2, 100)


def effort_for(points: Points, k: int, random: np.random.Generator, pass_cost: int) -> Effort:
    work_per_pass = points.size * (10 + points.width + k * (points.width + 5) / 32)
    passes = max(FEWEST_PASSES, int(WORK_LIMIT / work_per_pass / pass_cost))
    patience = patience_for(k)
    return Effort(patience, passes, random.random((10 * patience, MOST_ADDED + 1)))


def search(points: Points, start: Array, effort: Effort, rule: Rule | None) -> Array:
    """The best centroids found from `start`. The points carry weights.

    This too is jittable: `kernels.fused` compiles it whole.
    """
    best = _descend(points, start, 0.0, np.inf, rule)
    passes, failures, number = best.passes, 0, 0
    while _goes_on(effort, number, passes, failures) and best.cost > 0:
        for found in next_trials(points, best, effort, rule, number):
            number, passes = number + 1, passes + found.passes
            failures = 0 if found.cost < best.cost * (1 - PROGRESS / len(start)) else failures + 1
            if found.cost < best.cost:
                best = found
                break  # any later trials set out from the old best
            if not _goes_on(effort, number, passes, failures):
                break
    return best.centroids


def next_trials(
    points: Points, best: Candidate, effort: Effort, rule: Rule | None, number: int
) -> list[Candidate]:
    """One trial or more. Most fail, so spare threads try the next ones on that assumption."""
    ahead = min(threads_for(points.size), MOST_AHEAD)
    numbers = range(number, min(number + ahead, len(effort.uniforms)))
    return parallel_map(partial(trial, points, best, effort, rule), numbers)


@jittable
def trial(
    points: Points, best: Candidate, effort: Effort, rule: Rule | None, number: int
) -> Candidate:
    k, luck = len(best.centroids), effort.uniforms[number]
    added = 1 + int(luck[-1] * min(MOST_ADDED, k, len(points.values) - k))
    centroids = _grow(points, best, luck[:added])
    if number % 2:
        # The least useful centroid is often a new one, so each old one must leave in its turn.
        centroids = _without(centroids, number // 2 % k)
        added -= 1
    shaping, cutoff = points, np.inf
    if rule is not None:
        shaping, cutoff = rule.shaping(points, centroids)
    centroids = lloyd(new_block(shaping, k + added), centroids, WARM_UP_ITERATIONS, 0.0)[0]
    for _ in range(added):
        centroids = _drop_least_useful(shaping, centroids, cutoff)
    tolerance = SETTLED * best.cost / k
    centroids, costs, cost, passes = _descend(points, centroids, tolerance, best.cost, rule)
    return Candidate(centroids, costs, cost, passes + 1 + WARM_UP_ITERATIONS + 4 * added)


@jittable
def _goes_on(effort: Effort, number: int, passes: int, failures: int) -> bool:
    return number < len(effort.uniforms) and passes <= effort.passes and failures < effort.patience


@jittable
def _grow(points: Points, best: Candidate, uniforms: Array) -> Array:
    centroids = best.centroids
    for row in draw(best.costs.cumsum(), uniforms):
        centroids = np.concatenate((centroids, row_at(points, row).reshape(1, -1)))
    return centroids


@jittable
def _drop_least_useful(points: Points, centroids: Array, cutoff: float) -> Array:
    """Drop the centroid whose rows would pay least to join other clusters, or to be set aside."""
    block = assigned(points, centroids)
    centroids = block.centers(centroids)
    labels = block.state.labels
    own, _, elsewhere = alternatives(points, labels, centroids, block.sums()[:, MASS].copy())
    loss = np.minimum(elsewhere, cutoff) - own
    usefulness = np.bincount(labels, loss * points.weights, len(centroids))
    return _without(centroids, usefulness.argmin())


@jittable
def _without(centroids: Array, dropped: Index) -> Array:
    return np.concatenate((centroids[:dropped], centroids[dropped + 1 :]))


@jittable
def _descend(
    points: Points, centroids: Array, tolerance: float, to_beat: float, rule: Rule | None
) -> Candidate:
    """Lloyd, then turns of single-row moves and Lloyd while the result is worth refining."""
    if rule is not None:
        return _descend_by(rule, points, centroids, tolerance)
    block = new_block(points, len(centroids))
    passes = rounds = 0
    while True:
        centroids, iterations, _ = lloyd(block, centroids, DESCENT_ITERATIONS, tolerance)
        costs = block.costs() * points.weights
        cost = total(costs)
        passes += iterations + 2
        known = abs(cost - to_beat) <= 1e-12 * cost
        hopeless = cost > to_beat * (1 + PROMISING)
        has_variance = points.squared and len(points.unit_scale) == 0
        if known or hopeless or not has_variance or rounds == EXCHANGE_ROUNDS:
            break
        exchanged = block.centers(centroids)
        saved = _exchange(points, block.state.labels, exchanged, block.sums()[:, MASS].copy())
        passes, rounds = passes + 3, rounds + 1
        if saved <= tolerance:
            break
        centroids = exchanged
    return Candidate(centroids, costs, cost, passes)


def _descend_by(rule: Rule, points: Points, centroids: Array, tolerance: float) -> Candidate:
    rows = cast(LabelledRows, rule.rows(HeldSource(points), len(centroids)))
    centroids, iterations, _ = lloyd(rows, centroids, DESCENT_ITERATIONS, tolerance)
    return Candidate(centroids, rows.chances(), rows.cost(), iterations + 2)


@jittable
def _exchange(points: Points, labels: Array, centroids: Array, mass: Array) -> float:
    """Hartigan's moves: shift rows that gain once both means follow them, updating in place."""
    own, rivals, elsewhere = alternatives(points, labels, centroids, mass)
    home_mass = mass[labels]
    saved = 0.0
    for row in np.flatnonzero(elsewhere * (home_mass - points.weights) < own * home_mass):
        home, away, weight = labels[row], rivals[row], points.weights[row]
        left, joined = mass[home] - weight, mass[away] + weight
        if left < 1e-9 * weight:
            continue
        position, home_mean, away_mean = row_at(points, row), centroids[home], centroids[away]
        from_home, from_away = position - home_mean, position - away_mean
        relief = total(from_home * from_home) * mass[home] / left
        burden = total(from_away * from_away) * mass[away] / joined
        if burden < relief * (1 - 1e-9):
            home_mean -= from_home * (weight / left)
            away_mean += from_away * (weight / joined)
            mass[home], mass[away] = left, joined
            saved += weight * (relief - burden)
    return saved
