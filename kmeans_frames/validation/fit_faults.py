"""Why a fit cannot start. Some of it shows only once every row has been seen."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kmeans_frames.errors import Fault, counted
from kmeans_frames.frames.frame import Frame, InMemoryFrame, Stream
from kmeans_frames.validation.lookalikes import lookalike_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.schemas import Field
from kmeans_frames.validation.totals import total_faults
from kmeans_frames.validation.value_faults import title, value_faults, without_repeats


def fit_faults(
    frame: Frame, reader: Reader, report: Report, keys: Sequence[Collection[Any]] = ()
) -> list[Fault]:
    """Return the faults of the whole frame, given its report and the levels of each key."""
    if report.size == 0:
        return [Fault("The frame has no rows.", "check the filter or the file that it came from.")]
    has_unread_columns = isinstance(frame, Stream) and len(frame.names) > len(reader.names)
    if has_unread_columns and report.blank and reader.checks_blank_rows:
        # A row is blank only if its other columns are empty too, so those must now be read.
        report = frame.fold(frame.names, partial(_report_of, reader), Report.merged)

    empty: list[Field] = []
    if unfilled := set(frame.names).intersection(reader.names) - report.filled:
        needed = (field for field in reader.fields if field.role in ("feature", "weight"))
        empty = [field for field in needed if field.name in unfilled]
    faults = without_repeats([(field.name, field.role, _empty_fault(field)) for field in empty])
    faults += value_faults(_without(report, empty), reader, frame.template.remedies)
    lookalikes = lookalike_faults(frame.template, reader.recipe, report, keys)
    faults += without_repeats([(name, "lookalikes", fault) for name, fault in lookalikes])
    if report.is_valid and set(frame.names).issuperset(reader.names):
        faults += total_faults(frame, reader, report)
    if not empty and report.size == report.blank + report.skipped:
        problem = f"No rows are left: each of the {counted(report.size, 'row')} has a gap."
        faults.append(Fault(problem, 'leave out the emptiest column, or pass missing="impute".'))
    return faults


def _report_of(reader: Reader, frame: InMemoryFrame) -> Report:
    return reader.read(frame).report


def _empty_fault(field: Field) -> Fault:
    return Fault(f"{title(field)} is empty.", "leave it out, or check how it was read.")


def _without(report: Report, fields: Sequence[Field]) -> Report:
    """Return the report, less the failures of these columns."""
    dropped = {(field.name, field.role) for field in fields}
    kept = {column: cases for column, cases in report.failures.items() if column not in dropped}
    return replace(report, failures=kept)
