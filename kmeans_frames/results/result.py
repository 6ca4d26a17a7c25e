"""What a fit returns."""

import math
import os
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, overload

from typing_extensions import TypeVar

from kmeans_frames import printing
from kmeans_frames.analysis.confidence import with_margins
from kmeans_frames.analysis.examples import examples
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.model.model import Model
from kmeans_frames.results import arguments, tables
from kmeans_frames.results.arguments import NO_GROUP
from kmeans_frames.results.group_view import GroupView, resampling, views_of
from kmeans_frames.results.layout import Layout, TableT
from kmeans_frames.results.notes import notes_on
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.profile_table import ProfileTable
from kmeans_frames.results.report.page import write_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FrameT = TypeVar("FrameT", default=Any)
"""The type of the frame that was passed in."""


class Result(printing.Printable, Generic[FrameT, TableT]):
    """A clustering. It unpacks into `frame, centroids`.

    Its tables are frames of the input's library, and start with the `by` keys, if any.
    """

    frame: FrameT
    """The input, then Cluster, Distance and Distance_1 to Distance_k."""

    def __init__(self, frame: FrameT, fitted: FitState) -> None:
        self.frame = frame
        self._fitted = fitted
        self._layout: Layout[TableT] = Layout(fitted)

    @cached_property
    def centroids(self) -> TableT:
        """A row for each cluster: its number and its centre, in the columns' own units."""
        recipe = self._fitted.recipe
        typed = {x: x for x in (*recipe.of_kind("categorical"), *recipe.of_kind("ordinal"))}
        return self._layout.by_cluster([fit.model.centroids for fit in self._fitted.fits], typed)

    @cached_property
    def model(self) -> Model:
        """What `predict` needs, and what can be saved."""
        return Model(self._fitted.labeller.model)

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
    def history(self) -> TableT:
        """A row for each iteration: the rows that it Moved, and the Cost at its centroids."""
        with thread_pool():
            return self._layout.table(list(tables.histories(self._fitted)))

    @cached_property
    def drift(self) -> TableT | None:
        """How far each centroid Moved from that in `init` or `align_to`, beside its Radius.

        It also has each cluster's ShareBefore and ShareAfter. None if the fit had neither option.
        """
        if (earlier := self._fitted.options.earlier) is None:
            return None
        return self._layout.by_cluster([tables.drift(fit, earlier) for fit in self._fitted.fits])

    def named(self, names: Mapping[Any, str | None]) -> "Result[FrameT, TableT]":
        """The same result with these clusters named, such as {1: "Savers"}. Its model keeps them.

        With `by`, a key may also be (group, cluster). None takes a name away.
        """
        fitted = self._fitted.named(names)
        with thread_pool():
            return Result(fitted.labelled(), fitted)

    def summary(self) -> TableT:
        """A row for each cluster: Size, Share, Cost, MeanDistance and MaxDistance, all weighted."""
        parts = [tables.summary(fit, self._layout.weighted) for fit in self._fitted.fits]
        return self._layout.by_cluster(parts)

    def scores(self) -> TableT:
        """A row for each fit: Cost, Explained, Silhouette, CalinskiHarabasz, DaviesBouldin...

        The silhouette is exact up to 10,000 rows, and from a sample of every cluster above that.
        """
        with thread_pool():
            parts = [tables.scores(self._fitted, *pair) for pair in self._fitted.groups()]
        return self._layout.table(parts)

    def profile(self, columns: Any = None) -> TableT:
        """A row for each cluster and column or level, the most distinctive first.

        `columns` are those clustered unless given, and may be any others. Their Difference is as
        the fit saw them, and the other figures are in their own units, with gaps left out.
        """
        names = arguments.names(self._fitted, columns) or self._fitted.recipe.columns
        with thread_pool():
            traits = [view.traits(names) for view in views_of(self._fitted, names)]
        table = ProfileTable([x for each in traits for x in each], self._fitted.frame.template)
        clusters, parts = zip(*map(table.rows, traits), strict=True)
        return self._layout.by_cluster(parts, table.like, clusters)

    def examples(self, n: int = 5) -> TableT:
        """The `n` rows nearest each centroid, nearest first, with the columns of `frame`."""
        with thread_pool():
            rows: TableT = examples(self._fitted, arguments.whole(self._fitted, "n", n, example=5))
        return rows

    def confidence(self) -> FrameT:
        """`frame`, with each row's nearest other cluster as RunnerUp, and its Margin over that.

        The margin is 1 - Distance / the runner-up's distance: 0 on a border, and 1 on a centroid.
        """
        with thread_pool():
            frame: FrameT = with_margins(self._fitted)
        return frame

    def stability(self, runs: int = 50) -> TableT:
        """Each cluster's mean Jaccard overlap with its best match, over bootstrap refits."""
        runs = arguments.whole(self._fitted, "runs", runs, example=50)
        with resampling(self._fitted, runs * len(self._fitted.fits)):
            overlaps = [view.stability(runs) for view in views_of(self._fitted)]
        return self._layout.by_cluster([{"Stability": each} for each in overlaps])

    def rules(self, n: int | None = None) -> TableT:
        """At most `n` rules, by default 2k, that divide the rows and reach every cluster.

        Each runs in pandas' `query`. Purity is the share of its rows that are in its cluster, and
        Coverage the share of the cluster that it takes in.
        """
        most = arguments.rule_count(self._fitted, n)
        with thread_pool():
            found = [(view.fit, view.rules(most)) for view in views_of(self._fitted)]
        parts = [tables.rules(fit, rules, self._layout.weighted) for fit, rules in found]
        clusters = [[rule.cluster for rule in rules] for _, rules in found]
        return self._layout.by_cluster(parts, clusters=clusters)

    def plot(
        self, x: Name = None, y: Name = None, *, group: Any = NO_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the rows, coloured by cluster, and the centroids; return the axes.

        Without `x` and `y`, more than two columns are shown by their principal components.
        After a fit with `by`, `group` is the key to draw. About 10,000 rows are drawn at most.
        """
        names = arguments.axes(self._fitted, x, y)
        with thread_pool():
            return self._view(group, names).plot(names, partial(axes_or_new, ax))

    def plot_profile(
        self, columns: Any = None, *, group: Any = NO_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the profile's standardised differences as a heat map; return the axes."""
        names = arguments.names(self._fitted, columns) or self._fitted.recipe.columns
        with thread_pool():
            return self._view(group, names).plot_profile(names, partial(axes_or_new, ax))

    def plot_confidence(self, *, group: Any = NO_GROUP, ax: "Axes | None" = None) -> "Axes":
        """Draw each cluster's margins in order; return the axes."""
        with thread_pool():
            return self._view(group).plot_confidence(partial(axes_or_new, ax))

    def report(self, path: str | os.PathLike[str], *, group: Any = NO_GROUP) -> None:
        """Write one self-contained HTML page that explains the clusters to someone else.

        After a fit with `by`, it covers every group, or the one whose key is `group`.
        """
        places = arguments.reported_groups(self._fitted, group)
        write_report(self._fitted, places, Path(path).expanduser())

    @overload
    def __iter__(self: "Result[FrameT, FrameT]") -> Iterator[FrameT]: ...
    @overload
    def __iter__(self) -> Iterator[Any]: ...
    def __iter__(self) -> Iterator[Any]:
        return iter((self.frame, self.centroids))

    if not TYPE_CHECKING:  # type checkers should go on reporting these themselves

        def __getattr__(self, name):
            if not name.startswith("_") and (
                hasattr(type(self.__dict__.get("frame")), name) or name in self._layout.frame_names
            ):
                raise AttributeError(f"A Result is not a frame. Use result.frame.{name}")
            raise AttributeError(f"A Result has no attribute {name!r}.", name=name, obj=self)

        def __getitem__(self, key):
            use = "frame, centroids = result" if isinstance(key, int) else f"result.frame[{key!r}]"
            raise TypeError(f"A Result is not a frame or a tuple. Use {use}")

    def _view(self, group: Any, extras: tuple[Name, ...] = ()) -> GroupView:
        place = arguments.group(self._fitted, group)
        return views_of(self._fitted, extras)[place]

    def _page(self) -> printing.Page:
        return self._layout.page(list(notes_on(self._fitted)))
