"""What the rest of the library asks of a frame, whichever library it is from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Coded
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.remedies import Remedies

NotNumbers = Literal["text", "categories", "periods", "times of day", "other values"]

Labels = dict[str, Array | Coded]
"""Output columns: int64 numbers (0 is null), int8 flags (GAP is null), floats, or coded text."""
Columns = Mapping[Any, Any]
"""Arrays of numbers or times, matrices of vectors, and lists of levels. None and NaN are nulls."""

PREVIEW_ROWS = 20


class Vectors(NamedTuple):
    lengths: Array
    """(n,) -1 for a null row."""
    components: Array
    """Those of every row that is not null, end to end."""


class Times(NamedTuple):
    ticks: Array
    """(n,) datetime64, in UTC if there is a zone, or timedelta64."""
    type: TimeType


class Frame(ABC):
    native: Any
    names: list[Name]

    @property
    @abstractmethod
    def template(self) -> "Eager":
        """An eager frame with the same columns, had without reading anything."""

    @abstractmethod
    def preview(self) -> "Eager":
        """The first few rows."""

    @abstractmethod
    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[["Eager"], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        """Summarise batches that hold at least these columns, and merge the summaries in order."""

    @abstractmethod
    def labelled(
        self, names: Sequence[Name], label: Callable[["Eager"], Labels], dropped: Collection[Name]
    ) -> Any:
        """The native frame, less `dropped`, with the labels that follow from these columns."""

    def snapshot(self) -> Self:
        """The same rows, which no later edit of the user's frame can reach."""
        return self


class Stream(Frame):
    """A frame that is read in batches."""

    collect: ClassVar[str]
    """The name of the method that loads it whole."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.names = self.template.names

    def cannot_stream(self, reason: str) -> Fault:
        fix = "filter or sample the frame until it fits in memory, and load it:"
        return Fault(f"{reason}, so it cannot stream.", fix, f"df = df.{self.collect}()")

    def held(self, names: Sequence[Name]) -> "Eager | None":
        """These columns in memory, if they prove small."""
        return None


class Eager(Frame):
    """A frame in memory, which is its own one batch."""

    remedies: ClassVar[Remedies]

    @property
    def size(self) -> int:
        return len(self.native)

    @property
    def template(self) -> "Eager":
        return self

    def preview(self) -> "Eager":
        return self.take(np.arange(min(self.size, PREVIEW_ROWS)))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[["Eager"], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        return summarise(self)

    def labelled(
        self, names: Sequence[Name], label: Callable[["Eager"], Labels], dropped: Collection[Name]
    ) -> Any:
        return self.attach(label(self), dropped)

    def blank_among(self, rows: Array) -> Array:
        """Those of the rows that have nothing but nulls and spaces in any column."""
        for place in range(len(self.names)):
            if len(rows):
                rows = rows[self._is_blank(place, rows)]
        return rows

    def as_levels(self, values: list[Any]) -> list[Any] | None:
        """Values as `coded` would give them; None unless they are distinct, and none is null."""
        levels = list(map(as_level, values))
        is_sound = all(isinstance(x, Hashable) and pd.isna(x) is False for x in levels)
        return levels if is_sound and len(set(levels)) == len(levels) else None

    def time_type(self, name: Name) -> TimeType | None:
        held = self.numbers(name)
        return held.type if isinstance(held, Times) else None

    def table(self, columns: Columns, like: Collection[Name] | Mapping[Name, Name]) -> Any:
        """A new native frame.

        Times, and the columns in `like`, take the type of this frame's column of the same name, or
        of the name that `like` maps them to. Under a type of time, floats stand for days.
        """
        sources = like if isinstance(like, Mapping) else {name: name for name in like}

        def series(name: Name, values: Any) -> Any:
            source = sources.get(name, name)
            if isinstance(values, list):
                return self._levels(values, source if name in sources else None)
            if name in sources and values.dtype.kind == "f" and (time := self.time_type(source)):
                values = time.of_days(values)
            return self._times(values, source) if values.dtype.kind in "mM" else values

        return self._table({name: series(name, values) for name, values in columns.items()})

    def with_index(self) -> Self:
        """The frame with the named levels of its index, if any, as columns."""
        return self

    @property
    def has_text_index(self) -> bool:
        return False

    @property
    def may_be_shifted(self) -> bool:
        """Whether a reader seems to have made the first column an index, leaving the last empty."""
        return False

    @abstractmethod
    def expand(self, choice: Any) -> list[Name] | None:
        """The names that a name or selector stands for; None if it is neither."""

    @abstractmethod
    def dtype(self, name: Name) -> Any: ...

    @abstractmethod
    def may_hold_text(self, name: Name) -> bool: ...

    @abstractmethod
    def declares_levels(self, name: Name) -> bool:
        """Whether it is a Categorical or an Enum, whose levels were told apart on purpose."""

    @abstractmethod
    def ordered_levels(self, name: Name) -> list[Any] | None:
        """The levels of an ordered Categorical or an Enum, lowest first; None for other types."""

    @abstractmethod
    def numbers(self, name: Name) -> Array | Vectors | Times | NotNumbers:
        """A column as an (n, 1) array with NaN for nulls, or else what it holds."""

    @abstractmethod
    def coded(self, name: Name) -> Coded | None:
        """A column's distinct values; None if they cannot be told apart."""

    @abstractmethod
    def cells(self) -> list[tuple[Any, ...]]:
        """Every row's values, and its index if it has one."""

    @abstractmethod
    def select(self, names: Sequence[Name]) -> Self:
        """These columns alone, under these very names, with no copy."""

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Self: ...

    @abstractmethod
    def attach(self, labels: Labels, dropped: Collection[Name]) -> Any: ...

    @abstractmethod
    def _is_blank(self, place: int, rows: Array) -> Array: ...

    @abstractmethod
    def _levels(self, values: list[Any], like: Name | None) -> Any:
        """A native column of text, or else of the type of `like`, where that can hold them."""

    @abstractmethod
    def _times(self, ticks: Array, like: Name) -> Any:
        """A native column in the unit and zone of `like`."""

    @abstractmethod
    def _table(self, columns: Columns) -> Any:
        """A native frame of native columns and arrays."""


def as_level(value: Any) -> Any:
    """A NumPy scalar as a Python one, which for times is pandas' own: it keeps nanoseconds."""
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    return value.item() if isinstance(value, np.generic) else value


def rounded(ticks: Array, unit: str) -> Array:
    """datetime64 or timedelta64 to the nearest of a unit, where a cast would cut it short."""
    own, _ = np.datetime_data(ticks.dtype)
    half = np.timedelta64(1, unit).astype(f"m8[{own}]") // 2  # type: ignore[call-overload]
    if unit == "ns" != own:  # rounding may have taken the last of them out of range
        most = np.timedelta64(2**63 - 1, "ns").astype(f"m8[{own}]").view(np.int64)
        ticks = np.clip(ticks, *np.array([-most, most]).view(ticks.dtype))
    nearest: Array = (ticks + half).astype(f"{ticks.dtype.char}8[{unit}]")
    return nearest
