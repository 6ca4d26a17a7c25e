"""What reading a frame found. Reports of batches merge into the report of the whole."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.encoding.demand import Form
from kmeans_frames.encoding.recipe import MOST_LEVELS, Name
from kmeans_frames.engine.arrays import Array

EXAMPLES = 3


class Topic(NamedTuple):
    kind: str
    name: Name = None
    detail: Any = None
    """What tells findings of one kind apart, such as the spelling of text or a vector's length."""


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


class Report(NamedTuple):
    size: int
    blank: int
    skipped: int
    imputed: int
    problems: dict[Topic, Finding]
    lengths: dict[Topic, Finding]
    """The rows of each length, in each vector column."""
    levels: dict[Name, set[Any]]
    """Of each categorical column, up to one more than the limit."""

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        size, blank, skipped, imputed = np.sum([part[:4] for part in parts], axis=0).tolist()
        whole, offset = cls(size, blank, skipped, imputed, {}, {}, {}), 0
        for part in parts:
            for ours, theirs in ((whole.problems, part.problems), (whole.lengths, part.lengths)):
                for topic, finding in theirs.items():
                    ours[topic] = ours.get(topic, NOTHING).plus(finding, offset)
            for name, levels in part.levels.items():
                whole.levels[name] = set(
                    islice(levels | whole.levels.get(name, set()), MOST_LEVELS + 1)
                )
            offset += part.size
        return whole

    @property
    def vectors(self) -> set[Name]:
        return {topic.name for topic in self.lengths}

    @property
    def forms(self) -> dict[Name, Form]:
        """What each column holds, where that is not plain numbers."""
        return {topic.name: Form(topic.detail, is_vector=True) for topic in self.lengths}

    @property
    def is_sound(self) -> bool:
        """Whether the rows can be surveyed as one table."""
        bounded = all(len(levels) <= MOST_LEVELS for levels in self.levels.values())
        even = len(self.lengths) == len(self.vectors) and all(t.detail for t in self.lengths)
        return bounded and even and not self.problems
