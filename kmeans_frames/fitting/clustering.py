"""From checked groups to a model, the labelled frame, and what is known of each cluster."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.assignment.sized import Sized
from kmeans_frames.engine.assignment.trimmed import Trimmed
from kmeans_frames.engine.finish import Clustering, TooFewRows
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.engine.numbering import Numbering, by_match
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, TooManyClusters, counted, listed
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.levels import Key, Lookup, group_name
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.members import Members
from kmeans_frames.fitting.state import ChosenK, FitState, GroupFit
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options
from kmeans_frames.validation.reading import Reading

# With fewer small groups than this, threads are better spent within each.
SHARED_GROUPS = 8


def fit_and_label(
    loaded: Loaded, options: Options, chosen: Sequence[ChosenK | None]
) -> tuple[Any, FitState]:
    """`chosen` has an entry for each group, which is None where the options give k."""
    frame, recipe, groups = loaded.frame, loaded.recipe, loaded.groups
    for earlier in (options.start, options.align_to):
        if earlier and earlier.recipe.by:
            _refuse_respelt_keys(earlier, loaded)
    plans = list(map(partial(_plan, options), groups, chosen))
    group_models, clusterings = zip(*_cluster_groups(loaded, options, plans), strict=True)
    has_own_ks = recipe.by and (options.chooses_k or options.ks_from)
    model = FittedModel(recipe, "auto" if has_own_ks else plans[0].k, group_models)
    streamed = not isinstance(frame, Eager)
    labeller = Labeller(model, Reading(recipe, model.forms), options.outputs, streamed)
    labeller.check_room(frame)

    if isinstance(frame, Eager):
        members = [
            Members(group_model, cast(Table, group.rows), found.tied_rows, found.blocks)
            for group_model, group, found in zip(group_models, groups, clusterings, strict=True)
        ]
        labels, tallies = labeller.label_and_tally(frame.size, members)
        labelled = labeller.attach(frame, labels)
    else:
        tallies = tallies_of(Encoded(groups[0].rows, groups[0].encoder), [clusterings[0].borders])
        labelled = labeller.attach(frame)
    kept = (each._replace(blocks=()) for each in clusterings)
    fits = list(map(GroupFit, group_models, kept, tallies, chosen))
    options = replace(options, schema=None)
    return labelled, FitState(frame, labeller, options, loaded.report, fits, loaded.fingerprint)


def too_few_rows(recipe: Recipe, k: int, distinct: int) -> KMeansError:
    kind = "direction" if recipe.metric is COSINE else "row"
    have = f"{counted(distinct, f'distinct {kind}')} in {listed(recipe.columns)}"
    return TooManyClusters(
        Fault(f"k={k:,} is more than the {have}.", f"pass k={distinct}."), distinct
    )


def _refuse_respelt_keys(earlier: FittedModel, loaded: Loaded) -> None:
    """A group that comes as a lookalike goes is likely the same, and would lose its numbers."""
    keys, by, frame = [x.key for x in loaded.groups], loaded.recipe.by, loaded.frame.template
    lost, gained = lost_and_gained(earlier, keys)
    lookup, has_kept = Lookup(lost), len(gained) < len(keys)
    if not (key := next((x for x in gained if lookup.find(x) < len(lost)), None)):
        return
    old = lost[lookup.find(key)]
    name = next((x for x, ours, theirs in zip(by, key, old, strict=True) if ours != theirs), by[0])
    problem = (
        f"The model has no clusters for {group_name(by, key)}, but has {group_name(by, old)}, "
        "which is in no row."
    )
    if not has_kept:
        raise KMeansError(Fault(problem, "spell the keys that way, or fit without the model."))
    if not frame.declares_levels(name):
        fix = "spell the key that way; or, if it is a new group, make the column a Categorical:"
        raise KMeansError(Fault(problem, fix, frame.remedies.change(name, "declare")))


def lost_and_gained(earlier: FittedModel, keys: Sequence[Key]) -> tuple[list[Key], list[Key]]:
    """The model's groups that are not among the keys, and the keys that it has no group for."""
    found = list(map(earlier.find, keys))
    kept = set(found)
    lost = [group.key for group in earlier.groups if group not in kept]
    return lost, [key for key, group in zip(keys, found, strict=True) if group is None]


def _plan(options: Options, group: Group, chosen: ChosenK | None) -> Plan:
    if old := options.ks_from and options.ks_from.find(group.key):
        return replace(options.plan, k=len(old.cluster_ids))
    return replace(options.plan, k=chosen.k) if chosen else options.plan


def _cluster_groups(
    loaded: Loaded, options: Options, plans: list[Plan]
) -> list[tuple[GroupModel, Clustering]]:
    groups, plan = loaded.groups, max(plans, key=lambda plan: plan.k)
    loaded.expect(plan.k, plan.expected_passes)
    if len(groups) > 1:
        progress.expect(len(groups), "groups")
    small = [place for place, group in enumerate(groups) if group.size <= SAMPLE_ROWS]
    done = {}
    if backend.kernels and len(small) >= SHARED_GROUPS:
        # Threads share out the small groups, and then each large one in turn.
        def fit_small(place: int) -> tuple[GroupModel, Clustering]:
            return _fit_group(options, plans[place], groups[place])

        done = dict(zip(small, parallel_map(fit_small, small), strict=True))
    return [
        done.get(place) or _fit_group(options, plans[place], group)
        for place, group in enumerate(groups)
    ]


def _fit_group(options: Options, plan: Plan, group: Group) -> tuple[GroupModel, Clustering]:
    try:
        clustering = _cluster(options, plan, group)
    except KMeansError as error:
        where = f"Where {group_name(options.recipe.by, group.key)}"
        raise (error.within(where) if group.key else error) from None
    if group.key:
        progress.finish_one()
    if len(clustering.tied_rows.rows):
        positions = cast(Table, group.rows).with_weight().positions()
        tied_rows = clustering.tied_rows._replace(rows=positions[clustering.tied_rows.rows])
        clustering = clustering._replace(tied_rows=tied_rows)

    borders = clustering.borders._replace(centroids=clustering.centroids.copy())
    ids, masses = clustering.cluster_ids, clustering.sums[:, MASS]
    earlier = options.earlier.find(group.key) if options.earlier else None
    names = (
        {number: name for number, name in earlier.names.items() if number in ids} if earlier else {}
    )
    modes, shares = group.encoder.modes(clustering.sums), masses / masses.sum()
    return GroupModel(group.key, group.encoder, ids, borders, modes, shares, names), clustering


def _cluster(options: Options, plan: Plan, group: Group) -> Clustering:
    problem = group.problem(options.seed, rule_of(options.recipe))
    number: Numbering = group.encoder.number
    start, aligned = adopted(options.start, group), adopted(options.align_to, group)
    if to_match := aligned or start:
        number = partial(by_match, *to_match, group.encoder.metric, group.encoder.number)
    try:
        if start and len(start[0]) == plan.k:
            centers, cluster_ids = start
            return problem.descend(
                centers, plan.max_iter, number if aligned else lambda _: cluster_ids
            )
        return problem.solve(plan, number, np.random.default_rng(options.seed))
    except TooFewRows as shortage:
        if not group.key:
            raise too_few_rows(options.recipe, plan.k, shortage.distinct) from None
        return _cluster(options, replace(plan, k=shortage.distinct), group)


def rule_of(recipe: Recipe) -> AssignmentRule:
    if recipe.sizes == "equal":
        return Sized(equal=True)
    if recipe.sizes:
        return Sized(*recipe.sizes)
    return Trimmed(recipe.trim) if recipe.trim else NEAREST


def adopted(model: FittedModel | None, group: Group | GroupModel) -> tuple[Array, Array] | None:
    """The model's centres for a group, in the group's own space, and their numbers."""
    old = model.find(group.key) if model else None
    return (
        (group.encoder.adopt(old.encoder, old.borders.centroids), old.cluster_ids) if old else None
    )
