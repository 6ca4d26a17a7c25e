"""What the rest of the library asks of a frame, whichever library it is from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import Coded
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.held import Summary
from kmeans_frames.errors import Fault
from kmeans_frames.frames.remedies import Remedies

NotNumbers = Literal["text", "categories", "dates", "durations", "other values"]

Labels = dict[str, Array | Coded]
"""Output columns: int64 numbers (0 is null), int8 flags (GAP is null), floats, or coded text."""
Columns = Mapping[Any, Any]
"""Arrays of numbers, matrices of vectors, and lists of levels or text. None and NaN are nulls."""

# Marks a centroid frame that cannot stand in for its model.
NEEDS_MODEL = "_kmeans_needs_model"
PREVIEW_ROWS = 20


class Vectors(NamedTuple):
    lengths: Array
    """(n,) -1 for a null row."""
    components: Array
    """Those of every row that is not null, end to end."""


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


class Stream(Frame):
    """A frame that is read in batches."""

    collect: ClassVar[str]
    """The name of the method that loads it whole."""

    def __init__(self, native: Any, sees_all: bool = False) -> None:
        self.native, self.sees_all = native, sees_all
        self.names = self.template.names

    def seeing_all(self) -> Self:
        """The same, with batches that can tell whether a row is blank in every column."""
        return type(self)(self.native, sees_all=True)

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
                rows = rows[self.is_blank(place, rows)]
        return rows

    @abstractmethod
    def expand(self, choice: Any) -> list[Name] | None:
        """The names that a name or selector stands for; None if it is neither."""

    @abstractmethod
    def numbers(self, name: Name) -> Array | Vectors | NotNumbers:
        """A column as an (n, 1) array with NaN for nulls, or else what it holds."""

    @abstractmethod
    def coded(self, name: Name) -> Coded | None:
        """A column's distinct values; None if they cannot be told apart."""

    @abstractmethod
    def ordered_levels(self, name: Name) -> list[Any] | None:
        """The levels of an ordered Categorical or an Enum, lowest first; None for other types."""

    def as_levels(self, values: list[Any]) -> list[Any] | None:
        """Values as `coded` would give them; None unless they are distinct, and none is null."""
        levels = [x.item() if isinstance(x, np.generic) else x for x in values]
        is_sound = all(isinstance(x, Hashable) and x is not None and x == x for x in levels)
        return levels if is_sound and len(set(levels)) == len(levels) else None

    @abstractmethod
    def is_blank(self, place: int, rows: Array) -> Array: ...

    @abstractmethod
    def cells(self) -> list[tuple[Any, ...]]:
        """Every row's values, and its index if it has one."""

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Self: ...

    @abstractmethod
    def attach(self, labels: Labels, dropped: Collection[Name]) -> Any: ...

    @abstractmethod
    def table(self, columns: Columns, like: Collection[Name], needs_model: bool = False) -> Any:
        """A new native frame. Columns named in `like` take the type of this frame's own."""

    @property
    @abstractmethod
    def needs_model(self) -> bool:
        """Whether `table` marked this as centroids that cannot stand in for their model."""

    def with_index(self) -> Self:
        """The frame with the named levels of its index, if any, as columns."""
        return self
