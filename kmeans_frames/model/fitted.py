"""What a fit has learnt, as the rest of the package reads it. `Model` is its public face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import Any, Literal, Self

from kmeans_frames.errors import Fault, KMeansError, listed, quoted, refuse
from kmeans_frames.features.caching import PicklesFieldsOnly
from kmeans_frames.features.levels import Key, Lookup
from kmeans_frames.features.names import respelt
from kmeans_frames.features.recipe import Missing, Name, Recipe
from kmeans_frames.features.table import ColumnType
from kmeans_frames.frames.json_values import null_as_none
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.validation.reader import Reader


@dataclass(frozen=True, eq=False)
class FittedModel(PicklesFieldsOnly):
    """The options of a fit, and the clusters of each of its groups."""

    recipe: Recipe
    requested_k: int | Literal["auto"]
    """The k that was asked for. It is "auto" only if each group of `by` had its own chosen."""
    groups: tuple[GroupModel, ...]

    @cached_property
    def k(self) -> int:
        """The number of clusters; or the greatest, if each group has had its own chosen."""
        if self.requested_k == "auto":
            return max(len(group.cluster_ids) for group in self.groups)
        return self.requested_k

    @cached_property
    def cluster_ids(self) -> tuple[int, ...]:
        """The cluster numbers that get a distance column: k of them, even if groups fell short."""
        used = self._used_ids()
        spare = (number for number in count(1) if number not in used)
        return tuple(sorted([*used, *islice(spare, max(self.k - len(used), 0))]))

    @cached_property
    def has_names(self) -> bool:
        return any(group.names for group in self.groups)

    @property
    def most_fixed(self) -> int:
        """The number of fixed clusters, in the group that has most."""
        return max(len(group.sites) for group in self.groups)

    @property
    def column_types(self) -> dict[Name, ColumnType]:
        """What each clustered column held at the fit."""
        types: dict[Name, ColumnType] = {}
        for feature in self.groups[0].encoder.features:
            types |= dict.fromkeys(feature.columns, feature.column_type)
        return types

    def reader(self, missing: Missing | None = None) -> Reader:
        """Return how `predict` reads a frame: weights play no part."""
        recipe = replace(self.recipe, missing=missing or self.recipe.missing, weights=None)
        return Reader(recipe, self.column_types, groups=self._keys)

    def respelt(self, present: Sequence[Name]) -> Self:
        """Return the same model, with its columns' names spelt as a frame has them."""
        new = respelt(self.recipe.names, present)
        if list(new) == list(new.values()):
            return self
        groups = tuple(group.renamed(new) for group in self.groups)
        return replace(self, recipe=self.recipe.renamed(new), groups=groups)

    def find(self, key: Key) -> GroupModel | None:
        """Return the clusters of the group with this key, or None if it was not fitted."""
        position = self._keys.find(tuple(map(null_as_none, key))) if self.recipe.by else 0
        return self.groups[position] if position < len(self.groups) else None

    def cluster_columns(self, group: GroupModel, prefix: str = "") -> dict[Name, Any]:
        """Return the Cluster column of a group's clusters, and ClusterName if any are named."""
        columns: dict[Name, Any] = {f"{prefix}Cluster": group.cluster_ids}
        if self.has_names:
            columns[f"{prefix}ClusterName"] = group.cluster_names
        return columns

    def named(self, names: Mapping[Any, str | None]) -> Self:
        """Return the same model, with these clusters named.

        A number names that cluster in every group. (key, number) names it in one, and prevails.
        """
        if not isinstance(names, Mapping):
            problem = f"named takes a dict from cluster to name, not {quoted(names)}."
            raise KMeansError(Fault(problem, 'pass one like {1: "Savers"}.'))
        by_group: dict[GroupModel, dict[int, str | None]]
        by_group = {group: dict(group.names) for group in self.groups}
        faults = []
        for cluster in sorted(names, key=lambda cluster: isinstance(cluster, tuple)):
            name = names[cluster]
            *key, number = cluster if isinstance(cluster, tuple) and cluster else (cluster,)
            groups = self._groups_with(tuple(key), number)
            if not groups:
                fix = f"choose from {listed(sorted(self._used_ids()))}."
                faults.append(Fault(f"There is no cluster {quoted(cluster)}.", fix))
            if not (name is None or (isinstance(name, str) and name.strip())):
                problem = f"The name of cluster {quoted(cluster)} must be text, not {quoted(name)}."
                faults.append(Fault(problem, "pass some, or None to take a name away."))
            for group in groups:
                by_group[group][int(number)] = name
        refuse(faults)
        renamed = (
            replace(group, names={number: str(name) for number, name in given.items() if name})
            for group, given in by_group.items()
        )
        return replace(self, groups=tuple(renamed))

    def _groups_with(self, key: Key, number: Any) -> list[GroupModel]:
        """Return the groups that have this cluster: that of the key, or any if it is empty."""
        if key and len(key) != len(self.recipe.by):
            return []
        candidates = [self.find(key)] if key else self.groups
        return [group for group in candidates if group and number in group.cluster_ids.tolist()]

    def _used_ids(self) -> set[int]:
        return {number for group in self.groups for number in group.cluster_ids.tolist()}

    @cached_property
    def _keys(self) -> Lookup:
        return Lookup([group.key for group in self.groups], case_sensitive=True)
