"""One column's way into the clustering space, and back."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kmeans_frames.encoding.levels import Lookup, rank
from kmeans_frames.encoding.quantiles import Histogram
from kmeans_frames.encoding.recipe import SMALLEST, Name, Recipe, Scaling
from kmeans_frames.encoding.survey import ColumnStats, Moments
from kmeans_frames.encoding.table import GAP, Table
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.block import AS_COMMON
from kmeans_frames.errors import Fault, KMeansError, quoted

# A column whose range is under this share of its values is shifted to zero, or sums would blur it.
FAR_FROM_ZERO = 1e-3
# Sums depend on row order in their last bits, so a deviation is rounded to this many.
STABLE_BITS = 36


@dataclass(frozen=True)
class Quantity:
    """A numeric or vector column: gaps filled, then the log if any, then shifted and divided."""

    name: Name
    is_vector: bool
    log: bool
    origin: tuple[float, ...]
    divisor: tuple[float, ...]
    fill: tuple[float, ...] | None

    @classmethod
    def learn(
        cls,
        name: Name,
        stats: ColumnStats,
        scale: Scaling | float | None,
        recipe: Recipe,
        vector: bool,
    ) -> Self:
        low, high = stats.low, stats.high
        fill = stats.medians if recipe.missing == "impute" else None
        varies = high - low > stats.rounding
        log = scale == "log" and bool(varies.any())
        if log:
            low, high = np.log1p(low), np.log1p(high)
        if isinstance(scale, str):
            muffled = np.maximum(np.abs(high), 1.0)  # rounding must not be scaled up into a signal
            divisor = np.where(varies, _divisor(stats, scale, fill), muffled).tolist()
        else:
            divisor = [scale or 1.0] * len(low)
        # Distances do not depend on the origin, but directions do.
        reach = 0.0 if recipe.metric == "cosine" else FAR_FROM_ZERO
        bounds = zip(low.tolist(), high.tolist(), strict=True)
        origin = [least if most - least < reach * abs(least) else 0.0 for least, most in bounds]
        filler = None if fill is None else tuple(fill.tolist())
        return cls(name, vector, log, tuple(origin), tuple(divisor), filler)

    @property
    def width(self) -> int:
        return len(self.origin)

    @property
    def is_unchanged(self) -> bool:
        """Whether values are their own coordinates, gaps aside."""
        return not (self.log or any(self.origin)) and set(self.divisor) == {1.0}

    def encode(self, table: Table) -> Array:
        values = table.numbers(self.name)
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        return values if self.is_unchanged else self._scaled(values)

    def adopt(self, centers: Array) -> Array:
        """Encode centres that come from elsewhere, in original units."""
        if centers.shape[1] != self.width:
            problem = f"have length {centers.shape[1]}, but the column has length {self.width}"
        elif self.log and centers.min() <= -1:
            problem = 'are negative, so "log" cannot scale them'
        else:
            return self._scaled(centers)
        problem = f"The centroids given for {quoted(self.name)} {problem}."
        raise KMeansError(Fault(problem, "leave out init and align_to, to fit afresh."))

    def _scaled(self, values: Array) -> Array:
        values = values.astype(np.float64, copy=False)
        scaled: Array = ((np.log1p(values) if self.log else values) - self.origin) / self.divisor
        return scaled

    def decode(self, coordinates: Array) -> Array:
        if self.is_unchanged:
            return coordinates
        values: Array = coordinates * self.divisor + self.origin
        return np.expm1(values) if self.log else values


@dataclass(frozen=True)
class Category:
    """A categorical column: an axis for each level, and a last one for all unseen levels."""

    name: Name
    levels: tuple[Any, ...]
    height: float
    """A level's coordinate on its own axis, such that a mismatch costs 1."""
    fill: int | None
    """The position of the level that stands in for a gap."""

    @classmethod
    def learn(cls, name: Name, masses: Counter[Any], recipe: Recipe) -> Self:
        levels = tuple(sorted(masses, key=rank))
        mode = int(commonest(np.array([[masses[level] for level in levels]]))[0])
        height = 0.5 if recipe.metric == "manhattan" else 0.5**0.5
        return cls(name, levels, height, mode if recipe.missing == "impute" else None)

    @property
    def width(self) -> int:
        return len(self.levels) + 1

    def axes(self, levels: list[Any]) -> list[int]:
        return list(map(Lookup(self.levels).find, levels))

    def encode(self, table: Table) -> Array:
        codes, levels = table.coded(self.name)
        present, places = np.unique(codes, return_inverse=True)
        axes = self.axes([levels[code] for code in present.tolist() if code != GAP])
        if present[0] == GAP and self.fill is not None:
            axes.insert(0, self.fill)
        coordinates = np.zeros((len(codes), self.width))
        coordinates[np.arange(len(codes)), np.take(axes, places)] = self.height
        return coordinates


def as_it_stands(name: Name, table: Table, is_vector: bool) -> Quantity | Category:
    """A feature that has learnt nothing, and neither scales nor fills."""
    if name in table.categorical:
        return Category(name, tuple(table.categorical[name].levels), 1.0, None)
    width = table.numeric[name].shape[1]
    return Quantity(name, is_vector, False, (0.0,) * width, (1.0,) * width, None)


def commonest(masses: Array) -> Array:
    """Each row's heaviest column; the first of those that differ by no more than rounding."""
    firsts: Array = (masses >= masses.max(axis=1, keepdims=True) * AS_COMMON).argmax(axis=1)
    return firsts


def _divisor(stats: ColumnStats, scale: Scaling, fill: Array | None) -> Array:
    """The column's spread by the chosen measure, once its gaps are filled."""
    if stats.moments is None:
        return np.asarray(np.maximum(stats.high - stats.low, SMALLEST))
    moments, histograms = stats.moments, stats.histograms
    if fill is not None:
        gaps, none = np.broadcast_to(stats.gap_mass, fill.shape), np.zeros_like(fill)
        filled = np.log1p(fill) if scale == "log" else fill
        moments = moments.plus(Moments(gaps, filled, none, none))
        histograms = map(Histogram.plus, histograms, fill, gaps)
    divisor = moments.deviation
    if scale == "robust":
        between = np.array([part.quantile(0.75) - part.quantile(0.25) for part in histograms])
        divisor = np.where(between > np.maximum(stats.rounding, SMALLEST), between, divisor)
    fraction, exponent = np.frexp(np.maximum(divisor, SMALLEST))
    return np.asarray(np.ldexp(np.round(fraction * 2**STABLE_BITS), exponent - STABLE_BITS))
