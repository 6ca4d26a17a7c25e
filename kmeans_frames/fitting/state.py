"""What a `Result` keeps of a fit or an evaluation, from which its tables and plots are made."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, cast

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment
from kmeans_frames.engine.finish import Clustering
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import Tally
from kmeans_frames.errors import Fault, KMeansError, listed, refuse
from kmeans_frames.features.levels import Key
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.labelling import Labeller, Outcome, map_assigned
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.frames.frame import Frame, InMemoryFrame, Stream
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Batch
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.streamed import Fingerprint, Streamed, scan_groups, source_changed
from kmeans_frames.validation.value_faults import checked


class ChosenK(NamedTuple):
    """What k="auto" took for a group."""

    k: int
    """As `choose_k` gives it, without the clusters for strays."""
    verdict: str
    beyond: int | None
    """A k too large to be tried, which may be better."""
    start: Array | None = None
    """If there are strays: the k centroids of the other rows, and then theirs."""


class GroupFit(NamedTuple):
    """The outcome of one group's fit. A fit without `by` has one group."""

    model: GroupModel
    clustering: Clustering
    tally: Tally
    chosen: ChosenK | None = None
    centers: Array | None = None
    """In an evaluation, those of each cluster's rows. A cluster with none has its centroid."""

    def without_empty_clusters(self) -> "GroupFit":
        """Return the same fit without its empty clusters. Every row stays where it was."""
        tally, tied_rows = self.tally, self.clustering.tied_rows
        kept = tally.rows > 0
        if kept.all():
            return self
        by_cluster = ("masses", "rows", "costs", "distances", "farthest", "sums")
        tied_rows = tied_rows._replace(labels=(kept.cumsum() - 1)[tied_rows.labels])
        return self._replace(
            model=self.model.only(kept),
            clustering=self.clustering._replace(tied_rows=tied_rows),
            tally=tally._replace(**{name: getattr(tally, name)[kept] for name in by_cluster}),
            centers=None if self.centers is None else self.centers[kept],
        )

    def group_of(self, rows: Tables) -> Group:
        """Return the group that was fitted, given its rows."""
        return Group(self.model.key, rows, self.model.encoder, self.tally.rows_with_outliers)

    def map_assigned(
        self, work: Callable[[Table, Points, Assignment], Outcome], table: Table
    ) -> list[Outcome]:
        """Return `work` of each block of these of the fit's rows, assigned as in its frame."""
        return map_assigned(work, self.model, table, self.clustering.tied_rows)

    def labels(self, table: Table) -> Array:
        """Return the cluster, counted from 0, or OUTLIER, of each of these of the fit's rows."""
        return np.concatenate(self.map_assigned(lambda _, __, found: found.labels, table))


@dataclass(frozen=True, kw_only=True)
class FitState:
    """A finished fit or evaluation. It keeps no encoded rows: analyses read the frame again."""

    frame: Frame
    labeller: Labeller
    options: Options
    report: Report
    all_fits: list[GroupFit]
    """One for each of the model's groups, with all of its clusters."""
    fingerprint: Fingerprint | None
    """Of the rows, if the frame is a stream."""
    is_evaluation: bool = False
    """Whether these are new rows, under the model in `options.start`."""
    warnings: Sequence[str] = ()
    """An evaluation's signs of a broken feed."""

    @classmethod
    def of(
        cls, loaded: Loaded, options: Options, labeller: Labeller, fits: Iterable[GroupFit]
    ) -> Self:
        """Return the state of a finished fit, less the encoded rows that its clusterings hold."""
        return cls(
            frame=loaded.frame,
            labeller=labeller,
            options=replace(options, schema=None),  # the user's checks may not pickle
            report=loaded.report,
            all_fits=[
                fit._replace(clustering=fit.clustering._replace(blocks=(), labels=None))
                for fit in fits
            ],
            fingerprint=loaded.fingerprint,
        )

    @property
    def model(self) -> FittedModel:
        return self.labeller.model

    @property
    def recipe(self) -> Recipe:
        """The model's, as these rows were read."""
        return self.labeller.reader.recipe

    @property
    def has_clustered_rows(self) -> bool:
        return any(fit.tally.rows.any() for fit in self.all_fits)

    @cached_property
    def fits(self) -> list[GroupFit]:
        """The groups and clusters that have rows, which are all that an analysis need consider."""
        if not self.has_clustered_rows:
            problem = "Every row is an outlier, so there are no clusters to describe."
            raise KMeansError(Fault(problem, "check where the rows came from, or fit afresh."))
        return [fit.without_empty_clusters() for fit in self.all_fits if fit.tally.rows.any()]

    def map_groups(
        self,
        work: Callable[["FitState", GroupFit, Group], Outcome],
        extras: tuple[Name, ...] = (),
        only: Sequence[int] | None = None,
    ) -> list[Outcome]:
        """Return `work` of each of the `fits`, or of those at the positions `only`, with its rows.

        The rows are read again, with these extra columns. With `by` on a stream, `work` runs where
        each group's rows land, so it must use the state that it is given, whose frame holds them.
        """
        added = set(self.labeller.added)
        if outputs := [name for name in extras if name in added]:
            problem = f"{listed(outputs)} comes from this fit, and is not a column of its input."
            raise KMeansError(Fault(problem, "see summary(), or work on result.frame."))
        refuse(header_faults(self.frame, extras))

        reader = replace(self.labeller.reader, extras=extras)
        chosen = self.fits if only is None else [self.fits[at] for at in only]
        if self.fingerprint and not self.recipe.by:
            rows = Streamed(self.frame, reader, self.fingerprint)
            return [work(self, fit, fit.group_of(rows)) for fit in chosen]

        fits = {fit.model.key: fit for fit in chosen}
        template = self.frame.template
        on_batch = partial(replace(self, frame=template)._map_batch, work, fits)
        if self.fingerprint:
            sizes = {fit.model.key: fit.tally.rows_with_outliers for fit in self.all_fits}
            found = scan_groups(cast(Stream, self.frame), reader, sizes, self.fingerprint, on_batch)
        else:
            found = on_batch(template, checked(template, reader))
        if len(found) < len(fits):
            raise source_changed()
        return [found[key] for key in fits]

    def named(self, names: Mapping[Any, str | None]) -> Self:
        """Return the same fit, with these clusters named."""
        labeller = replace(self.labeller, model=self.model.named(names))
        labeller.check_outputs(self.frame)
        pairs = zip(self.all_fits, labeller.model.groups, strict=True)
        fits = [fit._replace(model=group) for fit, group in pairs]
        return replace(self, labeller=labeller, all_fits=fits)

    def labelled(self) -> Any:
        """Return the native frame with its output columns, worked out anew."""
        return self.labeller.attach_by_batch(self.frame, self.labeller.columns_of)

    def _map_batch(
        self,
        work: Callable[["FitState", GroupFit, Group], Outcome],
        fits: Mapping[Key, GroupFit],
        frame: InMemoryFrame,
        batch: Batch,
    ) -> dict[Key, Outcome]:
        """Return `work` of each of these fits whose rows are in the frame."""
        state = replace(self, frame=frame, fingerprint=None)
        return {
            group.key: work(state, fits[group.key], fits[group.key].group_of(table))
            for group, table in self.labeller.split(batch)
            if group.key in fits
        }
