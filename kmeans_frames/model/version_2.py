"""The records of format version 2, which docs/model-file.md describes."""

from typing import Any, Literal

import msgspec

from kmeans_frames.features.kinds import AnyRecord


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class FeatureOptions(Strict):
    columns: tuple[Any, ...]
    kind: str
    detail: Any
    scale: Literal["standard", "minmax", "robust", "log"] | float | None
    importance: float


class Options(Strict):
    features: tuple[FeatureOptions, ...]
    metric: Literal["euclidean", "manhattan", "cosine", "haversine"]
    center: Literal["mean", "median"]
    missing: Literal["raise", "skip", "impute"]
    weights: Any
    by: tuple[Any, ...]
    sizes: Literal["equal"] | tuple[float | None, float | None] | None
    trim: float


class Shown(Strict):
    """A column of the centroids, for people to read: the coordinates are what is loaded."""

    column: Any
    values: Any


class Group(Strict):
    key: tuple[Any, ...]
    numbers: tuple[int, ...]
    names: tuple[str | None, ...]
    shares: tuple[float, ...] | None
    centroids: tuple[Shown, ...]
    features: tuple[AnyRecord, ...]
    coordinates: tuple[tuple[float, ...], ...]
    modes: tuple[tuple[int, ...], ...]
    prices: tuple[float, ...]
    cutoff: float | None


class File(Strict):
    k: int | Literal["auto"]
    options: Options
    groups: tuple[Group, ...]

    def current(self) -> "File":
        return self
