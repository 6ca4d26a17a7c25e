"""A streamed frame as a source of checked tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kmeans_frames.encoding.table import Table
from kmeans_frames.engine import backend
from kmeans_frames.engine.rows.held import Summary
from kmeans_frames.errors import Fault, KMeansError, refuse
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.validation.findings import Report
from kmeans_frames.validation.reading import Batch, Reading
from kmeans_frames.validation.value_faults import value_faults


class Streamed(NamedTuple):
    """The rows that count in a fit. Every pass checks them, since a source can change."""

    frame: Frame
    reading: Reading
    size: int = 0
    """The rows that the first pass found."""

    def scan(
        self, summarise: Callable[[Table], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> tuple[Report, Summary | None]:
        """One pass: its report and, if there were rows and all were sound, their summary."""
        work = partial(_scan_batch, self.reading, summarise, merge)
        report, summary = self.frame.fold(self.reading.names, work, partial(_merge_scans, merge))
        return report, summary

    def fold(
        self, summarise: Callable[[Table], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        report, summary = self.scan(summarise, merge)
        refuse(value_faults(report, self.reading, self.frame.template.remedies))
        if summary is None or report.size != self.size:
            raise source_changed()
        return summary


def source_changed() -> KMeansError:
    problem = "The source no longer gives the rows that it gave when the fit first read it."
    return KMeansError(Fault(problem, "save it to Parquet, and fit a scan of that."))


def checked(frame: Eager, reading: Reading, faults: Sequence[Fault] = ()) -> Batch:
    """Read a frame in memory, refusing bad values along with the `faults` already known."""
    batch = reading.read(frame)
    refuse([*faults, *value_faults(batch.report, reading, frame.remedies)])
    return batch


def _scan_batch(
    reading: Reading,
    summarise: Callable[[Table], Summary],
    merge: Callable[[list[Summary]], Summary],
    frame: Eager,
) -> tuple[Report, Summary | None]:
    backend.load_kernels()  # a Dask worker has seen nothing else of the call
    table, _, report = reading.read(frame)
    if value_faults(report, reading, frame.remedies) or not (table := table.with_weight()).size:
        return report, None
    return report, table.fold(summarise, merge)


def _merge_scans(
    merge: Callable[[list[Summary]], Summary], scans: list[tuple[Report, Summary | None]]
) -> tuple[Report, Summary | None]:
    report = Report.merged([report for report, _ in scans])
    summaries = [summary for _, summary in scans if summary is not None]
    if not (summaries and report.is_sound):
        return report, None
    return report, merge(summaries) if len(summaries) > 1 else summaries[0]
