"""The search for a better clustering than Lloyd's first; docs/search.md explains it.

Each trial adds centroids where rows are costly, drops those that help least, and descends.
"""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np

from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.labelled import LabelledRows
from kmeans_frames.engine.assignment.rule import NEAREST, Rule
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.held import HeldSource
from kmeans_frames.engine.seeding import draw
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.engine.trial import (
    DESCENT_ITERATIONS,
    WARM_UP_ITERATIONS,
    Candidate,
    pruned,
    tolerance_for,
    trial,
)

MOST_ADDED = 5
MOST_AHEAD = 16
# A trial that beats the best by less than this share of an average cluster's cost is kept,
# but does not renew the search's patience.
PROGRESS = 1e-3
# In units of about one processor cycle of the kernels.
WORK_LIMIT = 1.2e9
FEWEST_PASSES = 150
LEAST_PATIENCE = 10
# On more rows, the time between passes is too slight to be worth compiling the trial.
COMPILED_ROWS = 2**14


class Effort(NamedTuple):
    """The limits of a search, and all the luck that it will use."""

    patience: int
    """Failures in a row that end it."""
    passes: int
    uniforms: Array


def effort_for(points: Points, k: int, random: np.random.Generator, rule: Rule) -> Effort:
    work_per_pass = points.size * (10 + points.cells + k * (points.cells + 5) / 32)
    work_per_pass += 4 * k * (points.width - points.values.shape[1])
    passes = max(FEWEST_PASSES, int(WORK_LIMIT / work_per_pass / rule.pass_cost))
    usual = min(4 * k + 2, 100)  # more clusters offer more to try
    patience = max(math.ceil(usual * rule.patience), LEAST_PATIENCE)
    return Effort(patience, passes, random.random((10 * patience, MOST_ADDED + 1)))


def search(points: Points, start: Array, effort: Effort, rule: Rule) -> Array:
    """The best centroids found from `start`. The points carry weights."""
    best = _attempt(points, start, len(start), np.inf, rule)
    spare_passes, failures, number = effort.passes - best.passes, 0, 0
    while spare_passes >= 0 and best.cost > 0:
        ahead = min(effort.patience - failures, len(effort.uniforms) - number, MOST_AHEAD)
        if ahead == 0:
            break
        luck = effort.uniforms[number : number + ahead]
        for found in _trials(points, best, _grown(points, best, luck, number), spare_passes, rule):
            number, spare_passes = number + 1, spare_passes - found.passes
            failures = 0 if found.cost < best.cost * (1 - PROGRESS / len(start)) else failures + 1
            if found.cost < best.cost:
                best = found
                break  # any later trials set out from the old best
            if spare_passes < 0:
                break
    return best.centroids


def _grown(points: Points, best: Candidate, luck: Array, number: int) -> list[Array]:
    """The centroids that each of the trials from `number` on starts with."""
    old, k, starts = best.centroids, len(best.centroids), []
    drawn = points.take(draw(best.chances, luck[:, :-1].ravel())).coordinates()
    counts = 1 + (luck[:, -1] * min(MOST_ADDED, k, points.size - k)).astype(int)
    for place, count in enumerate(counts.tolist()):
        new, (turn, is_odd) = drawn[place * MOST_ADDED :][:count], divmod(number + place, 2)
        # The least useful centroid is often a new one, so each old one must leave in its turn.
        kept = (old[: turn % k], old[turn % k + 1 :]) if is_odd else (old,)
        starts.append(np.concatenate((*kept, new)))
    return starts


def _trials(
    points: Points, best: Candidate, starts: list[Array], spare_passes: int, rule: Rule
) -> Iterator[Candidate]:
    """Trials in order, as far as they may count. Most fail, so spare threads run ahead."""
    k, is_over = len(best.centroids), False

    def attempt(start: Array) -> Candidate | None:
        nonlocal spare_passes, is_over
        if is_over:
            return None
        centroids, chances, cost, passes = _attempt(points, start, k, best.cost, rule)
        passes += 1 + WARM_UP_ITERATIONS + 4 * (len(start) - k)
        spare_passes -= passes
        if cost < best.cost or spare_passes < 0:
            is_over = True
        return Candidate(centroids, chances, cost, passes)

    # A compiled trial is one step, and as long as many passes.
    rows = points.size * (8 if _is_compiled(points, rule) else 1)
    return cast(Iterator[Candidate], takewhile(bool, parallel_map(attempt, starts, rows)))


def _is_compiled(points: Points, rule: Rule) -> bool:
    return bool(backend.kernels) and rule is NEAREST and points.size <= COMPILED_ROWS


def _attempt(points: Points, start: Array, k: int, to_beat: float, rule: Rule) -> Candidate:
    if _is_compiled(points, rule):
        progress.step()
        try:
            from kmeans_frames.engine.kernels.whole_trial import whole_trial

            return whole_trial(points, start, k, to_beat)
        except Exception as error:
            backend.excuse(error)
    if rule is NEAREST:
        return trial(points, start, k, to_beat)
    if to_beat < np.inf:
        shaping, cutoff = rule.shaping(points, start)
        start = pruned(shaping, start, k, cutoff).state.centroids
    rows = cast(LabelledRows, rule.rows(HeldSource(points), k))
    centroids, iterations, _ = lloyd(rows, start, DESCENT_ITERATIONS, tolerance_for(to_beat, k))
    return Candidate(centroids, rows.chances().cumsum(), rows.cost(), iterations + 2)
