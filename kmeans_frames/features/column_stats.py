"""Statistics of one numeric column: what a pass asks, what it finds, and what is left to ask."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.features.moments import Moments
from kmeans_frames.features.quantiles import Histogram, Windows
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table

# A streamed column keeps this many distinct values, shared among a vector's components.
STREAMED_VALUES, FEWEST_STREAMED_VALUES = 2**16, 2**11
# Squares lose a deviation's digits when the mean is more than this many deviations from zero.
FAR_MEAN = 16
STEADY_BITS = 36

Bounds = tuple[Array, Array]


class Wanted(NamedTuple):
    """What to learn of a numeric column, beyond its bounds."""

    moments: bool = False
    median: bool = False
    quartiles: bool = False
    through: Callable[[Array], Array] | None = None
    """Applied to (n, components) values before their moments are taken. It may give more."""
    filled: bool = False
    """Whether moments and quartiles count each gap as the median, which must be wanted too."""
    clip: float = 0.0
    """The share at each end that is clipped, for the bounds and moments. Only in memory."""

    def transformed(self, values: Array) -> Array:
        return self.through(values) if self.through else values


class ColumnStats(NamedTuple):
    """Arrays have an entry for each component, which is NaN if that has only gaps.

    Those that were not wanted mean nothing.
    """

    low: Array
    high: Array
    rounding: Array
    """Differences up to this are noise, as 0.1 + 0.2 - 0.3 is."""
    median: Array
    interquartile: Array
    mean: Array
    deviation: Array
    """The population's standard deviation."""
    gap_share: float

    @classmethod
    def held(cls, table: Table, name: Name, wanted: Wanted) -> "ColumnStats":
        """Of rows in memory. Histograms are made one at a time, or they would dwarf the column."""
        quantiles = Quantiles()
        if wanted.median or wanted.quartiles or wanted.clip:
            histograms = (Histogram.of(each, table.weights) for each in table.numbers(name).T)
            quantiles = Quantiles.of(histograms, wanted, _precision(table, name))
        limits = (quantiles.least, quantiles.most) if wanted.clip else None
        question = Question(Wanted(wanted.moments, through=wanted.through), limits)
        answer = table.fold(partial(Answer.of, question, name), Answer.merged)
        if follow_up := answer.follow_up(question):
            answer = table.fold(partial(Answer.of, follow_up, name), Answer.merged)
        return answer.stats(wanted, quantiles)


class Quantiles(NamedTuple):
    median: Array = ABSENT
    interquartile: Array = ABSENT
    least: Array = ABSENT
    most: Array = ABSENT
    """What is left of the range after clipping."""

    @classmethod
    def of(cls, histograms: Iterable[Histogram], wanted: Wanted, precision: float) -> Self:
        def figures(histogram: Histogram) -> tuple[float, ...]:
            between = least = most = np.nan
            if wanted.quartiles:
                column = histogram.filled() if wanted.filled else histogram
                between = column.quantile(0.75) - column.quantile(0.25)
            if wanted.clip:
                least, most = histogram.clipped_range(wanted.clip, precision)
            return histogram.quantile(0.5), between, least, most

        return cls(*np.transpose(list(map(figures, histograms))))


class Question(NamedTuple):
    """What one pass is to find."""

    wanted: Wanted
    limits: Bounds | None = None
    """What values are clipped to."""
    origin: Array | None = None
    """The mean, if it proved far from zero."""
    windows: Sequence[Windows] = ()
    """Where each component's quantiles proved to be."""


class Answer(NamedTuple):
    """What one pass has found in some rows."""

    low: Array
    high: Array
    precision: float
    """The share of its size by which a value may be off, through a few roundings."""
    moments: Moments | None
    histograms: Sequence[Histogram]

    @classmethod
    def of(cls, question: Question, name: Name, table: Table) -> Self:
        wanted, limits, origin, windows = question
        low, high = limits or table.bounds.get(name) or bounds_of(table.numbers(name))
        moments, histograms = None, []
        if wanted.moments:
            values = table.numbers(name).astype(np.float64, copy=False)
            values = wanted.transformed(values.clip(*limits) if limits else values)
            moments = Moments.of(values, table.weights, 0.0 if origin is None else origin)
        if wanted.median or wanted.quartiles:
            width = len(windows) or len(low)  # a batch of null vectors has only one component
            limit = max(STREAMED_VALUES // width, FEWEST_STREAMED_VALUES)
            components = np.broadcast_to(table.numbers(name), (table.size, width)).T
            histograms = [
                Histogram.of(component, table.weights, limit, windows[place] if windows else None)
                for place, component in enumerate(components)
            ]
        return cls(low, high, _precision(table, name), moments, histograms)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        parts = sorted(parts, key=lambda part: -len(part.histograms))
        low, high, precision, _, histograms = parts[0]
        for part in parts[1:]:
            low, high = np.fmin(low, part.low), np.fmax(high, part.high)
        moments = [part.moments for part in parts if part.moments]
        histograms = [
            Histogram.merged([part.histograms[place % len(part.histograms)] for part in parts])
            for place in range(len(histograms))
        ]
        return cls(low, high, precision, Moments.merged(moments) if moments else None, histograms)

    def follow_up(self, question: Question) -> Question | None:
        """What another pass must find before the statistics are exact, if anything."""
        wanted, origin, windows = question.wanted, None, []
        if self.moments and wanted.moments and question.origin is None:
            mean, deviation = self.moments.mean_and_deviation()
            if ((np.abs(mean) > FAR_MEAN * deviation) & (self.low < self.high)).any():
                origin = np.nan_to_num(mean)
        if any(histogram.lost_bits for histogram in self.histograms):
            windows = [_windows(histogram, wanted) for histogram in self.histograms]
        elif origin is None:
            return None
        else:
            wanted = wanted._replace(median=False, quartiles=False)
        wanted = wanted._replace(moments=origin is not None)
        return Question(wanted, question.limits, origin, windows)

    def improved_by(self, later: "Answer") -> "Answer":
        moments, histograms = later.moments or self.moments, later.histograms or self.histograms
        return self._replace(moments=moments, histograms=histograms)

    def stats(self, wanted: Wanted, quantiles: Quantiles | None = None) -> ColumnStats:
        low, high, precision, moments, histograms = self
        median, interquartile, _, _ = quantiles or Quantiles.of(histograms, wanted, precision)
        mean, deviation, gap_share = ABSENT, ABSENT, np.nan
        if moments:
            fill = wanted.transformed(median[None])[0] if wanted.filled else None
            mean, deviation = moments.mean_and_deviation(fill)
            if (is_constant := low == high).any():
                mean = np.where(is_constant, wanted.transformed(low[None])[0], mean)
                deviation = np.where(is_constant, 0.0, deviation)
            deviation, gap_share = steadied(deviation), moments.gap_share
        rounding = np.maximum(-low, high) * precision
        return ColumnStats(low, high, rounding, median, interquartile, mean, deviation, gap_share)


def bounds_of(values: Array) -> Bounds:
    """Each component's least and greatest value, gaps aside."""
    return np.fmin.reduce(values).astype(np.float64), np.fmax.reduce(values).astype(np.float64)


def steadied(values: Array, bits: int = STEADY_BITS) -> Array:
    """Without the last bits, in which a row of weight 3 differs from three copies of it."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fraction * 2**bits), exponent - bits))


def _precision(table: Table, name: Name) -> float:
    return 2.0**-21 if table.numeric[name].dtype == np.float32 else 2.0**-48


def _windows(histogram: Histogram, wanted: Wanted) -> Windows:
    values = [*histogram.neighbours(0.5)]
    if wanted.quartiles:
        column = histogram.filled() if wanted.filled else histogram
        values += [*column.neighbours(0.25), *column.neighbours(0.75)]
    return histogram.windows(values)
