"""How the groups' columns become one table, led by their keys and clusters."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np
from typing_extensions import TypeVar

from kmeans_frames import printing
from kmeans_frames.errors import counted
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.group_model import stacked
from kmeans_frames.results import tables

TableT = TypeVar("TableT", default=Any)
"""The type of a small table: a Polars DataFrame for Polars input, and otherwise a pandas one."""
Part = dict[Name, Any]
"""One group's columns."""


class Layout(NamedTuple, Generic[TableT]):
    fitted: FitState

    @property
    def weighted(self) -> bool:
        return self.fitted.recipe.weights is not None

    @property
    def frame_names(self) -> list[Name]:
        return [*self.fitted.frame.names, *self.fitted.labeller.added]

    def table(self, parts: Sequence[Part], like: Mapping[Name, Name] | None = None) -> TableT:
        """A native frame. `like` gives some of its columns the type of one in the input."""
        by = self.fitted.recipe.by
        # A column that shares a key's name makes way for it.
        types = {f"{name}_" if name in by else name: x for name, x in (like or {}).items()}
        types |= {key: key for key in by}
        table: TableT = self.fitted.frame.template.table(self._stacked(parts), types)
        return table

    def by_cluster(
        self,
        parts: Sequence[Part],
        like: Mapping[Name, Name] | None = None,
        clusters: Sequence[Any] | None = None,
    ) -> TableT:
        """The same, for parts with a row for each cluster, or for each of those positions."""
        fits = self.fitted.fits
        leads = map(self._lead, fits, clusters or [slice(None)] * len(fits))
        return self.table([lead | part for lead, part in zip(leads, parts, strict=True)], like)

    def page(self, notes: Sequence[str]) -> printing.Page:
        fits = self.fitted.fits
        rows = counted(int(sum(fit.tally.rows.sum() for fit in fits)), "row")
        clusters = counted(self.fitted.labeller.model.k, "cluster")
        if self.fitted.recipe.by:
            is_auto = self.fitted.labeller.model.asked == "auto"
            varies = is_auto and len({len(fit.tally.rows) for fit in fits}) > 1
            clusters = f"{'up to ' * varies}{clusters} in each of {counted(len(fits), 'group')}"
        cost = printing.figure(sum(fit.tally.cost for fit in fits))
        logs, parts = logged_columns(self.fitted), []
        for fit in fits:
            centroids = {f"{x}*" if x in logs else x: y for x, y in fit.model.printed.items()}
            size = "Size_" if "Size" in centroids else "Size"
            sizes = tables.summary(fit, self.weighted)["Size"]
            parts.append({**self._lead(fit, slice(None)), size: sizes, **centroids})
        title = f"k-means: {rows}, {clusters}, cost {cost}"
        return printing.Page(title, self._stacked(parts), notes)

    def _lead(self, fit: GroupFit, clusters: Any) -> Part:
        labeller, places = self.fitted.labeller, np.arange(len(fit.tally.rows))[clusters]
        return {
            name: [values[x] for x in places] if isinstance(values, list) else values[places]
            for name, values in labeller.model.cluster_columns(
                fit.model, labeller.outputs.prefix
            ).items()
        }

    def _stacked(self, parts: Sequence[Part]) -> Part:
        keys = [fit.model.key for fit in self.fitted.fits]
        return stacked(self.fitted.recipe.by, list(zip(keys, parts, strict=True)))


def logged_columns(fitted: FitState) -> set[Name]:
    """Those whose centroids are means of logs. A median is the same on either scale."""
    features = (part for fit in fitted.fits for part in fit.model.encoder.features)
    has_means = fitted.recipe.metric.center == "mean"
    return {
        part.name
        for part in features
        if has_means and isinstance(part, NumericFeature) and part.log
    }
