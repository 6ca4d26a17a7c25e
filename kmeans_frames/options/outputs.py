"""The names of the columns that are added to a frame, and of those that they replace."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from kmeans_frames.errors import Fault, listed
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.frames.frame import Frame, InMemoryFrame
from kmeans_frames.options.types import Distances

MOST_CELLS = 10**9
# A greater number in a column's name is more likely a year.
MOST_LIKELY_CLUSTERS = 999


@dataclass(frozen=True)
class Outputs:
    """The options that say which columns are added, with a property for the name of each."""

    distances: Distances = "all"
    prefix: str = ""
    overwrite: bool = False
    trim: bool = True
    """Whether outliers get a null in place of their nearest cluster."""

    @property
    def cluster(self) -> str:
        return f"{self.prefix}Cluster"

    @property
    def distance(self) -> str:
        return f"{self.prefix}Distance"

    @property
    def cluster_name(self) -> str:
        return f"{self.prefix}ClusterName"

    @property
    def outlier(self) -> str:
        return f"{self.prefix}Outlier"

    @property
    def confidence(self) -> list[str]:
        return [f"{self.prefix}RunnerUp", f"{self.prefix}Margin"]

    def distance_to(self, number: int) -> str:
        """Return the name of the column of distances to one cluster."""
        return f"{self.distance}_{number}"

    def distance_names(self, cluster_ids: Sequence[int]) -> list[str]:
        """Return the names of the distance columns, in order."""
        if self.distances == "none":
            return []
        if self.distances == "nearest":
            return [self.distance]
        return [self.distance, *map(self.distance_to, cluster_ids)]

    def names(self, recipe: Recipe, cluster_ids: Sequence[int], has_names: bool) -> list[str]:
        """Return the names of all the added columns, in order."""
        names = [self.cluster]
        if has_names:
            names.append(self.cluster_name)
        if recipe.trim:
            names.append(self.outlier)
        return names + self.distance_names(cluster_ids)

    def size_faults(self, frame: Frame, k: int) -> Iterator[Fault]:
        """Yield a fault if the distance columns would take too much memory."""
        if (
            self.distances == "all"
            and isinstance(frame, InMemoryFrame)
            and frame.size * k > MOST_CELLS
        ):
            yield Fault(
                f"{frame.size:,} rows by {k:,} distance columns is over the limit of "
                f"{MOST_CELLS:,} cells.",
                'pass distances="nearest".',
            )

    def name_faults(self, frame: Frame, recipe: Recipe, added: list[str]) -> Iterator[Fault]:
        """Yield a fault if adding these columns would replace one that must stay."""
        read = set(recipe.names)
        taken = frame.clashing(added)
        if not taken:
            return
        free = free_prefix(frame)
        if inputs := [name for name in taken if name in read]:
            problem = f"The output would replace {listed(inputs)}, which the clustering reads."
            yield Fault(problem, f'pass prefix="{free}".')
        elif not self.overwrite:
            problem = f"The frame already has {listed(taken)}."
            fix = f'pass prefix="{free}" to keep both, or overwrite=True to replace.'
            yield Fault(problem, fix)
        elif self.cluster in taken and self.cluster_name in self.maybe_stale(frame, recipe, added):
            yield Fault(
                f"{self.cluster_name!r} would no longer match {self.cluster!r}. It is not where "
                "a fit puts it, so it may be your own, and overwrite=True does not drop it.",
                f'drop or rename it, or pass prefix="{free}".',
            )

    def maybe_stale(self, frame: Frame, recipe: Recipe, added: list[str]) -> list[str]:
        """Return the columns that stay when Cluster is replaced, though they may describe it."""
        dropped = self.dropped(frame, recipe, added)
        if self.cluster not in dropped:
            return []
        kept = set(frame.names).difference(dropped, recipe.names)
        runner_up, _ = self.confidence
        return [name for name in (self.cluster_name, self.outlier, runner_up) if name in kept]

    def dropped(self, frame: Frame, recipe: Recipe, added: list[str]) -> Collection[Name]:
        """Return the columns that `overwrite` removes: those added anew, and an earlier fit's."""
        if not self.overwrite:
            return ()
        stale = set(frame.clashing(added))
        if self.cluster in frame.names:  # or else there was no earlier fit
            stale = self._with_earlier_outputs(frame.names, stale)
        return stale - set(recipe.names)

    def _with_earlier_outputs(self, names: list[Name], replaced: set[Name]) -> set[Name]:
        """Return the replaced columns, with the others that an earlier fit wrote.

        A column counts as a fit's only if it has an output's name and follows another output.
        """
        stale = replaced | {self.distance, self.distance_to(1)}.intersection(names)
        left_of = {name: before for before, name in pairwise(names)}
        last = self.cluster
        for name in (self.cluster_name, self.outlier):
            if left_of.get(name) == last:
                stale.add(name)
                last = name
        for number, name in self.numbered_distances(names):
            adjoins = left_of.get(name) in stale and number <= MOST_LIKELY_CLUSTERS
            if adjoins or self.distance_to(number - 1) in stale:
                stale.add(name)
        runner_up, margin = self.confidence
        if left_of.get(runner_up) in stale and left_of.get(margin) == runner_up:
            stale |= {runner_up, margin}
        return stale

    def numbered_distances(self, names: Sequence[Name]) -> list[tuple[int, str]]:
        """Return (n, name) for each name of the form Distance_n, in ascending order."""
        pattern = re.compile(re.escape(self.distance) + r"_([1-9]\d*)")
        matches = (pattern.fullmatch(name) for name in names if isinstance(name, str))
        return sorted((int(match[1]), match[0]) for match in matches if match)


def earlier_outputs(names: Sequence[Name]) -> set[Name]:
    """Return the columns that are named as a fit names its own, under any prefix."""
    texts = {name for name in names if isinstance(name, str)}
    prefixes = {name.removesuffix("Cluster") for name in texts if name.endswith("Cluster")}
    for name in texts:
        if name.endswith("Distance_1") and name.removesuffix("_1") in texts:
            prefixes.add(name.removesuffix("Distance_1"))
    found: set[Name] = set()
    for outputs in (Outputs(prefix=prefix) for prefix in prefixes):
        found |= {outputs.cluster, outputs.cluster_name, outputs.outlier, outputs.distance}
        found.update(name for _, name in outputs.numbered_distances(names))
        if texts.issuperset(outputs.confidence):
            found.update(outputs.confidence)
    return found & texts


def free_prefix(frame: Frame) -> str:
    """Return the first of "km_", "km2_" and so on that starts no column's name."""
    prefixes = ("km_" if number == 1 else f"km{number}_" for number in count(1))
    names = [str(name) for name in frame.names]
    return next(prefix for prefix in prefixes if not any(name.startswith(prefix) for name in names))
