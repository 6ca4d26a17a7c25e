"""What a fit returns."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.picking import pick
from kmeans_frames.analysis.profile import Trait, profile_columns, traits_of
from kmeans_frames.analysis.scatter import scatter
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import Table
from kmeans_frames.engine import backend
from kmeans_frames.engine.threads import threads
from kmeans_frames.errors import Fault, KMeansError, counted, listed, quoted, refuse
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.group_model import group_name, stacked
from kmeans_frames.model.model import Model
from kmeans_frames.options.checker import Checker
from kmeans_frames.results import tables
from kmeans_frames.results.notes import notes_on
from kmeans_frames.results.plots import clusters
from kmeans_frames.results.plots.style import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FrameT = TypeVar("FrameT")
SmallFrame = Any
"""An eager frame of the input's library: Polars for a LazyFrame, and pandas for Dask."""

ONLY_GROUP: Any = ...


class Result(printing.Printable, Generic[FrameT]):
    """A clustering. It unpacks into `frame, centroids`.

    Its tables are frames of the input's library, and start with the `by` keys, if any.
    """

    frame: FrameT
    """The input, then Cluster, Distance and Distance_1 to Distance_k."""

    def __init__(self, frame: FrameT, fitted: FitState) -> None:
        self.frame, self._fitted = frame, fitted

    @cached_property
    def centroids(self) -> SmallFrame:
        """A row for each cluster: its number and its centre, in the columns' own units."""
        recipe, template = self._fitted.recipe, self._fitted.frame.template
        prefix = self._fitted.labeller.outputs.prefix
        parts = [self.model.cluster_columns(x, prefix) | x.centroids for x in self.model.groups]
        typed = (*recipe.by, *recipe.of_kind("categorical"), *recipe.of_kind("ordinal"))
        return template.table(self._stacked(parts), typed)

    @property
    def model(self) -> Model:
        """What `predict` needs, and what can be saved."""
        return self._fitted.labeller.model

    @property
    def cost(self) -> float:
        """The objective over all rows: for Euclidean, the weighted sum of Distance squared."""
        return math.fsum(fit.tally.cost for fit in self._fitted.fits)

    @property
    def converged(self) -> bool:
        """Whether Lloyd ended because no row moved, in every group."""
        return not any(fit.clustering.stopped for fit in self._fitted.fits)

    @property
    def iterations(self) -> int:
        """Lloyd's iterations on all rows, in the group that took most."""
        return max(len(fit.clustering.moved) for fit in self._fitted.fits)

    @cached_property
    def history(self) -> SmallFrame:
        """A row for each iteration: the rows that it Moved, and the Cost at its centroids."""
        with threads():
            return self._table(list(tables.histories(self._fitted)))

    @cached_property
    def drift(self) -> SmallFrame | None:
        """How far each centroid Moved from that in `init` or `align_to`, beside its Radius.

        None if the fit had neither.
        """
        earlier = self._fitted.options.earlier
        return self._by_cluster(lambda fit: tables.drift(fit, earlier)) if earlier else None

    def summary(self) -> SmallFrame:
        """A row for each cluster: Size, Share, Cost, MeanDistance and MaxDistance, all weighted."""
        return self._by_cluster(self._summary)

    def scores(self) -> SmallFrame:
        """A row for each fit: Cost, Explained, Silhouette, CalinskiHarabasz, DaviesBouldin...

        The silhouette is exact up to 10,000 rows, and from a sample of every cluster above that.
        """
        with threads():
            return self._table(
                [tables.scores(self._fitted, *pair) for pair in self._fitted.groups()]
            )

    def profile(self, columns: Any = None) -> SmallFrame:
        """A row for each cluster and column or level, the most distinctive first.

        `columns` are those clustered unless given, and may be any others. Gaps are left out.
        """
        names = self._names(columns) or self._fitted.recipe.columns
        with threads():
            parts = [
                profile_columns(self._cluster, fit.model.cluster_ids, _traits(fit, group, names))
                for fit, group in self._fitted.groups(names)
            ]
        return self._table(parts)

    def examples(self, n: int = 5) -> SmallFrame:
        """The `n` rows nearest each centroid, nearest first, with the columns of `frame`."""
        fitted, check = self._fitted, Checker(self._fitted.frame)
        n = check.whole("n", n, example=5)
        refuse(check.faults)
        quotas = np.full(sum(len(fit.tally.rows) for fit in fitted.fits), n)
        with threads():
            return fitted.labeller.attach(
                pick(fitted, fitted.frame.names, quotas, typical=True).frame
            )

    def plot(
        self, x: Name = None, y: Name = None, *, group: Any = ONLY_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the rows, coloured by cluster, and the centroids; return the axes.

        Without `x` and `y`, more than two columns are shown by their principal components.
        After a fit with `by`, `group` is the key to draw. About 10,000 rows are drawn at most.
        """
        place, title = self._group(group)
        with threads():
            layout = scatter(self._fitted, place, self._names(x) + self._names(y))
        return clusters.clusters(layout, title, axes_or_new(ax))

    def plot_profile(
        self, columns: Any = None, *, group: Any = ONLY_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the profile's standardised differences as a heat map; return the axes."""
        place, title = self._group(group)
        names = self._names(columns) or self._fitted.recipe.columns
        with threads():
            fit, rows = self._fitted.groups(names)[place]
            return clusters.profile(_traits(fit, rows, names), fit.model.cluster_ids, title, ax)

    def __getstate__(self) -> dict[str, Any]:
        # Tables are made again, since pickle would lose the mark on centroids that need a model.
        return {"frame": self.frame, "_fitted": self._fitted}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.frame, self.centroids))

    if not TYPE_CHECKING:  # type checkers should go on reporting these themselves

        def __getattr__(self, name):
            frame = self.__dict__.get("frame")
            if not name.startswith("_") and (
                hasattr(type(frame), name) or name in self._frame_names
            ):
                raise AttributeError(f"A Result is not a frame. Use result.frame.{name}")
            raise AttributeError(f"A Result has no attribute {name!r}.", name=name, obj=self)

        def __getitem__(self, key):
            use = "frame, centroids = result" if isinstance(key, int) else f"result.frame[{key!r}]"
            raise TypeError(f"A Result is not a frame or a tuple. Use {use}")

    @property
    def _frame_names(self) -> list[Name]:
        return [
            *self._fitted.frame.names,
            *self._fitted.labeller.added,
        ]

    @property
    def _cluster(self) -> str:
        return self._fitted.labeller.outputs.cluster

    def _summary(self, fit: GroupFit) -> dict[Name, Any]:
        return tables.summary(fit, weighted=self._fitted.recipe.weights is not None)

    def _stacked(self, parts: list[dict[Name, Any]]) -> dict[Name, Any]:
        keys = [fit.model.key for fit in self._fitted.fits]
        return stacked(self._fitted.recipe.by, list(zip(keys, parts, strict=True)))

    def _table(self, parts: list[dict[Name, Any]]) -> SmallFrame:
        return self._fitted.frame.template.table(self._stacked(parts), self._fitted.recipe.by)

    def _by_cluster(self, columns: Callable[[GroupFit], dict[Name, Any]]) -> SmallFrame:
        fits = self._fitted.fits
        return self._table([{self._cluster: fit.model.cluster_ids, **columns(fit)} for fit in fits])

    def _names(self, choice: Any) -> tuple[Name, ...]:
        check = Checker(self._fitted.frame)
        names = check.names("columns", choice)
        refuse(check.faults)
        return names

    def _group(self, key: Any) -> tuple[int, str]:
        """The position and the title of the group that a plot is of."""
        by, everyone = self._fitted.recipe.by, self.model.groups
        if key is ONLY_GROUP:
            found = everyone[0] if len(everyone) == 1 else None
        elif by:
            parts = key if isinstance(key, tuple | list) else [key]
            found = self.model.find(tuple(None if _is_nan(part) else part for part in parts))
        else:
            raise KMeansError(Fault("group= needs a fit that was made with by=.", "leave it out."))
        if found is None:
            keys = [part.key if len(by) > 1 else part.key[0] for part in everyone]
            problem = f"A plot shows one group, and the groups are {listed(keys)}."
            raise KMeansError(Fault(problem, f"pass group={quoted(keys[0])}."))
        return everyone.index(found), group_name(by, found.key)

    def _page(self) -> printing.Page:
        fits = self._fitted.fits
        rows = counted(int(sum(fit.tally.rows.sum() for fit in fits)), "row")
        groups = f" in each of {counted(len(fits), 'group')}" * bool(self._fitted.recipe.by)
        title = f"k-means: {rows}, {counted(self.model.k, 'cluster')}{groups}"
        parts = []
        for fit in fits:
            centroids = fit.model.printed
            name, sizes = "Size_" if "Size" in centroids else "Size", self._summary(fit)["Size"]
            parts.append({self._cluster: fit.model.cluster_ids, name: sizes, **centroids})
        title += f", cost {printing.figure(self.cost)}"
        return printing.Page(title, self._stacked(parts), list(notes_on(self._fitted)))


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _traits(fit: GroupFit, group: Group, names: tuple[Name, ...]) -> list[list[Trait]]:
    rows = group.rows.with_weight() if isinstance(group.rows, Table) else group.rows
    backend.expect(group.size, group.space.width, len(fit.tally.rows), passes=1)
    return traits_of(rows, fit.model, names)
