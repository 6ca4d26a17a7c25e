"""Trimmed k-means: the farthest rows count in no mean, and are chosen anew as centroids move."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.constrained import (
    ConstrainedRows,
    has_whole_weights,
    steps_between,
    to_lengths,
    total_weight,
)
from kmeans_frames.engine.assignment.rule import FEW_ROWS, AssignmentRule
from kmeans_frames.engine.moves import hartigan_moves
from kmeans_frames.engine.passes import add_up, means, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, assigned
from kmeans_frames.engine.rows.in_memory import InMemoryRows, InMemorySource, presorted
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.state import MASS, WEIGHT_ROUNDING
from kmeans_frames.engine.threads import parallel_map

# Costs within this ratio differ only by rounding, and so tie at the cutoff.
TIED = 1 + 1e-12
# More than rounding can take from a bound, as a share of the lengths that it is made of.
ROUNDING = 1e-9
# A mean is known to this share of its coordinates, so rows that near it all lie on it.
MEAN_ROUNDING = 1e-13
CENTERING_STEPS = 3


@dataclass(frozen=True)
class Trimmed(AssignmentRule):
    share: float
    """Of the rows, rounded up, or of their weight."""

    pass_cost = 3

    def patience(self, rows_per_cluster: float) -> float:
        """The choice of outliers adds optima, the more so where rows are few."""
        return min(max(FEW_ROWS / rows_per_cluster, 1), 3)

    def rows(self, source: InMemorySource, k: int) -> "TrimmedRows":
        return TrimmedRows(source, k, self.allowance(source.points))

    def allowance(self, points: Points) -> float:
        """Return the most weight that may be set aside. Whole weights count as repeated rows."""
        allowed, is_whole = self.share * total_weight(points), has_whole_weights(points)
        return (math.ceil(allowed * (1 - WEIGHT_ROUNDING)) if is_whole else allowed) * (
            1 + WEIGHT_ROUNDING
        )

    def seed_candidates(self, sample: Points, k: int) -> Points:
        """Return all but the rows farthest from the middle, which k-means++ would draw first."""
        middle = self._middle(sample)
        core, cutoff = self.inliers(sample, middle)
        return core if core.size >= k and cutoff > _rounding_costs(sample, middle)[0] else sample

    def for_search(self, source: InMemorySource, sample: Points) -> tuple[Points, AssignmentRule]:
        """Return the sample, with its remotest rows given the weight that they have in the source.

        By chance it may hold more than their share of them, and the excess would take a cluster.
        """
        points = source.points
        if points.size <= SAMPLE_ROWS:
            return sample, self
        middle = self._middle(sample)
        costs = np.concatenate(parallel_map(partial(_costs_from, middle), source.parts))
        cutoff = cutoff_of(costs, points.weights, self.allowance(points))
        true = np.array(
            [_weight(points.weights, side) for side in (costs <= cutoff, costs > cutoff)]
        )
        sides = (_costs_from(middle, sample) > cutoff).astype(np.intp)
        drawn = np.bincount(sides, sample.weights, 2)
        return sample._replace(weights=sample.weights * (true[sides] / drawn[sides])), self

    def inliers(self, points: Points, centroids: Array) -> tuple[Points, float]:
        costs = _costs_from(centroids, points)
        cutoff = cutoff_of(costs, points.weights, self.allowance(points))
        return presorted(points.take(np.flatnonzero(costs <= cutoff))), cutoff

    def _middle(self, sample: Points) -> Array:
        """Return the (1, d) trimmed mean."""
        core, middle = sample, sample.take(slice(1)).coordinates().copy()
        for _ in range(CENTERING_STEPS):
            sums = np.zeros((1, sample.width + 2))
            add_up(core, np.zeros(core.size, np.int32), sums)
            middle = means(core, sums, middle)
            core, _ = self.inliers(sample, middle)
        return middle


class DueRows(NamedTuple):
    """The rows of one block that may have crossed the cutoff."""

    rows: Array | slice
    costs: Array
    weights: Array
    set_aside: float
    """The weight of those that were outliers."""


class TrimmedBlock:
    """A block's rows with their nearest centroids, and which of them are set aside."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.is_outlier = np.zeros(block.points.size, bool)
        self.due_at = np.zeros(block.points.size)
        """(n,) the drift at which a row may have crossed the cutoff."""

    def measure(self, centroids: Array, drift: float) -> DueRows:
        """Assign the block, and return the rows that may have crossed the cutoff."""
        self.block.assign(centroids)
        points = self.block.points
        due = np.flatnonzero(self.due_at <= drift)
        rows = due if 2 * len(due) < points.size else slice(None)  # all are quicker than most
        points = points.take(rows)
        costs = own_costs(points, self.block.state.labels[rows], centroids)
        return DueRows(rows, costs, points.weights, _weight(points.weights, self.is_outlier[rows]))

    def set_labels(self, measured: DueRows, cutoff: float, drift: float, labels: Array) -> None:
        """Set aside the rows beyond the cutoff, and write every row's label."""
        points, (rows, costs, _, _) = self.block.points, measured
        self.is_outlier[rows] = costs > cutoff
        edge = to_lengths(points, np.array(cutoff))
        gaps = np.abs(to_lengths(points, costs) - edge)
        self.due_at[rows] = gaps * (1 - ROUNDING) + (drift - ROUNDING * edge)
        k = np.int32(len(self.block.sums()))
        np.maximum(self.block.state.labels, self.is_outlier * k, out=labels)


class TrimmedRows(ConstrainedRows):
    """Each row has its nearest centroid, or is set aside.

    Neither a row's distance nor the cutoff can change by more than the longest step of any
    centroid. So a row is measured again only once those steps could have closed the gap.
    """

    def __init__(self, source: InMemorySource, k: int, allowance: float) -> None:
        super().__init__(source.points, k)
        self.nearest, self.allowance = InMemoryRows(source, k), allowance
        self.parts = [TrimmedBlock(block) for block in self.nearest.blocks]
        self.cutoff, self.drift = np.inf, 0.0
        self.chosen = np.empty(self.points.size, np.int32)

    def choose(self, centroids: Array) -> Array:
        if len(self.centroids):
            longest = steps_between(self.points, self.centroids, centroids).max()
            self.drift = (self.drift + 2 * longest) * TIED
        measured = parallel_map(lambda part: part.measure(centroids, self.drift), self.parts)
        _, costs, weights, set_aside = zip(*measured, strict=True)
        left = self.allowance - (self._sums[self.k, MASS] - sum(set_aside))
        self.cutoff = cutoff_of(np.concatenate(costs), np.concatenate(weights), left)
        noise = float(_rounding_costs(self.points, centroids).max())
        self.cutoff = max(self.cutoff, noise)
        if sum(map(len, costs)) == self.points.size:
            self.drift = 0.0  # or a long step would drown the short ones after it
        drift = self.drift - 2 * float(to_lengths(self.points, np.array(noise)))
        edges = list(accumulate((len(part.is_outlier) for part in self.parts), initial=0))

        def set_labels(place: int) -> None:
            labels = self.chosen[edges[place] : edges[place + 1]]
            self.parts[place].set_labels(measured[place], self.cutoff, drift, labels)

        parallel_map(set_labels, range(len(self.parts)))
        return self.chosen

    def borders(self) -> Borders:
        return Borders(self.centroids, cutoff=self.cutoff)

    def cost(self) -> float:
        """Return the cost; zero if it is all rounding, which the search would go on lowering."""
        cost = super().cost()
        least_noise = _rounding_costs(self.points, self.centroids).min()
        return cost if cost > least_noise * self.sums()[:, MASS].sum() else 0.0

    def chances(self) -> Array:
        """Return the rows' chances. Outliers may be a cluster, but count as if at the cutoff."""
        at_cutoff = self.points.masses() * self.cutoff
        return np.where(self.labels == self.k, at_cutoff, super().chances())

    def hartigan_centroids(self, sums: Array) -> Array | None:
        kept = np.flatnonzero(self.labels < self.k)
        centroids = means(self.points, sums, self.centroids)
        saved = hartigan_moves(self.points.take(kept), self.labels[kept], centroids, sums)
        return centroids if saved > 0 else None

    def costliest(self) -> tuple[float, Array]:
        """Return the costliest row that is kept, unless they all lie on their centroids."""
        kept = self.points.take(np.flatnonzero(self.labels < self.k))
        cost, row = assigned(kept, self.centroids).costliest()
        return (cost, row) if cost > 0 else self.nearest.costliest()


def cutoff_of(costs: Array, weights: Array, allowance: float) -> float:
    """Return the least cost beyond which the rows weigh no more than the allowance."""
    if len(weights):
        order = costs.argsort()[::-1]
        beyond = int(weights[order].cumsum().searchsorted(allowance, side="right"))
        return float(costs[order[min(beyond, len(costs) - 1)]]) * TIED
    last_kept = max(len(costs) - 1 - int(allowance), 0)
    return float(np.partition(costs, last_kept)[last_kept]) * TIED


def _rounding_costs(points: Points, centroids: Array) -> Array:
    """Return the cost that a row on each centroid may seem to have, through rounding."""
    noise: Array = MEAN_ROUNDING * np.abs(centroids).max(axis=1)
    return np.square(noise) if points.squared else noise


def _costs_from(centroids: Array, points: Points) -> Array:
    return assigned(points, centroids).costs()


def _weight(weights: Array, chosen: Array) -> float:
    return float(weights[chosen].sum() if len(weights) else np.count_nonzero(chosen))
