"""A model as the records of format version 3, which docs/model-file.md describes; and back."""

from typing import Any, Literal

import msgspec
import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import metric_named
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.recipe import FeatureSpec, Recipe
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel


class SavedSpec(msgspec.Struct, forbid_unknown_fields=True):
    columns: tuple[Any, ...]
    kind: str
    detail: Any
    scale: Literal["standard", "minmax", "robust", "log"] | float | None
    importance: float


class SavedOptions(msgspec.Struct, forbid_unknown_fields=True):
    features: tuple[SavedSpec, ...]
    metric: Literal["euclidean", "manhattan", "cosine", "haversine"]
    center: Literal["mean", "median"]
    missing: Literal["raise", "skip", "impute"]
    weights: Any
    by: tuple[Any, ...]
    sizes: (
        Literal["equal"]
        | tuple[float | None, float | None]
        | dict[int, tuple[float | None, float | None]]
        | None
    )
    trim: float


class SavedCentroids(msgspec.Struct, forbid_unknown_fields=True):
    """A column of the centroids, for people to read: the coordinates are what is loaded."""

    column: Any
    values: Any


class SavedSite(msgspec.Struct, forbid_unknown_fields=True):
    """A fixed cluster, with its values in those columns whose coordinates might round them."""

    number: int
    columns: tuple[Any, ...]
    values: tuple[float | tuple[float, ...], ...]


class SavedGroup(msgspec.Struct, forbid_unknown_fields=True):
    key: tuple[Any, ...]
    numbers: tuple[int, ...]
    names: tuple[str | None, ...]
    shares: tuple[float, ...] | None
    radii: tuple[float, ...] | None
    reaches: tuple[float, ...] | None
    sites: tuple[SavedSite, ...]
    centroids: tuple[SavedCentroids, ...]
    features: tuple[Any, ...]
    """Each feature writes and reads its own."""
    coordinates: tuple[tuple[float, ...], ...]
    modes: tuple[tuple[int, ...], ...]
    prices: tuple[float, ...]
    cutoff: float | None


class SavedModel(msgspec.Struct, forbid_unknown_fields=True):
    k: int | Literal["auto"]
    options: SavedOptions
    groups: tuple[SavedGroup, ...]


def to_record(model: FittedModel) -> SavedModel:
    """Return what a model's file holds."""
    recipe = model.recipe
    metric: Any = recipe.metric.name
    options = SavedOptions(
        features=tuple(SavedSpec(**spec._asdict()) for spec in recipe.specs),
        metric=metric,
        center=recipe.metric.center,
        missing=recipe.missing,
        weights=recipe.weights,
        by=recipe.by,
        sizes=recipe.sizes,
        trim=recipe.trim,
    )
    return SavedModel(model.requested_k, options, tuple(map(_group_record, model.groups)))


def from_document(document: dict[str, Any]) -> FittedModel:
    """Return the model that a file's contents describe, once their types are checked."""
    record = msgspec.convert(document, SavedModel, str_keys=True)
    options = record.options
    recipe = Recipe(
        specs=tuple(FeatureSpec(**msgspec.structs.asdict(spec)) for spec in options.features),
        metric=metric_named(options.metric, options.center),
        missing=options.missing,
        weights=options.weights,
        by=options.by,
        sizes=options.sizes,
        trim=options.trim,
    )
    groups = tuple(_group_model(group, recipe) for group in record.groups)
    return FittedModel(recipe, record.k, groups)


def _group_record(group: GroupModel) -> SavedGroup:
    centroids, prices, cutoff = group.borders
    # Those of sparse columns would only repeat the coordinates, at length.
    printed = () if group.encoder.is_sparse else group.printed.items()
    return SavedGroup(
        key=group.key,
        numbers=_as_list(group.cluster_ids),
        names=tuple(map(group.names.get, group.cluster_ids.tolist())),
        shares=_as_list(group.shares),
        radii=_as_list(group.radii),
        reaches=_as_list(group.reaches),
        sites=tuple(
            SavedSite(number, tuple(site), tuple(site.values()))
            for number, site in group.sites.items()
        ),
        centroids=tuple(SavedCentroids(name, _as_list(values)) for name, values in printed),
        features=tuple(feature.record() for feature in group.encoder.features),
        coordinates=_as_list(centroids[:, _axes_by_column(group.encoder)]),
        modes=_as_list(group.modes),
        prices=_as_list(prices),
        cutoff=float(cutoff) if cutoff < np.inf else None,
    )


def _group_model(record: SavedGroup, recipe: Recipe) -> GroupModel:
    features = tuple(
        KINDS[spec.kind].from_record(spec, saved)
        for spec, saved in zip(recipe.specs, record.features, strict=True)
    )
    encoder = Encoder(features, recipe.metric)
    k = len(record.numbers)
    coordinates = np.array(record.coordinates, np.float64).reshape(k, encoder.width)
    centroids = coordinates.take(_axes_by_column(encoder).argsort(), axis=1)
    cutoff = np.inf if record.cutoff is None else record.cutoff
    names = zip(record.numbers, record.names, strict=True)
    return GroupModel(
        key=record.key,
        encoder=encoder,
        cluster_ids=np.array(record.numbers, np.int64),
        borders=Borders(centroids, np.array(record.prices, np.float64), cutoff),
        modes=np.array(record.modes, np.int64).reshape(k, len(encoder.categories)),
        shares=_by_cluster(record.shares, k),
        names={number: name for number, name in names if name},
        radii=_by_cluster(record.radii, k),
        reaches=_by_cluster(record.reaches, k),
        sites={
            site.number: dict(zip(site.columns, site.values, strict=True)) for site in record.sites
        },
    )


def _axes_by_column(encoder: Encoder) -> Array:
    """Return the space's axes in the order of the columns, in which the file has them."""
    return np.concatenate([np.arange(axes.start, axes.stop) for _, axes in encoder.spans])


def _by_cluster(values: tuple[float, ...] | None, k: int) -> Array | None:
    return None if values is None else np.array(values).reshape(k)


def _as_list(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values
