"""The kinds of column. Each file says how one is checked, encoded, shown and saved."""

from kmeans_frames.encoding.column_stats import Wanted
from kmeans_frames.encoding.demand import Demand
from kmeans_frames.encoding.kinds.category import Category, CategoryRecord
from kmeans_frames.encoding.kinds.cyclic import Cyclic, CyclicRecord
from kmeans_frames.encoding.kinds.feature import Feature
from kmeans_frames.encoding.kinds.ordinal import Ordinal, OrdinalRecord
from kmeans_frames.encoding.kinds.place import Place, PlaceRecord
from kmeans_frames.encoding.kinds.quantity import Quantity, QuantityRecord
from kmeans_frames.encoding.recipe import Name, Recipe

KINDS: dict[str, type[Feature]] = {
    "numeric": Quantity,
    "categorical": Category,
    "ordinal": Ordinal,
    "cyclic": Cyclic,
    "place": Place,
}
AnyRecord = QuantityRecord | CategoryRecord | OrdinalRecord | CyclicRecord | PlaceRecord


def demands_of(recipe: Recipe) -> list[Demand]:
    """One for each clustered column, in order."""
    demands = (each for spec in recipe.specs for each in KINDS[spec.kind].demands(spec, recipe))
    return [demand._replace(nullable=recipe.missing != "raise") for demand in demands]


def wanted_by(recipe: Recipe) -> dict[Name, Wanted]:
    """What a survey must learn of each clustered column."""
    wishes = (each for spec in recipe.specs for each in KINDS[spec.kind].wanted(spec, recipe))
    return dict(zip(recipe.columns, wishes, strict=True))
