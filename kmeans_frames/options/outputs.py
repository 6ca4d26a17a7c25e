"""The columns that are added to a frame, and those that make way for them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Literal

from kmeans_frames.errors import Fault, listed
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.frames.frame import Eager, Frame

Distances = Literal["all", "nearest", "none"]
MOST_CELLS = 10**9
# A greater number in a column's name is more likely a year.
FAR_NUMBER = 999


@dataclass(frozen=True)
class Outputs:
    """The checked options that concern output."""

    distances: Distances = "all"
    prefix: str = ""
    overwrite: bool = False
    trim: bool = True
    """Whether outliers get no cluster."""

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

    def distance_names(self, cluster_ids: Sequence[int]) -> list[str]:
        to_each = [f"{self.distance}_{number}" for number in cluster_ids if self.distances == "all"]
        return [] if self.distances == "none" else [self.distance, *to_each]

    def names(self, recipe: Recipe, cluster_ids: Sequence[int], has_names: bool) -> list[str]:
        """All the added columns, in order."""
        flags = [self.cluster_name] * has_names + [self.outlier] * bool(recipe.trim)
        return [self.cluster, *flags, *self.distance_names(cluster_ids)]

    def size_faults(self, frame: Frame, k: int) -> Iterator[Fault]:
        if self.distances == "all" and isinstance(frame, Eager) and frame.size * k > MOST_CELLS:
            yield Fault(
                f"{frame.size:,} rows by {k:,} distance columns is over the limit of "
                f"{MOST_CELLS:,} cells.",
                'pass distances="nearest".',
            )

    def name_faults(self, frame: Frame, recipe: Recipe, added: list[str]) -> Iterator[Fault]:
        present, read = set(frame.names), set(recipe.names)
        taken = [name for name in added if name in present]
        free = free_prefix(frame)
        if inputs := [name for name in taken if name in read]:
            problem = f"The output would replace {listed(inputs)}, which the clustering reads."
            yield Fault(problem, f'pass prefix="{free}".')
        elif taken and not self.overwrite:
            problem = f"The frame already has {listed(taken)}."
            yield Fault(
                problem, f'pass prefix="{free}" to keep both, or overwrite=True to replace.'
            )
        elif self.cluster in taken and self.cluster_name in self.doubtful(frame, recipe, added):
            yield Fault(
                f"{self.cluster_name!r} would no longer match {self.cluster!r}. It is not where "
                "a fit puts it, so it may be your own, and overwrite=True does not drop it.",
                f'drop or rename it, or pass prefix="{free}".',
            )

    def doubtful(self, frame: Frame, recipe: Recipe, added: list[str]) -> list[str]:
        """The columns that outlive a replaced Cluster, though its fit may have written them."""
        dropped = self.dropped(frame, recipe, added)
        kept = set(frame.names).difference(dropped, recipe.names) if self.cluster in dropped else ()
        return [x for x in (self.cluster_name, self.outlier, self.confidence[0]) if x in kept]

    def dropped(self, frame: Frame, recipe: Recipe, added: list[str]) -> Collection[Name]:
        """The columns to be replaced, and the stale ones of an earlier fit."""
        if not self.overwrite:
            return ()
        present = set(frame.names)
        stale = present.intersection(added)
        if self.cluster in present:  # or else there was no earlier fit
            stale |= present & {self.distance, f"{self.distance}_1"}
            # A name alone does not show that we wrote a column, but following one of ours does.
            to_the_left = {name: before for before, name in pairwise(frame.names)}
            last = self.cluster
            for name in (self.cluster_name, self.outlier):
                if to_the_left.get(name) == last:
                    stale.add(last := name)
            for number, name in self._numbered(frame):
                adjoins = to_the_left.get(name) in stale and number <= FAR_NUMBER
                if adjoins or f"{self.distance}_{number - 1}" in stale:
                    stale.add(name)
            runner_up, margin = self.confidence
            if to_the_left.get(runner_up) in stale and to_the_left.get(margin) == runner_up:
                stale |= {runner_up, margin}
        return stale - set(recipe.names)

    def _numbered(self, frame: Frame) -> list[tuple[int, str]]:
        pattern = re.compile(re.escape(self.distance) + r"_([1-9]\d*)")
        matches = (pattern.fullmatch(name) for name in frame.names if isinstance(name, str))
        return sorted((int(match[1]), match[0]) for match in matches if match)


def free_prefix(frame: Frame) -> str:
    prefixes = ("km_" if number == 1 else f"km{number}_" for number in count(1))
    return next(x for x in prefixes if not any(str(name).startswith(x) for name in frame.names))
