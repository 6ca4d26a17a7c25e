"""Where rows and centroids go in a picture of a clustering."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.projection import principal_axes, sparse_principal_axes
from kmeans_frames.analysis.sample import Sample
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.metrics import COSINE, HAVERSINE
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.description import Axis
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.model.group_model import GroupModel

# A principal component is described by this many axes at most, which make this share of it.
MOST_PARTS, MOST_OF_IT = 4, 0.8


class Scatter(NamedTuple):
    """What a scatter plot draws."""

    axes: list[Axis]
    """One or two."""
    labels: Array
    """Each drawn row's cluster, by position, or OUTLIER."""
    aspect: float | None = None
    """On a map, the length of a degree up over that of one across."""


def scatter(
    model: GroupModel, sample: Sample, chosen: Sequence[Name], template: InMemoryFrame
) -> Scatter:
    """Return the sample on the chosen columns, or else on the axes that suit the model."""
    encoder = model.encoder
    names = chosen or default_columns(encoder)
    if not names:
        return Scatter(_principal_axes(model, sample), sample.labels)
    axes = [_column_axis(name, model, sample, template) for name in names]
    is_map = encoder.metric is HAVERSINE and set(names) == set(encoder.by_column)
    return Scatter(axes, sample.labels, _map_aspect(axes, sample) if is_map else None)


def default_columns(encoder: Encoder) -> list[Name]:
    """Return the clustered columns if they are one or two of plain numbers, or else none."""
    names = list(encoder.by_column)
    has_vectors = any(feature.column_type.is_vector for feature in encoder.features)
    if len(names) > 2 or has_vectors or encoder.categories or encoder.is_sparse:
        return []
    return names[::-1] if encoder.metric is HAVERSINE else names  # longitude runs across a map


def _map_aspect(axes: Sequence[Axis], sample: Sample) -> float:
    """Return the aspect at which distances are true at the middle latitude."""
    latitude = next(axis for axis in axes if not axis.is_longitude)
    degrees = latitude.rows[sample.labels != OUTLIER]
    parallel = max(math.cos(math.radians((degrees.min() + degrees.max()) / 2)), 0.1)
    return 1 / parallel if axes[0].is_longitude else parallel


def _column_axis(name: Name, model: GroupModel, sample: Sample, template: InMemoryFrame) -> Axis:
    """Return a column as an axis. A clustered one has its gaps filled, as the fit had."""
    table = sample.table
    if name not in table.numeric or table.numeric[name].shape[1] > 1:
        problem = f"Column {quoted(name)} does not hold plain numbers, so it cannot be an axis."
        raise KMeansError(Fault(problem, "choose a numeric column, or see plot_profile()."))
    feature = model.encoder.by_column.get(name)
    if feature is None:
        values = table.numbers(name)[:, 0].astype(float)
        return Axis(str(name), values, _means(values, sample), time=template.time_type(name))
    axis = feature.plot_axis(name, table, model.decoded[name].ravel())
    if model.encoder.metric is COSINE:  # its centroids are only directions
        return axis._replace(centroids=_means(axis.rows, sample))
    return axis


def _means(values: Array, sample: Sample) -> Array:
    """Return each cluster's weighted mean of the values, or NaN if it has none."""
    weights = sample.weights * ~np.isnan(values) * (sample.labels != OUTLIER)
    clusters = sample.labels.clip(0)
    masses = np.bincount(clusters, weights)
    sums = np.bincount(clusters, weights * np.nan_to_num(values))
    return np.divide(sums, np.where(masses, masses, np.nan))


def _principal_axes(model: GroupModel, sample: Sample) -> list[Axis]:
    """Return the first two principal components of the clustering space, outliers aside."""
    points = model.encoder.points(sample.table)
    if isinstance(points, SparsePoints):
        middle, axes, shares = sparse_principal_axes(points, count=2)
        positions = [points.matrix @ axis - middle @ axis for axis in axes]
    else:
        coordinates = points.coordinates()
        kept = sample.labels != OUTLIER
        middle, axes, shares = principal_axes(coordinates[kept], sample.weights[kept], count=2)
        positions = [(coordinates - middle) @ axis for axis in axes]
    # Under cosine, the centroids have unit length, and so lie farther out than their rows' mean.
    is_cosine = model.encoder.metric is COSINE
    return [
        Axis(
            f"Principal component {number} ({share:.0%} of the spread)",
            rows,
            _means(rows, sample) if is_cosine else (model.borders.centroids - middle) @ axis,
            parts=_chief_parts(axis, model.encoder),
        )
        for number, axis, rows, share in zip((1, 2), axes, positions, shares, strict=False)
    ]


def _chief_parts(loadings: Array, encoder: Encoder) -> list[tuple[str, float]]:
    """Return the few columns or levels that make most of a component, with their loadings."""
    parts: list[tuple[str, float]] = []
    for feature, axes in encoder.spans:
        parts += feature.named_loadings(loadings[axes])
    if len(parts) == 1:  # one column makes all of it
        return []
    sizes = np.square([loading for _, loading in parts])
    order = np.argsort(-np.round(sizes, 9), kind="stable")[:MOST_PARTS]
    needed = 1 + np.count_nonzero(np.take(sizes, order).cumsum() < MOST_OF_IT)
    return [parts[position] for position in order[:needed]]
