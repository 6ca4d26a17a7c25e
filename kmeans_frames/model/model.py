"""What a fit has learnt."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

from kmeans_frames import printing
from kmeans_frames.errors import Fault, KMeansError, counted
from kmeans_frames.features.demand import Form
from kmeans_frames.features.levels import Key, Lookup
from kmeans_frames.features.names import respelt
from kmeans_frames.features.recipe import Missing, Name, Recipe
from kmeans_frames.frames import CentroidFrame
from kmeans_frames.frames.remedies import Library
from kmeans_frames.model import centroids, file
from kmeans_frames.model.group_model import GroupModel, stacked
from kmeans_frames.model.naming import with_names
from kmeans_frames.model.records import Asked, to_record
from kmeans_frames.model.values import null_as_none, to_json
from kmeans_frames.validation.reading import Reading


@dataclass(frozen=True, eq=False, repr=False)
class Model(printing.Printable):
    """Everything that `predict` needs. It is immutable, holds no rows and suits any library.

    Its public parts are `columns`, `k`, `from_centroids`, `named`, `save`, `schema` and `to_sql`.
    """

    recipe: Recipe
    asked: Asked
    groups: tuple[GroupModel, ...]

    @classmethod
    def from_centroids(cls, frame: CentroidFrame, *, prefix: str = "") -> Self:
        """A model of plain Euclidean distance from these centroids, in their columns' own units.

        A `Cluster` column gives their numbers, and a `ClusterName` column their names, each after
        any `prefix`. For the centroids of a fit, use `result.model`, which knows their scale.
        """
        given = centroids.centroid_frame("frame", frame)
        return cls(*centroids.read_centroids(given, centroids.plain_recipe(given, prefix), prefix))

    @cached_property
    def k(self) -> int:
        """The number of clusters; or the greatest, if each group has had its own chosen."""
        return max(len(x.cluster_ids) for x in self.groups) if self.asked == "auto" else self.asked

    @property
    def columns(self) -> list[Name]:
        """The columns that were clustered."""
        return list(self.recipe.columns)

    def named(self, names: Mapping[Any, str | None]) -> Self:
        """The same model, with these clusters named. With `by`, a key may be (group, cluster)."""
        return replace(self, groups=with_names(self.groups, self.find, names))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `kmeans_frames.load`. The write is atomic."""
        file.write(to_record(self.recipe, self.asked, self.groups), Path(path).expanduser())

    def schema(self, library: Library) -> Any:
        """The pandera schema that `predict` applies, for "pandas" or "polars" frames."""
        return self.reading().schema(library)

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """One SELECT that gives the table's rows with their labels. It needs the `sql` extra.

        Args:
            table: The name of a table or view, as the engine would read it: `shop.customers`.
            dialect: "duckdb", "sqlite", "postgres", "bigquery", "snowflake" or "spark".
            prefix: Goes before the name of every added column.
        """
        if find_spec("sqlglot") is None:
            raise KMeansError(Fault("to_sql needs sqlglot.", "install it:", "pip install sqlglot"))
        from kmeans_frames.model import sql

        return sql.select(self.recipe, self.groups, table, dialect, prefix)

    @cached_property
    def cluster_ids(self) -> tuple[int, ...]:
        """The cluster numbers that get a distance column: k of them, even if groups fell short."""
        used = {number for part in self.groups for number in part.cluster_ids.tolist()}
        spare = (number for number in count(1) if number not in used)
        return tuple(sorted([*used, *islice(spare, max(self.k - len(used), 0))]))

    @cached_property
    def has_names(self) -> bool:
        return any(group.names for group in self.groups)

    @property
    def forms(self) -> dict[Name, Form]:
        return {name: x.form for x in self.groups[0].encoder.features for name in x.columns}

    def reading(self, missing: Missing | None = None) -> Reading:
        """How `predict` reads a frame: weights play no part."""
        recipe = replace(self.recipe, missing=missing or self.recipe.missing, weights=None)
        return Reading(recipe, self.forms, groups=self._keys)

    def respelt(self, present: Sequence[Name]) -> Self:
        """The same model, with its columns' names spelt as a frame has them."""
        new = respelt(self.recipe.names, present)
        if list(new) == list(new.values()):
            return self
        groups = tuple(replace(group, encoder=group.encoder.renamed(new)) for group in self.groups)
        return replace(self, recipe=self.recipe.renamed(new), groups=groups)

    def find(self, key: Key) -> GroupModel | None:
        """The clusters of a group, if it was fitted."""
        place = self._keys.find(tuple(map(null_as_none, key))) if self.recipe.by else 0
        return self.groups[place] if place < len(self.groups) else None

    def cluster_columns(self, group: GroupModel, prefix: str = "") -> dict[Name, Any]:
        """What a table with a row for each of a group's clusters starts with."""
        columns: dict[Name, Any] = {f"{prefix}Cluster": group.cluster_ids}
        if self.has_names:
            columns[f"{prefix}ClusterName"] = group.cluster_names
        return columns

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._document() == other._document()

    def __hash__(self) -> int:
        return hash((self.k, len(self.groups), len(self.recipe.specs)))

    @cached_property
    def _keys(self) -> Lookup:
        return Lookup([part.key for part in self.groups], cased=True)

    def _document(self) -> Any:
        return to_json(to_record(self.recipe, self.asked, self.groups))

    def _page(self) -> printing.Page:
        groups = f" in each of {counted(len(self.groups), 'group')}" * bool(self.recipe.by)
        title = f"k-means model: {counted(self.k, 'cluster')}{groups}"
        parts = []
        for part in self.groups:
            centroids, lead = part.printed, self.cluster_columns(part)
            lead = {f"{name}_" if name in centroids else name: x for name, x in lead.items()}
            parts.append((part.key, lead | centroids))
        return printing.Page(title, stacked(self.recipe.by, parts))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote, in this release or an earlier one."""
    return Model(*file.read(Path(path).expanduser()))
