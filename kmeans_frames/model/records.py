"""A model in memory to the current version's records, and back."""

from typing import Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import metric_named
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.recipe import FeatureSpec, Recipe
from kmeans_frames.model import version_2 as saved
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel


def to_record(model: FittedModel) -> saved.File:
    recipe = model.recipe
    features = tuple(
        saved.FeatureOptions(spec.columns, spec.kind, spec.detail, spec.scale, spec.importance)
        for spec in recipe.specs
    )
    metric: Any = recipe.metric.name
    rows = recipe.missing, recipe.weights, recipe.by, recipe.sizes, recipe.trim
    options = saved.Options(features, metric, recipe.metric.center, *rows)
    return saved.File(model.asked, options, tuple(map(_group_record, model.groups)))


def from_record(record: saved.File) -> FittedModel:
    given = record.options
    specs = tuple(
        FeatureSpec(x.columns, x.kind, x.detail, x.scale, x.importance) for x in given.features
    )
    rows = given.missing, given.weights, given.by, given.sizes, given.trim
    recipe = Recipe(specs, metric_named(given.metric, given.center), *rows)
    groups = tuple(_group_model(group, recipe) for group in record.groups)
    return FittedModel(recipe, record.k, groups)


def _group_record(group: GroupModel) -> saved.Group:
    centroids, prices, cutoff = group.borders
    features: Any = tuple(feature.record() for feature in group.encoder.features)
    return saved.Group(
        key=group.key,
        numbers=_listed(group.cluster_ids),
        names=tuple(map(group.names.get, group.cluster_ids.tolist())),
        shares=None if group.shares is None else _listed(group.shares),
        centroids=tuple(saved.Shown(name, _listed(x)) for name, x in group.printed.items()),
        features=features,
        coordinates=_listed(centroids[:, _by_column(group.encoder)]),
        modes=_listed(group.modes),
        prices=_listed(prices),
        cutoff=float(cutoff) if cutoff < np.inf else None,
    )


def _group_model(record: saved.Group, recipe: Recipe) -> GroupModel:
    pairs = zip(record.features, recipe.specs, strict=True)
    encoder = Encoder(tuple(feature.restored(spec) for feature, spec in pairs), recipe.metric)
    k = len(record.numbers)
    coordinates = np.array(record.coordinates, np.float64).reshape(k, encoder.width)
    centroids = coordinates.take(_by_column(encoder).argsort(), axis=1)
    cutoff = np.inf if record.cutoff is None else record.cutoff
    return GroupModel(
        record.key,
        encoder,
        np.array(record.numbers, np.int64),
        Borders(centroids, np.array(record.prices, np.float64), cutoff),
        np.array(record.modes, np.int64).reshape(k, len(encoder.categories)),
        None if record.shares is None else np.array(record.shares),
        {number: name for number, name in zip(record.numbers, record.names, strict=True) if name},
    )


def _by_column(encoder: Encoder) -> Array:
    """The space's axes in the order of the columns, in which the file has them."""
    return np.concatenate([np.arange(axes.start, axes.stop) for _, axes in encoder.spans])


def _listed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values
