"""The kinds of column. Each file says how one is checked, encoded, saved, queried and described."""

from kmeans_frames.features.categorical import CategoricalFeature
from kmeans_frames.features.column_stats import Requests, StatsRequest
from kmeans_frames.features.cyclic import CyclicFeature
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.ordinal import OrdinalFeature
from kmeans_frames.features.place import PlaceFeature
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.sparse import SparseFeature

KINDS: dict[str, type[Feature]] = {
    feature.kind: feature
    for feature in (
        NumericFeature,
        CategoricalFeature,
        OrdinalFeature,
        CyclicFeature,
        PlaceFeature,
        SparseFeature,
    )
}


def stats_requests(recipe: Recipe) -> Requests:
    """Return the statistics that a fit needs of each clustered column."""
    requests: dict[Name, StatsRequest] = {}
    for spec in recipe.specs:
        of_columns = KINDS[spec.kind].stats_requests(spec, recipe)
        requests.update(zip(spec.columns, of_columns, strict=False))
    return requests
