"""From checked groups to a model, the labelled frame, and what is known of each cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np

from kmeans_frames.encoding.recipe import Name, Recipe
from kmeans_frames.encoding.space import Encoded
from kmeans_frames.encoding.table import Table, Tables
from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.finish import Clustering, TooFewRows
from kmeans_frames.engine.numbering import Numbering, by_match
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, counted, listed, refuse
from kmeans_frames.fitting.labelling import Labeller, Members
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.model.model import Model
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.findings import Report
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.streamed import Streamed, checked

# With fewer small groups than this, compiling the search whole would not pay.
FUSED_GROUPS = 500


@dataclass(frozen=True)
class Request:
    plan: Plan
    seed: int = 0
    start: Model | None = None
    """Centroids to start from."""
    align_to: Model | None = None

    @property
    def earlier(self) -> Model | None:
        """The centroids whose numbers are kept."""
        return self.align_to or self.start

    @property
    def cluster_ids(self) -> Sequence[int]:
        """The cluster numbers to expect."""
        same_count = self.earlier is not None and self.earlier.k == self.plan.k
        return (
            self.earlier.cluster_ids if self.earlier and same_count else range(1, self.plan.k + 1)
        )


class GroupFit(NamedTuple):
    """One group's outcome."""

    model: GroupModel
    clustering: Clustering
    tally: Tally

    def group(self, rows: Tables) -> Group:
        return Group(self.model.key, rows, self.model.space, int(self.tally.rows.sum()))


@dataclass(frozen=True)
class FitState:
    """A finished fit. Analyses read the frame again, so no encoded copy of it is kept."""

    frame: Frame
    labeller: Labeller
    request: Request
    report: Report
    fits: list[GroupFit]

    @property
    def recipe(self) -> Recipe:
        return self.labeller.model.recipe

    def groups(self, extras: tuple[Name, ...] = ()) -> list[tuple[GroupFit, Group]]:
        """Each fit with its rows, which hold these columns too."""
        reading = self.reading_with(extras)
        tables: list[Tables] = [Streamed(self.frame, reading, self.report.size)]
        if isinstance(self.frame, Eager):
            tables = [group.table for group in self.labeller.groups(checked(self.frame, reading))]
        return [(fit, fit.group(rows)) for fit, rows in zip(self.fits, tables, strict=True)]

    def reading_with(self, extras: tuple[Name, ...]) -> Reading:
        added = self.labeller.outputs.names(self.labeller.model.cluster_ids)
        if outputs := [name for name in extras if name in added]:
            problem = f"{listed(outputs)} comes from this fit, and is not a column of its input."
            raise KMeansError(Fault(problem, "see summary(), or work on result.frame."))
        refuse(header_faults(self.frame, extras))
        return replace(self.labeller.reading, extras=extras)


def fit_and_label(loaded: Loaded, request: Request, outputs: Outputs) -> tuple[Any, FitState]:
    frame, recipe, groups = loaded.frame, loaded.recipe, loaded.groups
    group_models, clusterings = zip(*_cluster_groups(loaded, request), strict=True)
    model = Model(recipe, request.plan.k, group_models)
    refuse(outputs.name_faults(frame, recipe, model.cluster_ids))
    labeller = Labeller(model, Reading(recipe, model.widths), outputs, not isinstance(frame, Eager))

    if isinstance(frame, Eager):
        tables = [cast(Table, group.rows) for group in groups]
        members = map(Members, group_models, tables, (each.blocks for each in clusterings))
        labels, tallies = labeller.label_and_tally(frame.size, list(members))
        labelled = labeller.attach(frame, labels)
    else:
        source = Encoded(groups[0].rows, groups[0].space)
        tallies = tallies_of(source, [clusterings[0].borders])
        labelled = labeller.attach(frame)
    fits = list(
        map(GroupFit, group_models, (each._replace(blocks=()) for each in clusterings), tallies)
    )
    return labelled, FitState(frame, labeller, request, loaded.report, fits)


def too_few_rows(recipe: Recipe, k: int, distinct: int) -> KMeansError:
    kind = "direction" if recipe.metric == "cosine" else "row"
    have = f"{counted(distinct, f'distinct {kind}')} in {listed(recipe.columns)}"
    return KMeansError(Fault(f"k={k:,} is more than the {have}.", f"pass k={distinct}."))


def _cluster_groups(loaded: Loaded, request: Request) -> list[tuple[GroupModel, Clustering]]:
    groups, plan = loaded.groups, request.plan
    loaded.expect(plan.k, plan.expected_passes)
    if len(groups) > 1:
        progress.expect(len(groups), "groups")
    cluster = partial(_cluster, loaded.recipe)
    small = [group.size <= SAMPLE_ROWS for group in groups]
    if backend.kernels and plan.runs is None and sum(small) >= FUSED_GROUPS:
        # Threads share out the small groups, and then each large one in turn.
        fused = replace(request, plan=replace(plan, fused=True))
        done = iter(parallel_map(partial(cluster, fused), list(compress(groups, small))))
        return [
            next(done) if ready else cluster(request, g)
            for g, ready in zip(groups, small, strict=True)
        ]
    return [cluster(request, group) for group in groups]


def _cluster(recipe: Recipe, request: Request, group: Group) -> tuple[GroupModel, Clustering]:
    plan, space = request.plan, group.space
    problem = group.problem(request.seed)
    number: Numbering = space.number
    start, aligned = adopted(request.start, group), adopted(request.align_to, group)
    if to_match := aligned or start:
        number = partial(by_match, *to_match, space.metric, space.number)
    try:
        if start and len(start[0]) == plan.k:
            centers, numbers = start
            clustering = problem.descend(
                centers, plan.max_iter, number if aligned else lambda _: numbers
            )
        else:
            clustering = problem.solve(plan, number, np.random.default_rng(request.seed))
    except TooFewRows as shortage:
        if not recipe.by:
            raise too_few_rows(recipe, plan.k, shortage.distinct) from None
        plan = replace(plan, k=shortage.distinct)
        clustering = problem.solve(plan, number, np.random.default_rng(request.seed))
    if recipe.by:
        progress.finish_one()
    borders = clustering.borders._replace(centroids=clustering.centroids.copy())
    modes = space.modes(clustering.sums)
    return GroupModel(group.key, space, clustering.cluster_ids, borders, modes), clustering


def adopted(model: Model | None, group: Group | GroupModel) -> tuple[Array, Array] | None:
    """The model's centres for a group, in the group's own space, and their numbers."""
    old = model.find(group.key) if model else None
    return (group.space.adopt(old.space, old.borders.centroids), old.cluster_ids) if old else None
