"""What a fit has learnt."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any

from kmeans_frames import printing
from kmeans_frames.encoding.levels import Key, Lookup
from kmeans_frames.encoding.recipe import Name, Recipe
from kmeans_frames.errors import counted
from kmeans_frames.model import file as model_file
from kmeans_frames.model.group_model import GroupModel, stacked


@dataclass(frozen=True, eq=False, repr=False)
class Model(printing.Printable):
    """Everything that `predict` needs. It is immutable, holds no rows and suits any library.

    Its public parts are `columns`, `k` and `save`.
    """

    recipe: Recipe
    k: int
    groups: tuple[GroupModel, ...]

    @property
    def columns(self) -> list[Name]:
        """The columns that were clustered."""
        return list(self.recipe.columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `kmeans_frames.load`. The write is atomic."""
        model_file.write(self._document(), Path(path).expanduser())

    @cached_property
    def cluster_ids(self) -> tuple[int, ...]:
        """The cluster numbers that get a distance column: k of them, even if groups fell short."""
        used = {number for part in self.groups for number in part.cluster_ids.tolist()}
        spare = (number for number in count(1) if number not in used)
        return tuple(sorted([*used, *islice(spare, max(self.k - len(used), 0))]))

    @property
    def widths(self) -> dict[Name, int]:
        return {feature.name: feature.width for feature in self.groups[0].space.features}

    def find(self, key: Key) -> GroupModel | None:
        """The clusters of a group, if it was fitted."""
        place = self._keys.find(key) if self.recipe.by else 0
        return self.groups[place] if place < len(self.groups) else None

    def centroid_columns(self, cluster: str) -> dict[Name, Any]:
        parts = [(part.key, {cluster: part.cluster_ids, **part.centroids}) for part in self.groups]
        return stacked(self.recipe.by, parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._document() == other._document()

    def __hash__(self) -> int:
        return hash((self.recipe, self.k))

    @cached_property
    def _keys(self) -> Lookup:
        return Lookup([part.key for part in self.groups])

    def _document(self) -> dict[str, Any]:
        return model_file.to_document(self.recipe, self.k, self.groups)

    def _page(self) -> printing.Page:
        groups = f" in each of {counted(len(self.groups), 'group')}" * bool(self.recipe.by)
        title = f"k-means model: {counted(self.k, 'cluster')}{groups}"
        return printing.Page(title, self.centroid_columns("Cluster"))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote, in this release or an earlier one."""
    return Model(*model_file.read(Path(path).expanduser()))
