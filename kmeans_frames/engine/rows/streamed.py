"""Rows too many to hold, as Lloyd sees them.

A pass over the source keeps the rows that lie near a boundary. Until the centroids have moved
as far as those rows reach, no other row can change cluster, so Lloyd goes on exactly, in memory.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.lloyd import Stalled
from kmeans_frames.engine.passes import cost_matrix, means
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, assigned
from kmeans_frames.engine.rows.in_memory import (
    InMemoryRows,
    InMemorySource,
    Source,
    cost_of,
    costliest_of,
)
from kmeans_frames.engine.sampling import PilotSample
from kmeans_frames.engine.threads import block_slices

LIST_BYTES = 96 * 2**20
MOST_PASSES = 30
# The pilot has too few rows to locate a lower quantile of leads, so those are extrapolated.
LOWEST_QUANTILE = 0.02
ROUNDING = 1e-9


class Scan(NamedTuple):
    """What one pass learns."""

    sums: Array
    moved: int
    saved: float
    near: list[tuple[Points, Array]]
    """Every row whose lead is under `reach`, and those leads."""
    reach: float


class StreamedRows:
    """See `lloyd.Rows`."""

    def __init__(self, source: Source, pilot_sample: PilotSample) -> None:
        self.source, self.pilot = source, pilot_sample.draw.points
        self.capacity = LIST_BYTES // (
            self.pilot.values[0].nbytes + self.pilot.codes[:1].nbytes + 32
        )
        self.share = min(1.0, 0.8 * self.capacity / pilot_sample.rows)
        self.passes = 0
        self.current = self.scanned_at = self.settled = ABSENT
        self.near: InMemoryRows
        self.reach = 0.0

    def assign(self, centroids: Array) -> tuple[int, float]:
        if not self._covers(centroids):
            if self.passes >= MOST_PASSES:
                raise Stalled(f"it reached the limit of {MOST_PASSES} passes over a streamed table")
            return self._scan(centroids, self.current if self.passes else None)
        self.current = centroids.copy()
        return self.near.assign(centroids)

    def recount(self, centroids: Array) -> None:
        if self._covers(centroids):
            self.current = centroids.copy()
            self.near.recount(centroids)
        else:
            self._scan(centroids, None)

    def sums(self) -> Array:
        sums: Array = self.settled + self.near.sums()
        return sums

    def centers(self, current: Array) -> Array:
        return means(self.pilot, self.sums(), current)

    def costliest(self) -> tuple[float, Array]:
        return self.source.fold(partial(_costliest, self.current), costliest_of)

    def cost(self) -> float:
        return float(self.source.fold(partial(_cost, self.current), math.fsum))

    def _covers(self, centroids: Array) -> bool:
        if self.passes == 0:
            return False
        steps = np.linalg.norm(centroids - self.scanned_at, axis=1)
        return bool(np.sort(steps)[-2:].sum() * (1 + ROUNDING) < self.reach or not steps.any())

    def _scan(self, centroids: Array, previous: Array | None) -> tuple[int, float]:
        self.passes += 1
        quantile = max(self.share, LOWEST_QUANTILE)
        leads = _leads(assigned(self.pilot, centroids))
        reach = float(np.quantile(leads, quantile, method="higher")) * self.share / quantile
        scan = self.source.fold(
            partial(_scan_block, centroids, previous, reach), partial(_merge, self.capacity)
        )
        self.near = InMemoryRows(
            InMemorySource(Points.join(*(part for part, _ in scan.near))), len(centroids)
        )
        self.near.assign(centroids)
        self.settled = scan.sums - self.near.sums()
        self.scanned_at = self.current = centroids.copy()
        self.reach = scan.reach
        return scan.moved, scan.saved


def _scan_block(centroids: Array, previous: Array | None, reach: float, points: Points) -> Scan:
    block = assigned(points, centroids)
    leads = _leads(block)
    sums, rows = block.sums().copy(), np.flatnonzero(leads < reach)
    near = [(points.take(rows), leads[rows])]
    if previous is None:
        return Scan(sums, points.size, 0.0, near, reach)
    # Nothing is remembered between passes, so moves are counted by taking the step again.
    block.assign(previous)
    return Scan(sums, *block.assign(centroids), near, reach)


def _leads(block: Block) -> Array:
    """The least by which each row is nearer its centroid than any other, once first assigned."""
    if backend.kernels:
        return block.state.travel_due()
    points, centroids, leads = block.points, block.state.centroids, []
    for rows in block_slices(points.size, len(centroids)):
        distances = np.sqrt(cost_matrix(points.take(rows), centroids))
        nearest = np.sort(np.vstack([distances, np.full_like(distances[0], np.inf)]), axis=0)
        leads.append(np.maximum(nearest[1] * (1 - ROUNDING) - nearest[0], 0.0))
    return np.concatenate(leads)


def _merge(capacity: int, scans: list[Scan]) -> Scan:
    sums, moved, saved, lists, reaches = zip(*scans, strict=True)
    near, reach = [part for parts in lists for part in parts], min(reaches)
    if sum(len(leads) for _, leads in near) > capacity:
        kept = capacity * 3 // 4  # leaves room, so that trimming is rare
        reach = min(reach, np.partition(np.concatenate([leads for _, leads in near]), kept)[kept])
        near = [
            (part.take(np.flatnonzero(leads < reach)), leads[leads < reach]) for part, leads in near
        ]
    return Scan(np.sum(sums, axis=0), sum(moved), sum(saved), near, reach)


def _costliest(centroids: Array, points: Points) -> tuple[float, Array]:
    return assigned(points, centroids).costliest()


def _cost(centroids: Array, points: Points) -> float:
    return cost_of(assigned(points, centroids))
