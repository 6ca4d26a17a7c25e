"""The kinds of column. Each file says how one is checked, encoded, shown and saved."""

from kmeans_frames.features.categorical import CategoricalFeature, CategoryRecord
from kmeans_frames.features.column_stats import Wanted
from kmeans_frames.features.cyclic import CyclicFeature, CyclicRecord
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.numeric import NumericFeature, QuantityRecord
from kmeans_frames.features.ordinal import OrdinalFeature, OrdinalRecord
from kmeans_frames.features.place import PlaceFeature, PlaceRecord
from kmeans_frames.features.recipe import Name, Recipe

KINDS: dict[str, type[Feature]] = {
    "numeric": NumericFeature,
    "categorical": CategoricalFeature,
    "ordinal": OrdinalFeature,
    "cyclic": CyclicFeature,
    "place": PlaceFeature,
}
AnyRecord = QuantityRecord | CategoryRecord | OrdinalRecord | CyclicRecord | PlaceRecord


def wanted_by(recipe: Recipe) -> dict[Name, Wanted]:
    """What a survey must learn of each clustered column."""
    wishes = (each for spec in recipe.specs for each in KINDS[spec.kind].wanted(spec, recipe))
    return dict(zip(recipe.columns, wishes, strict=True))
