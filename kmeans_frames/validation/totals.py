"""A spreadsheet's row of totals, which would pass for an outlier and take a cluster.

It alone has its label, and is about the sum of the others: half the sum of the whole column.
That lies beyond the greatest value of nearly every other table, which is then not read again.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.validation.findings import Finding, Report, Topic
from kmeans_frames.validation.reading import Reading

# The whole cell, so that "All Saints" is a name; but "Total (EUR)" and "TOTAL 2024:" are labels.
LABEL = re.compile(r"\W*((grand|overall)\W?)?(totals?|sum|all)[\W\d]*(\(.*\)\W*)?", re.IGNORECASE)
# A total and its terms may each have been rounded.
ROUNDING = 0.01


def total_faults(frame: Frame, reading: Reading, report: Report) -> Iterator[Fault]:
    totals = {
        name: total
        for name, (total, low, high) in report.amounts.items()
        if total and is_sum_of_others(min(max(total / 2, low), high), total)
    }
    template = frame.template
    texts = [x for x in dict.fromkeys(frame.names) if template.may_hold_text(x)] if totals else []
    if not (texts or (totals and template.has_text_index)):
        return
    read = list(dict.fromkeys([*reading.names, *texts]))
    found = frame.fold(read, partial(_totals_in, reading, totals, texts), Report.merged).problems
    # A total equals no other row, unless that is its only term; and two 1s are a flag's.
    telling = {
        name
        for name, total in totals.items()
        if found[Topic("sum", name)].rows <= (1 if total == 2 else 2)
    }
    labelled = [x for x in found if x.kind == "total" and x.name in telling]
    for label in dict.fromkeys(topic.detail for topic in labelled):
        if frame.fold(read, partial(_rows_labelled, label, texts), lambda counts: sum(counts)) > 1:
            continue  # a level, such as the channel "All"
        topics = [topic for topic in labelled if topic.detail == label]
        position = found[topics[0]].positions[0]
        problem = (
            f"The row at position {position}, labelled {quoted(label)}, looks like a total: "
            f"in {listed(topic.name for topic in topics)}, it holds the sum of the other rows."
        )
        if isinstance(frame, Eager):
            yield Fault(problem, "drop it:", frame.remedies.statements["drop row"].format(position))
        else:
            yield Fault(problem, "filter it out.")
        return


def is_sum_of_others(values: Any, total: float) -> Any:
    """Half the column's total is midway between such a value and the sum of the others."""
    return np.abs(np.subtract(values, total / 2, dtype=np.float64)) <= abs(total) * ROUNDING / 4


def _totals_in(
    reading: Reading, totals: Mapping[Name, float], texts: list[Name], frame: Eager
) -> Report:
    table, report, text = reading.read(frame).table, Report(frame.size), frame.select(texts)
    for name, total in totals.items():
        rows = table.positions()[is_sum_of_others(table.numbers(name)[:, 0], total)]
        report.problems[Topic("sum", name)] = Finding(len(rows), ())
        for row, cells in zip(rows[:2].tolist(), text.take(rows[:2]).cells(), strict=True):
            for label in (x for x in _texts_among(cells) if len(x) < 99 and LABEL.fullmatch(x)):
                report.problems[Topic("total", name, detail=label)] = Finding(1, (row,))
    return report


def _rows_labelled(label: str, texts: list[Name], frame: Eager) -> int:
    return sum(label in _texts_among(cells) for cells in frame.select(texts).cells())


def _texts_among(cells: tuple[Any, ...]) -> Iterator[str]:
    parts = (part for cell in cells for part in (cell if isinstance(cell, tuple) else [cell]))
    return (part for part in parts if isinstance(part, str))
