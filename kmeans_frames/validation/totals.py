"""A spreadsheet's row of totals, which would pass for an outlier and take a cluster.

Such a row has a label that no other has, and holds half of a column's sum. In nearly every table
no value is that large, as the report's bounds show, and then the rows are not read again.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Frame, InMemoryFrame
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.report import Report

# The whole cell, so that "All Saints" is a name; but "Total (EUR)" and "TOTAL 2024:" are labels.
LABEL = re.compile(r"\W*((grand|overall)\W?)?(totals?|sum|all)[\W\d]*(\(.*\)\W*)?", re.IGNORECASE)
LONGEST_LABEL = 98
# A total and its terms may each have been rounded.
ROUNDING = 0.01


class _SumRows(NamedTuple):
    """Those of `size` rows that hold the sum of the others."""

    size: int
    counts: Counter[Name]
    """How many do so in each column."""
    labelled: list[tuple[str, Name, int]]
    """The label, column and position of each that is labelled as a total."""


def total_faults(frame: Frame, reader: Reader, report: Report) -> Iterator[Fault]:
    """Yield a fault if the frame has a row of totals."""
    totals = {
        name: total
        for name, (total, low, high) in report.amounts.items()
        if total and is_sum_of_others(min(max(total / 2, low), high), total)
    }
    if not totals:
        return
    texts = [name for name in dict.fromkeys(frame.names) if frame.template.may_hold_text(name)]
    if not (texts or frame.template.has_text_index):
        return
    names = list(dict.fromkeys([*reader.names, *texts]))
    found = frame.fold(names, partial(_sum_rows, reader, totals, texts), _merged)

    positions_by_label: dict[str, dict[Name, int]] = {}
    for label, name, position in found.labelled:
        # A total equals no other row, unless that is its only term; and two 1s are a flag's.
        if found.counts[name] <= (1 if totals[name] == 2 else 2):
            positions_by_label.setdefault(label, {}).setdefault(name, position)
    for label, positions in positions_by_label.items():
        # On several rows it is a level, such as the channel "All".
        if frame.fold(names, partial(_count_labelled, label, texts), lambda ns: sum(ns)) == 1:
            yield _total_fault(frame, label, positions)
            return


def is_sum_of_others(values: Any, total: float) -> Any:
    """Return whether each value is about the sum of the others, in a column with this total."""
    # Half the total is midway between a value and the sum of the others.
    return np.abs(np.subtract(values, total / 2, dtype=np.float64)) <= abs(total) * ROUNDING / 4


def _total_fault(frame: Frame, label: str, positions: Mapping[Name, int]) -> Fault:
    position = next(iter(positions.values()))
    problem = (
        f"The row at position {position}, labelled {quoted(label)}, looks like a total: "
        f"in {listed(positions)}, it holds the sum of the other rows."
    )
    if isinstance(frame, InMemoryFrame):
        return Fault(problem, "drop it:", frame.remedies.statements["drop row"].format(position))
    return Fault(problem, "filter it out.")


def _sum_rows(
    reader: Reader, totals: Mapping[Name, float], texts: list[Name], frame: InMemoryFrame
) -> _SumRows:
    table = reader.read(frame).table
    text_columns = frame.select(texts)
    found = _SumRows(frame.size, Counter(), [])
    for name, total in totals.items():
        rows = table.positions()[is_sum_of_others(table.numbers(name)[:, 0], total)]
        found.counts[name] = len(rows)
        for row, cells in zip(rows[:2].tolist(), text_columns.take(rows[:2]).texts(), strict=True):
            labels = [
                text for text in cells if len(text) <= LONGEST_LABEL and LABEL.fullmatch(text)
            ]
            found.labelled.extend((label, name, row) for label in labels)
    return found


def _merged(parts: list[_SumRows]) -> _SumRows:
    size = 0
    counts = Counter[Name]()
    labelled = []
    for part in parts:
        counts.update(part.counts)
        labelled += [(label, name, size + row) for label, name, row in part.labelled]
        size += part.size
    return _SumRows(size, counts, labelled)


def _count_labelled(label: str, texts: list[Name], frame: InMemoryFrame) -> int:
    return sum(label in cells for cells in frame.select(texts).texts())
