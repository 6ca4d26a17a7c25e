"""Polars LazyFrames, read in batches."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import polars as pl
import polars.selectors as cs

from kmeans_frames.engine import progress
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import PREVIEW_ROWS, InMemoryFrame, OutputColumns, Stream
from kmeans_frames.frames.polars_frame import PolarsFrame, output_series

HELD_BYTES = 64 * 2**20
BATCH_CELLS = 2**21
# A List's length is not in the schema, so its batches are sized for an embedding.
LIST_CELLS = 256
# Polars holds one write's rows for every temporary file, so each write must be small.
WRITES_PER_BATCH = 64


class PolarsBatch(PolarsFrame):
    """One batch of a LazyFrame."""

    is_batch: ClassVar[bool] = True


class LazyFrame(Stream):
    collect_method: ClassVar[str] = "collect"
    native: pl.LazyFrame
    _unfinished_pass: Iterator[pl.DataFrame] | None = None
    """The batches that `collect_if_small` began on. The next fold takes them, to save a pass."""

    @cached_property
    def template(self) -> PolarsFrame:
        return PolarsFrame(pl.DataFrame(schema=self.native.collect_schema()))

    def preview(self) -> InMemoryFrame:
        return PolarsFrame(self.native.head(PREVIEW_ROWS).collect())

    def collect_if_small(self, names: Sequence[Name]) -> InMemoryFrame | None:
        batches = self._batches(names)
        size = 0.0
        read: deque[pl.DataFrame] = deque()

        def resumed() -> Iterator[pl.DataFrame]:
            while read:
                yield read.popleft()
            yield from batches

        for batch in batches:
            read.append(batch)
            size += batch.estimated_size()
            if size > HELD_BYTES:
                self._unfinished_pass = resumed()
                return None
        return PolarsFrame(pl.concat(read))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[[InMemoryFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        batches = self._unfinished_pass or self._batches(names)
        self._unfinished_pass = None
        summary = summarise(PolarsBatch(next(batches)))
        for batch in batches:
            summary = merge([summary, summarise(PolarsBatch(batch))])
            progress.step()
        return summary

    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[[InMemoryFrame], Summary]
    ) -> list[Summary]:
        """Sort the rows into temporary files by group, and read those a batch at a time."""
        # Columns go by position, since a join would take a name like "*" for a pattern.
        numbered = {str(name): f"_{place}" for place, name in enumerate(names)}
        keys = [numbered[str(name)] for name in by]
        query = self.native.select(_by_name([name]).alias(numbered[name]) for name in numbered)
        query = query.with_columns((_by_name(keys) & cs.float()).fill_nan(None))  # as one key

        def work_on(rows: pl.LazyFrame) -> Summary:
            batch = rows.collect()
            batch.columns = list(numbered)
            return work(PolarsBatch(batch))

        batch_rows = _batch_rows(query.collect_schema())
        sizes = query.group_by(keys).len().collect(engine="streaming")
        batches = sizes.select(*keys, batch=pl.col("len").cast(pl.Int64).cum_sum() // batch_rows)
        if batches["batch"].n_unique() <= 1:
            return [work_on(query)]
        query = query.join(batches.lazy(), keys, how="left", nulls_equal=True)
        with TemporaryDirectory(prefix="kmeans_frames_") as folder:
            files = pl.PartitionBy(folder, key="batch", include_key=False)
            query.sink_ipc(files, record_batch_size=max(batch_rows // WRITES_PER_BATCH, 1))
            return [
                work_on(pl.scan_ipc(sorted(batch.iterdir()), glob=False))
                for batch in sorted(Path(folder).iterdir())
            ]

    def labelled(
        self,
        names: Sequence[Name],
        label: Callable[[InMemoryFrame], OutputColumns],
        dropped: Collection[Name],
    ) -> pl.LazyFrame:
        def label_batch(rows: pl.Series) -> pl.Series:
            try:
                labels = label(PolarsBatch(rows.struct.unnest()))
            except KMeansError as error:
                raise error.within("In one batch of the LazyFrame") from None
            return pl.DataFrame(output_series(labels)).to_struct()

        outputs = pl.Struct(pl.DataFrame(output_series(label(self.template))).schema)
        labels = pl.struct(_by_name(names)).map_batches(label_batch, outputs, is_elementwise=True)
        kept = cs.all() - _by_name(dropped)
        return self.native.select(kept, labels.alias(self._spare_name)).unnest(self._spare_name)

    def _batches(self, names: Sequence[Name]) -> Iterator[pl.DataFrame]:
        """Yield these columns a batch at a time, starting with one of no rows."""
        query = self.native.select(_by_name(names))
        is_end = self._spare_name
        schema = query.collect_schema()
        yield pl.DataFrame(schema=schema)  # an empty query gives no batch of its own
        # The batches simply stop if a reader panics, so a last row marks the true end.
        marked = pl.concat([query, pl.LazyFrame({is_end: [True]})], how="diagonal")
        for batch in marked.collect_batches(chunk_size=_batch_rows(schema)):
            if len(batch) and batch[is_end][-1]:
                yield batch.drop(is_end).head(-1)
                return
            yield batch.drop(is_end)
        problem = "Polars stopped before the end of the source, which may be damaged or changing."
        raise KMeansError(Fault(problem, "check the files, and scan them again."))


def _batch_rows(schema: pl.Schema) -> int:
    """Return how many rows of these columns make a batch."""
    nested = [dtype for dtype in schema.dtypes() if dtype.is_nested()]
    cells = len(schema) - len(nested) + sum(getattr(dtype, "size", LIST_CELLS) for dtype in nested)
    return max(BATCH_CELLS // cells, 1)


def _by_name(names: Collection[Name]) -> cs.Selector:
    """Return a selector of these columns. Unlike `pl.col`, it takes no name for a pattern."""
    return cs.by_name(*map(str, names))
