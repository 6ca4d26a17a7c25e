"""Sparse rows, and the form that each pass takes on them.

A pass that is given `SparsePoints` runs the form that is registered here, so Lloyd and the search
work on both kinds alike. Centroids are dense, and a cost comes from a row's product with one.
The passes are built from the four functions at the end of this file, which have kernels.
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
from kmeans_frames.engine.trial import SETTLED

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A cost is a difference of squared lengths, so under this share of the row's own it is rounding.
ROUNDING = 1e-12
MOST_SWEEPS = 30


class Csr(NamedTuple):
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
        unit_rows = points.with_data(matrix.data / lengths.repeat(np.diff(matrix.indptr)))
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
    def csr(self) -> Csr:
        starts, columns = self.matrix.indptr, self.matrix.indices
        return Csr(starts.astype(np.uint64), columns.astype(np.uint32), read_only(self.matrix.data))

    @cached_property
    def squared_lengths(self) -> Array:
        """(n,) each row's squared distance from zero."""
        lengths: Array = self.with_data(np.square(self.matrix.data)) @ np.ones(self.width)
        return lengths

    def with_data(self, data: Array) -> Any:
        """Return a matrix of the same sparsity pattern, with these values."""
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
        """Return the rows as a dense array. Call it only on a few rows."""
        return self.matrix.toarray()


def _sparse_form_of(dense_pass: Any) -> Callable[[F], F]:
    """Return a decorator that makes a function the form of this pass for `SparsePoints`."""
    return cast(Callable[[F], F], dense_pass.register(SparsePoints))


# Its NumPy form reaches rows only through other passes, and its kernel reads dense ones.
_sparse_form_of(moves.remove_least_useful)(inspect.unwrap(moves.remove_least_useful))


@_sparse_form_of(passes.cost_matrix)
def _cost_matrix(points: SparsePoints, centroids: Array) -> Array:
    return _costs(points, _scores(points, centroids))


@_sparse_form_of(passes.own_costs)
def _own_costs(points: SparsePoints, labels: Array, centroids: Array) -> Array:
    scores = [
        _pick(_scores(points.take(rows), centroids), labels[rows])
        for rows in block_slices(points.size, len(centroids))
    ]
    return _costs(points, np.concatenate(scores))


@_sparse_form_of(passes.nearest_labels)
def _nearest_labels(points: SparsePoints, centroids: Array) -> Array:
    blocks = map(points.take, block_slices(points.size, len(centroids)))
    labels = [argmin_and_min(_scores(block, centroids))[0] for block in blocks]
    return np.concatenate(labels, dtype=np.int32)


@_sparse_form_of(passes.reassign)
def _reassign(points: SparsePoints, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    state.centroids[:] = centroids
    moved, saved = 0, 0.0
    for rows in block_slices(points.size, len(centroids)):
        part, labels = points.take(rows), state.labels[rows]
        scores = _scores(part, centroids)
        chosen, least = argmin_and_min(scores)
        (movers,) = (chosen != labels).nonzero()
        old, new, weights = labels[movers].astype(np.intp), chosen[movers], part.masses()[movers]
        if labels[0] >= 0:
            saved += passes.total((scores[old, movers] - least[movers]) * weights)
            add_rows(part.csr, movers, old, -weights, state.sums)
        add_rows(part.csr, movers, new, weights, state.sums)
        labels[movers] = new
        moved += len(movers)
    return moved, saved


@_sparse_form_of(passes.add_up)
def _add_up(points: SparsePoints, labels: Array, sums: Array) -> None:
    add_rows(points.csr, np.arange(points.size), labels.astype(np.intp), points.masses(), sums)


@_sparse_form_of(passes.tally_rows)
def _tally_rows(
    points: SparsePoints, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k, width = centroids.shape
    sums, sums_of_squares = np.zeros((2, k, width + 2))
    _add_up(points, labels, sums)
    squared = points._replace(values=points.with_data(np.square(points.matrix.data)))
    _add_up(squared, labels, sums_of_squares)
    # (x - c)^2 = x^2 - c (2x - c), summed over a cluster's rows.
    summed = 2 * sums[:, :MASS] - sums[:, MASS:COUNT] * centroids
    squares = np.maximum(sums_of_squares[:, :MASS] - centroids * summed, 0.0)
    return passes.cluster_totals(points, labels, k, costs, distances), sums, squares


@_sparse_form_of(passes.hashes)
def _hashes(points: SparsePoints, salt: np.uint64) -> Array:
    matrix = points.matrix
    offset = DIRECTION_OFFSET if points.metric.spherical else 0.0
    of_columns = mix(np.arange(points.width, dtype=np.uint64) + salt)
    of_values = mix(of_columns.take(matrix.indices) ^ (matrix.data + offset).view(np.uint64))
    running = np.concatenate([np.zeros(1, np.uint64), of_values.cumsum()])  # it wraps around
    hashes: Array = mix(np.diff(running[matrix.indptr]) ^ salt)
    return hashes


@_sparse_form_of(block.greatest_row)
def _greatest_row(points: SparsePoints, rows: Array) -> Array:
    matrix = points.matrix

    def key(row: int) -> list[tuple[float, float]]:
        """Return a key that sorts sparse rows as their dense forms would be sorted."""
        stored = slice(matrix.indptr[row], matrix.indptr[row + 1])
        ranks = np.sign(matrix.data[stored]) * (points.width - matrix.indices[stored])
        return [*zip(ranks.tolist(), matrix.data[stored].tolist(), strict=True), (0.0, 0.0)]

    coordinates: Array = points.take(np.array([max(rows, key=key)])).coordinates()[0]
    return coordinates


@_sparse_form_of(moves.hartigan_moves)
def _hartigan_moves(points: SparsePoints, labels: Array, centroids: Array, sums: Array) -> float:
    """Repeat the moves until they settle, where dense rows get one sweep and then Lloyd.

    A sparse row makes up so much of its own centroid that Lloyd would hardly ever move one.
    """
    weights, lengths, is_spherical = points.weights, points.squared_lengths, points.metric.spherical
    labels, totals = labels.astype(np.intp), sums[:, :MASS].copy()
    squares = np.einsum("ij,ij->i", totals, totals)
    sizes = np.sqrt(squares) if is_spherical else sums[:, MASS].copy()
    if not sizes.all():
        return 0.0
    saved, every_row = 0.0, np.arange(points.size)
    for _ in range(MOST_SWEEPS):
        costs = score_rows(points.csr, totals, -2 / sizes, squares / np.square(sizes))
        costs += lengths
        own, own_sizes = _pick(costs, labels), sizes.take(labels)
        for joining, size in zip(costs, sizes, strict=True):
            joining *= size / (size + weights)
        costs[labels, every_row] = np.inf
        rivals, rival_costs = argmin_and_min(costs)
        (rows,) = (rival_costs * (own_sizes - weights) < own * own_sizes).nonzero()
        clusters = totals, squares, sizes
        gain = move_rows(points.csr, weights, lengths, rows, rivals, is_spherical, labels, clusters)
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
    table = np.require(centroids, requirements=["C", "W"])
    return score_rows(points.csr, table, np.full(k, -2.0), squares)


def _costs(points: SparsePoints, scores: Array) -> Array:
    """Return scores as costs, in place."""
    scores += points.squared_lengths
    scores[scores < ROUNDING * points.squared_lengths] = 0.0
    return scores


def _pick(by_cluster: Array, labels: Array) -> Array:
    """Return `by_cluster[labels[row], row]` for every row."""
    picked: Array = by_cluster.take(labels * np.intp(len(labels)) + np.arange(len(labels)))
    return picked


@has_kernel
def score_rows(csr: Csr, table: Array, slopes: Array, offsets: Array) -> Array:
    """Return the (k, n) array `slopes[:, None] * (table @ rows.T) + offsets[:, None]`."""
    size = len(csr.starts) - 1
    owners = np.arange(size).repeat(np.diff(csr.starts).astype(np.intp))
    columns = csr.columns.astype(np.intp)
    products = [np.bincount(owners, csr.values * row.take(columns), size) for row in table]
    scores: Array = np.array(products) * slopes[:, None] + offsets[:, None]
    return scores


@has_kernel
def argmin_and_min(scores: Array) -> tuple[Array, Array]:
    """Return each row's cluster of least score, with ties to the first, and that score."""
    return scores.argmin(axis=0), scores.min(axis=0)


@has_kernel
def add_rows(csr: Csr, rows: Array, labels: Array, weights: Array, sums: Array) -> None:
    """Add these rows to the sums of these clusters; or take away those of negative weight."""
    starts, ends = csr.starts[rows].astype(np.intp), csr.starts[rows + 1].astype(np.intp)
    counts = ends - starts
    places = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
    cells = (labels * sums.shape[1]).repeat(counts) + csr.columns[places]
    np.add.at(sums.ravel(), cells, csr.values[places] * weights.repeat(counts))
    np.add.at(sums[:, MASS], labels, weights)
    np.add.at(sums[:, COUNT], labels, np.sign(weights))


@has_kernel
def move_rows(
    csr: Csr,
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
    starts, columns, values = csr
    totals, squares, sizes = clusters
    saved = 0.0
    for row in rows:
        source, target, weight = labels[row], rivals[row], weights[row]
        dot_source = dot_target = 0.0
        for at in range(starts[row], starts[row + 1]):
            dot_source += values[at] * totals[source, columns[at]]
            dot_target += values[at] * totals[target, columns[at]]
        own = lengths[row] + (squares[source] / sizes[source] - 2 * dot_source) / sizes[source]
        other = lengths[row] + (squares[target] / sizes[target] - 2 * dot_target) / sizes[target]
        left = size_after(sizes[source], -weight, own, is_spherical)
        joined = size_after(sizes[target], weight, other, is_spherical)
        gain = cost_per_weight(sizes[source], left, -weight, own)
        loss = cost_per_weight(sizes[target], joined, weight, other)
        if loss < gain * (1 - MIN_GAIN) - ROUNDING * lengths[row]:
            for at in range(starts[row], starts[row + 1]):
                totals[source, columns[at]] -= weight * values[at]
                totals[target, columns[at]] += weight * values[at]
            squares[source] += weight * (weight * lengths[row] - 2 * dot_source)
            squares[target] += weight * (weight * lengths[row] + 2 * dot_target)
            sizes[source], sizes[target] = left, joined
            labels[row] = target
            saved += weight * (gain - loss)
    return saved
