"""The public `Model`, and `load`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from kmeans_frames import files, printing
from kmeans_frames.engine.metrics import MetricName
from kmeans_frames.errors import Fault, KMeansError, counted
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames import CentroidFrame
from kmeans_frames.frames.pandas_frame import pandas_table
from kmeans_frames.frames.remedies import Library
from kmeans_frames.model import centroids, file
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel, stacked

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model(printing.Printable):
    """Everything that `predict` needs. It is immutable, and suits any library.

    Get one from `result.model`, `kmeans_frames.load` or `Model.from_centroids`.
    """

    _fitted: FittedModel

    @classmethod
    def from_centroids(
        cls, frame: CentroidFrame, *, metric: MetricName = "euclidean", prefix: str = ""
    ) -> Self:
        """Return a model of distance from these centroids, in their own units.

        A `Cluster` column gives their numbers, and a `ClusterName` column their names, each after
        any `prefix`. For the centroids of a fit, use `result.model`, which knows their scale.
        """
        given = centroids.centroid_frame("frame", frame)
        recipe = centroids.plain_recipe(given, metric, prefix)
        return cls(centroids.read_centroids(given, recipe, prefix))

    @property
    def k(self) -> int:
        """The number of clusters; or the greatest, if each group has had its own chosen."""
        return self._fitted.k

    @property
    def columns(self) -> list[Name]:
        """The columns that were clustered."""
        return list(self._fitted.recipe.columns)

    @property
    def centroids(self) -> "pd.DataFrame":
        """A row for each cluster, in the columns' own units: `result.centroids`, in pandas."""
        types = self._fitted.column_types.items()
        zones = {name: each.time.zone for name, each in types if each.time and each.time.zone}
        return pandas_table(self._table(attrgetter("centroids")), zones)

    def named(self, names: Mapping[Any, str | None]) -> Self:
        """Return the model with these clusters named. With `by`, a key may be (group, cluster)."""
        return type(self)(self._fitted.named(names))

    def save(self, path: files.File) -> None:
        """Write the model as JSON, for `kmeans_frames.load`: to a path, atomically, or a file."""
        file.write(self._fitted, files.resolve(path))

    def schema(self, library: Library) -> Any:
        """Return the pandera schema that `predict` applies, for "pandas" or "polars" frames."""
        return self._fitted.reader().schema(library)

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """Return one SELECT that gives a table's rows with their labels. It needs the `sql` extra.

        Args:
            table: The name of a table or view, as the engine would read it: `shop.customers`.
            dialect: "duckdb", "sqlite", "postgres", "bigquery", "snowflake" or "spark".
            prefix: Goes before the name of every added column.
        """
        require_sqlglot("to_sql")
        from kmeans_frames.model import sql

        return sql.select(self._fitted, table, dialect, prefix)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return False
        return file.contents(self._fitted) == file.contents(other._fitted)

    def __hash__(self) -> int:
        return hash((self.k, len(self._fitted.groups), len(self.columns)))

    def _page(self) -> printing.Page:
        fitted = self._fitted
        title = f"k-means model: {counted(self.k, 'cluster')}"
        if fitted.recipe.by:
            title += f" in each of {counted(len(fitted.groups), 'group')}"
        return printing.Page(title, self._table(attrgetter("printed")))

    def _table(self, centroids_of: Callable[[GroupModel], dict[Name, Any]]) -> dict[Name, Any]:
        """Return the columns of every group's centroids, led by their keys, numbers and names."""
        fitted = self._fitted
        parts = []
        for group in fitted.groups:
            centroids = centroids_of(group)
            labels = {
                f"{name}_" if name in centroids else name: values
                for name, values in fitted.cluster_columns(group).items()
            }
            parts.append((group.key, labels | centroids))
        return stacked(fitted.recipe.by, parts)


def require_sqlglot(call: str) -> None:
    """Raise unless sqlglot, which this call needs, is installed."""
    if find_spec("sqlglot") is None:
        raise KMeansError(Fault(f"{call} needs sqlglot.", "install it:", "pip install sqlglot"))


def unwrap(model: Model) -> FittedModel:
    """Return what a user's model holds, for the rest of the package to work with."""
    return model._fitted


def load(path: files.File) -> Model:
    """Read a model that `Model.save` wrote in any release, from a path or an open file."""
    return Model(file.read(files.resolve(path)))
