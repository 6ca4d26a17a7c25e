"""The columns of a result's tables, one group at a time, and how they are joined."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from typing_extensions import TypeVar

from kmeans_frames.analysis.rules.rules import Rule
from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.terms import term_profile
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.features.clauses import Clause
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.group_model import stacked

TableT = TypeVar("TableT", default=Any)
"""The type of a small table: a Polars DataFrame for Polars input, and otherwise a pandas one."""
Part = dict[Name, Any]
"""One group's part of a table, as columns by name."""


def to_frame(
    state: FitState,
    fits: Sequence[GroupFit],
    parts: Iterable[Part],
    like: Mapping[Name, Name] | None = None,
) -> Any:
    """Return these groups' parts as one frame of the input's library, led by their keys.

    `like` maps some of its columns to the column of the input whose type they take.
    """
    by = state.recipe.by
    types = {key: key for key in by}
    for name, source in (like or {}).items():
        types[f"{name}_" if name in by else name] = source  # as `stacked` renames it
    return state.frame.template.table(_joined(state, fits, parts), types)


def cluster_columns(state: FitState, fit: GroupFit, clusters: Any = None) -> Part:
    """Return Cluster and any ClusterName, for every cluster or for those at these positions."""
    labeller = state.labeller
    columns = labeller.model.cluster_columns(fit.model, labeller.outputs.prefix)
    if clusters is None:
        return columns
    for name, values in columns.items():
        is_names = isinstance(values, list)
        columns[name] = [values[at] for at in clusters] if is_names else values[clusters]
    return columns


def printed(state: FitState) -> Part:
    """Return the table that a result prints: each cluster's size and centroid."""
    starred = logged_columns(state)
    parts = []
    for fit in state.all_fits:
        centroids = {
            f"{name}*" if name in starred else name: values
            for name, values in fit.model.printed.items()
        }
        size = "Size_" if "Size" in centroids else "Size"
        parts.append({**cluster_columns(state, fit), size: _sizes(state, fit), **centroids})
    return _joined(state, state.all_fits, parts)


def logged_columns(state: FitState) -> set[Name]:
    """Return the columns whose centroids are means of logs."""
    if state.recipe.metric.center != "mean":  # a median is the same on either scale
        return set()
    features = (feature for group in state.model.groups for feature in group.encoder.features)
    return {feature.name for feature in features if feature.is_logged}


def summary(state: FitState, fit: GroupFit) -> Part:
    """Return each cluster's size, cost and distances. An empty one has no distances."""
    tally = fit.tally
    has_rows = tally.rows > 0
    return {
        "Size": _sizes(state, fit),
        "Share": tally.masses / (tally.masses.sum() or np.nan),
        "Cost": tally.costs,
        "MeanDistance": tally.distances / np.where(has_rows, tally.masses, np.nan),
        "MaxDistance": np.where(has_rows, tally.farthest, np.nan),
    }


def terms(state: FitState, fit: GroupFit, group: Group) -> Part:
    """Return the group's profile of its clusters' top terms."""
    positions, part = term_profile(fit, cast(Table, group.rows).with_weight())
    return cluster_columns(state, fit, positions) | part


def histories(state: FitState) -> Iterator[Part]:
    """Yield each group's cost and moved rows by iteration. Rows are read only if they must be."""
    with_paths = [index for index, fit in enumerate(state.fits) if fit.clustering.path]
    found = state.map_groups(_costs_on_path, only=with_paths) if with_paths else []
    measured = dict(zip(with_paths, found, strict=True))
    for index, fit in enumerate(state.fits):
        clustering = fit.clustering
        steps = np.arange(1, len(clustering.moved) + 1)
        if clustering.path:
            costs = measured[index]
        else:
            # Counting back from the final cost keeps its precision, which a poor start would swamp.
            later_savings = np.append(clustering.saved[1:], 0.0)[::-1].cumsum()[::-1]
            costs = fit.tally.cost + fit.model.encoder.metric.objective(later_savings[: len(steps)])
        yield {"Iteration": steps, "Cost": costs, "Moved": np.array(clustering.moved, np.int64)}


def _costs_on_path(_: FitState, fit: GroupFit, group: Group) -> Array:
    """Return the cost of the group's rows at each iteration's centroids."""
    path = fit.clustering.path
    backend.expect(group.size, group.encoder.row_width, len(fit.tally.rows), len(path))
    return np.array([tally.cost for tally in tallies_of(Encoded(group.rows, group.encoder), path)])


def rules(
    state: FitState, fit: GroupFit, found: list[Rule], write: Callable[[list[Clause]], str]
) -> Part:
    """Return each rule's cluster, text, size, purity and coverage."""
    clusters, clauses, sizes, hits = map(list, zip(*found, strict=True))
    return {
        **cluster_columns(state, fit, clusters),
        "Rule": list(map(write, clauses)),
        "Size": np.array(sizes, np.int64 if state.recipe.weights is None else float),
        "Purity": np.minimum(np.divide(hits, sizes), 1.0),
        "Coverage": np.minimum(hits / fit.tally.masses[clusters], 1.0),
    }


def scores(state: FitState, fit: GroupFit, group: Group) -> Part:
    """Return the group's one row of scores."""
    k = len(fit.tally.rows)
    backend.expect(group.size, group.encoder.row_width, k, passes=5)
    problem = group.problem(state.options.seed)
    return {
        "k": np.array([k]),
        **score(problem, [fit.model.borders], [fit.tally], _tied_points(fit, group)),
        "Iterations": np.array([len(fit.clustering.moved)]),
        "Converged": np.array([not fit.clustering.stopped]),
    }


def _joined(state: FitState, fits: Sequence[GroupFit], parts: Iterable[Part]) -> Part:
    """Return the groups' parts end to end, led by their keys."""
    keys = [fit.model.key for fit in fits]
    return stacked(state.recipe.by, list(zip(keys, parts, strict=True)))


def _sizes(state: FitState, fit: GroupFit) -> Array:
    """Return each cluster's weight, or its count of rows if there are no weights."""
    return fit.tally.rows.astype(np.int64) if state.recipe.weights is None else fit.tally.masses


def _tied_points(fit: GroupFit, group: Group) -> tuple[Points, Array] | None:
    """Return the rows that a sized fit put elsewhere than its borders would, and their labels."""
    positions, labels = fit.clustering.tied_rows
    if not (isinstance(group.rows, Table) and len(positions)):
        return None
    rows = group.rows.take(group.rows.positions().searchsorted(positions))
    return group.encoder.points(rows), labels
