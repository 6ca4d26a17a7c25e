"""Weighted means and deviations, from exact sums that merge."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features import sums


@dataclass(frozen=True)
class Moments:
    """The sums from which a mean and a standard deviation follow."""

    origin: Array | float
    """What values are measured from."""
    partials: tuple[Array, ...]
    """Partial sums of the gaps' weight, the values' weight, the values and their squares."""

    @classmethod
    def of(cls, values: Array, weights: Array | None, origin: Array | float) -> Self:
        """Return the sums of (n, components) values, in which NaN is a gap."""
        offset = values - origin
        is_gap = np.isnan(offset)
        gaps = np.zeros((1, offset.shape[1]))
        if is_gap.any():
            offset[is_gap] = 0.0
            gaps = _weight_where(is_gap, weights)
        mass = len(values) - gaps if weights is None else _weight_where(~is_gap, weights)
        weighted = offset if weights is None else offset * weights[:, None]
        return cls(origin, (gaps, mass, sums.partials(weighted), sums.partials(weighted * offset)))

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        by_sum = zip(*(part.partials for part in parts), strict=True)
        return cls(parts[0].origin, tuple(map(sums.merged, by_sum)))

    def mean_and_deviation(self, fill: Array | None = None) -> tuple[Array, Array]:
        """Return the mean and the population's deviation. Gaps count as `fill`, or not at all."""
        gaps, mass, offset, variance = self._totals
        if fill is not None:
            filled, seen = gaps / (mass + gaps), mass / (mass + gaps)
            step = (fill - self.origin) - offset
            offset, variance = offset + filled * step, seen * (variance + filled * step * step)
        return self.origin + offset, np.sqrt(variance)

    @property
    def mass(self) -> Array:
        """Each component's weight of rows that have a value; NaN if none has."""
        return self._totals[1]

    @property
    def gap_share(self) -> float:
        """The share of the weight that has no value in the first component."""
        gaps, mass, _, _ = self._totals
        return float(gaps[0] / (gaps[0] + mass[0]))

    @cached_property
    def _totals(self) -> tuple[Array, ...]:
        """The gaps' weight, the values' weight, their mean less the origin, and their variance."""
        gaps, mass, offset, squares = map(sums.totals, self.partials)
        mass[mass == 0] = np.nan
        offset /= mass
        return gaps, mass, offset, np.maximum(squares / mass - offset * offset, 0.0)


def _weight_where(chosen: Array, weights: Array | None) -> Array:
    if weights is None:
        return np.asarray(chosen.sum(axis=0, dtype=float, keepdims=True))
    return sums.partials(chosen * weights[:, None])
