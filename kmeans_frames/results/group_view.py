"""One group's clusters with their rows, as tables, plots and the report all see them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from kmeans_frames import printing
from kmeans_frames.analysis.profile import Trait, traits_of
from kmeans_frames.analysis.rules.rules import MOST_RULES, Rule, rules_for
from kmeans_frames.analysis.sample import Sample, sample_of
from kmeans_frames.analysis.stability import stability
from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.features.levels import group_name
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.labelling import Outcome
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.group_model import GroupModel

PLOTTED_ROWS = 10_000


@dataclass(frozen=True)
class GroupView:
    """One group's fit, with its rows read again. Without `by`, the group is the whole frame."""

    state: FitState
    fit: GroupFit
    rows: Tables
    """The group's rows, less those of zero weight."""
    noun: str = "Cluster"
    """What plots call a cluster."""

    @property
    def k(self) -> int:
        return len(self.fit.tally.rows)

    @property
    def title(self) -> str:
        """The group's key in words; empty without `by`."""
        return group_name(self.state.recipe.by, self.fit.model.key)

    @property
    def whole_model(self) -> GroupModel:
        """The group's model with all its clusters. `fit.model` has only those with rows."""
        model = self.state.model.find(self.fit.model.key)
        assert model is not None
        return model

    @cached_property
    def cluster_ids(self) -> list[int]:
        return list(self.fit.model.cluster_ids.tolist())

    @cached_property
    def full_names(self) -> list[str]:
        return list(map(self.full_name, self.cluster_ids))

    @cached_property
    def short_names(self) -> list[str]:
        """The full names, cut to fit on a plot."""
        return [printing.clipped(name) for name in self.full_names]

    @cached_property
    def shares(self) -> Array:
        """Each cluster's share of the rows in clusters, or of their weight."""
        shares: Array = self.fit.tally.masses / self.fit.tally.masses.sum()
        return shares

    @cached_property
    def sample(self) -> Sample:
        """The rows that plots draw."""
        return sample_of(self.fit, self.rows, PLOTTED_ROWS)

    def full_name(self, cluster_id: int) -> str:
        """Return a cluster's number, followed by any name."""
        return f"{cluster_id} {self.fit.model.names.get(cluster_id, '')}".strip()

    def traits(self, names: Sequence[Name]) -> list[Trait]:
        """Return the profile of these columns."""
        return traits_of(self.fit, self.rows, names, self.state.frame.template)

    def rules(self, most: int | None = None) -> list[Rule]:
        """Return at most this many rules, by default two for each cluster."""
        most = most or min(2 * self.k, MOST_RULES)
        return rules_for(self.fit, self.rows, self.state.frame, self.state.recipe.by, most)

    def stability(self, runs: int) -> Array:
        """Return each cluster's mean Jaccard overlap over this many refits."""
        return stability(self.fit, self.rows, self.state.options, runs)


def map_views(
    state: FitState,
    work: Callable[[GroupView], Outcome],
    extras: tuple[Name, ...] = (),
    only: Sequence[int] | None = None,
) -> list[Outcome]:
    """Call `work` on a view of each group, and return the results.

    The other arguments are as in `FitState.map_groups`.
    """

    def on_group(local_state: FitState, fit: GroupFit, group: Group) -> Outcome:
        rows = group.rows.with_weight() if isinstance(group.rows, Table) else group.rows
        return work(GroupView(local_state, fit, rows))

    model = state.model
    backend.expect(state.report.size, model.groups[0].encoder.row_width, model.k, passes=2)
    return state.map_groups(on_group, extras, only)


@contextmanager
def resampling(state: FitState, refits: int) -> Iterator[None]:
    """Provide threads for the refits, and a progress bar if the fit would have had one."""
    with thread_pool(), progress.progress_bar(state.options.progress):
        progress.expect(refits, "refits")
        yield
