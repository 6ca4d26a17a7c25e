"""A spreadsheet's row of totals, which would pass for an outlier and take a cluster.

It is labelled as a total, and is about the sum of the others: half the sum of the whole column.
That lies beyond the greatest value of nearly every other table, which is then not read again.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.validation.findings import Finding, Report, Topic
from kmeans_frames.validation.reading import Reading

# The whole cell, so that "All Saints" is a name; but "Total (EUR)" and "TOTAL 2024:" are labels.
LABEL = re.compile(r"\W*((grand|overall)\W?)?(totals?|sum|all)[\W\d]*(\(.*\)\W*)?", re.IGNORECASE)
# A total and its terms may each have been rounded.
ROUNDING = 0.01


def total_faults(frame: Frame, reading: Reading, report: Report) -> Iterator[Fault]:
    halves = {
        name: total / 2
        for name, (total, low, high) in report.amounts.items()
        if total and _is_about(min(max(total / 2, low), high), total / 2)
    }
    template = frame.template
    texts = [x for x in dict.fromkeys(frame.names) if template.may_hold_text(x)] if halves else []
    if not (texts or (halves and template.has_text_index)):
        return
    search = partial(_totals_in, reading, halves, texts)
    found = frame.fold(list(dict.fromkeys([*reading.names, *texts])), search, Report.merged)
    for topic, rows in list(found.problems.items())[:1]:
        position = rows.positions[0]
        problem = (
            f"The row at position {position}, labelled {quoted(topic.detail)}, looks like a total: "
            f"in {listed(rows.values)}, it holds the sum of the other rows."
        )
        if isinstance(frame, Eager):
            yield Fault(problem, "drop it:", frame.remedies.statements["drop row"].format(position))
        else:
            yield Fault(problem, "filter it out.")


def _totals_in(
    reading: Reading, halves: Mapping[Name, float], texts: list[Name], frame: Eager
) -> Report:
    table, report = reading.read(frame).table, Report(frame.size)
    sums = {name: _is_about(table.numbers(name)[:, 0], half) for name, half in halves.items()}
    rows = np.flatnonzero(np.logical_or.reduce(list(sums.values())))
    positions = table.take(rows).positions()
    for row, position, cells in zip(
        rows, positions.tolist(), frame.select(texts).take(positions).cells(), strict=True
    ):
        if label := _label_among(cells):
            names = tuple(name for name, is_sum in sums.items() if is_sum[row])
            report.problems[Topic("total", detail=label)] = Finding(1, (position,), names)
            break
    return report


def _is_about(values: Any, half: float) -> Any:
    """Half the column's sum is midway between a total and the sum of the others."""
    return np.abs(np.subtract(values, half, dtype=np.float64)) <= abs(half) * ROUNDING / 2


def _label_among(cells: tuple[Any, ...]) -> str | None:
    parts = (part for cell in cells for part in (cell if isinstance(cell, tuple) else [cell]))
    return next(
        (x for x in parts if isinstance(x, str) and len(x) < 99 and LABEL.fullmatch(x)), None
    )
