"""Statistics of columns. They are exact, and so the same in any row order and from any source.

Each block of rows gives a `ColumnStats`, and those merge. One pass is usually enough. Another is
made where a mean proves far from zero, or a streamed column has too many values to count.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.features import sums
from kmeans_frames.features.moments import Moments
from kmeans_frames.features.quantiles import Histogram, Quantiles, Windows
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table, Tables

# A streamed column keeps this many distinct values, shared among a vector's components.
STREAMED_VALUES, FEWEST_STREAMED_VALUES = 2**16, 2**11
# Squares lose a deviation's digits when the mean is more than this many deviations from zero.
FAR_MEAN = 16


class StatsRequest(NamedTuple):
    """What to measure of a numeric column, beyond its least and greatest values."""

    moments: bool = False
    median: bool = False
    quartiles: bool = False
    transform: Callable[[Array], Array] = np.asarray
    """Applied to (n, components) values before their moments are taken. It may add components."""
    impute: bool = False
    """Whether moments and quartiles count each gap as the median, which must be requested too."""
    clip: float = 0.0
    """The share at each end that is clipped, for the bounds and moments. Only in memory."""

    # This module fills in the rest, with what it knows before a pass.
    quantiles: Quantiles | None = None
    """Those of a table in memory, which are found by sorting."""
    origin: Array | None = None
    """The mean, if an earlier pass found it far from zero."""
    windows: Sequence[Windows] = ()
    """Where an earlier pass found each component's quantiles to lie."""

    @property
    def is_first_pass(self) -> bool:
        return self.origin is None and not self.windows


@dataclass(frozen=True)
class ColumnStats:
    """Statistics of one column in some rows. Only those that were requested may be read.

    Arrays have an entry for each component, which is NaN if that has only gaps.
    """

    request: StatsRequest
    size: int
    """The number of rows."""
    exact_levels: Counter[Any] | None = None
    """Of a categorical column, each level's weight as an integer or a fraction."""
    low: Array = field(default_factory=lambda: ABSENT)
    high: Array = field(default_factory=lambda: ABSENT)
    precision: float = 0.0
    """The share of its size by which a value may be off, through a few roundings."""
    moments: Moments | None = None
    histograms: Sequence[Histogram] = ()

    @classmethod
    def of(cls, table: Table, name: Name, request: StatsRequest) -> Self:
        """Return the statistics of a column of one block."""
        if name in table.categorical:
            return cls(request, table.size, _level_weights(table, name))
        limits = request.quantiles.clipped_range if request.quantiles else None
        low, high = limits or table.bounds.get(name) or bounds_of(table.numbers(name))
        moments, histograms = None, []
        if request.moments and (request.is_first_pass or request.origin is not None):
            values = table.numbers(name).astype(np.float64, copy=False)
            values = request.transform(values.clip(*limits) if limits else values)
            origin = 0.0 if request.origin is None else request.origin
            moments = Moments.of(values, table.weights, origin)
        lacks_quantiles = (request.median or request.quartiles) and not request.quantiles
        if lacks_quantiles and (request.is_first_pass or request.windows):
            histograms = _histograms(table, name, request.windows or [None] * len(low))
        precision = _precision(table, name)
        return cls(request, table.size, None, low, high, precision, moments, histograms)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Return the statistics of all the parts' rows together."""
        # A batch of null vectors has one component, which stands for each of the others.
        parts = sorted(parts, key=lambda part: -len(part.histograms))
        widest = parts[0]
        size = sum(part.size for part in parts)
        if widest.is_categorical:
            levels: Counter[Any] = Counter()
            for part in parts:
                levels.update(part.exact_levels)
            return cls(widest.request, size, levels)
        low = reduce(np.fmin, [part.low for part in parts])
        high = reduce(np.fmax, [part.high for part in parts])
        moments = [part.moments for part in parts if part.moments]
        histograms = [
            Histogram.merged([part.histograms[component % len(part.histograms)] for part in parts])
            for component in range(len(widest.histograms))
        ]
        total = Moments.merged(moments) if moments else None
        return cls(widest.request, size, None, low, high, widest.precision, total, histograms)

    def next_request(self) -> StatsRequest | None:
        """Return what another pass must measure, or None if the statistics are exact."""
        request, origin, windows = self.request, None, []
        if self.moments and request.is_first_pass:
            mean, deviation = self.moments.mean_and_deviation()
            if ((np.abs(mean) > FAR_MEAN * deviation) & (self.low < self.high)).any():
                origin = np.nan_to_num(mean)
        if any(histogram.lost_bits for histogram in self.histograms):
            windows = [
                histogram.windows(request.quartiles, request.impute)
                for histogram in self.histograms
            ]
        if origin is None and not windows:
            return None
        return request._replace(origin=origin, windows=windows)

    def refined_by(self, later: Self) -> Self:
        """Return these statistics, with whatever a later pass has measured more finely."""
        moments = later.moments or self.moments
        histograms = later.histograms or self.histograms
        return replace(self, request=later.request, moments=moments, histograms=histograms)

    @property
    def is_categorical(self) -> bool:
        return self.exact_levels is not None

    @property
    def levels(self) -> dict[Any, float]:
        """The weight of each level of a categorical column."""
        return {level: float(weight) for level, weight in (self.exact_levels or {}).items()}

    @property
    def rounding(self) -> Array:
        """The greatest difference that is only noise, as 0.1 + 0.2 - 0.3 is."""
        return np.asarray(np.maximum(-self.low, self.high) * self.precision)

    @property
    def median(self) -> Array:
        return self._quantiles.median

    @property
    def interquartile(self) -> Array:
        return self._quantiles.interquartile

    @property
    def mean(self) -> Array:
        return self._mean_and_deviation[0]

    @property
    def deviation(self) -> Array:
        """The population's standard deviation."""
        return self._mean_and_deviation[1]

    @property
    def mass(self) -> Array:
        """The weight of the rows that have a value."""
        assert self.moments
        return self.moments.mass

    @property
    def gap_share(self) -> float:
        """The share of the weight that has no value."""
        assert self.moments
        return self.moments.gap_share

    @cached_property
    def _quantiles(self) -> Quantiles:
        request = self.request
        return request.quantiles or Quantiles.of(self.histograms, request.quartiles, request.impute)

    @cached_property
    def _mean_and_deviation(self) -> tuple[Array, Array]:
        assert self.moments
        transform = self.request.transform
        fill = transform(self.median[None])[0] if self.request.impute else None
        mean, deviation = self.moments.mean_and_deviation(fill)
        is_constant = self.low == self.high
        if is_constant.any():
            mean = np.where(is_constant, transform(self.low[None])[0], mean)
            deviation = np.where(is_constant, 0.0, deviation)
        return mean, round_to_bits(deviation)


Requests = Mapping[Name, StatsRequest]
Stats = dict[Name, ColumnStats]
Splitter = Callable[[Table], Iterable[tuple[int, Table]]]
"""Gives each cluster that a table's rows are in, with those rows."""


def column_stats(rows: Tables, requests: Requests, first_pass: Stats | None = None) -> Stats:
    """Return the exact statistics of the columns, numeric or categorical as the rows have them.

    A caller that has read a stream already may give what `measure` and `merge_stats` found in it.
    """
    if isinstance(rows, Table):
        first_pass = _first_pass_in_memory(rows, requests)
    elif first_pass is None:
        first_pass = rows.fold(partial(measure, requests), merge_stats)
    return _refine(rows, _as_one_cluster, {0: first_pass})[0]


def stats_by_cluster(rows: Tables, requests: Requests, split: Splitter) -> dict[int, Stats]:
    """Return the statistics of each cluster that has rows. They share their passes of a stream."""
    if isinstance(rows, Table):
        return {cluster: column_stats(members, requests) for cluster, members in split(rows)}
    first_pass = rows.fold(partial(_measure_clusters, requests, split), _merge_clusters)
    return _refine(rows, split, first_pass)


def measure(requests: Requests, table: Table) -> Stats:
    """Return what one pass finds in one block."""
    return {name: ColumnStats.of(table, name, request) for name, request in requests.items()}


def merge_stats(parts: list[Stats]) -> Stats:
    """Return what one pass has found in several blocks together."""
    if len(parts) == 1:
        return parts[0]
    return {name: ColumnStats.merged([part[name] for part in parts]) for name in parts[0]}


def bounds_of(values: Array) -> tuple[Array, Array]:
    """Return each component's least and greatest value, gaps aside."""
    return np.fmin.reduce(values).astype(np.float64), np.fmax.reduce(values).astype(np.float64)


def round_to_bits(values: Array, bits: int = 36) -> Array:
    """Return the values rounded to this many significant bits.

    In the later bits, a row of weight 3 differs from three copies of it.
    """
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fraction * 2**bits), exponent - bits))


def _first_pass_in_memory(table: Table, requests: Requests) -> Stats:
    """Return first statistics: quantiles and levels of whole columns, and the rest by block."""
    numeric, categorical = {}, {}
    for name, request in requests.items():
        if name in table.categorical:
            categorical[name] = request
        elif request.median or request.quartiles or request.clip:
            # Histograms are made one at a time, or they would dwarf the column.
            histograms = (Histogram.of(values, table.weights) for values in table.numbers(name).T)
            precision = _precision(table, name)
            found = Quantiles.of(
                histograms, request.quartiles, request.impute, request.clip, precision
            )
            numeric[name] = request._replace(quantiles=found)
        else:
            numeric[name] = request
    return table.fold(partial(measure, numeric), merge_stats) | measure(categorical, table)


def _refine(rows: Tables, split: Splitter, stats: dict[int, Stats]) -> dict[int, Stats]:
    """Return every cluster's exact statistics, after as many more passes as they need."""
    while requests := _next_requests(stats):
        found = rows.fold(partial(_measure_again, requests, split), _merge_clusters)
        for cluster, columns in found.items():
            for name, later in columns.items():
                stats[cluster][name] = stats[cluster][name].refined_by(later)
    return stats


def _next_requests(stats: Mapping[int, Stats]) -> Mapping[int, Requests]:
    requests: dict[int, dict[Name, StatsRequest]] = {}
    for cluster, columns in stats.items():
        for name, column in columns.items():
            if request := column.next_request():
                requests.setdefault(cluster, {})[name] = request
    return requests


def _as_one_cluster(table: Table) -> list[tuple[int, Table]]:
    return [(0, table)]


def _measure_clusters(requests: Requests, split: Splitter, table: Table) -> dict[int, Stats]:
    return {cluster: measure(requests, members) for cluster, members in split(table)}


def _measure_again(
    requests: Mapping[int, Requests], split: Splitter, table: Table
) -> dict[int, Stats]:
    return {cluster: measure(requests.get(cluster, {}), rows) for cluster, rows in split(table)}


def _merge_clusters(parts: list[dict[int, Stats]]) -> dict[int, Stats]:
    by_cluster = defaultdict(list)
    for part in parts:
        for cluster, stats in part.items():
            by_cluster[cluster].append(stats)
    return {cluster: merge_stats(by_cluster[cluster]) for cluster in sorted(by_cluster)}


def _histograms(table: Table, name: Name, windows: Sequence[Windows | None]) -> list[Histogram]:
    """Return a histogram of limited size for each component, within any windows."""
    limit = max(STREAMED_VALUES // len(windows), FEWEST_STREAMED_VALUES)
    # A batch of null vectors has only one component.
    components = np.broadcast_to(table.numbers(name), (table.size, len(windows))).T
    return [
        Histogram.of(values, table.weights, limit, within)
        for values, within in zip(components, windows, strict=True)
    ]


def _level_weights(table: Table, name: Name) -> Counter[Any]:
    """Return each level's exact weight: an integer or a fraction."""
    codes, levels = table.coded(name)
    weights = table.weights
    by_level: Counter[Any] = Counter()
    for piece in [None] if weights is None else sums.pieces(weights):
        totals = np.bincount(codes - GAP, piece)[1:]
        for code in np.flatnonzero(totals).tolist():
            total: Any = int(totals[code]) if piece is None else Fraction(totals[code])
            by_level[levels[code]] += total
    return by_level


def _precision(table: Table, name: Name) -> float:
    return 2.0**-21 if table.numeric[name].dtype == np.float32 else 2.0**-48
