"""The interface that each dataframe library's adapter implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Coded
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.remedies import Remedies
from kmeans_frames.frames.values import NotNumbers, Text, Times, Vectors, as_level

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OutputColumns = dict[str, Array | Coded]
"""Output columns: int64 numbers (0 is null), int8 flags (GAP is null), floats, or coded text."""
Columns = Mapping[Any, Any]
"""Arrays of numbers or times, matrices of vectors, and lists of levels. None and NaN are nulls."""

PREVIEW_ROWS = 20


class Frame(ABC):
    """A user's frame, in memory or streamed."""

    native: Any
    names: list[Name]

    @property
    @abstractmethod
    def template(self) -> "InMemoryFrame":
        """An eager frame with the same columns: the frame itself, or for a stream no rows."""

    @abstractmethod
    def preview(self) -> "InMemoryFrame":
        """Return the first few rows."""

    @abstractmethod
    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[["InMemoryFrame"], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        """Summarise batches that hold at least these columns, and merge the summaries in order."""

    @abstractmethod
    def labelled(
        self,
        names: Sequence[Name],
        label: Callable[["InMemoryFrame"], OutputColumns],
        dropped: Collection[Name],
    ) -> Any:
        """Return the native frame, less `dropped`, plus the columns that `label` makes.

        `label` is given batches that hold at least `names`. On a stream the result is lazy.
        """

    def snapshot(self) -> Self:
        """Return the same rows, which no later edit of the user's frame can reach."""
        return self

    def clashing(self, added: Collection[str]) -> list[Name]:
        """Return the existing columns that have any of these names."""
        present = set(self.names)
        return [name for name in added if name in present]


class Stream(Frame):
    """A frame that is read in batches."""

    collect_method: ClassVar[str]
    """The name of the method that loads it whole."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.names = self.template.names

    def cannot_stream(self, reason: str) -> Fault:
        """Return the fault of a call that needs the frame in memory."""
        fix = "filter or sample the frame until it fits in memory, and load it:"
        return Fault(f"{reason}, so it cannot stream.", fix, f"df = df.{self.collect_method}()")

    @abstractmethod
    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[["InMemoryFrame"], Summary]
    ) -> list[Summary]:
        """Return `work` of batches that each hold whole groups, in no particular order."""

    def collect_if_small(self, names: Sequence[Name]) -> "InMemoryFrame | None":
        """Return these columns in memory if they prove to be small, or else None."""
        return None

    @property
    def _spare_name(self) -> str:
        """A name that no column has."""
        return "_" * (1 + max((len(str(name)) for name in self.names), default=0))


class InMemoryFrame(Frame):
    """A frame in memory."""

    remedies: ClassVar[Remedies]
    is_batch: ClassVar[bool] = False
    """Whether it is one of a stream's many batches."""

    @property
    def size(self) -> int:
        return len(self.native)

    @property
    def template(self) -> "InMemoryFrame":
        return self

    def preview(self) -> "InMemoryFrame":
        return self.take(np.arange(min(self.size, PREVIEW_ROWS)))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[["InMemoryFrame"], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        return summarise(self)

    def labelled(
        self,
        names: Sequence[Name],
        label: Callable[["InMemoryFrame"], OutputColumns],
        dropped: Collection[Name],
    ) -> Any:
        return self.attach(label(self), dropped)

    def blank_among(self, rows: Array) -> Array:
        """Return which of these rows have only nulls and spaces, in every column."""
        for place in range(len(self.names)):
            if len(rows):
                rows = rows[self._is_blank(place, rows)]
        return rows

    def texts(self) -> list[list[str]]:
        """Return the text in each row's cells, and in any level of its index."""
        return [list(_texts_in(row)) for row in self.cells()]

    def distinct(self, name: Name, rows: Array) -> list[Any]:
        """Return the distinct values that a column has in these rows, in order of appearance."""
        coded = self.select([name]).take(rows).coded(name)
        return coded.levels if coded else []

    def as_levels(self, values: list[Any]) -> list[Any] | None:
        """Return values as `coded` would give them; None if any is null or repeated."""
        levels = list(map(as_level, values))
        if not all(isinstance(level, Hashable) and pd.isna(level) is False for level in levels):
            return None
        return levels if len(set(levels)) == len(levels) else None

    def time_type(self, name: Name) -> TimeType | None:
        """Return the kind and zone of a column's times; None if it holds anything else."""
        values = self.numbers(name)
        return values.type if isinstance(values, Times) else None

    def table(self, columns: Columns, like: Collection[Name] | Mapping[Name, Name]) -> Any:
        """Return a new native frame.

        Times, and the columns in `like`, take the type of this frame's column of the same name, or
        of the name that `like` maps them to. Under a type of time, floats stand for days.
        """
        sources = like if isinstance(like, Mapping) else {name: name for name in like}

        def series(name: Name, values: Any) -> Any:
            source = sources.get(name, name)
            if isinstance(values, list):
                return self._levels(values, source if name in sources else None)
            if name in sources and values.dtype.kind == "f":
                time = self.time_type(source)
                values = time.of_days(values) if time else values
            return self._times(values, source) if values.dtype.kind in "mM" else values

        return self._table({name: series(name, values) for name, values in columns.items()})

    def matched_by_selectors(self, choice: Any) -> set[Name]:
        """Return the columns that a selector picks by type or pattern, rather than by name."""
        return set()

    def shared_matrix(self, names: Sequence[Name]) -> Array | None:
        """Return these columns as (n, d) numbers, if the frame already holds them as one array."""
        return None

    def is_mostly_sparse(self, names: Sequence[Name]) -> bool:
        """Return whether over half of these columns have a sparse dtype that omits zeros."""
        return False

    def sparse_matrix(self, names: Sequence[Name]) -> "csr_array":
        """Return these columns as one float64 array, with sorted columns and no stored zeros.

        A gap is NaN, and a column of anything but numbers is infinite throughout.
        """
        rows, values = zip(*self._nonzeros(names), strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        data, indices = np.concatenate(values, dtype=np.float64), np.concatenate(rows)
        shape = self.size, len(names)
        by_column = import_module("scipy.sparse").csc_array((data, indices, starts), shape)
        by_column.eliminate_zeros()
        matrix: csr_array = by_column.tocsr()
        return matrix

    def _nonzeros(self, names: Sequence[Name]) -> Iterator[tuple[Array, Array]]:
        """Yield for each column the rows that may not be zero, and their values."""
        for name in names:
            numbers = self.numbers(name)
            if isinstance(numbers, Vectors | Times | str):
                values = np.full(self.size, np.inf)
            else:
                values = numbers[:][:, 0]  # the first slice converts a `_Blockwise` column
            (rows,) = values.nonzero()
            yield rows, values[rows]

    def with_index(self) -> Self:
        """Return the frame with the named levels of its index, if any, as columns."""
        return self

    @property
    def has_text_index(self) -> bool:
        """Whether its index may hold text, such as the label of a row of totals."""
        return False

    @abstractmethod
    def expand(self, choice: Any) -> list[Name] | None:
        """Return the names that a name or selector stands for; None if it is neither."""

    @abstractmethod
    def dtype(self, name: Name) -> Any: ...

    @abstractmethod
    def may_hold_text(self, name: Name) -> bool: ...

    @abstractmethod
    def declares_levels(self, name: Name) -> bool:
        """Return whether a column is a Categorical or an Enum."""

    @abstractmethod
    def ordered_levels(self, name: Name) -> list[Any] | None:
        """Return the levels of an ordered Categorical or an Enum, lowest first; or else None."""

    @abstractmethod
    def numbers(self, name: Name) -> Array | Vectors | Times | NotNumbers:
        """Return a column's (n, 1) numbers, NaN for nulls; or its vectors, times, or kind."""

    @abstractmethod
    def coded(self, name: Name) -> Coded | None:
        """Return a column as codes into its distinct values; None if those do not hash."""

    @abstractmethod
    def text(self, name: Name) -> Text:
        """Return which rows are null, blank or words. Unlike `coded`, it is quick on ids."""

    @abstractmethod
    def cells(self) -> list[tuple[Any, ...]]:
        """Return every row's values, and its index if it has one."""

    @abstractmethod
    def select(self, names: Sequence[Name]) -> Self:
        """Return these columns alone, under these very names, with no copy."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """Return the rows at these positions."""

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Self: ...

    @abstractmethod
    def attach(self, outputs: OutputColumns, dropped: Collection[Name]) -> Any:
        """Return the native frame, less `dropped`, with these output columns."""

    @abstractmethod
    def _is_blank(self, place: int, rows: Array) -> Array:
        """Return whether each of the rows is null or spaces in the column at this position."""

    @abstractmethod
    def _levels(self, values: list[Any], like: Name | None) -> Any:
        """Return a native column of text, or of the type of `like` if that can hold them."""

    @abstractmethod
    def _times(self, ticks: Array, like: Name) -> Any:
        """Return a native column in the unit and zone of `like`."""

    @abstractmethod
    def _table(self, columns: Columns) -> Any:
        """Return a native frame of native columns and arrays."""


def _texts_in(cells: tuple[Any, ...]) -> Iterator[str]:
    for cell in cells:
        if isinstance(cell, tuple):  # from a MultiIndex
            yield from _texts_in(cell)
        elif isinstance(cell, str):
            yield cell
