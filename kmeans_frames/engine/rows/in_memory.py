"""Rows in memory. Everything that the engine does to all rows is a fold over blocks."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import means, medians
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, is_presorted, new_block, with_modes
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import block_slices, fold, parallel_map

Summary = TypeVar("Summary")

# Past this many columns blocks grow no shorter, since each must prepare all the centroids.
WIDE = 128


class Source(Protocol):
    """Points that can be read a block at a time, from memory or from a stream."""

    def fold(
        self, summarise: Callable[[Points], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        """Summarise every non-empty block, and merge the summaries in any grouping."""


class InMemorySource:
    """A `Source` of rows in memory, cut into blocks."""

    def __init__(self, points: Points) -> None:
        self.points = points
        slices = block_slices(points.size, min(points.cells, WIDE))
        if len(slices) == 1:  # a short table may be wide enough for threads to pay
            slices = block_slices(points.size, min(points.cells, 4 * WIDE))
        self.parts = [points.take(rows) for rows in slices]

    def fold(
        self, summarise: Callable[[Points], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        return fold(summarise, merge, self.parts)


class InMemoryRows:
    """The `lloyd.Rows` of a table in memory. Threads share out its blocks."""

    def __init__(self, source: InMemorySource, k: int) -> None:
        self.points = source.points
        self._sums = np.zeros((k, self.points.width + 2))
        self.blocks = [new_block(part, k) for part in source.parts]

    def assign(self, centroids: Array) -> tuple[int, float]:
        outcomes = parallel_map(lambda block: block.assign(centroids), self.blocks)
        self._add_up()
        return sum(moved for moved, _ in outcomes), sum(saved for _, saved in outcomes)

    def recount(self, centroids: Array) -> None:
        parallel_map(lambda block: block.recount(centroids), self.blocks)
        self._add_up()

    def sums(self) -> Array:
        return self._sums

    def centers(self, current: Array) -> Array:
        if not is_presorted(self.points):
            return means(self.points, self._sums, current)
        mass, width = self._sums[:, MASS].copy(), len(self.points.ranking)
        is_large = len(self.blocks) > 1
        # Labels are read in each column's order, so the fewer bytes they take, the more are cached.
        dtype = np.min_scalar_type(len(mass)) if is_large else np.int32
        parts = [block.state.labels for block in self.blocks]
        labels = np.concatenate(parts, dtype=dtype, casting="unsafe")

        def of_column(column: int) -> Array:
            return medians(self.points, labels, mass, column, column + 1)

        if is_large and width > 0:
            numeric_medians = np.hstack(parallel_map(of_column, range(width)))
        else:
            numeric_medians = medians(self.points, labels, mass, 0, width)
        return with_modes(self.points, self._sums, numeric_medians)

    def costliest(self) -> tuple[float, Array]:
        return costliest_of(parallel_map(Block.costliest, self.blocks))

    def cost(self) -> float:
        return sum(parallel_map(cost_of, self.blocks))

    def _add_up(self) -> None:
        self._sums.fill(0.0)
        for block in self.blocks:
            self._sums += block.sums()


def presorted(points: Points) -> Points:
    """Return the points with each column's sort order, if their centres are medians."""
    if points.metric.center != "median":
        return points
    ranking = np.empty((points.values.shape[1], points.size), np.int32)
    row_bits = 2 ** points.size.bit_length() - 1

    def rank(column: int) -> None:
        # Sorting is far quicker than argsort, so each value carries its row in its last bits.
        # Only neighbours that are alike in all the other bits can then be out of order.
        tagged = points.values[:, column].astype(np.float64).view(np.int64)
        tagged &= ~row_bits
        tagged |= np.arange(points.size)
        tagged.view(np.float64).sort()
        np.bitwise_and(tagged, row_bits, out=ranking[column], casting="unsafe")
        tagged &= ~row_bits
        is_like_next = np.append(tagged[:-1] == tagged[1:], False)
        places = np.flatnonzero(is_like_next | np.roll(is_like_next, 1))
        rows = ranking[column, places]
        ranking[column, places] = rows[points.values[rows, column].argsort(kind="stable")]

    parallel_map(rank, range(len(ranking)), rows=points.size)
    return points._replace(ranking=ranking)


def cost_of(block: Block) -> float:
    """Return the weighted cost of a block's rows."""
    costs, weights = block.costs(), block.points.weights
    return float((costs * weights if len(weights) else costs).sum())


def costliest_of(candidates: list[tuple[float, Array]]) -> tuple[float, Array]:
    """Return the costliest of several blocks' costliest rows. Coordinates break ties."""
    return max(candidates, key=lambda candidate: (candidate[0], candidate[1].tolist()))
