"""What reading a frame found. The reports of batches merge into the report of the whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple, Self

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.levels import Key
from kmeans_frames.features.recipe import MOST_LEVELS, Name
from kmeans_frames.features.table import ColumnType
from kmeans_frames.features.times import TimeType

EXAMPLES = 3

Role = Literal["feature", "weight", "key", "extra"]
"""The part that a column plays in a call. An extra is only shown, as whatever it holds."""


class Cases(NamedTuple):
    """A count of rows, with the first few positions and values as examples."""

    rows: int = 0
    positions: tuple[int, ...] = ()
    values: tuple[Any, ...] = ()

    @classmethod
    def at(cls, positions: Array, values: Sequence[Any] = ()) -> Self:
        """Return the cases at these ascending positions."""
        return cls(len(positions), tuple(positions[:EXAMPLES].tolist()), tuple(values[:EXAMPLES]))

    def plus(self, other: "Cases", offset: int = 0) -> "Cases":
        """Return both together, where the other's positions count from `offset`."""
        positions = sorted([*self.positions, *(row + offset for row in other.positions)])
        values = tuple(dict.fromkeys(self.values + other.values))
        return Cases(self.rows + other.rows, tuple(positions[:EXAMPLES]), values[:EXAMPLES])

    def __str__(self) -> str:
        positions = ", ".join(map(str, self.positions))
        if self.rows == 1:
            return f"1 row (position {positions})"
        if self.rows > len(self.positions):
            positions += ", ..."
        return f"{self.rows:,} rows (positions {positions})"


class Amounts(NamedTuple):
    """The sum and the bounds of a column, by which a row of totals is found."""

    total: float
    low: float
    high: float

    def plus(self, other: "Amounts") -> "Amounts":
        total = self.total + other.total
        return Amounts(total, min(self.low, other.low), max(self.high, other.high))


@dataclass
class Report:
    """What failed in some rows, and what else must be known of them to judge the whole frame."""

    size: int = 0
    blank: int = 0
    """The rows with no value in any clustered column, unless they count as skipped."""
    skipped: int = 0
    imputed: int = 0
    unplaceable: int = 0
    """The rows that `predict` skips for a value that is no gap, such as an infinity."""
    failures: dict[tuple[Name, Role], dict[str, Cases]] = field(default_factory=dict)
    """The failure cases of each column, by their reason."""
    zero_rows: Cases = field(default_factory=Cases)
    """Those that have no direction, under cosine."""
    ungrouped_rows: Cases = field(default_factory=Cases)
    """Those whose key is among `unknown_keys`."""
    unknown_keys: list[Key] = field(default_factory=list)
    """The keys that the model has no clusters for."""
    lengths: dict[Name, dict[int, Cases]] = field(default_factory=dict)
    """The rows of each length, in each vector column that no model has learnt."""
    levels: dict[Name, set[Any]] = field(default_factory=dict)
    """Of each categorical column that no model has learnt, up to one more than the limit."""
    texts: dict[Name, set[str]] = field(default_factory=dict)
    """As many distinct texts, of each column that has them where numbers are due."""
    filled: set[Name] = field(default_factory=set)
    """The columns that have a value."""
    times: dict[Name, TimeType] = field(default_factory=dict)
    amounts: dict[Name, Amounts] = field(default_factory=dict)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Return the report of consecutive batches."""
        whole = cls()
        for part in parts:
            whole._extend(part)
        return whole

    @property
    def column_types(self) -> dict[Name, ColumnType]:
        """What each column holds, where that is not plain numbers."""
        vectors = {
            name: ColumnType(max(found), is_vector=True) for name, found in self.lengths.items()
        }
        return vectors | {name: ColumnType(time=time) for name, time in self.times.items()}

    @property
    def is_valid(self) -> bool:
        """Whether the rows make one table, with no value at fault."""
        if self.failures or self.zero_rows.rows or self.unknown_keys:
            return False
        if any(len(found) > 1 or 0 in found for found in self.lengths.values()):
            return False
        return all(len(levels) <= MOST_LEVELS for levels in self.levels.values())

    def _extend(self, part: Self) -> None:
        _add_cases(self.failures, part.failures, self.size)
        _add_cases(self.lengths, part.lengths, self.size)
        self.zero_rows = self.zero_rows.plus(part.zero_rows, self.size)
        self.ungrouped_rows = self.ungrouped_rows.plus(part.ungrouped_rows, self.size)
        self.unknown_keys = list(dict.fromkeys(self.unknown_keys + part.unknown_keys))
        _add_distinct(self.levels, part.levels)
        _add_distinct(self.texts, part.texts)
        for name, amounts in part.amounts.items():
            earlier = self.amounts.get(name)
            self.amounts[name] = amounts.plus(earlier) if earlier else amounts
        self.filled |= part.filled
        self.times |= part.times
        self.size += part.size
        self.blank += part.blank
        self.skipped += part.skipped
        self.imputed += part.imputed
        self.unplaceable += part.unplaceable


def _add_distinct(whole: dict[Name, set[Any]], part: Mapping[Name, set[Any]]) -> None:
    for name, values in part.items():
        whole[name] = set(islice(values | whole.get(name, set()), MOST_LEVELS + 1))


def _add_cases(
    whole: dict[Any, dict[Any, Cases]], part: Mapping[Any, Mapping[Any, Cases]], offset: int
) -> None:
    for column, by_reason in part.items():
        earlier = whole.setdefault(column, {})
        for reason, cases in by_reason.items():
            earlier[reason] = earlier.get(reason, Cases()).plus(cases, offset)
