"""The engine's entry point: a set of rows, and the ways to cluster it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self, cast

import numpy as np

from kmeans_frames.engine import backend, sampling
from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule, CostedRows
from kmeans_frames.engine.assignment.sized_rows import SizedRows
from kmeans_frames.engine.assignment.trimmed import TrimmedRows
from kmeans_frames.engine.finish import Clustering, TooFewRows, finish
from kmeans_frames.engine.fixed import NONE_FIXED, Fixed, fixed_first
from kmeans_frames.engine.interrupts import run_in_thread
from kmeans_frames.engine.merging import can_merge, merged_start
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import Numbering, within_kinds
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.rows.in_memory import InMemoryRows, InMemorySource, Source, presorted
from kmeans_frames.engine.rows.streamed import StreamedRows
from kmeans_frames.engine.sampling import PilotSample
from kmeans_frames.engine.search import budget_for, likely_passes, search
from kmeans_frames.engine.seeding import SEEDERS, Init
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import BLOCK_CELLS

# A run must beat the best by more than rounding, or row order would choose between equals.
CLEARLY_BETTER = 1 - 1e-12
# With this many centroid coordinates, one kernel can run for longer than Ctrl-C should wait.
LONG_PASS_CELLS = 2**10
LIKELY_ITERATIONS = 25


@dataclass(frozen=True)
class Plan:
    """How to cluster: scikit-learn's `n_clusters`, `init`, `n_init` and `max_iter`."""

    k: int
    init: Init = "k-means++"
    runs: int | None = None
    """`n_init`: plain Lloyd runs to take the best of, or None for one start and the search."""
    max_iter: int = 10_000

    def expect(self, rows: int, width: int, fits: int = 1) -> None:
        """Tell the back end about how much work such fits will be, erring on the low side."""
        if self.runs is None:
            sample = min(rows, sampling.sample_size(self.k))
            backend.expect(sample, width, self.k, fits * likely_passes(sample, width, self.k))
        iterations = min(self.max_iter, LIKELY_ITERATIONS)
        backend.expect(rows, width, self.k, fits * (self.runs or 1) * iterations)


class Problem:
    """Rows to cluster, from any source. Their samples are kept, so many fits can share them."""

    rule = NEAREST
    fixed = NONE_FIXED

    def __init__(self, source: Source, seed: int, pilot_sample: PilotSample | None = None) -> None:
        self.source, self.seed, self.salt = source, seed, sampling.salt_from(seed)
        self._pilot_sample = pilot_sample
        self._samples: dict[int, Points] = {}

    @cached_property
    def pilot_sample(self) -> PilotSample:
        return self._pilot_sample or sampling.draw_pilot_sample(self.source, self.salt)

    @property
    def metric(self) -> Metric:
        return self.pilot_sample.draw.points.metric

    def solve(self, plan: Plan, number: Numbering, random: np.random.Generator) -> Clustering:
        """Return the clustering that the plan asks for. `number` gives its clusters' numbers."""
        number = self._keeping_kinds(number, plan.k)
        if plan.runs is None:
            start = self.searched_start(plan, random)
            start = start[number(start).argsort()]
            return self._finish(self.rows(plan.k), start, plan.max_iter, number)
        best, least = None, np.inf
        for _ in range(plan.runs):
            rows, start = self.rows(plan.k), self.start(plan, random)
            run = self._finish(rows, start, plan.max_iter, number)
            cost = rows.cost() if plan.runs > 1 else 0.0
            if cost < least * CLEARLY_BETTER:
                best, least = run, cost
        assert best is not None
        return best

    def descend(self, start: Array, max_iter: int, number: Numbering) -> Clustering:
        """Return the clustering that plain Lloyd reaches from these centroids."""
        k = len(start)
        return self._finish(self.rows(k), start, max_iter, self._keeping_kinds(number, k))

    def around(self, fixed: Fixed) -> Self:
        """Return the problem, with these centroids fixed in every fit. A start must hold them."""
        self.fixed = fixed
        return self

    def start(self, plan: Plan, random: np.random.Generator) -> Array:
        """Return starting centroids, drawn from the sample as `plan.init` says."""
        positions, placed = self.fixed
        free = plan.k - len(positions)
        if free == 0:
            return placed.copy()
        sample = self.sample(plan.k)
        if sample.size < free:
            raise TooFewRows(sample.size + len(positions))
        seeds = SEEDERS[plan.init](self.rule.seed_candidates(sample, free), free, random, placed)
        return self.fixed.joined(seeds)

    def searched_start(self, plan: Plan, random: np.random.Generator) -> Array:
        """Return the best centroids that the search finds on the sample."""
        k, fixed = plan.k, len(self.fixed.positions)
        start = self.start(plan, random)
        if k in (1, fixed):
            return start
        sample = self.sample(k)
        if k - fixed == sample.size:  # a centroid for every row
            return start if fixed else sample.coordinates().copy()
        sample, rule = self._for_search(sample)
        budget = budget_for(sample, k, random, rule)
        if budget.wants_merges and not fixed and can_merge(sample, k):
            start = merged_start(sample, start, random)
            budget = budget._replace(passes=budget.passes // 2)  # later trials now gain little
        order = fixed_first(self.fixed.positions, k)
        found = search(sample, start[order], budget, rule, np.arange(fixed))
        return found[order.argsort()]

    def sample(self, k: int) -> Points:
        """Return a weighted sample of distinct rows that is large enough to find k clusters."""
        size = sampling.sample_size(k)
        if size not in self._samples:
            self._samples[size] = presorted(self._draw_sample(size))
        return self._samples[size]

    def rows(self, k: int) -> CostedRows:
        """Return all the rows as Lloyd sees them, not yet assigned."""
        return StreamedRows(self.source, self.pilot_sample)

    def _keeping_kinds(self, number: Numbering, k: int) -> Numbering:
        """Return a numbering under which fixed centroids, and bounds, keep their positions."""
        kinds, positions = self.rule.kinds(k), self.fixed.positions
        kinds[positions] = -1 - positions  # each fixed centroid is a kind of its own
        return partial(within_kinds, kinds, number) if kinds.any() else number

    def _draw_sample(self, size: int) -> Points:
        return sampling.sample_for_search(self.source, self.pilot_sample, size, self.seed)

    def _for_search(self, sample: Points) -> tuple[Points, AssignmentRule]:
        """Return the sample and the rule that the search should use."""
        return sample, NEAREST

    def _finish(
        self, rows: CostedRows, start: Array, max_iter: int, number: Numbering
    ) -> Clustering:
        return finish(rows, start, self.metric, max_iter, number, self.fixed.positions)


class InMemoryProblem(Problem):
    """Rows to cluster that are in memory. Only these can have a rule for sizes or outliers."""

    source: InMemorySource

    def __init__(self, points: Points, seed: int, rule: AssignmentRule = NEAREST) -> None:
        self.order: Array | None = None
        """Each row's original position, if the rows have been put in hash order."""
        self._run_starts = ABSENT
        """Where each run of equal rows starts, in that order."""
        # A wide table is not worth the copy.
        is_small = points.size <= sampling.SAMPLE_ROWS and points.size * points.cells <= BLOCK_CELLS
        if is_small or rule.splits_ties:
            # Small clusters tie easily. In hash order, not even rounding depends on row order.
            self.order, self._run_starts = sampling.hash_order(points, sampling.salt_from(seed))
            points = points.take(self.order)
        super().__init__(InMemorySource(presorted(points)), seed)
        self.rule = rule

    @property
    def metric(self) -> Metric:
        return self.source.points.metric

    def solve(self, plan: Plan, number: Numbering, random: np.random.Generator) -> Clustering:
        return self._interruptibly(
            plan.k, lambda problem: Problem.solve(problem, plan, number, random)
        )

    def descend(self, start: Array, max_iter: int, number: Numbering) -> Clustering:
        return self._interruptibly(
            len(start), lambda problem: Problem.descend(problem, start, max_iter, number)
        )

    def rows(self, k: int) -> CostedRows:
        return self.rule.rows(self.source, k)

    def _interruptibly(self, k: int, fit: Callable[[Problem], Clustering]) -> Clustering:
        """Return `_by_rule`, run on another thread if its passes would hold up Ctrl-C."""
        if k * (self.source.points.cells + 2) > LONG_PASS_CELLS:
            return run_in_thread(lambda: self._by_rule(k, fit))
        return self._by_rule(k, fit)

    def _by_rule(self, k: int, fit: Callable[[Problem], Clustering]) -> Clustering:
        """Return the fit under the rule, or the plain one where the rule does not bind."""
        self.rule.check(self.source.points, k)
        fixed = len(self.fixed.positions)
        if self.rule.splits_ties and self.source.points.size < k - fixed:
            raise TooFewRows(self.sample(k).size + fixed)
        if self.rule.may_not_bind:
            plain = copy.copy(self)
            plain.rule = NEAREST
            clustering = fit(plain)
            if self.rule.allows(self.source.points, clustering.sums[:, MASS]):
                return clustering
        self.rule.check_k(k)
        clustering = fit(self)
        self.rule.check_outcome(self.source.points, clustering.sums[:, MASS])
        return clustering

    def _draw_sample(self, size: int) -> Points:
        """Return the sample, which for a short table is its distinct rows, weighted by copies."""
        points, starts = self.source.points, self._run_starts
        if points.size > sampling.SAMPLE_ROWS:
            return super()._draw_sample(size)
        if self.order is None:
            order, starts = sampling.hash_order(points, self.salt)
            points = points.take(order)
        distinct = points if len(starts) == points.size else points.take(starts)
        return distinct._replace(weights=np.add.reduceat(points.masses(), starts))

    def _for_search(self, sample: Points) -> tuple[Points, AssignmentRule]:
        return self.rule.for_search(self.source, sample)

    def _finish(
        self, rows: CostedRows, start: Array, max_iter: int, number: Numbering
    ) -> Clustering:
        """Return the clustering, with the rows' labels or the blocks that hold them."""
        clustering = super()._finish(rows, start, max_iter, number)
        if self.order is None:
            return clustering._replace(blocks=_blocks_of(rows))
        labels = np.empty(len(self.order), np.int32)
        if isinstance(rows, SizedRows):
            labels[self.order] = rows.labels
            tied_rows = rows.tied_rows(clustering.borders, self.order)
            return clustering._replace(labels=labels, tied_rows=tied_rows)
        labels[self.order] = np.concatenate([block.state.labels for block in _blocks_of(rows)])
        return clustering._replace(labels=labels)


def _blocks_of(rows: CostedRows) -> list[Block]:
    """Return the blocks that hold each row's nearest centroid."""
    return (rows.nearest if isinstance(rows, TrimmedRows) else cast(InMemoryRows, rows)).blocks
