"""A streamed frame as a source of checked tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from kmeans_frames.engine import backend
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault, KMeansError, refuse
from kmeans_frames.features.table import Table
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.validation.findings import Report
from kmeans_frames.validation.fingerprint import Fingerprint
from kmeans_frames.validation.reading import Batch, Reading
from kmeans_frames.validation.value_faults import value_faults

# Checking and summarising a batch gains about as much from kernels as this many plain passes.
SCAN_PASSES = 20


class Scan(NamedTuple):
    """What one pass found. Unless there were rows and all were sound, that is only a report."""

    report: Report
    fingerprint: Fingerprint | None = None
    summary: Any = None


class Streamed(NamedTuple):
    """The rows that count in a fit. Every pass checks them, since a source can change."""

    frame: Frame
    reading: Reading
    fingerprint: Fingerprint
    """Of the rows that the first pass found."""

    def fold(
        self, summarise: Callable[[Table], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        found = scan(self.frame, self.reading, summarise, merge)
        refuse(value_faults(found.report, self.reading, self.frame.template.remedies))
        if not (found.fingerprint and self.fingerprint.matches(found.fingerprint)):
            raise source_changed()
        summary: Summary = found.summary
        return summary


def scan(
    frame: Frame,
    reading: Reading,
    summarise: Callable[[Table], Summary],
    merge: Callable[[list[Summary]], Summary],
) -> Scan:
    """Make one pass over a stream, checking each batch and summarising the rows that count."""
    work = partial(_scan_batch, backend.kernels is not None, reading, summarise, merge)
    found: Scan = frame.fold(reading.names, work, partial(_merge_scans, merge))
    return found


def source_changed() -> KMeansError:
    """Return the error for a stream whose rows differ from one pass to the next."""
    problem = "The source no longer gives the rows that it gave when the fit first read it."
    return KMeansError(Fault(problem, "save it to Parquet, and fit a scan of that."))


def checked(frame: Eager, reading: Reading, faults: Sequence[Fault] = ()) -> Batch:
    """Read a frame in memory, refusing bad values along with the `faults` already known."""
    batch = reading.read(frame)
    refuse([*faults, *value_faults(batch.report, reading, frame.remedies)])
    return batch


def _scan_batch(
    uses_kernels: bool,
    reading: Reading,
    summarise: Callable[[Table], Summary],
    merge: Callable[[list[Summary]], Summary],
    frame: Eager,
) -> Scan:
    if uses_kernels:  # a Dask worker has seen nothing else of the call
        backend.load_kernels()
    table, _, report = reading.read(frame)
    table = table.with_weight()
    if not (report.is_sound and table.size):
        return Scan(report)
    width = len(table.categorical) + sum(values.shape[1] for values in table.numeric.values())
    backend.expect(table.size, width, 1, SCAN_PASSES)  # the first pass comes before any choice
    return Scan(report, Fingerprint.of(reading.recipe, table), table.fold(summarise, merge))


def _merge_scans(merge: Callable[[list[Summary]], Summary], scans: list[Scan]) -> Scan:
    report = Report.merged([part.report for part in scans])
    fingerprints = [part.fingerprint for part in scans if part.fingerprint]
    summaries = [part.summary for part in scans if part.fingerprint]
    if not (summaries and report.is_sound):
        return Scan(report)
    summary = merge(summaries) if len(summaries) > 1 else summaries[0]
    return Scan(report, Fingerprint.merged(fingerprints), summary)
