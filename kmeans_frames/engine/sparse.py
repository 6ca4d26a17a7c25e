"""Sparse rows, and the form that each pass takes on them.

A pass that is given `SparsePoints` runs the form that is registered here, so Lloyd and the search
never ask which they have. Centroids are dense, and a cost comes from a row's product with one.
The passes are made of four steps, at the end of this file, which have kernels.
"""

import inspect
import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from kmeans_frames.engine import moves, passes
from kmeans_frames.engine.arrays import ABSENT, Array, read_only
from kmeans_frames.engine.backend import F, has_kernel
from kmeans_frames.engine.hashing import DIRECTION_OFFSET, mix
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.metrics import METRICS, Metric
from kmeans_frames.engine.moves import cost_per_weight, size_after
from kmeans_frames.engine.points import NO_CATEGORIES, UNRANKED, Points
from kmeans_frames.engine.rows import block
from kmeans_frames.engine.state import COUNT, MASS, MIN_GAIN, AssignmentState
from kmeans_frames.engine.threads import block_slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A cost is a difference of squared lengths, so under this share of the row's own it is rounding.
ROUNDING = 1e-12
# Sweeps of moves end once one saves less than this share of an average cluster's cost.
SETTLED = 1e-4
MOST_SWEEPS = 30


class Stored(NamedTuple):
    """A CSR array as kernels take it. Unsigned positions spare Numba its test for negative ones."""

    starts: Array
    columns: Array
    values: Array


class SparsePoints(Points):
    """Points whose `values` are a float64 CSR array, with sorted columns and no stored zeros.

    On a sphere the values are at unit length already, and `unit_scale` is 1.
    """

    @classmethod
    def of_matrix(cls, matrix: "csr_array", weights: Array | None, metric: Metric) -> Self:
        """Return points of such an array, which is copied only on a sphere."""
        weights = ABSENT if weights is None else np.array(weights, np.float64)
        settings = METRICS.index(metric), metric.squared, *NO_CATEGORIES
        points = cls(cast(Array, matrix), weights, ABSENT, UNRANKED, *settings)
        if not metric.spherical:
            return points
        lengths = np.sqrt(points.squared_lengths)
        unit_rows = points.holding(matrix.data / lengths.repeat(np.diff(matrix.indptr)))
        return points._replace(values=unit_rows, unit_scale=np.sign(lengths))

    @property
    def matrix(self) -> "csr_array":
        return cast("csr_array", self.values)

    @property
    def size(self) -> int:
        return int(self.values.shape[0])

    @property
    def cells(self) -> int:
        """The values that a row stores, on average."""
        return max(math.ceil(self.matrix.nnz / max(self.size, 1)), 1)

    @cached_property
    def stored(self) -> Stored:
        starts, columns = self.matrix.indptr, self.matrix.indices
        return Stored(
            starts.astype(np.uint64), columns.astype(np.uint32), read_only(self.matrix.data)
        )

    @cached_property
    def squared_lengths(self) -> Array:
        """(n,) each row's squared distance from zero."""
        lengths: Array = self.holding(np.square(self.matrix.data)) @ np.ones(self.width)
        return lengths

    def holding(self, data: Array) -> Any:
        """Return the matrix with other values in the places of its own."""
        matrix = self.matrix
        return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)

    def take(self, rows: Array | slice) -> Self:
        if isinstance(rows, slice) and rows == slice(0, self.size):
            return self
        return self._replace(
            values=self.values[rows],
            weights=self.weights[rows] if len(self.weights) else ABSENT,
            unit_scale=self.unit_scale[rows] if len(self.unit_scale) else ABSENT,
        )

    def join(self, *others: Points) -> Self:
        parts: list[Points] = [self, *others]
        return self._replace(
            values=import_module("scipy.sparse").vstack([part.values for part in parts], "csr"),
            weights=np.concatenate([part.weights for part in parts]),
            unit_scale=np.concatenate([part.unit_scale for part in parts]),
        )

    def numbers(self) -> Array:
        """Return the rows in full, which is only for a few of them."""
        return self.matrix.toarray()


def _form_of(dense_pass: Any) -> Callable[[F], F]:
    """Return a decorator by which a function runs in a pass's place, if the points are sparse."""
    return cast(Callable[[F], F], dense_pass.register(SparsePoints))


# Its NumPy form reaches rows only through other passes, and its kernel reads dense ones.
_form_of(moves.remove_least_useful)(inspect.unwrap(moves.remove_least_useful))


@_form_of(passes.cost_matrix)
def _cost_matrix(points: SparsePoints, centroids: Array) -> Array:
    return _costs(points, _scores(points, centroids))


@_form_of(passes.own_costs)
def _own_costs(points: SparsePoints, labels: Array, centroids: Array) -> Array:
    scores = [
        _pick(_scores(points.take(rows), centroids), labels[rows])
        for rows in block_slices(points.size, len(centroids))
    ]
    return _costs(points, np.concatenate(scores))


@_form_of(passes.nearest_labels)
def _nearest_labels(points: SparsePoints, centroids: Array) -> Array:
    blocks = map(points.take, block_slices(points.size, len(centroids)))
    labels = [least_of(_scores(block, centroids))[0] for block in blocks]
    return np.concatenate(labels, dtype=np.int32)


@_form_of(passes.reassign)
def _reassign(points: SparsePoints, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    state.centroids[:] = centroids
    moved, saved = 0, 0.0
    for rows in block_slices(points.size, len(centroids)):
        part, labels = points.take(rows), state.labels[rows]
        scores = _scores(part, centroids)
        chosen, least = least_of(scores)
        (movers,) = (chosen != labels).nonzero()
        old, new, weights = labels[movers].astype(np.intp), chosen[movers], part.masses()[movers]
        if labels[0] >= 0:
            saved += passes.total((scores[old, movers] - least[movers]) * weights)
            add_rows(part.stored, movers, old, -weights, state.sums)
        add_rows(part.stored, movers, new, weights, state.sums)
        labels[movers] = new
        moved += len(movers)
    return moved, saved


@_form_of(passes.add_up)
def _add_up(points: SparsePoints, labels: Array, sums: Array) -> None:
    add_rows(points.stored, np.arange(points.size), labels.astype(np.intp), points.masses(), sums)


@_form_of(passes.tally_rows)
def _tally_rows(
    points: SparsePoints, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k, width = centroids.shape
    sums, sums_of_squares = np.zeros((2, k, width + 2))
    _add_up(points, labels, sums)
    squared = points._replace(values=points.holding(np.square(points.matrix.data)))
    _add_up(squared, labels, sums_of_squares)
    pulls = 2 * sums[:, :MASS] - sums[:, MASS:COUNT] * centroids
    squares = np.maximum(sums_of_squares[:, :MASS] - centroids * pulls, 0.0)
    return passes.cluster_totals(points, labels, k, costs, distances), sums, squares


@_form_of(passes.hashes)
def _hashes(points: SparsePoints, salt: np.uint64) -> Array:
    matrix = points.matrix
    offset = DIRECTION_OFFSET if points.metric.spherical else 0.0
    of_columns = mix(np.arange(points.width, dtype=np.uint64) + salt)
    of_values = mix(of_columns.take(matrix.indices) ^ (matrix.data + offset).view(np.uint64))
    running = np.concatenate([np.zeros(1, np.uint64), of_values.cumsum()])  # it wraps around
    hashes: Array = mix(np.diff(running[matrix.indptr]) ^ salt)
    return hashes


@_form_of(block.greatest_row)
def _greatest_row(points: SparsePoints, rows: Array) -> Array:
    matrix = points.matrix

    def key(row: int) -> list[tuple[float, float]]:
        """Return what sorts as the row in full would: the earlier a value, the more it counts."""
        stored = slice(matrix.indptr[row], matrix.indptr[row + 1])
        ranks = np.sign(matrix.data[stored]) * (points.width - matrix.indices[stored])
        return [*zip(ranks.tolist(), matrix.data[stored].tolist(), strict=True), (0.0, 0.0)]

    coordinates: Array = points.take(np.array([max(rows, key=key)])).coordinates()[0]
    return coordinates


@_form_of(moves.hartigan_moves)
def _hartigan_moves(points: SparsePoints, labels: Array, centroids: Array, sums: Array) -> float:
    """Sweep until the moves settle, where dense rows are given one sweep and then Lloyd.

    A sparse row is so much of its own centroid that Lloyd would hardly move one.
    """
    weights, lengths, is_spherical = points.weights, points.squared_lengths, points.metric.spherical
    labels, totals = labels.astype(np.intp), sums[:, :MASS].copy()
    squares = np.einsum("ij,ij->i", totals, totals)
    sizes = np.sqrt(squares) if is_spherical else sums[:, MASS].copy()
    if not sizes.all():
        return 0.0
    saved, every_row = 0.0, np.arange(points.size)
    for _ in range(MOST_SWEEPS):
        costs = score_rows(points.stored, totals, -2 / sizes, squares / np.square(sizes))
        costs += lengths
        own, home_sizes = _pick(costs, labels), sizes.take(labels)
        for joining, size in zip(costs, sizes, strict=True):
            joining *= size / (size + weights)
        costs[labels, every_row] = np.inf
        rivals, elsewhere = least_of(costs)
        (rows,) = (elsewhere * (home_sizes - weights) < own * home_sizes).nonzero()
        clusters = totals, squares, sizes
        gain = move_rows(
            points.stored, weights, lengths, rows, rivals, is_spherical, labels, clusters
        )
        saved += gain
        if gain <= SETTLED * (own * weights).sum() / len(sizes):
            break
    np.divide(totals, sizes[:, None], out=centroids)
    return saved


def _scores(points: SparsePoints, centroids: Array) -> Array:
    """Return the (k, n) costs, less each row's squared length."""
    k = len(centroids)
    # A row often shares no column with some centroids. On a sphere, those must tie exactly.
    squares = np.ones(k) if points.metric.spherical else np.einsum("ij,ij->i", centroids, centroids)
    return score_rows(
        points.stored, np.require(centroids, requirements=["C", "W"]), np.full(k, -2.0), squares
    )


def _costs(points: SparsePoints, scores: Array) -> Array:
    """Return scores as costs, in place."""
    scores += points.squared_lengths
    scores[scores < ROUNDING * points.squared_lengths] = 0.0
    return scores


def _pick(by_cluster: Array, labels: Array) -> Array:
    """Return each row's entry for one cluster."""
    picked: Array = by_cluster.take(labels * np.intp(len(labels)) + np.arange(len(labels)))
    return picked


@has_kernel
def score_rows(stored: Stored, table: Array, slopes: Array, offsets: Array) -> Array:
    """Return (k, n): the rows' products with each of the table's, by a slope, plus an offset."""
    size = len(stored.starts) - 1
    owners = np.arange(size).repeat(np.diff(stored.starts).astype(np.intp))
    columns = stored.columns.astype(np.intp)
    products = [np.bincount(owners, stored.values * row.take(columns), size) for row in table]
    scores: Array = np.array(products) * slopes[:, None] + offsets[:, None]
    return scores


@has_kernel
def least_of(scores: Array) -> tuple[Array, Array]:
    """Return each row's cluster of least score, with ties to the first, and that score."""
    return scores.argmin(axis=0), scores.min(axis=0)


@has_kernel
def add_rows(stored: Stored, rows: Array, labels: Array, weights: Array, sums: Array) -> None:
    """Add these rows to the sums of these clusters; or take away those of negative weight."""
    starts, ends = stored.starts[rows].astype(np.intp), stored.starts[rows + 1].astype(np.intp)
    counts = ends - starts
    places = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
    cells = (labels * sums.shape[1]).repeat(counts) + stored.columns[places]
    np.add.at(sums.ravel(), cells, stored.values[places] * weights.repeat(counts))
    np.add.at(sums[:, MASS], labels, weights)
    np.add.at(sums[:, COUNT], labels, np.sign(weights))


@has_kernel
def move_rows(
    stored: Stored,
    weights: Array,
    lengths: Array,
    rows: Array,
    rivals: Array,
    is_spherical: bool,
    labels: Array,
    clusters: tuple[Array, Array, Array],
) -> float:
    """Move each of these rows to its rival cluster if that still pays, and return the cost saved.

    The labels change in place, and so do the `clusters`: their (k, d) sums, the squared lengths of
    those, and their sizes. The kernel is this very function, compiled.
    """
    starts, columns, values = stored
    totals, squares, sizes = clusters
    saved = 0.0
    for row in rows:
        home, away, weight = labels[row], rivals[row], weights[row]
        along_home = along_away = 0.0
        for at in range(starts[row], starts[row + 1]):
            along_home += values[at] * totals[home, columns[at]]
            along_away += values[at] * totals[away, columns[at]]
        own = lengths[row] + (squares[home] / sizes[home] - 2 * along_home) / sizes[home]
        other = lengths[row] + (squares[away] / sizes[away] - 2 * along_away) / sizes[away]
        left = size_after(sizes[home], -weight, own, is_spherical)
        joined = size_after(sizes[away], weight, other, is_spherical)
        gain = cost_per_weight(sizes[home], left, -weight, own)
        loss = cost_per_weight(sizes[away], joined, weight, other)
        if loss < gain * (1 - MIN_GAIN) - ROUNDING * lengths[row]:
            for at in range(starts[row], starts[row + 1]):
                totals[home, columns[at]] -= weight * values[at]
                totals[away, columns[at]] += weight * values[at]
            squares[home] += weight * (weight * lengths[row] - 2 * along_home)
            squares[away] += weight * (weight * lengths[row] + 2 * along_away)
            sizes[home], sizes[away] = left, joined
            labels[row] = away
            saved += weight * (gain - loss)
    return saved
