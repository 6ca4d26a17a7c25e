"""The engine's input: weighted rows of numbers, and how to measure between them."""

from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array, frozen
from kmeans_frames.engine.metrics import METRICS, Metric

UNRANKED: Array = np.empty((0, 0), np.int32)


class Categories(NamedTuple):
    """Categorical columns. Each level has an axis, after the numeric ones, but rows hold codes."""

    codes: Array
    """(n, c) int32: each row's level, counted from its category's first axis."""
    spans: Array
    """(c, 2) int32: where each category's axes start and stop."""
    heights: Array
    """(c,) a row's coordinate on its level's axis."""


NO_CATEGORIES = Categories(np.empty((0, 0), np.int32), np.empty((0, 2), np.int32), ABSENT)


class Points(NamedTuple):
    """Rows to cluster. Optional arrays are empty, not None, so that kernels see one type."""

    values: Array
    """(n, d) float64 or float32, read-only. Row-major, unless made `by_column`."""
    weights: Array
    """(n,) positive, or empty when every row counts once."""
    unit_scale: Array
    """(n,) factors to unit length, on a sphere: `values` may be the user's own memory."""
    ranking: Array
    """(d, n) rows in each column's order when centres are medians, and otherwise empty."""
    metric_id: int
    """The metric's place in METRICS: kernels can take no record."""
    squared: bool
    spans: Array
    heights: Array

    @classmethod
    def of(
        cls,
        values: Array,
        weights: Array | None,
        metric: Metric,
        categories: Categories = NO_CATEGORIES,
    ) -> Self:
        codes, spans, heights = categories
        if len(spans):
            levels = np.zeros((len(values), spans[-1, 1] - values.shape[1]))
            np.put_along_axis(levels, codes + spans[:, 0] - values.shape[1], heights, axis=1)
            values = np.hstack([values, levels])
        values = frozen(values)
        unit_scale = ABSENT
        if metric.spherical:
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
            unit_scale = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        weights = ABSENT if weights is None else np.array(weights, np.float64)
        return cls(
            values,
            weights,
            unit_scale,
            UNRANKED,
            METRICS.index(metric),
            metric.squared,
            spans,
            heights,
        )

    @classmethod
    def by_column(cls, columns: Array, metric: Metric) -> Self:
        """From (d, n) values, as frames hold them: only for `nearest` and `cost_matrix`."""
        settings = METRICS.index(metric), metric.squared, *NO_CATEGORIES[1:]
        return cls(frozen(columns).T, ABSENT, ABSENT, UNRANKED, *settings)

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_id]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Array | slice) -> "Points":
        def part(array: Array) -> Array:
            if len(array) == 0:
                return array
            return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)

        return self._with_rows(part(self.values), part(self.weights), part(self.unit_scale))

    def join(self, *others: "Points") -> "Points":
        fields = list(zip(self, *others, strict=True))
        return self._with_rows(*map(np.concatenate, fields[:3]))

    def coordinates(self) -> Array:
        """The (n, d) float64 positions that distances are measured from."""
        if len(self.unit_scale):
            return np.multiply(self.values, self.unit_scale[:, None])
        return self.values.astype(np.float64, copy=False)

    def masses(self) -> Array:
        """Every row's weight, spelt out."""
        return self.weights if len(self.weights) else np.ones(self.size)

    def _with_rows(self, values: Array, weights: Array, unit_scale: Array) -> "Points":
        settings = self.metric_id, self.squared, self.spans, self.heights
        return Points(frozen(values), weights, unit_scale, UNRANKED, *settings)
