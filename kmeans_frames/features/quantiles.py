"""Exact weighted quantiles, from histograms that merge.

A histogram of too many values rounds them down into buckets. That still tells which bucket holds
a quantile, and the next pass counts only the values in that bucket, 16 bits more finely or better.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features import sums

# Of the weight that is not at the median, clipping takes at most this share at each end.
MOST_CLIPPED = 0.25


class Windows(NamedTuple):
    """Ranges of values in ascending order, each given by the floats just outside it."""

    below: Array
    above: Array

    def confine(self, values: Array) -> Array:
        """Return the values, with those outside moved to the nearest edge. Ranks inside stay."""
        nearest = ((self.above[:-1] + self.below[1:]) / 2).searchsorted(values)
        confined: Array = values.clip(self.below[nearest], self.above[nearest])
        return confined


@dataclass(frozen=True)
class Histogram:
    """Distinct values in ascending order, with their total weights."""

    values: Array
    weights: Array
    """(pieces, values) as `sums.pieces` cuts them, so that running totals are exact."""
    gaps: Array
    """The partial sums of the weight that has no value."""
    row_weight: float
    """The weight that counts as one row: 1, or the lightest row's if that is less."""
    limit: float
    """How many values there may be. They lose low bits until they fit."""
    lost_bits: int

    @classmethod
    def of(
        cls,
        values: Array,
        weights: Array | None,
        limit: float = math.inf,
        windows: Windows | None = None,
    ) -> Self:
        """Return the histogram of (n,) values, in which NaN is a gap."""
        seen = ~np.isnan(values)
        values = values[seen].astype(np.float64, copy=False)
        if weights is None:
            values.sort()
            gaps = np.array([[len(seen) - len(values)]], float)
            row_weight = 1.0
        else:
            gaps = sums.partials(weights[~seen, None])
            row_weight = float(weights.min(initial=1.0))
            values, weights = _in_order(values, weights[seen])
        if windows:
            values = windows.confine(values)
            limit = (limit + 2) * len(windows.below)
        return cls._of_sorted(values, weights, gaps, row_weight, limit, 0)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Return the histogram of all the parts' values together."""
        values, weights = _in_order(
            np.concatenate([part.values for part in parts for _ in part.weights]),
            np.concatenate([part.weights.ravel() for part in parts]),
        )
        gaps = sums.merged([part.gaps for part in parts])
        row_weight = min(part.row_weight for part in parts)
        lost_bits = max(part.lost_bits for part in parts)
        return cls._of_sorted(values, weights, gaps, row_weight, parts[0].limit, lost_bits)

    @classmethod
    def _of_sorted(
        cls,
        values: Array,
        weights: Array | None,
        gaps: Array,
        row_weight: float,
        limit: float,
        lost_bits: int,
    ) -> Self:
        if len(values) == 0:
            return cls(values, np.zeros((1, 0)), gaps, row_weight, limit, lost_bits)
        values += 0.0  # adding zero turns -0.0 into 0.0
        if len(values) > limit:
            # Neighbours stay apart for as long as they keep a bit in which they differ.
            differences = values[1:].view(np.uint64) ^ values[:-1].view(np.uint64)
            lost_bits = max(lost_bits, int(np.sort(differences)[-int(limit)]).bit_length())
        if lost_bits:
            values = _rounded_down(values, lost_bits)
        edges = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1], [True])))
        if weights is None:
            totals = np.subtract(edges[None, 1:], edges[:-1], dtype=float)
        else:
            totals = np.array(
                [np.add.reduceat(piece, edges[:-1]) for piece in sums.pieces(weights)]
            )
        return cls(values[edges[:-1]], totals, gaps, row_weight, limit, lost_bits)

    def filled(self) -> "Histogram":
        """Return the same column, with its median in every gap."""
        if not (self.gaps.any() and len(self.values)):
            return self
        fill = np.array([self.quantile(0.5)])
        of_gaps = Histogram(fill, self.gaps, self.gaps, self.row_weight, self.limit, 0)
        return self.merged([self, of_gaps])

    def quantile(self, share: float) -> float:
        """Return the quantile as `np.quantile` does, with a weight counting as that many rows."""
        low, high, fraction = self._neighbours(share)
        if fraction < 0.5:
            return low + (high - low) * fraction
        return high - (high - low) * (1 - fraction)

    def clipped_range(self, share: float, precision: float) -> tuple[float, float]:
        """Return the least and greatest values that are left once this share is cut from each end.

        Less is cut from a column that is mostly one value, whose other values are all it says.
        """
        if len(self.values) == 0:
            return math.nan, math.nan
        mass = self._mass
        median = self.quantile(0.5)
        noise = 2 * precision * abs(median)
        first = int(self.values.searchsorted(median - noise))
        last = int(self.values.searchsorted(median + noise, "right"))
        unusual = self._mass_before(first) + (mass - self._mass_before(last))
        cut = share * (mass + float(sums.totals(self.gaps)[0]))
        rows = cut / self.row_weight
        if math.isfinite(rows):  # a row may weigh next to nothing
            cut = math.ceil(rows) * self.row_weight
        cut = min(cut, MOST_CLIPPED * unusual)
        low = self._position(cut + self.row_weight / 2)
        high = self._position(mass - cut - self.row_weight / 2)
        return self.values[low], self.values[high]

    def windows(self, quartiles: bool, impute: bool) -> Windows:
        """Return the buckets that hold the median's neighbours, and if asked the quartiles'."""
        values = [*self._neighbours(0.5)[:2]]
        if quartiles:
            column = self.filled() if impute else self
            values += [*column._neighbours(0.25)[:2], *column._neighbours(0.75)[:2]]
        lows = np.unique(_rounded_down(np.array(values), self.lost_bits))
        highs = (lows.view(np.int64) ^ ((1 << self.lost_bits) - 1)).view(np.float64)
        return Windows(np.nextafter(lows, -np.inf), np.nextafter(highs, np.inf))

    def _neighbours(self, share: float) -> tuple[float, float, float]:
        """Return a quantile's neighbours, and how far it lies from the first to the second."""
        if len(self.values) == 0:
            return math.nan, math.nan, 0.0
        start = share * (self._mass - self.row_weight)
        lower = self._position(start)
        beyond = (start - self._mass_before(lower + 1)) / self.row_weight + 1
        fraction = round(min(max(beyond, 0.0), 1.0), 9)  # weights of 0.1 add up inexactly
        upper = min(lower + (fraction > 0), len(self.values) - 1)
        return self.values[lower], self.values[upper], fraction

    def _position(self, mass: float) -> int:
        """Return the position of the first value at which the running total passes this."""
        return bisect_right(range(1, len(self.values)), mass, key=self._mass_before)

    def _mass_before(self, position: int) -> float:
        return math.fsum(self._running[position - 1].tolist()) if position else 0.0

    @property
    def _mass(self) -> float:
        return self._mass_before(len(self.values))

    @cached_property
    def _running(self) -> Array:
        return self.weights.cumsum(axis=1).T


class Quantiles(NamedTuple):
    """A column's quantiles, by component. Those that were not asked for are NaN, or None."""

    median: Array
    interquartile: Array
    clipped_range: tuple[Array, Array] | None

    @classmethod
    def of(
        cls,
        histograms: Iterable[Histogram],
        quartiles: bool,
        impute: bool,
        clip: float = 0.0,
        precision: float = 0.0,
    ) -> Self:
        """Return the quantiles, from an exact histogram of each component."""
        components = []
        for histogram in histograms:
            interquartile = least = most = math.nan
            if quartiles:
                column = histogram.filled() if impute else histogram
                interquartile = column.quantile(0.75) - column.quantile(0.25)
            if clip:
                least, most = histogram.clipped_range(clip, precision)
            components.append((histogram.quantile(0.5), interquartile, least, most))
        medians, interquartiles, lows, highs = np.transpose(components)
        return cls(medians, interquartiles, (lows, highs) if clip else None)


def _in_order(values: Array, weights: Array) -> tuple[Array, Array]:
    order = values.argsort()
    return values[order], weights[order]


def _rounded_down(values: Array, lost_bits: int) -> Array:
    """Return the least float that has the same bits but for the last few."""
    bits = values.view(np.int64)
    lost = (1 << lost_bits) - 1
    rounded: Array = (bits & ~lost | bits >> 63 & lost).view(np.float64)
    return rounded
