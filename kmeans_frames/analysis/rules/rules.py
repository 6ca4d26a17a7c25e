"""From a tree grown on a sample to rules, each measured on all the rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.rules import query
from kmeans_frames.analysis.rules.conditions import Amount, Condition, Subject, subjects_of
from kmeans_frames.analysis.rules.thresholds import Threshold
from kmeans_frames.analysis.rules.tree import Node, Tree
from kmeans_frames.analysis.sample import sample_of
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table, Tables
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.frames.frame import Frame

MOST_RULES = 256
# The sample has this many cells, within these bounds on its rows.
SAMPLED_CELLS, SAMPLED_ROWS = 2**20, (2**11, 2**14)


class Rule(NamedTuple):
    cluster: int
    """By position."""
    text: str
    size: float
    """The weight of the rows in clusters that meet it."""
    hits: float
    """The weight of those that are in its cluster."""


class _Leaf(NamedTuple):
    cluster: int
    conditions: dict[Subject, Condition]


def rules_for(
    fit: GroupFit, rows: Tables, frame: Frame, by: Sequence[Name], most: int
) -> list[Rule]:
    """In the order of their clusters, and in each the one that covers most first."""
    encoder = fit.model.encoder
    sample = sample_of(fit, rows, int(np.clip(SAMPLED_CELLS // encoder.row_width, *SAMPLED_ROWS)))
    sample = sample.take(np.flatnonzero(sample.labels != OUTLIER))
    subjects = list(subjects_of(encoder, sample.table, rows, frame))
    columns = [subject.column(sample.table) for subject in subjects]
    leaves = list(_leaves(Tree(columns, sample.labels, sample.weights, most), subjects))
    counts = rows.fold(partial(_count, fit, leaves), _merge)
    name, rules = query.column(subjects[0].name), []
    for (cluster, conditions), (size, hits, *gaps) in zip(leaves, counts, strict=True):
        texts = query.in_group(by, fit.model.key)
        texts += (x.text(conditions[x], gap > 0) for x, gap in zip(conditions, gaps, strict=True))
        if size:
            text = " and ".join(texts) or f"{name}.notna() or {name}.isna()"
            rules.append(Rule(cluster, text, size, hits))
    return sorted(rules, key=lambda rule: (rule.cluster, -float(np.float32(rule.hits))))


def _leaves(tree: Tree, subjects: Sequence[Subject]) -> Iterator[_Leaf]:
    """Round the thresholds from the root down, and gather each leaf's conditions on the way."""
    paths: dict[Node, dict[Subject, Condition]] = {tree.root: {}}
    for node in tree.root.walk():
        path = paths.pop(node)
        if node.split is None:
            yield _Leaf(node.cluster, path)
            continue
        subject, threshold = subjects[node.split.column], None
        if isinstance(subject, Amount):
            threshold = _rounded(tree, node, subject)
        goes_left = node.split.goes_left
        so_far = path.get(subject, Condition(np.ones_like(goes_left)))
        left, right = node.children
        paths[left] = path | {subject: so_far.narrowed(goes_left, None, threshold)}
        paths[right] = path | {subject: so_far.narrowed(~goes_left, threshold, None)}


def _rounded(tree: Tree, node: Node, subject: Amount) -> Threshold | None:
    """None where the split only parts gaps from values."""
    low, high = tree.leeway(node)
    if low < 0 or high == len(subject.distinct):
        tree.move(node, high)
        return None
    threshold = subject.threshold(low, high)
    tree.move(node, int(subject.distinct.searchsorted(threshold.value, "right")))
    return threshold


def _count(fit: GroupFit, leaves: Sequence[_Leaf], table: Table) -> list[Array]:
    """For each leaf: its size, its hits, and the gaps that each condition has to mind."""
    labels, weights = fit.labels(table), table.weights
    values = {x: x.read(table) for x in {x for leaf in leaves for x in leaf.conditions}}
    gaps = {subject: np.flatnonzero(subject.gaps(values[subject])) for subject in values}
    clustered, counts = labels != OUTLIER, []
    for cluster, conditions in leaves:
        inside = clustered.copy()
        for subject, condition in conditions.items():
            inside &= subject.admits(condition, values[subject])
        masses = (
            np.count_nonzero(rows) if weights is None else weights[rows].sum()
            for rows in (inside, inside & (labels == cluster))
        )
        minded = (
            np.count_nonzero((inside if condition.allowed[GAP] else clustered)[gaps[subject]])
            for subject, condition in conditions.items()
        )
        counts.append(np.array([*masses, *minded], float))
    return counts


def _merge(parts: list[list[Array]]) -> list[Array]:
    return [np.sum(counts, axis=0) for counts in zip(*parts, strict=True)]
