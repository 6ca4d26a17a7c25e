"""Statistics of columns, gathered a block at a time and merged."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.encoding.quantiles import Histogram
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import GAP, Table
from kmeans_frames.engine.arrays import Array

# A streamed column keeps this many distinct values, shared among a vector's components.
STREAMED_VALUES, FEWEST_STREAMED_VALUES = 2**16, 2**11


class Wanted(NamedTuple):
    """What to learn of a numeric column, beyond its bounds."""

    moments: bool = False
    median: bool = False
    quartiles: bool = False
    through: Callable[[Array], Array] | None = None
    """Applied to the values before their moments are taken. It may give more components."""
    filled: bool = False
    """Whether the deviation and quartiles are those once the gaps hold the median."""
    clip: float = 0.0
    """The share at each end to which values are clipped, before their spread is measured."""

    @property
    def quantiles(self) -> bool:
        return self.median or self.quartiles


class Moments(NamedTuple):
    """Each field has one entry for each component."""

    mass: Array
    origin: Array
    """A value in the data, from which the mean is measured so that it keeps its precision."""
    excess: Array
    squares: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Self:
        origin = np.nan_to_num(np.fmin.reduce(values))
        seen = ~np.isnan(values)
        masses = seen if weights is None else seen * weights[:, None]
        mass, excesses = masses.sum(axis=0, dtype=float), np.where(seen, values - origin, 0.0)
        excess = (masses * excesses).sum(axis=0) / np.where(mass > 0, mass, 1.0)
        return cls(mass, origin, excess, (masses * np.square(excesses - excess)).sum(axis=0))

    def plus(self, other: "Moments") -> "Moments":
        mass = self.mass + other.mass
        origin = np.where(self.mass > 0, self.origin, other.origin)
        gap = (other.origin - origin) + other.excess - self.excess
        share = other.mass / np.where(mass > 0, mass, 1.0)
        squares = self.squares + other.squares + gap * gap * self.mass * share
        return Moments(mass, origin, self.excess + gap * share, squares)

    @property
    def mean(self) -> Array:
        return np.where(self.mass > 0, self.origin + self.excess, np.nan)

    @property
    def deviation(self) -> Array:
        """The population's standard deviation."""
        deviation: Array = np.sqrt(self.squares / np.where(self.mass > 0, self.mass, np.nan))
        return deviation


@dataclass(frozen=True)
class Histograms:
    """Of a column's components, made one at a time: together they would dwarf the column."""

    table: Table
    name: Name
    limit: float = np.inf

    def __iter__(self) -> Iterator[Histogram]:
        weights = self.table.weights
        for component in self.table.numbers(self.name).T:
            values = component.astype(np.float64)
            seen = ~np.isnan(values)
            yield Histogram.of(values[seen], None if weights is None else weights[seen], self.limit)


class ColumnStats(NamedTuple):
    """One numeric column, gaps aside. A component that has only gaps has NaN bounds."""

    low: Array
    high: Array
    precision: float
    """The share of its size by which a value may be off, through a few roundings."""
    gap_mass: Array | float = 0.0
    moments: Moments | None = None
    histograms: Iterable[Histogram] = ()
    wanted: Wanted = Wanted()

    @classmethod
    def of(cls, table: Table, name: Name, wanted: Wanted, streamed: bool) -> Self:
        low, high = table.bounds.get(name) or bounds_of(table.numbers(name))
        precision = 2.0**-21 if table.numeric[name].dtype == np.float32 else 2.0**-48
        if not (wanted.moments or wanted.quantiles):
            return cls(low, high, precision)
        values, weights = table.numbers(name).astype(np.float64, copy=False), table.weights
        gaps = np.isnan(values)
        gap_mass = gaps.sum(axis=0, dtype=float) if weights is None else weights @ gaps
        moments = None
        histograms: Iterable[Histogram] = ()
        if wanted.moments:
            moments = Moments.of(wanted.through(values) if wanted.through else values, weights)
        if wanted.quantiles and streamed and not gaps.all():
            limit = max(STREAMED_VALUES / len(low), FEWEST_STREAMED_VALUES)
            histograms = tuple(Histograms(table, name, limit))
        return cls(low, high, precision, gap_mass, moments, histograms, wanted)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        low, high, precision, gap_mass, moments, _, wanted = parts[0]
        for part in parts[1:]:
            low, high = np.fmin(low, part.low), np.fmax(high, part.high)
            gap_mass = gap_mass + part.gap_mass
            moments = moments.plus(part.moments) if moments and part.moments else None
        by_component = zip(*(part.histograms for part in parts if part.histograms), strict=True)
        histograms = tuple(Histogram.merged(list(pieces)) for pieces in by_component)
        return cls(low, high, precision, gap_mass, moments, histograms, wanted)

    @property
    def rounding(self) -> Array:
        """Differences up to this are noise, as 0.1 + 0.2 - 0.3 is."""
        return np.asarray(np.maximum(-self.low, self.high) * self.precision)

    @property
    def median(self) -> Array:
        medians = [histogram.quantile(0.5) for histogram in self.histograms]
        return np.array(medians) if medians else np.full(len(self.low), np.nan)

    @property
    def mean(self) -> Array:
        assert self.moments
        return self.moments.mean

    @property
    def gap_share(self) -> float:
        assert self.moments
        return float(np.max(self.gap_mass) / (np.max(self.gap_mass) + self.moments.mass.min()))

    @property
    def deviation(self) -> Array:
        assert self.moments
        moments, through = self.moments, self.wanted.through
        if self.wanted.filled:
            fill = through(self.median) if through else self.median
            gaps, none = np.broadcast_to(self.gap_mass, fill.shape), np.zeros_like(fill)
            moments = moments.plus(Moments(gaps, fill, none, none))
        return _stable(moments.deviation)

    @property
    def interquartile(self) -> Array:
        parts = self.histograms
        if self.wanted.filled:
            gaps = np.broadcast_to(self.gap_mass, self.low.shape)
            parts = map(Histogram.plus, parts, self.median, gaps)
        return _stable(np.array([part.quantile(0.75) - part.quantile(0.25) for part in parts]))


def _stable(values: Array) -> Array:
    """Sums depend on row order in their last bits, so those are rounded away."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fraction * 2**36), exponent - 36))


class Survey(NamedTuple):
    rows: int
    stats: dict[Name, ColumnStats]
    levels: dict[Name, Counter[Any]]
    """The weight of each level of each categorical column."""

    @classmethod
    def of(cls, wanted: Mapping[Name, Wanted], streamed: bool, table: Table) -> Self:
        """Survey the wanted columns, numeric or categorical as the table has them."""
        stats, levels = {}, {}
        for name, wish in wanted.items():
            if name in table.categorical:
                levels[name] = _level_masses(table, name)
            else:
                stats[name] = ColumnStats.of(table, name, wish, streamed)
        return cls(table.size, stats, levels)

    @classmethod
    def held(cls, wanted: Mapping[Name, Wanted], table: Table) -> Self:
        """The survey of a whole table in memory, whose quantiles are exact."""
        survey: Self = table.fold(partial(cls.of, wanted, False), cls.merged)
        for name, stats in survey.stats.items():
            if wanted[name].quantiles:
                survey.stats[name] = stats._replace(histograms=Histograms(table, name))
        return survey

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        _, stats, levels = parts[0]
        return cls(
            sum(part.rows for part in parts),
            {name: ColumnStats.merged([part.stats[name] for part in parts]) for name in stats},
            {name: sum((part.levels[name] for part in parts), Counter()) for name in levels},
        )

    def without_quantiles(self) -> Self:
        stats = {name: each._replace(histograms=()) for name, each in self.stats.items()}
        return self._replace(stats=stats)


def bounds_of(values: Array) -> tuple[Array, Array]:
    """Each component's least and greatest value, gaps aside."""
    return np.fmin.reduce(values).astype(np.float64), np.fmax.reduce(values).astype(np.float64)


def _level_masses(table: Table, name: Name) -> Counter[Any]:
    codes, levels = table.coded(name)
    masses = np.bincount(codes - GAP, table.weights)[1:]
    return Counter({levels[code]: masses[code].item() for code in np.flatnonzero(masses)})
