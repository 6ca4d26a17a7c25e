"""Where rows and centroids go in a picture of a clustering."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.analysis.sample import Sample
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.categorical import CategoricalFeature
from kmeans_frames.features.cyclic import CyclicFeature
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.ordinal import OrdinalFeature
from kmeans_frames.features.place import PlaceFeature
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.group_model import GroupModel

# A principal component is described by this many axes at most, which make this share of it.
MOST_PARTS, MOST_OF_IT = 4, 0.8


class Axis(NamedTuple):
    label: str
    rows: Array
    centroids: Array
    log: bool = False
    time: TimeType | None = None
    levels: Sequence[Any] = ()
    """What its ranks stand for."""
    is_longitude: bool = False
    """If so, it runs on past 180 where that keeps places together."""
    parts: Sequence[tuple[str, float]] = ()
    """What chiefly makes a principal component, with the loading of each."""


class Scatter(NamedTuple):
    axes: list[Axis]
    """One or two."""
    labels: Array
    """Each drawn row's cluster, by position, or OUTLIER."""
    aspect: float | None = None
    """On a map, the length of a degree up over that of one across."""


def scatter(model: GroupModel, sample: Sample, chosen: Sequence[Name], template: Eager) -> Scatter:
    features = model.encoder.features
    place = features[0].columns if isinstance(features[0], PlaceFeature) else ()
    plain = not (model.encoder.categories or any(part.form.is_vector for part in features))
    if not chosen and plain and len(features) <= 2:
        chosen = place[::-1] or [feature.name for feature in features]
    if not chosen:
        return Scatter(_principal_axes(model, sample), sample.labels)
    axes = [_column_axis(name, model, sample, template) for name in chosen]
    if set(chosen) != set(place):
        return Scatter(axes, sample.labels)
    latitudes = axes[list(chosen).index(place[0])].rows[sample.labels != OUTLIER]
    parallel = max(math.cos(math.radians((latitudes.min() + latitudes.max()) / 2)), 0.1)
    return Scatter(axes, sample.labels, 1 / parallel if axes[0].is_longitude else parallel)


def _column_axis(name: Name, model: GroupModel, sample: Sample, template: Eager) -> Axis:
    """A clustered column has its gaps filled, as the fit had."""
    table, label = sample.table, str(name)
    if name not in table.numeric or table.numeric[name].shape[1] > 1:
        problem = f"Column {quoted(name)} does not hold plain numbers, so it cannot be an axis."
        raise KMeansError(Fault(problem, "choose a numeric column, or see plot_profile()."))
    feature = next((part for part in model.encoder.features if name in part.columns), None)
    if isinstance(feature, PlaceFeature):
        part = feature.columns.index(name)
        degrees = table.filled(name, feature.fill and feature.fill[part])[:, 0].astype(float)
        axis = Axis(label, degrees, model.decoded[name], is_longitude=part == 1)
        return _untorn(axis) if axis.is_longitude else axis
    fill = feature.fill if isinstance(feature, NumericFeature | CyclicFeature) else None
    values = table.filled(name, fill)[:, 0].astype(float)
    if isinstance(feature, CyclicFeature):
        return Axis(label, values % feature.period, model.decoded[name])
    has_centroid = feature and not model.encoder.metric.spherical
    centroids = model.decoded[name].ravel() if has_centroid else _means(values, sample)
    if isinstance(feature, OrdinalFeature):
        return Axis(label, values, centroids, levels=feature.levels)
    if isinstance(feature, NumericFeature):
        return Axis(label, values, centroids, feature.log, feature.time)
    return Axis(label, values, centroids, time=template.time_type(name))


def _means(values: Array, sample: Sample) -> Array:
    """They stand in where centroids have no value in a column's units."""
    weights = sample.weights * ~np.isnan(values) * (sample.labels != OUTLIER)
    clusters = sample.labels.clip(0)
    masses, sums = (np.bincount(clusters, x) for x in (weights, weights * np.nan_to_num(values)))
    return np.divide(sums, np.where(masses, masses, np.nan))


def _untorn(axis: Axis) -> Axis:
    """Cut the globe at the widest gap between longitudes."""
    degrees = np.sort((np.append(axis.rows, axis.centroids) + 180) % 360 - 180)
    gaps = np.diff(degrees, prepend=degrees[-1] - 360)
    cut = degrees[gaps.argmax()] - gaps.max() / 2
    rows, centroids = (x - 360 * np.floor((x - cut) / 360) for x in (axis.rows, axis.centroids))
    return axis._replace(rows=rows, centroids=centroids)


def _principal_axes(model: GroupModel, sample: Sample) -> list[Axis]:
    coordinates, kept = model.encoder.points(sample.table).coordinates(), sample.labels != OUTLIER
    middle, axes, shares = principal_axes(coordinates[kept], sample.weights[kept])
    return [
        Axis(
            f"Principal component {number} ({share:.0%} of the spread)",
            (coordinates - middle) @ axis,
            (model.borders.centroids - middle) @ axis,
            parts=_chief_parts(axis, model.encoder),
        )
        for number, axis, share in zip((1, 2), axes, shares, strict=False)
    ]


def _chief_parts(loadings: Array, encoder: Encoder) -> list[tuple[str, float]]:
    """A circle's two axes count as one."""
    parts: list[tuple[str, float]] = []
    for feature, axes in encoder.spans:
        names = [str(feature.name)]
        if isinstance(feature, CategoricalFeature):
            names = [f"{feature.name} = {level}" for level in feature.levels]
        elif feature.form.is_vector:
            names = [f"{feature.name}[{component}]" for component in range(feature.width)]
        own = [np.hypot(*loadings[axes])] if isinstance(feature, CyclicFeature) else loadings[axes]
        parts += zip(names, own, strict=False)  # no row has a category's last, unseen level
    sizes = np.square([loading for _, loading in parts])
    order = np.argsort(-np.round(sizes, 9), kind="stable")[:MOST_PARTS]
    needed = 1 + np.count_nonzero(np.take(sizes, order).cumsum() < MOST_OF_IT)
    return [parts[place] for place in order[:needed]]
