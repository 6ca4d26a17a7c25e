"""From a tree grown on a sample to rules, each measured on all the rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.analysis.rules.conditions import (
    Condition,
    NumericVariable,
    Variable,
    variables_of,
)
from kmeans_frames.analysis.rules.tree import Node, Tree
from kmeans_frames.analysis.sample import sample_of
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.features.clauses import Among, Clause, IsGap, Threshold, Within
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table, Tables
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.frames.frame import Frame

MOST_RULES = 256
# The sample has this many cells, within these bounds on its rows.
SAMPLED_CELLS = 2**20
SAMPLED_ROWS = 2**11, 2**14


class Rule(NamedTuple):
    """A condition that picks out rows of one cluster, and how well it does."""

    cluster: int
    """By position."""
    clauses: list[Clause]
    """Those that pick out its group come first."""
    size: float
    """The weight of the rows in clusters that meet it."""
    hits: float
    """The weight of those that are in its cluster."""


class _Leaf(NamedTuple):
    cluster: int
    conditions: dict[Variable, Condition]


def rules_for(
    fit: GroupFit, rows: Tables, frame: Frame, by: Sequence[Name], most: int
) -> list[Rule]:
    """Return at most `most` rules, sorted by cluster and then by falling coverage."""
    encoder = fit.model.encoder
    sample_size = int(np.clip(SAMPLED_CELLS // encoder.row_width, *SAMPLED_ROWS))
    sample = sample_of(fit, rows, sample_size)
    sample = sample.take(np.flatnonzero(sample.labels != OUTLIER))
    variables = list(variables_of(encoder, sample.table, rows, frame))
    columns = [variable.column(sample.table) for variable in variables]
    leaves = list(_leaves(Tree(columns, sample.labels, sample.weights, most), variables))
    counts = rows.fold(partial(_count, fit, leaves), _merge)
    in_group = [_key_clause(frame, *pair) for pair in zip(by, fit.model.key, strict=True)]
    always: list[Clause] = [Within(variables[0].name, takes_gaps=True)]
    rules = []
    for (cluster, conditions), (size, hits, *gaps) in zip(leaves, counts, strict=True):
        clauses = in_group + [
            variable.clause(condition, has_gaps=gap_count > 0)
            for (variable, condition), gap_count in zip(conditions.items(), gaps, strict=True)
        ]
        if size:
            rules.append(Rule(cluster, clauses or always, size, hits))
    # In single precision, the order in which weights were added cannot break a tie.
    return sorted(rules, key=lambda rule: (rule.cluster, -float(np.float32(rule.hits))))


def _key_clause(frame: Frame, name: Name, value: Any) -> Clause:
    """Return the clause that a column of `by` has this value."""
    if value is None:
        return IsGap(name, dtype=str(frame.template.dtype(name)).lower())
    return Among(name, [value])


def _leaves(tree: Tree, variables: Sequence[Variable]) -> Iterator[_Leaf]:
    """Yield each leaf with its conditions, rounding the tree's thresholds from the root down."""
    paths: dict[Node, dict[Variable, Condition]] = {tree.root: {}}
    for node in tree.root.walk():
        path = paths.pop(node)
        if node.split is None:
            yield _Leaf(node.cluster, path)
            continue
        variable = variables[node.split.column]
        threshold = None
        if isinstance(variable, NumericVariable):
            threshold = _round_split(tree, node, variable)
        goes_left = node.split.goes_left
        so_far = path.get(variable, Condition(np.ones_like(goes_left)))
        left, right = node.children
        paths[left] = path | {variable: so_far.narrowed(goes_left, None, threshold)}
        paths[right] = path | {variable: so_far.narrowed(~goes_left, threshold, None)}


def _round_split(tree: Tree, node: Node, variable: NumericVariable) -> Threshold | None:
    """Move a split to a round threshold and return that; None if it only sets gaps apart."""
    low, high = tree.leeway(node)
    if low < 0 or high == len(variable.distinct):
        tree.move(node, high)
        return None
    threshold = variable.threshold(low, high)
    tree.move(node, int(variable.distinct.searchsorted(threshold.value, "right")))
    return threshold


def _count(fit: GroupFit, leaves: Sequence[_Leaf], table: Table) -> list[Array]:
    """Return for each leaf its size, its hits, and the gaps that each condition lets in or out."""
    labels = fit.labels(table)
    weights = table.weights
    used = {variable for leaf in leaves for variable in leaf.conditions}
    values = {variable: variable.read(table) for variable in used}
    gaps = {variable: np.flatnonzero(variable.gaps(values[variable])) for variable in values}
    clustered = labels != OUTLIER
    counts = []
    for cluster, conditions in leaves:
        inside = clustered.copy()
        for variable, condition in conditions.items():
            inside &= variable.admits(condition, values[variable])
        masses = (
            np.count_nonzero(rows) if weights is None else weights[rows].sum()
            for rows in (inside, inside & (labels == cluster))
        )
        gap_counts = (
            np.count_nonzero((inside if condition.allowed[GAP] else clustered)[gaps[variable]])
            for variable, condition in conditions.items()
        )
        counts.append(np.array([*masses, *gap_counts], float))
    return counts


def _merge(parts: list[list[Array]]) -> list[Array]:
    return [np.sum(counts, axis=0) for counts in zip(*parts, strict=True)]
