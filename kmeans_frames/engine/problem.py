"""The engine's front door: a set of rows, and the ways to cluster it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from kmeans_frames.engine import sampling
from kmeans_frames.engine.finish import Clustering, TooFewRows, finish
from kmeans_frames.engine.lloyd import Rows
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.points import Array, Points
from kmeans_frames.engine.sampling import Census
from kmeans_frames.engine.search import effort_for, search
from kmeans_frames.engine.seeding import SEEDERS, Init
from kmeans_frames.engine.shortlist import ShortList
from kmeans_frames.engine.sources import Blocks, Resident, Source, ranked

# A run must beat the best by more than rounding, or row order would choose between equals.
CLEARLY_BETTER = 1 - 1e-12


class CostedRows(Rows, Protocol):
    def cost(self) -> float:
        """The weighted cost of the current assignment."""


@dataclass(frozen=True)
class Plan:
    k: int
    init: Init = "k-means++"
    runs: int | None = None
    """Plain Lloyd runs to take the best of, or None for one start and the search."""
    max_iter: int = 10_000
    fused: bool = False
    """Whether to compile the search whole, which pays only over very many small problems."""

    @property
    def expected_passes(self) -> int:
        return 100 * self.k if self.runs is None else 50 * self.runs


class Problem:
    """Rows from any source. It keeps its samples, so that many fits can share them."""

    def __init__(self, source: Source, seed: int, census: Census | None = None) -> None:
        self.source, self.seed, self.salt = source, seed, sampling.salt_from(seed)
        self._census = census
        self._samples: dict[int, Points] = {}

    @cached_property
    def census(self) -> Census:
        return self._census or sampling.take_census(self.source, self.salt)

    @property
    def like(self) -> Points:
        """Points that are measured and centred as these rows are."""
        return self.census.pilot.points

    def solve(self, plan: Plan, number: Numbering, random: np.random.Generator) -> Clustering:
        """The clustering that the plan asks for."""
        if plan.runs is None:
            start = self.searched_start(plan, random)
            return self.descend(start[number(start).argsort()], plan.max_iter, number)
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
        """Plain Lloyd on all rows."""
        return self._finish(self.rows(len(start)), start, max_iter, number)

    def start(self, plan: Plan, random: np.random.Generator) -> Array:
        sample = self.sample(plan.k)
        if sample.size < plan.k:
            raise TooFewRows(sample.size)
        return np.array(SEEDERS[plan.init](sample, plan.k, random))

    def searched_start(self, plan: Plan, random: np.random.Generator) -> Array:
        """The best centroids that the search finds on the sample."""
        start, sample = self.start(plan, random), self.sample(plan.k)
        if not 1 < plan.k < sample.size:
            return start if plan.k == 1 else sample.coordinates().copy()
        effort = effort_for(sample, plan.k, random)
        if plan.fused and sample.compiled and sample.values.dtype == np.float64:
            from kmeans_frames.engine.kernels.fused import fused_search

            return fused_search(sample, start, effort)
        return search(sample, start, effort)

    def sample(self, k: int) -> Points:
        """Distinct weighted rows that stand for them all, when there are `k` clusters to find."""
        size = sampling.sample_size(k)
        if size not in self._samples:
            sample = self._draw(size)
            self._samples[size] = ranked(sample) if len(self.like.ranking) else sample
        return self._samples[size]

    def rows(self, k: int) -> CostedRows:
        return ShortList(self.source, self.census)

    def _draw(self, size: int) -> Points:
        return sampling.sample_for_search(self.source, self.census, size, self.seed)

    def _finish(self, rows: CostedRows, start: Array, limit: int, number: Numbering) -> Clustering:
        clustering = finish(rows, start, self.like, limit, number)
        if isinstance(rows, Blocks) and self.like.size > sampling.SAMPLE_ROWS:
            return clustering._replace(blocks=rows.blocks)  # fewer rows are put in hash order
        return clustering


class HeldProblem(Problem):
    """Rows in memory."""

    source: Resident

    def __init__(self, points: Points, seed: int, medians: bool) -> None:
        self.distinct: Points | None = None
        if points.size <= sampling.SAMPLE_ROWS:
            # Small clusters tie easily, and in this order even rounding ignores the rows' own.
            points, self.distinct = sampling.in_hash_order(points, sampling.salt_from(seed))
        super().__init__(Resident(ranked(points) if medians else points), seed)

    @property
    def like(self) -> Points:
        return self.source.points

    def rows(self, k: int) -> CostedRows:
        return Blocks(self.source, k)

    def _draw(self, size: int) -> Points:
        return self.distinct or super()._draw(size)
