"""Columns of free text, such as titles, and each cluster's typical rows in them."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from kmeans_frames.analysis.examples import nearest_rows
from kmeans_frames.features.recipe import MOST_LEVELS, Name
from kmeans_frames.features.table import GAP
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import Frame, InMemoryFrame

TYPICAL_ROWS = 3
# The nearest rows may be blank, or copies of each other.
CANDIDATES = 20

Counts = list[tuple[int, set[Any]]]
"""For each column, the rows that have a value, and its distinct values up to a limit."""


def free_text_columns(frame: Frame, names: Sequence[Name]) -> list[Name]:
    """Return the columns of text that repeat too little to be categories."""
    names = [name for name in names if name in frame.names and frame.template.may_hold_text(name)]
    if not names:
        return []
    counts = frame.fold(names, partial(_count, names), _merge)
    found = []
    for name, (rows, levels) in zip(names, counts, strict=True):
        is_text = all(isinstance(level, str) for level in levels)
        if is_text and len(levels) > min(rows / 2, MOST_LEVELS):
            found.append(name)
    return found


def typical_texts(state: FitState, names: Sequence[Name]) -> list[list[list[tuple[str, ...]]]]:
    """Return the texts of the few distinct rows nearest each centroid, by group and cluster."""
    counts = [len(fit.tally.rows) for fit in state.fits]
    by_cluster: list[list[tuple[str, ...]]] = [[] for _ in range(sum(counts))]
    if names:
        frame, clusters = nearest_rows(state, CANDIDATES)
        rows = zip(*(_texts(frame, name) for name in names), strict=True)
        for cluster, row in zip(clusters.tolist(), rows, strict=True):
            typical = by_cluster[cluster]
            if any(row) and row not in typical and len(typical) < TYPICAL_ROWS:
                typical.append(row)
    ends = np.cumsum(counts)
    return [by_cluster[end - count : end] for count, end in zip(counts, ends, strict=True)]


def _count(names: Sequence[Name], frame: InMemoryFrame) -> Counts:
    counts: Counts = []
    for name in names:
        codes, levels = frame.coded(name) or (np.empty(0), [])
        counts.append((int(np.count_nonzero(codes != GAP)), set(levels[: MOST_LEVELS + 1])))
    return counts


def _merge(parts: list[Counts]) -> Counts:
    counts: Counts = []
    for column in zip(*parts, strict=True):
        rows, levels = zip(*column, strict=True)
        distinct = set().union(*levels)
        counts.append((sum(rows), set(islice(distinct, MOST_LEVELS + 1))))
    return counts


def _texts(frame: InMemoryFrame, name: Name) -> list[str]:
    coded = frame.coded(name)
    assert coded
    levels = [*(str(level).strip() for level in coded.levels), ""]  # GAP indexes the last
    return [levels[code] for code in coded.codes.tolist()]
