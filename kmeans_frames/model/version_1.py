"""The records of format version 1, and their migration to version 2."""

from typing import Any, Literal

from kmeans_frames.features.categorical import CategoryRecord
from kmeans_frames.features.kinds import AnyRecord
from kmeans_frames.features.numeric import QuantityRecord
from kmeans_frames.model import version_2
from kmeans_frames.model.version_2 import Shown, Strict


class Options(Strict):
    columns: tuple[Any, ...]
    scales: tuple[Literal["standard", "minmax", "robust", "log"] | float | None, ...]
    categorical: tuple[Any, ...]
    metric: Literal["euclidean", "manhattan", "cosine"]
    center: Literal["mean", "median"]
    missing: Literal["raise", "skip", "impute"]
    weights: Any
    by: tuple[Any, ...]

    def current(self) -> version_2.Options:
        features = tuple(
            version_2.FeatureOptions(
                (name,), "categorical" if name in self.categorical else "numeric", None, scale, 1.0
            )
            for name, scale in zip(self.columns, self.scales, strict=True)
        )
        kept = self.metric, self.center, self.missing, self.weights, self.by
        return version_2.Options(features, *kept, sizes=None, trim=0.0)


class Feature(Strict):
    """This version has no tags: a category is told by its levels."""

    name: Any
    fill: tuple[float, ...] | int | None
    is_vector: bool = False
    log: bool = False
    origin: tuple[float, ...] = ()
    divisor: tuple[float, ...] = ()
    levels: tuple[Any, ...] | None = None
    height: float = 0.0

    def current(self) -> AnyRecord:
        fill: Any = self.fill
        if self.levels is not None:
            return CategoryRecord(self.levels, self.height, fill)
        return QuantityRecord(self.is_vector, self.log, self.origin, self.divisor, fill)


class Group(Strict):
    key: tuple[Any, ...]
    numbers: tuple[int, ...]
    centroids: tuple[Shown, ...]
    features: tuple[Feature, ...]
    coordinates: tuple[tuple[float, ...], ...]
    modes: tuple[tuple[int, ...], ...]

    def current(self) -> version_2.Group:
        return version_2.Group(
            self.key,
            self.numbers,
            names=(None,) * len(self.numbers),
            shares=None,
            centroids=self.centroids,
            features=tuple(feature.current() for feature in self.features),
            coordinates=self.coordinates,
            modes=self.modes,
            prices=(),
            cutoff=None,
        )


class File(Strict):
    k: int
    options: Options
    groups: tuple[Group, ...]

    def current(self) -> version_2.File:
        groups = tuple(group.current() for group in self.groups)
        return version_2.File(self.k, self.options.current(), groups)
