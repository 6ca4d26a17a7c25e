"""The search for a better clustering than Lloyd's first; docs/search.md explains it.

Each trial adds centroids where rows are costly, drops those that help least, and descends.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.constrained import ConstrainedRows
from kmeans_frames.engine.assignment.rule import FEW_ROWS, NEAREST, AssignmentRule
from kmeans_frames.engine.fixed import put_back, with_heavy_fixed
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.in_memory import InMemorySource
from kmeans_frames.engine.seeding import draw
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.engine.threads import parallel_map, threads_for
from kmeans_frames.engine.trial import (
    DESCENT_ITERATIONS,
    HARTIGAN_ROUNDS,
    PROMISING,
    SETTLED,
    Candidate,
    Run,
    pruned,
    run_trials,
    tolerance_for,
    trial,
    until_gain,
)

MOST_ADDED = 5
MOST_AHEAD = 16
# Trials are prepared ahead in vain after a gain, so fewer are if their centroids exceed this.
AHEAD_CELLS = 2**19
# A trial that beats the best by less than this share of an average cluster's cost is kept,
# but does not renew the search's patience.
PROGRESS = 1e-3
# In units of about one processor cycle of the kernels.
WORK_LIMIT = 1.2e9
FEWEST_PASSES = 150
LEAST_PATIENCE = 10
PASSES_PER_TRIAL = 25
# Under a rule, rows must often move together. So once Hartigan's moves gain no more, they are
# tried as if the clusters were lighter, which shakes more rows loose.
MASS_SHARES = (1.0, 0.5)
# The work of a sparse pass for each stored value and centroid, with its share of the moves.
SPARSE_WORK = 12
# Under cosine, sparse rows have many optima, which a longer search can still choose among.
SPARSE_COSINE_EFFORT = 4
# Past either of these, the time between passes is too slight to be worth compiling the trials for,
# and Ctrl-C would have to wait for them.
COMPILED_ROWS, COMPILED_CELLS = 2**14, 2**24
# Trials that are compiled already still gain on this many times the rows.
ONCE_COMPILED = 4


class Budget(NamedTuple):
    """The limits of a search, all the random numbers that it will use, and how it should start."""

    patience: int
    """Failures in a row that end it."""
    passes: int
    uniforms: Array
    wants_merges: bool
    """Whether its trials would gain so little that it should set out from a `merged_start`."""


def budget_for(points: Points, k: int, random: np.random.Generator, rule: AssignmentRule) -> Budget:
    """Return the budget for a search of these points. It counts work, never time."""
    work_per_pass = _work_per_pass(points.size, points.cells, k)
    work_per_pass += 4 * k * (points.width - points.values.shape[1])
    effort = 1
    if isinstance(points, SparsePoints):
        work_per_pass = SPARSE_WORK * k * (points.matrix.nnz + points.width)
        effort = SPARSE_COSINE_EFFORT if points.metric.spherical else 1
    passes = effort * max(FEWEST_PASSES, int(WORK_LIMIT / work_per_pass / rule.pass_cost))
    patience = max(math.ceil(_patience(k) * rule.patience(points.size / k)), LEAST_PATIENCE)
    uniforms = random.random((10 * patience, MOST_ADDED + 1))
    # A centroid that is added at one sparse row draws few others, so such trials seldom gain.
    trials_gain_little = passes < PASSES_PER_TRIAL * k or isinstance(points, SparsePoints)
    return Budget(patience, passes, uniforms, trials_gain_little and rule is NEAREST)


def likely_passes(rows: int, width: int, k: int) -> float:
    """Return about how many passes a search makes over a sample of this shape."""
    allowed = max(FEWEST_PASSES, WORK_LIMIT / _work_per_pass(rows, width, k))
    return min(PASSES_PER_TRIAL * _patience(k), allowed)


def _work_per_pass(rows: int, width: int, k: int) -> float:
    return rows * (10 + width + k * (width + 5) / 32)


def _patience(k: int) -> int:
    return min(4 * k + 2, 100)  # more clusters offer more to try


def search(
    points: Points, start: Array, budget: Budget, rule: AssignmentRule, fixed: Array
) -> Array:
    """Return the best centroids found from `start`, whose `fixed` ones come first.

    The points carry weights.
    """
    k = len(start)
    trials = _Trials(points, k, fixed, rule)
    best, _ = trials.run(start[None], np.array([k]), np.inf, budget.passes)
    spare_passes, failures, number = budget.passes - best.passes, 0, 0
    most_ahead = min(2 + AHEAD_CELLS // start.size, MOST_AHEAD)
    while spare_passes >= 0 and best.cost > 0:
        ahead = min(budget.patience - failures, len(budget.uniforms) - number, most_ahead)
        if ahead == 0:
            break
        starts, counts = trials.starts(best, budget.uniforms[number : number + ahead], number)
        for found, made in trials.run_ahead(starts, counts, best.cost, spare_passes):
            number, spare_passes = number + made, spare_passes - found.passes
            failures = 0 if found.cost < best.cost * (1 - PROGRESS / k) else failures + made
            if found.cost < best.cost:
                best = found
                break  # any later trials set out from the old best
            if spare_passes < 0:
                break
    return best.centroids


def has_compiled_trials() -> bool:
    """Return whether small searches release the interpreter's lock, so that threads gain."""
    return bool(backend.kernels and backend.kernels.has_compiled_trials())


class _Trials(NamedTuple):
    """Prepares and runs the trials of one search."""

    points: Points
    k: int
    fixed: Array
    rule: AssignmentRule

    def starts(self, best: Candidate, uniforms: Array, number: int) -> tuple[Array, Array]:
        """Return a list of centroids for each trial from `number` on, and how many each uses."""
        points, k, fixed, rule = self
        slots, free = np.arange(k + MOST_ADDED), k - len(fixed)
        drawn = points.take(draw(best.chances, uniforms[:, :-1].ravel())).coordinates()
        added = 1 + (uniforms[:, -1] * min(MOST_ADDED, k, points.size - free)).astype(int)
        trials = np.arange(len(uniforms))[:, None]
        # The least useful centroid is often a new one, so each free one must leave in its turn.
        turns, one_leaves = divmod(number + trials, 2)
        chosen = slots + one_leaves * (slots >= len(fixed) + turns % free)
        chosen += (chosen >= k) * trials * MOST_ADDED
        starts = np.concatenate([best.centroids, drawn]).take(chosen, axis=0, mode="clip")
        if rule is not NEAREST and points.size < FEW_ROWS * k:
            # Pruning knows nothing of the rule, so of the many optima it leads back to only a few.
            added[one_leaves[:, 0] == 1] = 1
        return starts, k + added - one_leaves[:, 0]

    def run(self, starts: Array, counts: Array, to_beat: float, spare_passes: int) -> Run:
        """Return `until_gain` of these trials, on one thread."""
        points, k, fixed, rule = self
        if self._is_small_and_plain:
            return run_trials(points, starts, counts, k, fixed, to_beat, spare_passes)
        attempt = trial if rule is NEAREST else partial(_trial_under, rule)
        return until_gain(attempt, points, starts, counts, k, fixed, to_beat, spare_passes)

    def run_ahead(
        self, starts: Array, counts: Array, to_beat: float, spare_passes: int
    ) -> Iterator[Run]:
        """Return the results up to the first gain. Most trials fail, so spare threads run ahead."""
        # A compiled trial is one step, and as long as many passes.
        is_compiled = self._is_small_and_plain and has_compiled_trials()
        if threads_for(self.points.size * (8 if is_compiled else 1)) == 1:
            return iter([self.run(starts, counts, to_beat, spare_passes)])
        is_over = False

        def alone(place: int) -> Run | None:
            nonlocal spare_passes, is_over
            if is_over:
                return None
            only = slice(place, place + 1)
            found, made = self.run(starts[only], counts[only], to_beat, spare_passes)
            spare_passes -= found.passes
            if found.cost < to_beat or spare_passes < 0:
                is_over = True
            return found, made

        return cast(Iterator[Run], takewhile(bool, parallel_map(alone, range(len(starts)))))

    @property
    def _is_small_and_plain(self) -> bool:
        points, k, _, rule = self
        most_rows = COMPILED_ROWS * (ONCE_COMPILED if has_compiled_trials() else 1)
        is_small = points.size <= most_rows and points.size * points.cells * k <= COMPILED_CELLS
        return rule is NEAREST and is_small and not isinstance(points, SparsePoints)


def _trial_under(
    rule: AssignmentRule, points: Points, start: Array, k: int, fixed: Array, to_beat: float
) -> Candidate:
    """Return what `trial` does, under a rule for sizes or outliers."""
    if len(start) > k:
        inliers, cutoff = rule.inliers(points, start)
        start = pruned(inliers, start, k, fixed, cutoff).state.centroids
    start = rule.arranged(points, start)
    rows = cast(ConstrainedRows, rule.rows(InMemorySource(points), k))
    best = _descend_under(rows, start, fixed, to_beat)
    # A mean follows one row by about this share, and Hartigan's moves gain little more than that.
    pull = k / points.size
    promising = to_beat * (1 + min(PROMISING, pull))
    passes, mass_shares = (
        best.passes,
        list(MASS_SHARES if points.squared and pull > PROGRESS else []),
    )
    for _ in range(HARTIGAN_ROUNDS):
        is_known = math.isclose(best.cost, to_beat, rel_tol=1e-12)
        if is_known or best.cost > promising or not mass_shares:
            break
        sums = with_heavy_fixed(mass_shares[0] * rows.sums(), best.centroids, fixed)
        if (refined := rows.hartigan_centroids(sums)) is not None:
            put_back(refined, best.centroids, fixed)
            found = _descend_under(rows, refined, fixed, to_beat)
            passes += 3 + found.passes
            if found.cost < best.cost * (1 - SETTLED / k):
                best = found
                continue
        mass_shares.pop(0)
    return best._replace(passes=passes)


def _descend_under(rows: ConstrainedRows, start: Array, fixed: Array, to_beat: float) -> Candidate:
    tolerance = tolerance_for(to_beat, len(start))
    centroids, iterations, _ = lloyd(rows, start, DESCENT_ITERATIONS, tolerance, fixed)
    return Candidate(centroids, rows.chances().cumsum(), rows.cost(), iterations + 2)
