"""Weighted quantiles from summaries that merge."""

from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array


class Histogram(NamedTuple):
    """Distinct values in ascending order, with their total weights.

    Past a limit on their number, values lose low bits until they fit. The bits lost depend on
    the whole set alone, so the outcome is the same however the rows were batched.
    """

    values: Array
    weights: Array
    limit: float
    lost_bits: int = 0

    @classmethod
    def of(cls, values: Array, weights: Array | None, limit: float, lost_bits: int = 0) -> Self:
        if weights is None:
            values, weights = np.sort(values), np.ones(len(values))
        else:
            order = values.argsort()
            values, weights = values[order], weights[order]
        values = values + 0.0  # adding zero turns -0.0 into 0.0
        while len(values):
            coarse = (values.view(np.int64) >> lost_bits << lost_bits).view(np.float64)
            changes = coarse[1:] != coarse[:-1]
            if np.count_nonzero(changes) < limit:
                starts = np.flatnonzero(np.concatenate(([True], changes)))
                return cls(coarse[starts], np.add.reduceat(weights, starts), limit, lost_bits)
            lost_bits += 2
        return cls(values, weights, limit, lost_bits)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        values, weights, limits, lost_bits = zip(*parts, strict=True)
        return cls.of(np.concatenate(values), np.concatenate(weights), limits[0], max(lost_bits))

    def plus(self, value: float, weight: float) -> "Histogram":
        if weight == 0:
            return self
        return Histogram.of(np.append(self.values, value), np.append(self.weights, weight), np.inf)

    def quantile(self, share: float) -> float:
        """Interpolated as `np.quantile` is, with a weight counting as that many rows."""
        if len(self.values) == 0:
            return np.nan
        reached, row = self.weights.cumsum(), min(1.0, self.weights.min())
        start = share * (reached[-1] - row)
        lower = min(int(reached.searchsorted(start, "right")), len(reached) - 1)
        low, high = self.values[lower], self.values[min(lower + 1, len(reached) - 1)]
        return float(low + (high - low) * np.clip((start + row - reached[lower]) / row, 0, 1))
