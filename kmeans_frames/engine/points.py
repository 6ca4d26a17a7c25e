"""The engine's input: weighted rows of numbers, and how to measure between them."""

from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array, read_only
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


NO_CATEGORIES = Categories(
    read_only(np.empty((0, 0), np.int32)), np.empty((0, 2), np.int32), ABSENT
)


class Points(NamedTuple):
    """Rows to cluster. Optional arrays are empty, not None, so that kernels see one type."""

    values: Array
    """(n, d) numeric axes, float64 or float32, read-only. Row-major, unless made `by_column`."""
    weights: Array
    """(n,) positive, or empty when every row counts once."""
    unit_scale: Array
    """(n,) 1 / each row's length on a sphere, or else empty. It spares copying the user's rows."""
    ranking: Array
    """(d, n) rows in each column's order when centres are medians, and otherwise empty."""
    metric_id: int
    """The metric's position in METRICS, since a kernel cannot take a `Metric`."""
    squared: bool
    """A copy of `metric.squared`, for kernels."""
    codes: Array
    """This and the next two are the fields of `Categories`."""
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
        """Return points of (n, d) values, which are not copied if they are row-major."""
        values = read_only(values)
        unit_scale = ABSENT
        if metric.spherical:
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
            unit_scale = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        weights = ABSENT if weights is None else np.array(weights, np.float64)
        settings = METRICS.index(metric), metric.squared, *_in_kernel_types(categories)
        return cls(values, weights, unit_scale, UNRANKED, *settings)

    @classmethod
    def by_column(
        cls, columns: Array, metric: Metric, categories: Categories = NO_CATEGORIES
    ) -> Self:
        """Return points of (d, n) values, uncopied. They suit only passes that go in row order."""
        settings = METRICS.index(metric), metric.squared, *_in_kernel_types(categories)
        return cls(read_only(columns).T, ABSENT, ABSENT, UNRANKED, *settings)

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_id]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The axes of a centroid: the numeric ones, and then one for each level."""
        return int(self.spans[-1, 1] if len(self.spans) else self.values.shape[1])

    @property
    def cells(self) -> int:
        """The numbers that each row holds, and so the work of measuring it."""
        return int(self.values.shape[1]) + len(self.spans)

    def take(self, rows: Array | slice) -> "Points":
        """Return some of the rows, which are no longer presorted."""

        def part(array: Array) -> Array:
            if len(array) == 0:
                return array
            return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)

        return self._with_rows(*map(part, self._row_fields()))

    def join(self, *others: "Points") -> "Points":
        """Return these rows followed by the others."""
        fields = zip(*map(Points._row_fields, (self, *others)), strict=True)
        return self._with_rows(*map(np.concatenate, fields))

    def numbers(self) -> Array:
        """Return the (n, d) float64 coordinates on the numeric axes."""
        if len(self.unit_scale):
            return np.multiply(self.values, self.unit_scale[:, None])
        return self.values.astype(np.float64, copy=False)

    def level_axes(self) -> Array:
        """Return (n, c): the axis of each row's level in each category."""
        axes: Array = self.codes.reshape(self.size, len(self.spans)) + self.spans[:, 0]
        return axes

    def coordinates(self) -> Array:
        """Return (n, width) float64 positions, which are large if categories have many levels."""
        if len(self.spans) == 0:
            return self.numbers()
        coordinates = np.zeros((self.size, self.width))
        coordinates[:, : self.values.shape[1]] = self.numbers()
        np.put_along_axis(coordinates, self.level_axes(), self.heights, axis=1)
        return coordinates

    def masses(self) -> Array:
        """Return every row's weight, which is 1 if none were given."""
        return self.weights if len(self.weights) else np.ones(self.size)

    def _row_fields(self) -> tuple[Array, ...]:
        return self.values, self.weights, self.unit_scale, self.codes

    def _with_rows(
        self, values: Array, weights: Array, unit_scale: Array, codes: Array
    ) -> "Points":
        settings = self.metric_id, self.squared, read_only(codes), self.spans, self.heights
        return Points(read_only(values), weights, unit_scale, UNRANKED, *settings)


def _in_kernel_types(categories: Categories) -> Categories:
    """Return the categories in the one set of types that kernels are compiled for."""
    codes, spans, heights = categories
    if len(spans) == 0:
        return NO_CATEGORIES
    codes = read_only(codes.astype(np.int32, copy=False))
    return Categories(codes, np.array(spans, np.int32, order="C"), np.array(heights, np.float64))
