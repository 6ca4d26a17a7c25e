"""The engine's input: weighted rows of numbers, and how to measure between them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = int | np.integer[Any]

# Plain integers, because kernels branch on them.
EUCLIDEAN, MANHATTAN, COSINE = range(3)
METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE}

CACHE_LINE = 64

ABSENT: Array = np.empty(0)
UNRANKED: Array = np.empty((0, 0), np.int32)
NO_SPANS: Array = np.empty((0, 2), np.int32)
# A level's coordinate on its own axis under Manhattan, such that a mismatch costs 1.
LEVEL_HEIGHT = 0.5


class Points(NamedTuple):
    """Rows to cluster. Optional arrays are empty, not None, so that kernels see one type."""

    values: Array
    """(n, d) float64 or float32, read-only. Row-major, unless made `by_column`."""
    weights: Array
    """(n,) positive, or empty when every row counts once."""
    stretch: Array
    """(n,) factors to unit length, under cosine: `values` may be the user's own memory."""
    ranking: Array
    """(d, n) rows in each column's order when centres are medians, and otherwise empty."""
    metric: int
    compiled: bool
    """Whether passes run as Numba kernels. Either form gives the same bits."""
    categories: Array = NO_SPANS
    """(c, 2) where each category's axes start and stop, which matters beside medians."""

    @classmethod
    def of(cls, values: Array, weights: Array | None, metric: int, compiled: bool) -> Self:
        values = _frozen(values)
        stretch = ABSENT
        if metric == COSINE:
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
            stretch = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        weights = ABSENT if weights is None else np.array(weights, np.float64)
        return cls(values, weights, stretch, UNRANKED, metric, compiled)

    @classmethod
    def by_column(cls, columns: Array, metric: int, compiled: bool) -> Self:
        """From (d, n) values, as frames hold them: only for `nearest` and `cost_matrix`."""
        return cls(_frozen(columns).T, ABSENT, ABSENT, UNRANKED, metric, compiled)

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Array | slice) -> "Points":
        def part(array: Array) -> Array:
            if len(array) == 0:
                return array
            return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)

        return self._with_rows(part(self.values), part(self.weights), part(self.stretch))

    def join(self, *others: "Points") -> "Points":
        fields = list(zip(self, *others, strict=True))
        return self._with_rows(*map(np.concatenate, fields[:3]))

    def coordinates(self) -> Array:
        """The (n, d) float64 positions that distances are measured from."""
        if len(self.stretch):
            return np.multiply(self.values, self.stretch[:, None])
        return self.values.astype(np.float64, copy=False)

    def masses(self) -> Array:
        """Every row's weight, spelt out."""
        return self.weights if len(self.weights) else np.ones(self.size)

    def _with_rows(self, values: Array, weights: Array, stretch: Array) -> "Points":
        settings = self.metric, self.compiled, self.categories
        return Points(_frozen(values), weights, stretch, UNRANKED, *settings)


def aligned_matrix(rows: int, width: int, dtype: type) -> Array:
    """An empty matrix that starts on a cache line, so that a scattered row costs one fetch."""
    spare: Array = np.empty(rows * width + CACHE_LINE, dtype)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def distances_from(costs: Array, metric: int) -> Array:
    """Turn the engine's costs, which are squared unless Manhattan, into distances in place."""
    if metric == EUCLIDEAN:
        np.sqrt(costs, out=costs)
    elif metric == COSINE:
        costs *= 0.5  # between unit vectors, half the squared distance is 1 - cosine
    return costs


def objective(costs: Array, metric: int) -> Array:
    """Sums of the engine's costs, as users know them."""
    return costs / 2 if metric == COSINE else costs


def _frozen(values: Array) -> Array:
    # Numba compiles read-only and writable arrays apart, and users' memory must not be written.
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
