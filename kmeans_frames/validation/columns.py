"""One column of a frame, read as what is asked of it."""

from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import Literal, NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import block_slices
from kmeans_frames.features.demand import Demand, Form
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Coded
from kmeans_frames.features.times import TimeType, days_of
from kmeans_frames.frames.frame import Eager, NotNumbers, Times, Vectors

Role = Literal["feature", "weight", "key", "extra"]
"""An extra is only shown, so it is read as whatever it holds."""
Content = Literal["numbers", "vectors", "times", "levels", "ordered"] | NotNumbers


class Need(NamedTuple):
    """A demand on a column, with the part that it plays in a call."""

    demand: Demand
    role: Role = "feature"
    form: Form | None = None
    """What it held when the model was fitted, if there is a model."""

    @property
    def name(self) -> Name:
        return self.demand.name


@dataclass
class Column:
    need: Need
    holds: Content = "other values"
    values: Array | Coded | None = None
    """As a table takes them; None if they cannot be had."""
    coded: Coded | None = None
    """The cells, if they are no numbers: levels, or text in the place of numbers."""
    lengths: Array | None = None
    """Of each vector, or -1 for a null."""
    time: TimeType | None = None
    is_declared: bool = False
    """Whether its type tells its levels apart."""
    gaps: Array | None = None
    """The rows that lack a value or a part of one; None if none does."""
    nulls: Array | None = None
    """Those of them that have no part."""
    bounds: tuple[Array, Array] | None = None
    total: float = 0.0

    @classmethod
    def read(cls, frame: Eager, need: Need) -> Self:
        column = cls(need)
        if need.demand.reads == "numbers":
            column._read_numbers(frame)
        else:
            column._read_levels(frame)
        return column

    @property
    def name(self) -> Name:
        return self.need.name

    @property
    def numbers(self) -> Array | None:
        return None if isinstance(self.values, Coded) else self.values

    @property
    def is_empty(self) -> bool:
        return self.nulls is not None and bool(self.nulls.all())

    def measure(self, adds_up: bool) -> None:
        """Find the gaps and the bounds, and if asked, the total."""
        if self.coded is not None:
            self._note_gaps(self.coded.codes == GAP)
        elif self.lengths is not None and self.values is None:
            self._note_gaps(self.lengths < 0)
        elif (numbers := self.numbers) is not None and numbers.shape[0]:
            low, high, self.total = _extremes_and_total(numbers, adds_up)
            if np.isnan(low).any():
                self._note_gaps(missing := np.isnan(numbers := numbers[:]))
                low, high = (each.reduce(numbers).astype(float) for each in (np.fmin, np.fmax))
                self.total = _total(numbers[~missing]) if adds_up else 0.0
            self.bounds = low, high

    def _note_gaps(self, missing: Array) -> None:
        if missing.any():
            by_part = missing.reshape(len(missing), -1)
            self.gaps, self.nulls = np.any(by_part, axis=1), np.all(by_part, axis=1)

    def _read_numbers(self, frame: Eager) -> None:
        found = frame.numbers(self.name)
        if isinstance(found, Vectors):
            self.holds, self.values, self.lengths = "vectors", _stacked(found), found.lengths
        elif isinstance(found, Times):
            self.holds, self.values, self.time = "times", days_of(found.ticks)[:, None], found.type
        elif not isinstance(found, str):
            self.holds, self.values = "numbers", found
        elif found != "other values" and self.need.role == "extra":
            self._read_levels(frame)
        elif found != "other values" and (coded := frame.coded(self.name)):
            self.coded = _without_blanks(coded)
            if not self.coded.levels:
                self.holds, self.values = "numbers", np.full((frame.size, 1), np.nan)
            elif frame.ordered_levels(self.name):
                self.holds = "ordered"
            else:
                self.holds = "text" if any(isinstance(x, str) for x in coded.levels) else found

    def _read_levels(self, frame: Eager) -> None:
        if (coded := frame.coded(self.name)) is None:
            return
        self.holds, self.is_declared = "levels", frame.declares_levels(self.name)
        self.values = self.coded = coded if self.need.role == "key" else _without_blanks(coded)
        if self.need.demand.reads == "ranks":
            codes, levels = self.coded
            ranks = map(Lookup(self.need.demand.levels).find, levels)
            self.values = np.array([*ranks, np.nan])[codes, None]


def _without_blanks(coded: Coded) -> Coded:
    """Text of nothing but spaces is a gap."""
    filled = [not isinstance(level, str) or bool(level.strip()) for level in coded.levels]
    if all(filled):
        return coded
    codes = np.append(np.where(filled, np.cumsum(filled) - 1, GAP), GAP)[coded.codes]
    return Coded(codes, list(compress(coded.levels, filled)))


def _stacked(vectors: Vectors) -> Array | None:
    """The vectors as rows; None if they are empty or of unlike lengths."""
    lengths, components = vectors
    present = lengths >= 0
    width = int(lengths.max(initial=1))
    if len(components) != width * np.count_nonzero(present):
        return None
    rows = components.reshape(-1, width)
    if present.all():
        return rows
    matrix = np.full((len(lengths), width), np.nan, np.result_type(rows, np.float32))
    matrix[present] = rows
    return matrix


def _extremes_and_total(values: Array, adds_up: bool) -> tuple[Array, Array, float]:
    """Each component's least and greatest, or NaN. All are taken while a block is in the cache."""
    blocks = (values[rows] for rows in block_slices(*values.shape))
    parts = ((x.min(axis=0), x.max(axis=0), _total(x) if adds_up else 0.0) for x in blocks)
    lows, highs, totals = zip(*parts, strict=True)
    low, high = reduce(np.minimum, lows), reduce(np.maximum, highs)
    return low.astype(float), high.astype(float), sum(totals)


def _total(values: Array) -> float:
    with np.errstate(over="ignore", invalid="ignore"):  # the values are yet to be checked
        return float(values.sum(dtype=np.float64))
