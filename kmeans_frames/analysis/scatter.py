"""Where rows and centroids go in a picture of a clustering."""

import math
from collections.abc import Sequence

import numpy as np

from kmeans_frames.analysis.projection import largest_parts, principal_axes, sparse_principal_axes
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

# A principal component is described by at most this many columns or levels.
MOST_LOADINGS = 4


def scatter_axes(
    model: GroupModel, sample: Sample, names: Sequence[Name], template: InMemoryFrame
) -> list[Axis]:
    """Return the sample on these columns; or, given none, on its first principal components."""
    if not names:
        return _principal_axes(model, sample)
    return [_column_axis(name, model, sample, template) for name in names]


def default_columns(encoder: Encoder) -> list[Name]:
    """Return the clustered columns if they are one or two of plain numbers, or else none."""
    names = list(encoder.by_column)
    has_vectors = any(feature.column_type.is_vector for feature in encoder.features)
    if len(names) > 2 or has_vectors or encoder.categories or encoder.is_sparse:
        return []
    return names[::-1] if encoder.metric is HAVERSINE else names  # longitude runs across a map


def map_aspect(axes: Sequence[Axis], sample: Sample) -> float:
    """Return the aspect ratio at which a map's distances are true at its middle latitude."""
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
            parts=_main_loadings(axis, model.encoder),
        )
        for number, axis, rows, share in zip((1, 2), axes, positions, shares, strict=False)
    ]


def _main_loadings(loadings: Array, encoder: Encoder) -> list[tuple[str, float]]:
    """Return the few columns or levels that make most of a component, with their loadings."""
    parts: list[tuple[str, float]] = []
    for feature, axes in encoder.spans:
        parts += feature.named_loadings(loadings[axes])
    if len(parts) == 1:  # one column makes all of it
        return []
    shares = np.square([loading for _, loading in parts])
    return [parts[position] for position in largest_parts(shares, MOST_LOADINGS)]
