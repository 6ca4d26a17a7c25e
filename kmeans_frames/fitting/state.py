"""A finished fit, as the analyses see it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.finish import Clustering
from kmeans_frames.engine.tally import Tally
from kmeans_frames.errors import Fault, KMeansError, listed, refuse
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.members import Members
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options
from kmeans_frames.validation.findings import Report
from kmeans_frames.validation.fingerprint import Fingerprint
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.streamed import Streamed, checked


class ChosenK(NamedTuple):
    """What k="auto" took for a group."""

    k: int
    verdict: str
    is_elbow: bool
    without_strays: bool
    """Whether it was chosen without some far rows, which the fit still has."""


class GroupFit(NamedTuple):
    """One group's outcome."""

    model: GroupModel
    clustering: Clustering
    """Its pinned rows are by position in the frame."""
    tally: Tally
    chosen: ChosenK | None = None

    def group(self, rows: Tables) -> Group:
        size = self.tally.rows_with_outliers
        return Group(self.model.key, rows, self.model.encoder, size)

    def members(self, table: Table) -> Members:
        """Some of the fit's own rows, at their own positions in its frame."""
        return Members(self.model, table, self.clustering.tied_rows)

    def labels(self, table: Table) -> Array:
        """Their clusters in the labelled frame, by position, or OUTLIER."""
        return self.members(table).labels()


def members_in(frame: Eager, labeller: Labeller, fits: list[GroupFit]) -> list[Members]:
    """Each fit's rows, read again. A stream's batch may have no rows, and so no group."""
    groups = labeller.groups(checked(frame, labeller.reading))
    return [fit.members(group.table) for fit, group in zip(fits, groups, strict=False)]


@dataclass(frozen=True)
class FitState:
    """Analyses read the frame again, so no encoded copy of it is kept."""

    frame: Frame
    labeller: Labeller
    options: Options
    report: Report
    fits: list[GroupFit]
    fingerprint: Fingerprint | None
    """Of the rows, if the frame is a stream."""

    @property
    def recipe(self) -> Recipe:
        return self.labeller.model.recipe

    def groups(self, extras: tuple[Name, ...] = ()) -> list[tuple[GroupFit, Group]]:
        """Each fit with its rows, which hold these columns too."""
        reading = self.reading_with(extras)
        tables: list[Tables]
        if self.fingerprint:
            tables = [Streamed(self.frame, reading, self.fingerprint)]
        else:
            labeller = replace(self.labeller, reading=reading)
            tables = [x.table for x in members_in(self.frame.template, labeller, self.fits)]
        return [(fit, fit.group(rows)) for fit, rows in zip(self.fits, tables, strict=True)]

    def reading_with(self, extras: tuple[Name, ...]) -> Reading:
        added = set(self.labeller.added)
        if outputs := [name for name in extras if name in added]:
            problem = f"{listed(outputs)} comes from this fit, and is not a column of its input."
            raise KMeansError(Fault(problem, "see summary(), or work on result.frame."))
        refuse(header_faults(self.frame, extras))
        return replace(self.labeller.reading, extras=extras)

    def named(self, names: Mapping[Any, str | None]) -> Self:
        labeller = replace(self.labeller, model=self.labeller.model.named(names))
        labeller.check_room(self.frame)
        pairs = zip(self.fits, labeller.model.groups, strict=True)
        return replace(self, labeller=labeller, fits=[fit._replace(model=x) for fit, x in pairs])

    def labelled(self) -> Any:
        """The native frame with its labels, worked out anew."""
        if not isinstance(self.frame, Eager):
            return self.labeller.attach(self.frame)
        members = members_in(self.frame, self.labeller, self.fits)
        return self.labeller.attach(self.frame, self.labeller.label(self.frame.size, members))
