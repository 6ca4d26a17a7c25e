"""Trimmed k-means: the farthest rows shape nothing, and are chosen afresh as centroids move."""

import math
from dataclasses import dataclass

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.labelled import LabelledRows, lengths, steps_between
from kmeans_frames.engine.assignment.rule import Rule
from kmeans_frames.engine.passes import add_up, means, nearest, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.held import HeldRows, HeldSource, ranked
from kmeans_frames.engine.state import BALANCE, MASS
from kmeans_frames.engine.threads import parallel_map

# Costs within this ratio differ only by rounding, and so tie at the cutoff.
TIED = 1 + 1e-12
# More than rounding can take from a bound, as a share of the lengths that it is made of.
ROUNDING = 1e-9
CENTERING_STEPS = 3


@dataclass(frozen=True)
class Trimmed(Rule):
    share: float
    """Of the rows, rounded up, or of their weight."""

    pass_cost = 3

    def rows(self, source: HeldSource, k: int) -> "TrimmedRows":
        return TrimmedRows(source, k, self.allowance(source.points))

    def allowance(self, points: Points) -> float:
        """The most weight that may be set aside. Whole weights count as repeated rows."""
        weights = points.weights
        allowed = self.share * float(weights.sum() if len(weights) else points.size)
        is_whole = np.array_equal(weights, weights.round())
        return (math.ceil(allowed * (1 - BALANCE)) if is_whole else allowed) * (1 + BALANCE)

    def seedable(self, sample: Points, k: int) -> Points:
        """All but the rows farthest from the middle, which k-means++ would be quickest to draw."""
        core, _ = self.shaping(sample, self._middle(sample))
        return core if core.size >= k else sample

    def for_search(self, source: HeldSource, sample: Points) -> tuple[Points, Rule]:
        """The sample, with its remotest rows given just the weight that they have in the source.

        By chance it may hold more than their share of them, and the excess would take a cluster.
        """
        points, middle = source.points, self._middle(sample)
        if sample.size == points.size:
            return sample, self
        costs = np.concatenate(parallel_map(lambda part: nearest(part, middle)[1], source.parts))
        cutoff = cutoff_of(costs, points.weights, self.allowance(points))
        is_remote = nearest(sample, middle)[1] > cutoff
        true = np.bincount(costs > cutoff, points.weights if len(points.weights) else None, 2)
        drawn = np.bincount(is_remote, sample.weights, 2)
        side = is_remote.astype(np.intp)
        return sample._replace(weights=sample.weights * (true[side] / drawn[side])), self

    def shaping(self, points: Points, centroids: Array) -> tuple[Points, float]:
        costs = assigned(points, centroids).costs()
        cutoff = cutoff_of(costs, points.weights, self.allowance(points))
        return ranked(points.take(np.flatnonzero(costs <= cutoff))), cutoff

    def _middle(self, sample: Points) -> Array:
        """(1, d) the trimmed mean."""
        core, middle = sample, sample.take(slice(1)).coordinates().copy()
        for _ in range(CENTERING_STEPS):
            sums = np.zeros((1, sample.width + 2))
            add_up(core, np.zeros(core.size, np.int32), sums)
            middle = means(core, sums, middle)
            core, _ = self.shaping(sample, middle)
        return middle


class TrimmedRows(LabelledRows):
    """Each row has its nearest centroid, or is set aside.

    Neither a row's distance nor the cutoff can change by more than the longest step of any
    centroid. So a row is measured again only once those steps could have closed the gap.
    """

    def __init__(self, source: HeldSource, k: int, allowance: float) -> None:
        super().__init__(source.points, k)
        self.nearest, self.allowance = HeldRows(source, k), allowance
        self.cutoff, self.travel = np.inf, 0.0
        self.due = np.zeros(self.points.size)
        """(n,) the travel at which a row may have crossed the cutoff."""
        self.aside = np.zeros(self.points.size, bool)

    def choose(self, centroids: Array) -> Array:
        self.nearest.assign(centroids)
        homes = np.concatenate([block.state.labels for block in self.nearest.blocks])
        rows: Array | slice = self._due_rows(centroids)
        if 2 * np.size(rows) > self.points.size:
            rows, self.travel, allowance = slice(None), 0.0, self.allowance
            points = self.points
            costs = np.concatenate(parallel_map(lambda block: block.costs(), self.nearest.blocks))
        else:
            points = self.points.take(rows)
            settled = self._sums[self.k, MASS] - points.masses()[self.aside[rows]].sum()
            allowance = self.allowance - settled
            costs = own_costs(points, homes[rows], centroids)
        self.cutoff = cutoff_of(costs, points.weights, allowance)
        self.aside[rows] = costs > self.cutoff
        edge = lengths(points, np.array(self.cutoff))
        gaps = np.abs(lengths(points, costs) - edge)
        self.due[rows] = gaps * (1 - ROUNDING) + (self.travel - ROUNDING * edge)
        np.putmask(homes, self.aside, self.k)
        return homes

    def borders(self) -> Borders:
        return Borders(self.centroids, cutoff=self.cutoff)

    def chances(self) -> Array:
        """Outliers may be a cluster yet to be found, but count as if they lay at the cutoff."""
        chances: Array = super().chances() + self.aside * self.points.masses() * self.cutoff
        return chances

    def costliest(self) -> tuple[float, Array]:
        """Of the rows that are kept, unless they all lie on their centroids."""
        kept = self.points.take(np.flatnonzero(~self.aside))
        cost, row = assigned(kept, self.centroids).costliest()
        return (cost, row) if cost > 0 else self.nearest.costliest()

    def _due_rows(self, centroids: Array) -> Array:
        if len(self.centroids):
            longest = steps_between(self.points, self.centroids, centroids).max()
            self.travel = (self.travel + 2 * longest) * TIED
        return np.flatnonzero(self.due <= self.travel)


def cutoff_of(costs: Array, weights: Array, allowance: float) -> float:
    """The least cost beyond which the rows weigh no more than the allowance."""
    if len(weights):
        order = costs.argsort()[::-1]
        beyond = int(weights[order].cumsum().searchsorted(allowance, side="right"))
        return float(costs[order[min(beyond, len(costs) - 1)]]) * TIED
    last_kept = max(len(costs) - 1 - int(allowance), 0)
    return float(np.partition(costs, last_kept)[last_kept]) * TIED
