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
    is_batch: ClassVar[bool] = True


class LazyFrame(Stream):
    collect: ClassVar[str] = "collect"
    native: pl.LazyFrame
    _begun: Iterator[pl.DataFrame] | None = None
    """The batches of a pass that `held` gave up on, for the next fold to go on with."""

    @cached_property
    def template(self) -> PolarsFrame:
        return PolarsFrame(pl.DataFrame(schema=self.native.collect_schema()))

    def preview(self) -> InMemoryFrame:
        return PolarsFrame(self.native.head(PREVIEW_ROWS).collect())

    def held(self, names: Sequence[Name]) -> InMemoryFrame | None:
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
                self._begun = resumed()
                return None
        return PolarsFrame(pl.concat(read))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[[InMemoryFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        batches = self._begun or self._batches(names)
        self._begun = None
        summary = summarise(PolarsBatch(next(batches)))
        for batch in batches:
            summary = merge([summary, summarise(PolarsBatch(batch))])
            progress.step()
        return summary

    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[[InMemoryFrame], Summary]
    ) -> list[Summary]:
        """Polars sorts the rows into temporary files, which are then read a batch at a time."""
        keys, part = _by_name(by), self._spare_name
        # NaN and null are one key.
        query = self.native.select(_by_name(names)).with_columns((keys & cs.float()).fill_nan(None))
        batch_rows = _batch_rows(query.collect_schema())
        sizes = query.group_by(keys).len(part).collect(engine="streaming")
        parts = sizes.with_columns(pl.col(part).cast(pl.Int64).cum_sum() // batch_rows)
        if parts[part].n_unique() <= 1:
            return [work(PolarsBatch(query.collect()))]
        query = query.join(parts.lazy(), list(map(str, by)), how="left", nulls_equal=True)
        with TemporaryDirectory(prefix="kmeans_frames_") as folder:
            files = pl.PartitionBy(folder, key=part, include_key=False)
            query.sink_ipc(files, record_batch_size=max(batch_rows // WRITES_PER_BATCH, 1))
            return [
                work(PolarsBatch(pl.scan_ipc(sorted(each.iterdir()), glob=False).collect()))
                for each in sorted(Path(folder).iterdir())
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

        outputs = pl.Struct(
            {column.name: column.dtype for column in output_series(label(self.template))}
        )
        labels = pl.struct(_by_name(names)).map_batches(label_batch, outputs, is_elementwise=True)
        kept = cs.all() - _by_name(dropped)
        return self.native.select(kept, labels.alias(self._spare_name)).unnest(self._spare_name)

    def _batches(self, names: Sequence[Name]) -> Iterator[pl.DataFrame]:
        query = self.native.select(_by_name(names))
        end = self._spare_name
        schema = query.collect_schema()
        yield pl.DataFrame(schema=schema)  # an empty query gives no batch of its own
        # The batches simply stop if a reader panics, so a last row marks the true end.
        marked = pl.concat([query, pl.LazyFrame({end: [True]})], how="diagonal")
        for batch in marked.collect_batches(chunk_size=_batch_rows(schema)):
            if len(batch) and batch[end][-1]:
                yield batch.drop(end).head(-1)
                return
            yield batch.drop(end)
        problem = "Polars stopped before the end of the source, which may be damaged or changing."
        raise KMeansError(Fault(problem, "check the files, and scan them again."))


def _batch_rows(schema: pl.Schema) -> int:
    """Return how many rows of these columns make a batch."""
    cells = (getattr(x, "size", LIST_CELLS) if x.is_nested() else 1 for x in schema.dtypes())
    return max(BATCH_CELLS // sum(cells), 1)


def _by_name(names: Collection[Name]) -> cs.Selector:
    """Return a selector of these columns. Unlike `pl.col`, it takes no name for a pattern."""
    return cs.by_name(*map(str, names))
