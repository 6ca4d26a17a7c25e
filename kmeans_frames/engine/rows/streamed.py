"""The `lloyd.Rows` of a table that is too large for memory.

A row's *margin* is how much nearer its centroid is than any other. A pass over the source keeps
the rows whose margins are under some `reach`. Until the centroids have moved that far, no other
row can change cluster, so Lloyd goes on exactly, in memory.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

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
# The pilot has too few rows to locate a lower quantile of margins, so those are extrapolated.
LOWEST_QUANTILE = 0.02
ROUNDING = 1e-9


class StreamPass(NamedTuple):
    """What one pass over the stream learns."""

    sums: Array
    moved: int
    saved: float
    near: list[tuple[Points, Array]]
    """Every row whose margin is under `reach`, and those margins."""
    reach: float


class StreamedRows:
    """A stream and its current assignment. See `lloyd.Rows`."""

    def __init__(self, source: Source, pilot_sample: PilotSample) -> None:
        self.source, self.pilot = source, pilot_sample.draw.points
        row_bytes = self.pilot.values[0].nbytes + self.pilot.codes[:1].nbytes + 32
        self.capacity = LIST_BYTES // row_bytes
        self.share = min(1.0, 0.8 * self.capacity / pilot_sample.rows)
        """The share of all the rows that a pass aims to keep."""
        self.passes = 0
        self.current = self.scanned_at = ABSENT
        """The centroids of the last assignment, and of the last pass."""
        self.near: InMemoryRows
        self.far_sums = ABSENT
        """The sums of the rows that were not kept."""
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
        sums: Array = self.far_sums + self.near.sums()
        return sums

    def centers(self, current: Array) -> Array:
        return means(self.pilot, self.sums(), current)

    def costliest(self) -> tuple[float, Array]:
        return self.source.fold(partial(_costliest, self.current), costliest_of)

    def cost(self) -> float:
        return float(self.source.fold(partial(_cost, self.current), math.fsum))

    def _covers(self, centroids: Array) -> bool:
        """Return whether only the rows that are held could change cluster at these centroids."""
        if self.passes == 0:
            return False
        steps = np.linalg.norm(centroids - self.scanned_at, axis=1)
        return bool(np.sort(steps)[-2:].sum() * (1 + ROUNDING) < self.reach or not steps.any())

    def _scan(self, centroids: Array, previous: Array | None) -> tuple[int, float]:
        """Make a pass; return the rows moved and cost saved since the `previous` centroids."""
        self.passes += 1
        quantile = max(self.share, LOWEST_QUANTILE)
        margins = _margins(assigned(self.pilot, centroids))
        reach = float(np.quantile(margins, quantile, method="higher")) * self.share / quantile
        scan = self.source.fold(
            partial(_scan_block, centroids, previous, reach), partial(_merge, self.capacity)
        )
        near = Points.join(*(part for part, _ in scan.near))
        self.near = InMemoryRows(InMemorySource(near), len(centroids))
        self.near.assign(centroids)
        self.far_sums = scan.sums - self.near.sums()
        self.scanned_at = self.current = centroids.copy()
        self.reach = scan.reach
        return scan.moved, scan.saved


def _scan_block(
    centroids: Array, previous: Array | None, reach: float, points: Points
) -> StreamPass:
    block = assigned(points, centroids)
    margins = _margins(block)
    sums, rows = block.sums().copy(), np.flatnonzero(margins < reach)
    near = [(points.take(rows), margins[rows])]
    if previous is None:
        return StreamPass(sums, points.size, 0.0, near, reach)
    # Nothing is remembered between passes, so moves are counted by taking the step again.
    block.assign(previous)
    return StreamPass(sums, *block.assign(centroids), near, reach)


def _margins(block: Block) -> Array:
    """Return lower bounds on how much nearer each row is to its centroid than to any other."""
    if block.state.due_at.any():  # a kernel made the block's first assignment, and left them
        return block.state.margins()
    points, centroids, margins = block.points, block.state.centroids, []
    for rows in block_slices(points.size, len(centroids)):
        distances = np.sqrt(cost_matrix(points.take(rows), centroids))
        no_rival = np.full_like(distances[0], np.inf)  # for k = 1
        nearest = np.sort(np.vstack([distances, no_rival]), axis=0)
        margins.append(np.maximum(nearest[1] * (1 - ROUNDING) - nearest[0], 0.0))
    return np.concatenate(margins)


def _merge(capacity: int, scans: list[StreamPass]) -> StreamPass:
    """Return the passes of several blocks as one, with less reach if it holds too many rows."""
    sums, moved, saved, lists, reaches = zip(*scans, strict=True)
    near, reach = [part for parts in lists for part in parts], min(reaches)
    if sum(len(margins) for _, margins in near) > capacity:
        kept = capacity * 3 // 4  # leaves room, so that trimming is rare
        all_margins = np.concatenate([margins for _, margins in near])
        reach = min(reach, np.partition(all_margins, kept)[kept])
        near = [
            (part.take(np.flatnonzero(margins < reach)), margins[margins < reach])
            for part, margins in near
        ]
    return StreamPass(np.sum(sums, axis=0), sum(moved), sum(saved), near, reach)


def _costliest(centroids: Array, points: Points) -> tuple[float, Array]:
    return assigned(points, centroids).costliest()


def _cost(centroids: Array, points: Points) -> float:
    return cost_of(assigned(points, centroids))
