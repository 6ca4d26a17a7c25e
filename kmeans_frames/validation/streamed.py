"""A streamed frame as a source of checked tables."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault, KMeansError, counted, refuse
from kmeans_frames.features.levels import Key, group_name
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.table import ColumnType, Table
from kmeans_frames.frames.frame import Frame, InMemoryFrame, Stream
from kmeans_frames.validation.reader import Batch, Reader
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.value_faults import checked, value_faults

# Checking and summarising a batch gains about as much from kernels as this many plain passes.
SCAN_PASSES = 20
TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-6
# Each group of `by` must fit in the memory of one process. This many values are 800 MB.
MOST_GROUP_VALUES = 10**8


class Fingerprint(NamedTuple):
    """A few sums that tell whether a second pass read the same rows, in whatever order.

    They are compared with a tolerance, and not hashed, because a query that adds up floats gives
    slightly different ones on each run.
    """

    rows: int
    sums: Array
    """(3, columns) of each column, its square, and its product with the column before."""
    tolerance: float

    @classmethod
    def of(cls, recipe: Recipe, table: Table) -> Self:
        return table.fold(partial(cls._of_block, recipe), cls.merged)

    @classmethod
    def _of_block(cls, recipe: Recipe, table: Table) -> Self:
        columns = [_as_numbers(table, name) for name in recipe.columns]
        if table.weights is not None:
            columns.append(table.weights)
        sums = [
            [column.sum() for column in columns],
            [np.einsum("i,i", column, column) for column in columns],
            [np.einsum("i,i", column, columns[place - 1]) for place, column in enumerate(columns)],
        ]
        numeric = (table.numeric[name] for name in recipe.columns if name in table.numeric)
        is_coarse = any(values.dtype == np.float32 for values in numeric)
        return cls(table.size, np.array(sums), FLOAT32_TOLERANCE if is_coarse else TOLERANCE)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        rows, sums, tolerances = zip(*parts, strict=True)
        return cls(sum(rows), np.sum(sums, axis=0), max(tolerances))

    def matches(self, other: "Fingerprint") -> bool:
        """Return whether both are of the same rows, to within rounding."""
        norms = np.sqrt(self.sums[1])
        # By Cauchy-Schwarz, no sum can be larger than this.
        greatest = norms * [np.full_like(norms, self.rows**0.5), norms, np.roll(norms, 1)]
        is_near = np.abs(self.sums - other.sums) <= self.tolerance * greatest
        return self.rows == other.rows and bool(is_near.all())


class Scan(NamedTuple):
    """What one pass found. Unless there were rows and all were valid, that is only a report."""

    report: Report
    fingerprint: Fingerprint | None = None
    summary: Any = None


class Streamed(NamedTuple):
    """The rows that count in a fit. Every pass checks them, since a source can change."""

    frame: Frame
    reader: Reader
    fingerprint: Fingerprint
    """Of the rows that the first pass found."""

    def fold(
        self, summarise: Callable[[Table], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        found = scan(self.frame, self.reader, summarise, merge)
        refuse(value_faults(found.report, self.reader, self.frame.template.remedies))
        if not (found.fingerprint and self.fingerprint.matches(found.fingerprint)):
            raise source_changed()
        summary: Summary = found.summary
        return summary


def scan(
    frame: Frame,
    reader: Reader,
    summarise: Callable[[Table], Summary],
    merge: Callable[[list[Summary]], Summary],
) -> Scan:
    """Return what one pass over a stream finds. It checks each batch, and summarises its blocks."""
    return scan_batches(frame, reader, partial(_fold_blocks, summarise, merge), merge)


def scan_batches(
    frame: Frame,
    reader: Reader,
    summarise: Callable[[Batch], Summary],
    merge: Callable[[list[Summary]], Summary],
) -> Scan:
    """Return the same, but with summaries of whole batches, which have their keys and reports."""
    work = partial(_scan_batch, backend.kernels is not None, reader, summarise)
    found: Scan = frame.fold(reader.names, work, partial(_merge_scans, merge))
    return found


def scan_groups(
    frame: Stream,
    reader: Reader,
    sizes: Mapping[Key, int],
    fingerprint: Fingerprint,
    work: Callable[[InMemoryFrame, Batch], dict[Key, Summary]],
) -> dict[Key, Summary]:
    """Bring each group's rows together, and return what `work` finds in batches of whole groups.

    The groups' `sizes` and the `fingerprint` are from an earlier pass.
    """
    refuse(_large_group_faults(reader, sizes))
    on_batch = partial(_scan_whole_groups, backend.kernels is not None, reader, work)
    parts = frame.map_groups(reader.names, reader.recipe.by, on_batch)
    seen = [part.fingerprint for part in parts if part.fingerprint]
    if not (seen and fingerprint.matches(Fingerprint.merged(seen))):
        raise source_changed()
    return {key: found for part in parts for key, found in part.summary.items()}


def source_changed() -> KMeansError:
    """Return the error for a stream whose rows differ from one pass to the next."""
    problem = "The source no longer gives the rows that it gave when the fit first read it."
    return KMeansError(Fault(problem, "save it to Parquet, and fit a scan of that."))


def _fold_blocks(
    summarise: Callable[[Table], Summary], merge: Callable[[list[Summary]], Summary], batch: Batch
) -> Summary:
    return batch.table.with_weight().fold(summarise, merge)


def _scan_batch(
    uses_kernels: bool, reader: Reader, summarise: Callable[[Batch], Summary], frame: InMemoryFrame
) -> Scan:
    if uses_kernels:  # a worker has seen nothing else of the call
        backend.load_kernels()
    batch = reader.read(frame)
    table, report = batch.table.with_weight(), batch.report
    if not (report.is_valid and table.size):
        return Scan(report)
    width = len(table.categorical) + sum(values.shape[1] for values in table.numeric.values())
    backend.expect(table.size, width, 1, SCAN_PASSES)  # the first pass comes before any choice
    return Scan(report, Fingerprint.of(reader.recipe, table), summarise(batch))


def _scan_whole_groups(
    uses_kernels: bool,
    reader: Reader,
    work: Callable[[InMemoryFrame, Batch], Summary],
    frame: InMemoryFrame,
) -> Scan:
    if uses_kernels:
        backend.load_kernels()
    batch = checked(frame, reader)
    table = batch.table.with_weight()
    fingerprint = Fingerprint.of(reader.recipe, table) if table.size else None
    return Scan(batch.report, fingerprint, work(frame, batch) if batch.table.size else {})


def _large_group_faults(reader: Reader, sizes: Mapping[Key, int]) -> Iterator[Fault]:
    """Yield a fault if any group is too large to be held in memory."""
    recipe = reader.recipe
    width = sum(reader.column_types.get(name, ColumnType()).width for name in recipe.names)
    most = MOST_GROUP_VALUES // width
    if large := [key for key, size in sizes.items() if size > most]:
        largest = max(large, key=sizes.__getitem__)
        yield Fault(
            f"Each group of a stream is held in memory, which allows {most:,} rows of these "
            f"columns. That is too few for {counted(len(large), 'group')}, such as "
            f"{group_name(recipe.by, largest)}, with {sizes[largest]:,}.",
            "filter those groups out, and fit each alone without by=, which takes any size.",
        )


def _merge_scans(merge: Callable[[list[Summary]], Summary], scans: list[Scan]) -> Scan:
    report = Report.merged([part.report for part in scans])
    fingerprints = [part.fingerprint for part in scans if part.fingerprint]
    summaries = [part.summary for part in scans if part.fingerprint]
    if not (summaries and report.is_valid):
        return Scan(report)
    summary = merge(summaries) if len(summaries) > 1 else summaries[0]
    return Scan(report, Fingerprint.merged(fingerprints), summary)


def _as_numbers(table: Table, name: Name) -> Array:
    """Return one number that stands for each row's value, gaps included."""
    if name in table.categorical:
        return table.coded(name).checksums()
    values = table.numbers(name)
    if np.isnan(values.min()):
        values = np.nan_to_num(values)
    if values.shape[1] > 1:
        return np.asarray(np.einsum("ij,j", values, np.linspace(1, 2, values.shape[1])))
    return values[:, 0].astype(np.float64, copy=False)
