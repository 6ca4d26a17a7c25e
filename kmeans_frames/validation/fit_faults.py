"""Why a fit cannot start. Some of it shows only once every row has been seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kmeans_frames.errors import Fault, counted
from kmeans_frames.features.levels import lookalikes
from kmeans_frames.features.table import Coded
from kmeans_frames.frames.frame import Eager, Frame, Stream
from kmeans_frames.validation.findings import Report, Topic
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.totals import total_faults
from kmeans_frames.validation.type_faults import title
from kmeans_frames.validation.value_faults import Worded, lookalike_fault, told_once, value_faults


def fit_faults(
    frame: Frame, reading: Reading, report: Report, keys: Sequence[Coded] = ()
) -> list[Fault]:
    """The faults of the whole frame, given the report and the keys of its `reading`."""
    if report.size == 0:
        return [Fault("The frame has no rows.", "check the filter or the file that it came from.")]
    unread = isinstance(frame, Stream) and len(frame.names) > len(reading.names)
    if unread and report.blank and reading.minds_other_columns:
        report = frame.fold(frame.names, partial(_report_of, reading), Report.merged)

    empty = list(_empty_columns(frame, reading, report))
    told = {topic._replace(kind="gap") for topic, _ in empty}
    problems = {topic: rows for topic, rows in report.problems.items() if topic not in told}
    faults = [
        *told_once(empty),
        *value_faults(replace(report, problems=problems), reading, frame.template.remedies),
        *_lookalike_keys(frame.template, reading, keys),
    ]
    if report.is_sound and set(frame.names).issuperset(reading.names):
        faults.extend(total_faults(frame, reading, report))
    if not empty and report.size == report.blank + report.skipped:
        problem = f"No rows are left: each of the {counted(report.size, 'row')} has a gap."
        faults.append(Fault(problem, 'leave out the emptiest column, or pass missing="impute".'))
    return faults


def _report_of(reading: Reading, frame: Eager) -> Report:
    return reading.read(frame).report


def _empty_columns(frame: Frame, reading: Reading, report: Report) -> Iterator[Worded]:
    empty = set(frame.names) - report.filled
    for need in reading.terms.needs:
        if need.role in ("feature", "weight") and need.name in empty:
            fault = Fault(f"{title(need)} is empty.", "leave it out, or check how it was read.")
            yield Topic("empty", need.name, need.role), fault


def _lookalike_keys(frame: Eager, reading: Reading, keys: Sequence[Coded]) -> Iterator[Fault]:
    if len(keys) == len(reading.recipe.by):
        for name, coded in zip(reading.recipe.by, keys, strict=True):
            if not frame.declares_levels(name) and (pair := lookalikes(coded.levels, cased=True)):
                yield lookalike_fault(name, pair, frame.remedies)
