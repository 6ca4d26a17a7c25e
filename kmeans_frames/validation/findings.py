"""What reading a frame found. Reports of batches merge into the report of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.demand import Form
from kmeans_frames.features.recipe import MOST_LEVELS, Name
from kmeans_frames.features.times import TimeType
from kmeans_frames.validation.columns import Role

EXAMPLES = 3


class Topic(NamedTuple):
    kind: str
    name: Name = None
    role: Role = "feature"
    detail: Any = None
    """What tells findings of one kind apart, such as a vector's length."""


class Finding(NamedTuple):
    rows: int
    positions: tuple[int, ...]
    values: tuple[Any, ...] = ()

    @classmethod
    def of(cls, mask: Array, values: Sequence[Any] = ()) -> Self:
        (rows,) = np.nonzero(mask)
        return cls(len(rows), tuple(rows[:EXAMPLES].tolist()), tuple(values[:EXAMPLES]))

    def plus(self, other: "Finding", offset: int = 0) -> "Finding":
        positions = sorted([*self.positions, *(row + offset for row in other.positions)])
        values = tuple(dict.fromkeys(self.values + other.values))
        return Finding(self.rows + other.rows, tuple(positions[:EXAMPLES]), values[:EXAMPLES])

    def __str__(self) -> str:
        places = ", ".join(map(str, self.positions)) + ", ..." * (self.rows > len(self.positions))
        return (
            f"1 row (position {places})"
            if self.rows == 1
            else f"{self.rows:,} rows (positions {places})"
        )


NOTHING = Finding(0, ())


class Amounts(NamedTuple):
    total: float
    low: float
    high: float

    def plus(self, other: "Amounts") -> "Amounts":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Amounts(self.total + other.total, low, high)


@dataclass
class Report:
    size: int = 0
    blank: int = 0
    """The rows with no value in any clustered column, unless they count as skipped."""
    skipped: int = 0
    imputed: int = 0
    problems: dict[Topic, Finding] = field(default_factory=dict)
    """The breaches of the checks that failed."""
    lengths: dict[Topic, Finding] = field(default_factory=dict)
    """The rows of each length, in each vector column."""
    levels: dict[Name, set[Any]] = field(default_factory=dict)
    """Of each categorical column that no model has learnt, up to one more than the limit."""
    declared: set[Name] = field(default_factory=set)
    """The Categoricals and Enums."""
    filled: set[Name] = field(default_factory=set)
    """The columns that have a value."""
    times: dict[Name, TimeType] = field(default_factory=dict)
    amounts: dict[Name, Amounts] = field(default_factory=dict)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        whole = cls()
        for part in parts:
            whole._extend(part)
        return whole

    @property
    def forms(self) -> dict[Name, Form]:
        """What each column holds, where that is not plain numbers."""
        vectors = {topic.name: Form(topic.detail, is_vector=True) for topic in self.lengths}
        return vectors | {name: Form(time=time) for name, time in self.times.items()}

    @property
    def vectors(self) -> set[Name]:
        return {topic.name for topic in self.lengths}

    @property
    def is_sound(self) -> bool:
        """Whether the rows can be surveyed as one table."""
        bounded = all(len(levels) <= MOST_LEVELS for levels in self.levels.values())
        return bounded and len(self.lengths) == len(self.vectors) and not self.problems

    def _extend(self, part: Self) -> None:
        for ours, theirs in ((self.problems, part.problems), (self.lengths, part.lengths)):
            for topic, finding in theirs.items():
                ours[topic] = ours.get(topic, NOTHING).plus(finding, self.size)
        for name, levels in part.levels.items():
            self.levels[name] = set(islice(levels | self.levels.get(name, set()), MOST_LEVELS + 1))
        for name, amounts in part.amounts.items():
            self.amounts[name] = (
                amounts.plus(self.amounts[name]) if name in self.amounts else amounts
            )
        self.declared |= part.declared
        self.filled |= part.filled
        self.times |= part.times
        self.size += part.size
        self.blank += part.blank
        self.skipped += part.skipped
        self.imputed += part.imputed
