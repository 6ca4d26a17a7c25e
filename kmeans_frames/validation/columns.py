"""One column of a frame, parsed into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import block_slices, parallel_map
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import MOST_LEVELS, Name
from kmeans_frames.features.table import GAP, Coded
from kmeans_frames.features.times import TimeType, days_of
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.values import NotNumbers, Times, Vectors
from kmeans_frames.validation.report import Cases

# NumPy finds the bounds of vectors this short sooner if they are first turned into columns.
SHORT_VECTOR = 16

Content = Literal["numbers", "vectors", "times", "levels", "ordered"] | NotNumbers

TIMES = ("durations", "datetimes", "zoned datetimes")
# The dtypes that a feature's Column may name, each with the kinds of value that it accepts.
# pandera's own are storage types, and none of them means "any number".
DTYPES = {
    "any number": {"numbers"},
    "any vector": {"vectors"},
    "any duration": {"durations"},
    "any date or datetime": {"datetimes"},
    "any datetime with a time zone": {"zoned datetimes"},
    "any level": {"levels"},
    "any number, vector or duration": {"numbers", "vectors", "durations"},
    "any number, vector or time": {"numbers", "vectors", *TIMES},
    "any value": {"numbers", "vectors", "levels", *TIMES},
}
# Enough rows of text to tell an identifier by.
SAMPLED_TEXTS = 5 * MOST_LEVELS


class UnwantedText(NamedTuple):
    """Text where numbers are due."""

    cases: Cases
    words: Cases
    """Those that are no plain number."""
    sample: list[str]
    """The distinct texts of the first rows that have any."""


@dataclass
class ColumnValues:
    """What a column holds, its values as arrays, and its gaps and bounds."""

    size: int
    holds: Content = "other values"
    numbers: Array | None = None
    """(n, components), with times as days. None for vectors of unlike lengths."""
    coded: Coded | None = None
    """The cells, if they are neither numbers nor unwanted text."""
    text: UnwantedText | None = None
    vectors: Vectors | None = None
    times: Times | None = None
    blank_text: Array | None = None
    """A mask of the rows whose text is nothing but spaces; None if there are none."""
    gaps: Array | None = None
    """A mask of the rows that lack a value or a component of one; None if there are none."""
    nulls: Array | None = None
    """A mask of those that lack every component."""
    bounds: tuple[Array, Array] | None = None
    total: float = 0.0

    @classmethod
    def parse(cls, frame: InMemoryFrame, name: Name, dtype: str) -> Self:
        """Return a column as one of the `DTYPES`, as far as it is one. Call `measure` next."""
        column = cls(frame.size)
        if dtype == "any level":
            column._parse_cells(frame, name, "levels")
            return column
        found = frame.numbers(name)
        if isinstance(found, Vectors):
            column.holds, column.vectors = "vectors", found
            column.numbers = _as_matrix(found, int(found.lengths.max(initial=1)))
        elif isinstance(found, Times):
            column.holds, column.times = "times", found
            column.numbers = days_of(found.ticks)[:, None]
        elif not isinstance(found, str):
            column.holds, column.numbers = "numbers", found
        elif found != "other values" and "levels" in DTYPES[dtype]:
            column._parse_cells(frame, name, "levels")
        elif found == "text":
            column._parse_text(frame, name)
        elif found != "other values":
            column._parse_cells(frame, name, found)
        return column

    @classmethod
    def of_matrix(cls, matrix: Array, with_total: bool) -> list[Self]:
        """Return the columns of (n, d) numbers, of which those with no gap are measured."""
        size, width = matrix.shape
        columns = [cls(size, "numbers", matrix[:, at : at + 1]) for at in range(width)]
        low, high, totals = _bounds_and_totals(matrix, with_total)
        for at in np.flatnonzero(~np.isnan(low)).tolist():
            columns[at].bounds = low[at : at + 1], high[at : at + 1]
            columns[at].total = totals[at].item()
        return columns

    @property
    def time(self) -> TimeType | None:
        return self.times.type if self.times else None

    @property
    def is_empty(self) -> bool:
        """Whether it has rows, and no value in any."""
        return self.nulls is not None and bool(self.nulls.all())

    def has_dtype(self, dtype: str) -> bool:
        """Return whether it holds a kind of value that one of the `DTYPES` accepts."""
        # A library can only guess the type of a column with no value.
        if self.is_empty or (self.size == 0 and self.holds == "numbers"):
            return True
        if self.time is None:
            kind: str = self.holds
        elif self.time.kind == "duration":
            kind = "durations"
        else:
            kind = "zoned datetimes" if self.time.zone else "datetimes"
        return kind in DTYPES[dtype]

    def measure(self, with_total: bool = False) -> None:
        """Find the gaps and the bounds, and if asked, the total."""
        if self.coded is not None:
            self._set_gaps(self.coded.codes == GAP)
        elif self.numbers is not None and self.size:
            low, high, totals = _bounds_and_totals(self.numbers, with_total)
            if np.isnan(low).any():
                numbers = self.numbers[:]
                missing = np.isnan(numbers)
                self._set_gaps(missing)
                low = np.fmin.reduce(numbers).astype(float)
                high = np.fmax.reduce(numbers).astype(float)
                totals = _totals(numbers[~missing, None]) if with_total else totals
            self.total = totals[0].item()
            self.bounds = low, high
        elif self.vectors is not None:
            self._set_gaps(self.vectors.lengths < 0)

    def keep_length(self, length: int) -> None:
        """Take the `numbers` from the vectors of this length, with gaps for any others."""
        if self.vectors and (others := self.of_other_length(length)).any():
            lengths, components = self.vectors
            kept = components[np.repeat(~others, lengths.clip(min=0))]
            self.numbers = _as_matrix(Vectors(np.where(others, -1, lengths), kept), length)

    def outside(self, min_value: float, max_value: float) -> Array:
        """Return a mask of the rows with a number outside this range."""
        if self.numbers is not None and self.bounds is not None:
            low, high = self.bounds
            if (low < min_value).any() or (high > max_value).any():
                numbers = self.numbers[:].astype(np.float64, copy=False)
                return np.asarray(np.any((numbers < min_value) | (numbers > max_value), axis=1))
        return np.zeros(self.size, bool)

    def of_other_length(self, length: int) -> Array:
        """Return a mask of the rows with a vector of any other length."""
        if self.vectors is None:
            return np.zeros(self.size, bool)
        return np.asarray((self.vectors.lengths >= 0) & (self.vectors.lengths != length))

    def unlisted(self, levels: Sequence[Any]) -> Array:
        """Return a mask of the rows whose value matches none of these levels."""
        if self.coded is None:
            return np.zeros(self.size, bool)
        lookup = Lookup(levels)
        is_unlisted = [lookup.find(level) == len(levels) for level in self.coded.levels]
        return np.asarray(np.array([*is_unlisted, False])[self.coded.codes])  # GAP indexes the last

    def _set_gaps(self, missing: Array) -> None:
        if missing.any():
            by_component = missing.reshape(self.size, -1)
            self.gaps = np.any(by_component, axis=1)
            self.nulls = np.all(by_component, axis=1)

    def _parse_cells(self, frame: InMemoryFrame, name: Name, holds: Content) -> None:
        coded = frame.coded(name)
        if coded is None:
            return
        coded = self._without_blank_text(coded)
        if holds != "levels":
            if not coded.levels:
                self._set_all_null()
                return
            if frame.ordered_levels(name):
                holds = "ordered"
            elif any(isinstance(level, str) for level in coded.levels):
                self._parse_text(frame, name)
                return
        self.holds, self.coded = holds, coded

    def _parse_text(self, frame: InMemoryFrame, name: Name) -> None:
        text = frame.text(name)
        gaps = text.nulls | text.blank
        self.blank_text = text.blank if text.blank.any() else None
        if gaps.all():
            self._set_all_null()
            return
        self._set_gaps(gaps)
        # The only text among numbers may be blank.
        rows = np.flatnonzero(text.filled if text.filled.any() else text.blank)
        words = np.flatnonzero(text.words)
        sample = frame.distinct(name, rows[:SAMPLED_TEXTS])
        word_cases = Cases.at(words, frame.distinct(name, words[:SAMPLED_TEXTS]))
        self.holds, self.text = "text", UnwantedText(Cases.at(rows, sample), word_cases, sample)

    def _set_all_null(self) -> None:
        self.holds, self.numbers = "numbers", np.full((self.size, 1), np.nan)

    def _without_blank_text(self, coded: Coded) -> Coded:
        kept = [not isinstance(level, str) or bool(level.strip()) for level in coded.levels]
        if all(kept):
            return coded
        new_codes = np.where(kept, np.cumsum(kept) - 1, GAP)
        codes = np.append(new_codes, GAP)[coded.codes]
        self.blank_text = (codes == GAP) & (coded.codes != GAP)
        return Coded(codes, list(compress(coded.levels, kept)))


def as_ranks(coded: Coded, levels: Sequence[Any]) -> Array:
    """Return each row's position among the levels as an (n, 1) array, with NaN for a gap."""
    ranks = map(Lookup(levels).find, coded.levels)
    return np.array([*ranks, np.nan])[coded.codes, None]


def _as_matrix(vectors: Vectors, width: int) -> Array | None:
    """Return the vectors as rows; None if any is shorter than `width`."""
    lengths, components = vectors
    present = lengths >= 0
    if len(components) != width * np.count_nonzero(present):
        return None
    rows = components.reshape(-1, width)
    if present.all():
        return rows
    matrix = np.full((len(lengths), width), np.nan, np.result_type(rows, np.float32))
    matrix[present] = rows
    return matrix


def _bounds_and_totals(values: Array, with_total: bool) -> Array:
    """Return (3, components): least and greatest values, NaN if any is a gap, and totals."""

    def of_block(rows: slice) -> Array:  # all three are taken while it is in the cache
        block = values[rows]
        if block.shape[1] <= SHORT_VECTOR and block.flags.c_contiguous:
            block = np.asfortranarray(block)
        found = np.zeros((3, block.shape[1]))
        found[0], found[1] = np.minimum.reduce(block), np.maximum.reduce(block)
        if with_total:
            found[2] = _totals(block)
        return found

    parts = parallel_map(of_block, block_slices(*values.shape))
    if len(parts) == 1:
        return parts[0]
    lows, highs, totals = np.stack(parts, axis=1)
    return np.array([lows.min(axis=0), highs.max(axis=0), _totals(totals)])


def _totals(values: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):  # the values are yet to be checked
        return np.asarray(np.add.reduce(values, dtype=np.float64))
