"""The second step of a fit: run the engine on each group, and make a model of the outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from kmeans_frames.engine import progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.assignment.sized import Sized
from kmeans_frames.engine.assignment.trimmed import Trimmed
from kmeans_frames.engine.finish import Clustering, TooFewRows
from kmeans_frames.engine.fixed import NONE_FIXED
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.search import has_compiled_trials
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, TooManyClusters, counted, listed, refuse
from kmeans_frames.features.levels import group_name
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.capacity import with_fewest_clusters
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.numbers import NO_IDS, cluster_numbers, free_centroids, sites_of
from kmeans_frames.fitting.state import ChosenK
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options

# With fewer small groups than this, threads are better spent within each.
FEWEST_SHARED_GROUPS = 8
# Given centroids get no search, and often settle in about this many iterations.
REFIT_ITERATIONS = 12


def cluster(
    loaded: Loaded, options: Options, chosen: Sequence[ChosenK | None]
) -> tuple[FittedModel, list[Clustering]]:
    """Return the fitted model, and each group's clustering.

    `chosen` has an entry for each group, which is None unless k is "auto".
    """
    groups = loaded.groups
    plans = [_plan(options, group, k) for group, k in zip(groups, chosen, strict=True)]
    refuse(options.outputs.size_faults(loaded.frame, max(plan.k for plan in plans)))
    _refuse_bounds_of_no_cluster(options, groups, plans)
    for group, plan in zip(groups, plans, strict=True):
        likely = Plan(plan.k, runs=1, max_iter=REFIT_ITERATIONS) if options.start else plan
        likely.expect(group.size, group.encoder.row_width)

    if len(groups) > 1 and not loaded.frame.template.is_batch:  # a batch has only some of them
        progress.expect(len(groups), "groups")
    clusterings = _map_groups(
        lambda at: _cluster_group(options, groups[at], plans[at], chosen[at]), groups
    )
    group_models = list(map(partial(_group_model, options), groups, clusterings))
    return model_of(options, group_models), clusterings


def model_of(options: Options, groups: Sequence[GroupModel]) -> FittedModel:
    """Return the model that has these groups' clusters."""
    has_own_ks = options.recipe.by and (options.chooses_k or options.ks_from)
    k = len(groups[0].cluster_ids) if options.chooses_k else options.plan.k
    return FittedModel(options.recipe, "auto" if has_own_ks else k, tuple(groups))


def _plan(options: Options, group: Group, chosen: ChosenK | None) -> Plan:
    """Return the call's plan, with the group's own k if it has one."""
    if options.ks_from and (old := options.ks_from.find(group.key)):
        sites = sites_of(options, group)
        return replace(options.plan, k=max(len(old.cluster_ids), len(sites.sites) if sites else 0))
    if chosen is None:
        return options.plan
    return replace(options.plan, k=chosen.k if chosen.start is None else len(chosen.start))


def _map_groups(work: Callable[[int], Clustering], groups: list[Group]) -> list[Clustering]:
    """Return `work` of each group's position.

    Many small groups are shared out among the threads. A large one has all of them to itself.
    """
    small = [at for at, group in enumerate(groups) if group.size <= SAMPLE_ROWS]
    done = {at: work(at) for at in small[:1]}  # it loads the compiled trials, if they pay
    if has_compiled_trials() and len(small) >= FEWEST_SHARED_GROUPS:
        done.update(zip(small[1:], parallel_map(work, small[1:]), strict=True))
    return [done[at] if at in done else work(at) for at in range(len(groups))]


def _cluster_group(
    options: Options, group: Group, plan: Plan, chosen: ChosenK | None
) -> Clustering:
    """Return one group's clustering, with any tied rows by their positions in the frame."""
    try:
        if chosen and options.recipe.sizes:
            clustering = with_fewest_clusters(
                lambda k: _run_engine(options, group, replace(plan, k=k), None),
                ks_that_hold(options, group),
            )
        else:
            clustering = _run_engine(options, group, plan, chosen)
    except KMeansError as error:
        if options.start:  # which sets k, so that a fix cannot change k alone
            instead = "pass align_to in place of init, and k="
            faults = (
                each._replace(fix=each.fix.replace("pass k=", instead)) for each in error.args
            )
            error.args = tuple(faults)
        if not group.key:
            raise
        raise error.within(f"Where {group_name(options.recipe.by, group.key)}") from None
    if group.key:
        progress.finish_one()
    tied = clustering.tied_rows
    if len(tied.rows) == 0:
        return clustering
    positions = cast(Table, group.rows).with_weight().positions()
    return clustering._replace(tied_rows=tied._replace(rows=positions[tied.rows]))


def _run_engine(options: Options, group: Group, plan: Plan, chosen: ChosenK | None) -> Clustering:
    """Return the group's clustering: from the centroids in `init`, or else as the plan says."""
    numbers = cluster_numbers(options, group, plan.k)
    cluster_ids, fixed = numbers.cluster_ids, numbers.fixed
    rule = rule_of(options.recipe, cluster_ids, fixed.positions)
    problem = group.problem(options.seed, rule).around(fixed)
    numbering = partial(numbers.number, group.encoder)
    free, _ = free_centroids(options.start, group, cluster_ids[fixed.positions])
    has_start = options.start is not None and len(free) + len(fixed.positions) == plan.k
    is_aligned = options.align_to is not None and options.align_to.find(group.key) is not None
    has_own_bounds = isinstance(options.recipe.sizes, dict)
    try:
        if has_start and not is_aligned:
            return problem.descend(fixed.joined(free), plan.max_iter, lambda _: cluster_ids)
        if has_start:
            start = fixed.joined(free)
        elif chosen and chosen.start is not None:
            start = chosen.start  # a search might spend the strays' clusters on the other rows
        else:
            clustering = problem.solve(plan, numbering, np.random.default_rng(options.seed))
            start = clustering.centroids
            if not (is_aligned and has_own_bounds):
                return clustering
        if has_own_bounds:  # they go by position, so each centroid moves to that of its number
            start = start[numbering(start).argsort()]
        return problem.descend(start, plan.max_iter, numbering)
    except TooFewRows as shortage:
        if not group.key:
            raise too_few_rows(options, plan.k, shortage.distinct) from None
        # One small group should not stop the others, so it gets a cluster for each distinct row.
        return _run_engine(options, group, replace(plan, k=shortage.distinct), None)


def _group_model(options: Options, group: Group, clustering: Clustering) -> GroupModel:
    """Return what `predict` needs of a clustering, with the names and sites that it was given."""
    cluster_ids = clustering.cluster_ids
    old = options.earlier.find(group.key) if options.earlier else None
    names = dict(old.names) if old else {}
    modes = group.encoder.modes(clustering.sums)
    if fixed := sites_of(options, group):
        names |= {number: name for number, name in fixed.names.items() if number in fixed.sites}
        positions = cluster_ids.searchsorted(fixed.cluster_ids)
        modes[positions] = group.encoder.modes(clustering.centroids[positions])
    masses = clustering.sums[:, MASS]
    return GroupModel(
        key=group.key,
        encoder=group.encoder,
        cluster_ids=cluster_ids,
        borders=clustering.borders._replace(centroids=clustering.centroids.copy()),
        modes=modes,
        shares=masses / masses.sum(),
        names={number: name for number, name in names.items() if number in cluster_ids},
        sites=fixed.sites if fixed else {},
    )


def rule_of(
    recipe: Recipe, cluster_ids: Array = NO_IDS, fixed: Array = NONE_FIXED.positions
) -> AssignmentRule:
    """Return the rule by which rows go to clusters: under sizes, with a trim, or the nearest.

    Sizes need the clusters' numbers, and the positions of the fixed ones.
    """
    sizes = recipe.sizes
    if sizes is None:
        return Trimmed(recipe.trim) if recipe.trim else NEAREST
    if sizes == "equal":
        return Sized(equal=True, fixed=fixed)
    if isinstance(sizes, tuple):
        return Sized(*sizes, fixed=fixed)
    bounds = [sizes.get(number, (None, None)) for number in cluster_ids.tolist()]
    least = np.array([low or 0.0 for low, _ in bounds])
    most = np.array([np.inf if high is None else high for _, high in bounds])
    return Sized(least, most, fixed=fixed)


def ks_that_hold(options: Options, group: Group) -> range:
    """Return each k at which the group's rows could meet the sizes, by arithmetic alone."""
    sites = sites_of(options, group)
    fixed = np.arange(len(sites.cluster_ids) if sites else 0)
    points = group.encoder.points(cast(Table, group.rows).with_weight())
    return cast(Sized, rule_of(options.recipe, fixed=fixed)).possible_ks(points)


def too_few_rows(options: Options, k: int, distinct: int) -> KMeansError:
    """Return the error for a k above the number of distinct rows."""
    recipe = options.recipe
    kind = "direction" if recipe.metric is COSINE else "row"
    have = f"{counted(distinct, f'distinct {kind}')} in {listed(recipe.columns)}"
    if options.fixed:
        have += ", with the fixed sites"
    fault = Fault(f"k={k:,} is more than the {have}.", f"pass k={distinct}.")
    if options.chooses_k and recipe.sizes:
        problem = f"It takes {k:,} clusters to hold the rows, which is more than the {have}."
        fault = Fault(problem, "raise the upper bound.")
    return TooManyClusters(fault, distinct)


def _refuse_bounds_of_no_cluster(options: Options, groups: list[Group], plans: list[Plan]) -> None:
    """Raise if `sizes` has a number that no group's clusters will have."""
    if not isinstance(options.recipe.sizes, dict):
        return
    numbers: set[int] = set()
    for group, plan in zip(groups, plans, strict=True):
        numbers.update(cluster_numbers(options, group, plan.k).cluster_ids.tolist())
    if unknown := sorted(options.recipe.sizes.keys() - numbers):
        problem = f"sizes has bounds for cluster {listed(unknown)}, which the fit will not have."
        raise KMeansError(Fault(problem, f"choose from {listed(sorted(numbers))}."))
