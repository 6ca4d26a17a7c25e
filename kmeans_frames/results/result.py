"""What `fit` and `evaluate` return."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, overload

from typing_extensions import TypeVar

from kmeans_frames import files, printing
from kmeans_frames.analysis.confidence import with_margins
from kmeans_frames.analysis.examples import examples
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.notebook import show_in_full
from kmeans_frames.model.model import Model
from kmeans_frames.results import arguments, notes, tables
from kmeans_frames.results.arguments import NO_GROUP
from kmeans_frames.results.drift import drift
from kmeans_frames.results.group_view import GroupView, map_views, resampling
from kmeans_frames.results.plots import charts, clusters
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.profile_table import profile_table
from kmeans_frames.results.report import ReportPage, report_page
from kmeans_frames.results.tables import TableT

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

    def __init__(self, frame: FrameT, state: FitState) -> None:
        self.frame = frame
        self._state = state

    @cached_property
    def centroids(self) -> TableT:
        """A row for each cluster: its number and its centre, in the columns' own units."""
        fits = self._state.all_fits
        features = fits[0].model.encoder.features
        like = {feature.name: feature.name for feature in features if feature.has_levels}
        return self._cluster_table(fits, (fit.model.centroids for fit in fits), like)

    @cached_property
    def model(self) -> Model:
        """The model, to predict with or to save."""
        return Model(self._state.model)

    @property
    def cost(self) -> float:
        """The objective over all rows: for Euclidean, the weighted sum of Distance squared."""
        return math.fsum(fit.tally.cost for fit in self._state.all_fits)

    @property
    def converged(self) -> bool:
        """Whether Lloyd ended because no row moved, in every group."""
        return not any(fit.clustering.stopped for fit in self._state.all_fits)

    @property
    def iterations(self) -> int:
        """Lloyd's iterations on all rows, in the group that took most. An evaluation takes none."""
        return max(len(fit.clustering.moved) for fit in self._state.all_fits)

    @cached_property
    def history(self) -> TableT:
        """A row for each iteration: the rows that it Moved, and the Cost at its centroids."""
        with thread_pool():
            return self._table(tables.histories(self._state))

    @cached_property
    def drift(self) -> TableT | None:
        """How far each cluster's centre Moved from an earlier model's, with its radii and shares.

        That model is the one given to `evaluate`, or as `init` or `align_to`. None without one.
        """
        earlier, fits = self._state.options.earlier, self._state.all_fits
        if earlier is None:
            return None
        return self._cluster_table(fits, (drift(fit, earlier) for fit in fits))

    def named(self, names: Mapping[Any, str | None]) -> "Result[FrameT, TableT]":
        """Return the result with these clusters named, as in {1: "Savers"}. Its model keeps them.

        With `by`, a key may also be (group, cluster). None takes a name away.
        """
        state = self._state.named(names)
        with thread_pool():
            return Result(state.labelled(), state)

    def summary(self) -> TableT:
        """Return each cluster's Size, Share, Cost, MeanDistance and MaxDistance, all weighted."""
        fits = self._state.all_fits
        return self._cluster_table(fits, (tables.summary(self._state, fit) for fit in fits))

    def scores(self) -> TableT:
        """Return each fit's Cost, Explained, Silhouette, CalinskiHarabasz, DaviesBouldin...

        The silhouette is exact up to 10,000 rows, and from a sample of every cluster above that.
        """
        with thread_pool():
            return self._table(self._state.map_groups(tables.scores))

    def profile(self, columns: Any = None) -> TableT:
        """Return a row for each cluster and column or level, the most distinctive first.

        `columns` are those clustered unless given, and may be any others. Their Difference is as
        the fit saw them, and the other figures are in their own units, with gaps left out.
        Of sparse columns, each cluster has only its ten top terms, unless others are given.
        """
        names = arguments.column_names(self._state, columns)
        if self._state.recipe.is_sparse and not names:
            with thread_pool():
                return self._table(self._state.map_groups(tables.terms))
        names = names or self._state.recipe.columns
        with thread_pool():
            by_group = map_views(self._state, lambda view: view.traits(names), names)
        table: TableT = profile_table(self._state, by_group)
        return table

    def examples(self, n: int = 5) -> TableT:
        """Return the `n` rows nearest each centroid, nearest first, with the columns of `frame`."""
        n = arguments.positive_integer(self._state, "n", n, example=5)
        with thread_pool():
            rows: TableT = examples(self._state, n)
        return rows

    def confidence(self) -> FrameT:
        """Return `frame` with each row's nearest other cluster, RunnerUp, and its Margin over that.

        The margin is 1 - Distance / the runner-up's distance: 0 on a border, and 1 on a centroid.
        """
        with thread_pool():
            frame: FrameT = with_margins(self._state)
        return frame

    def stability(self, runs: int = 50) -> TableT:
        """Return each cluster's mean Jaccard overlap with its best match, over bootstrap refits."""
        runs = arguments.positive_integer(self._state, "runs", runs, example=50)
        with resampling(self._state, runs * len(self._state.fits)):
            overlaps = map_views(self._state, lambda view: view.stability(runs))
        return self._cluster_table(self._state.fits, ({"Stability": means} for means in overlaps))

    def rules(self, n: int | None = None, *, dialect: str | None = None) -> TableT:
        """Return at most `n` rules, by default 2k, that divide the rows and reach every cluster.

        Each runs in pandas' `query`; or in SQL, given one of `Model.to_sql`'s dialects. Purity is
        the share of its rows that are in its cluster, and Coverage its share of the cluster.
        """
        most = arguments.rule_count(self._state, n)
        write = arguments.rule_writer(self._state, dialect)
        with thread_pool():
            by_group = map_views(self._state, lambda view: view.rules(most))
            table = self._table(
                tables.rules(self._state, fit, rules, write)
                for fit, rules in zip(self._state.fits, by_group, strict=True)
            )
        show_in_full(table)
        return table

    def plot(
        self, x: Name = None, y: Name = None, *, group: Any = NO_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the rows, coloured by cluster, and the centroids; return the axes.

        Without `x` and `y`, more than two columns are shown by their principal components.
        After a fit with `by`, `group` is the key to draw. About 10,000 rows are drawn at most.
        """
        names = arguments.axis_names(self._state, x, y)
        with thread_pool():
            return clusters.draw(self._view(group, names), names, partial(axes_or_new, ax))

    def plot_profile(
        self, columns: Any = None, *, group: Any = NO_GROUP, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the profile's standardised differences as a heat map; return the axes."""
        names = arguments.column_names(self._state, columns)
        names = names or arguments.plotted_columns(self._state)
        with thread_pool():
            view = self._view(group, names)
            return charts.draw_profile(view, names, partial(axes_or_new, ax))

    def plot_confidence(self, *, group: Any = NO_GROUP, ax: "Axes | None" = None) -> "Axes":
        """Draw each cluster's margins in order; return the axes."""
        with thread_pool():
            return charts.draw_margins(self._view(group), partial(axes_or_new, ax))

    def report(
        self,
        path: files.File | None = None,
        *,
        title: str | None = None,
        columns: Any = None,
        group: Any = NO_GROUP,
    ) -> ReportPage:
        """Return one self-contained HTML page that explains the clusters to someone else.

        The page is a string, which a notebook shows inline.

        Args:
            path: A file to write it to, atomically; or an open file or a buffer.
            title: Its heading.
            columns: Columns to describe that were not clustered, such as churn or region.
                One of free text gives each cluster's typical rows.
            group: After a fit with `by`, the key of the one group to cover, and not all.
        """
        groups = arguments.reported_groups(self._state, group)
        names = arguments.column_names(self._state, columns)
        target = None if path is None else files.resolve(path)
        if isinstance(target, Path):
            files.check_writable(target)  # before the slow work
        page = report_page(self._state, groups, arguments.title(title), names)
        if target is not None:
            files.write(target, page)
        return page

    @overload
    def __iter__(self: "Result[FrameT, FrameT]") -> Iterator[FrameT]: ...
    @overload
    def __iter__(self) -> Iterator[Any]: ...
    def __iter__(self) -> Iterator[Any]:
        return iter((self.frame, self.centroids))

    if not TYPE_CHECKING:  # type checkers should go on reporting these themselves

        def __getattr__(self, name):
            if not name.startswith("_"):
                columns = [*self._state.frame.names, *self._state.labeller.added]
                if name in columns or hasattr(type(self.frame), name):
                    raise AttributeError(f"A Result is not a frame. Use result.frame.{name}")
            raise AttributeError(f"A Result has no attribute {name!r}.", name=name, obj=self)

        def __getitem__(self, key):
            use = "frame, centroids = result" if isinstance(key, int) else f"result.frame[{key!r}]"
            raise TypeError(f"A Result is not a frame or a tuple. Use {use}")

    def _table(self, parts: Iterable[tables.Part]) -> TableT:
        """Return one frame, given a part for each group that has rows."""
        table: TableT = tables.to_frame(self._state, self._state.fits, parts)
        return table

    def _cluster_table(
        self,
        fits: Sequence[GroupFit],
        parts: Iterable[tables.Part],
        like: Mapping[Name, Name] | None = None,
    ) -> TableT:
        """Return one frame with a row for each cluster of these groups, led by its number."""
        numbered = [
            tables.cluster_columns(self._state, fit) | part
            for fit, part in zip(fits, parts, strict=True)
        ]
        table: TableT = tables.to_frame(self._state, fits, numbered, like)
        return table

    def _view(self, group: Any, extras: tuple[Name, ...] = ()) -> GroupView:
        """Return the view of the group with this key, whose rows hold these columns too."""
        index = arguments.group_position(self._state, group)
        return map_views(self._state, lambda view: view, extras, only=[index])[0]

    def _page(self) -> printing.Page:
        table = tables.printed(self._state)
        return printing.Page(notes.title(self._state), table, list(notes.notes_on(self._state)))
