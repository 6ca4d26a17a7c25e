"""Checked columns, free of the library that they came from."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.engine.threads import block_slices, fold
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.times import TimeType

GAP = -1
MATRIX: Name = object()
"""The name under which a table holds all of a sparse fit's columns, as one CSR array."""
Matrices = Mapping[tuple[Name, ...], Array]
"""Runs of numeric columns that a frame holds as one (rows, columns) array, by their names."""
NO_MATRICES: Matrices = {}


class Coded(NamedTuple):
    """A column of categories."""

    codes: Array
    """(n,) positions in `levels`, or GAP."""
    levels: list[Any]

    def checksums(self) -> Array:
        """Return (n,) floats that stand for the values, whatever codes a batch gave them."""
        sums = [crc32(ascii(str(level)).encode()) for level in self.levels]
        return np.array([*sums, GAP], np.float64).take(self.codes)


class ColumnType(NamedTuple):
    """What a numeric column proved to hold at the fit, and must hold ever after."""

    width: int = 1
    is_vector: bool = False
    time: TimeType | None = None


class Tables(Protocol):
    """Rows in memory or streamed, seen a block at a time."""

    def fold(
        self, summarise: Callable[["Table"], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        """Summarise every non-empty block, and merge the summaries in any grouping."""


class Table(NamedTuple):
    """Some rows of a frame. The columns stay whole, so choosing rows copies none of them."""

    numeric: Mapping[Name, Array]
    """(frame's rows, components) of any numeric type, with NaN for gaps.

    Ordinal columns are here as ranks, and times as days.
    """
    categorical: Mapping[Name, Coded]
    all_weights: Array | None
    bounds: Mapping[Name, tuple[Array, Array]]
    """Each column's least and greatest values, if known. A block keeps those of its table."""
    rows: Array | slice
    """Which of the frame's rows it has."""
    matrices: Matrices = NO_MATRICES

    @property
    def size(self) -> int:
        rows = self.rows
        return int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)

    @property
    def weights(self) -> Array | None:
        return None if self.all_weights is None else self.all_weights[self.rows]

    def numbers(self, name: Name) -> Array:
        """Return these rows' (n, components) values of a numeric column."""
        return self.numeric[name][self.rows]

    def shared_matrix(self, names: tuple[Name, ...]) -> Array | None:
        """Return these rows of some numeric columns, if the frame holds those as one array."""
        whole = self.numeric[names[0]] if len(names) == 1 else self.matrices.get(names)
        return None if whole is None else whole[self.rows]

    def side_by_side(self, names: tuple[Name, ...]) -> Array:
        """Return these rows of some numeric columns, as (n, components of all)."""
        if (matrix := self.shared_matrix(names)) is not None:
            return matrix
        numeric, rows = self.numeric, self.rows
        return np.concatenate([numeric[name][rows].T for name in names]).T

    def filled(self, name: Name, fill: Any) -> Array:
        """Return `numbers`, with `fill` in the gaps unless it is None."""
        return with_fill(self.numbers(name), fill)

    def gaps(self, name: Name) -> Array:
        """Return a mask of the rows that have a gap in a column."""
        if name in self.categorical:
            return np.asarray(self.coded(name).codes == GAP)
        return np.asarray(np.isnan(self.numbers(name)).any(axis=1))

    def coded(self, name: Name) -> Coded:
        """Return these rows of a categorical column."""
        codes, levels = self.categorical[name]
        return Coded(codes[self.rows], levels)

    def positions(self) -> Array:
        """Return where the rows are in the frame."""
        rows = self.rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows

    def take(self, rows: Array) -> "Table":
        """Return the rows at these positions among its own."""
        chosen = rows + self.rows.start if isinstance(self.rows, slice) else self.rows[rows]
        return self._replace(bounds={}, rows=chosen)

    def with_weight(self) -> "Table":
        """Return the rows that count in a fit: those whose weight is not zero."""
        weights = self.weights
        return self if weights is None or weights.all() else self.take(np.flatnonzero(weights))

    def block(self, part: slice) -> "Table":
        """Return a run of its rows, which keeps the whole's `bounds`."""
        rows = self.rows
        if isinstance(rows, slice):
            return self._replace(rows=slice(rows.start + part.start, rows.start + part.stop))
        return self._replace(rows=rows[part])

    def blocks(self, width: int) -> list["Table"]:
        """Return blocks small enough to be encoded at this width."""
        return [self.block(part) for part in block_slices(self.size, width)]

    def fold(
        self, summarise: Callable[["Table"], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        widths = (values.shape[1] for name, values in self.numeric.items() if name is not MATRIX)
        return fold(summarise, merge, self.blocks(max(widths, default=1)))

    def split(self, codes: Array) -> Iterator[tuple[int, "Table"]]:
        """Yield each code that occurs, in ascending order, with its rows."""
        # NumPy sorts 16-bit integers by radix, in linear time.
        order = codes.astype(np.int16 if codes.max() < 2**15 else np.int64).argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[rows[0]]), self.take(rows)


def with_fill(values: Array, fill: Any) -> Array:
    """Return (n, components) values with `fill` in the gaps, unless it is None."""
    return values if fill is None else np.where(np.isnan(values), np.array(fill, ndmin=1), values)
