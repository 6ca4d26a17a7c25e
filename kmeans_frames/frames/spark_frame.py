"""Spark DataFrames. Workers read Arrow batches and merge summaries; only those travel.

It uses nothing but the DataFrame interface, which Spark Connect has too, and changes no setting.
"""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import polars as pl
import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, functions, types

from kmeans_frames.engine import progress
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import PREVIEW_ROWS, Columns, InMemoryFrame, OutputColumns, Stream
from kmeans_frames.frames.polars_frame import PolarsFrame, output_series
from kmeans_frames.frames.remedies import SPARK, Remedies, spark_name

# Spark's own batches, of 10,000 rows, are too small to repay checking each, so they are joined.
BATCH_BYTES = 2**25
# Summaries are merged this many at a time.
FAN_IN = 32
# The schema in which workers send back a summary, or an error.
OUTCOME = "partition long, pickled binary"
NOT_IN_ARROW = (types.YearMonthIntervalType, types.CalendarIntervalType)
OUTPUT_TYPES: dict[Any, types.DataType] = {
    pl.Int64: types.LongType(),
    pl.Float64: types.DoubleType(),
    pl.Boolean: types.BooleanType(),
    pl.String: types.StringType(),
}


class SparkBatch(PolarsFrame):
    """A batch of a Spark frame, held in Polars. Tables that are made from it are pandas."""

    remedies: ClassVar[Remedies] = SPARK
    is_batch: ClassVar[bool] = True

    def attach(self, outputs: OutputColumns, dropped: Collection[Name]) -> Any:
        return super().attach(outputs, dropped).to_pandas()

    def _table(self, columns: Columns) -> Any:
        return super()._table(columns).to_pandas()


class SparkFrame(Stream):
    collect_method: ClassVar[str] = "toPandas"
    native: DataFrame
    _partitions = FAN_IN**3
    """How many partitions there are. Spark Connect cannot say, so the first pass assumes many."""

    def __init__(self, native: DataFrame) -> None:
        self.native = native
        self.names = list(native.columns)  # after a join some may repeat, as the template's cannot

    @cached_property
    def template(self) -> SparkBatch:
        schema = self._numbered(self.names).schema
        no_rows = self.native.sparkSession.createDataFrame([], schema)
        return _as_batch(no_rows.limit(0).toArrow(), self.names)  # with a limit, no job is run

    def preview(self) -> InMemoryFrame:
        if self.native.isStreaming:
            return self.template
        return _as_batch(self._numbered(self.names).limit(PREVIEW_ROWS).toArrow(), self.names)

    def clashing(self, added: Collection[str]) -> list[Name]:
        """Return the columns that clash in any letter case, since Spark ignores case."""
        lowered = {name.lower() for name in added}
        return [name for name in self.names if str(name).lower() in lowered]

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[[InMemoryFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        if self.native.isStreaming:
            problem = "The rows of a streaming DataFrame never end, so only predict can take one."
            raise KMeansError(Fault(problem, "read the rows so far, with spark.read."))
        progress.step()
        work = partial(_summarise_partition, names, summarise, merge)
        outcomes = self._numbered(names).mapInArrow(work, OUTCOME)
        # Each round merges runs of neighbouring partitions, until few are left for the driver.
        span = FAN_IN
        while span < self._partitions:
            runs = outcomes.groupBy(functions.floor(functions.col("partition") / span))
            outcomes = runs.applyInArrow(lambda run: _merge_outcomes(merge, run), OUTCOME)
            span *= FAN_IN
        collected = outcomes.toArrow()
        self._partitions = 1 + max(collected["partition"].to_pylist(), default=0)
        if summaries := _unpickled(collected):
            return merge(summaries)
        return summarise(self.template.select(names))

    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[[InMemoryFrame], Summary]
    ) -> list[Summary]:
        def on_group(group: pa.Table) -> pa.Table:
            return _outcome(0, lambda: work(_as_batch(group, names)))

        rows = self._numbered(names)
        keys = []
        for name in by:
            key = rows[names.index(name)]
            is_float = self.template.dtype(name).is_float()  # then NaN and null are one key
            keys.append(functions.nanvl(key, functions.lit(None)) if is_float else key)
        return _unpickled(rows.groupBy(keys).applyInArrow(on_group, OUTCOME).toArrow())

    def labelled(
        self,
        names: Sequence[Name],
        label: Callable[[InMemoryFrame], OutputColumns],
        dropped: Collection[Name],
    ) -> DataFrame:
        outputs = types.StructType()
        for column in output_series(label(self.template)):
            outputs.add(column.name, OUTPUT_TYPES[column.dtype])

        def label_batches(structs: Iterator[pa.Array]) -> Iterator[pa.Array]:
            batches = map(pa.RecordBatch.from_struct_array, structs)
            for rows in _rebatched(batches, output_bytes=8 * len(outputs)):
                try:
                    labels = label(_as_batch(rows, names))
                except KMeansError as error:
                    raise error.within("In one batch of the Spark frame") from None
                yield pl.DataFrame(output_series(labels)).to_struct().to_arrow()

        udf = functions.arrow_udf(label_batches, outputs)  # type: ignore[attr-defined]
        # Otherwise Spark may label rows twice to filter them, or label rows that a join drops.
        udf = udf.asNondeterministic()
        spare = self._spare_name
        rows = functions.struct(*(spark_name(name) for name in names))
        packed = self.native.withColumn(spare, udf(rows))
        return packed.drop(*map(str, dropped)).select("*", f"{spare}.*").drop(spare)

    def _numbered(self, names: Sequence[Name]) -> DataFrame:
        """Return these columns, once each, in types that Arrow has.

        They are named by their positions, since `mapInArrow` trips on a dot in a name.
        """
        numbered = self.native.toDF(*(f"_{place}" for place in range(len(self.names))))
        fields = numbered.schema.fields
        columns = []
        for name in dict.fromkeys(names):
            field = fields[self.names.index(name)]
            is_text = isinstance(field.dataType, NOT_IN_ARROW)
            columns.append(f"string({field.name}) AS {field.name}" if is_text else field.name)
        return numbered.selectExpr(*columns)


def _as_batch(table: pa.Table, names: Iterable[Name]) -> SparkBatch:
    """Return the rows under these names. Instants go to UTC: Polars lacks some Java zones."""
    columns = {}
    for name, column in zip(dict.fromkeys(names), table.columns, strict=True):
        is_instant = pa.types.is_timestamp(column.type) and column.type.tz
        columns[name] = column.cast(pa.timestamp("us", "UTC")) if is_instant else column
    return SparkBatch(pl.DataFrame(pa.table(columns)))


def _rebatched(batches: Iterable[pa.RecordBatch], output_bytes: int = 0) -> Iterator[pa.Table]:
    """Yield the rows in batches of about BATCH_BYTES, counting `output_bytes` more for each row."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes + output_bytes * len(batch)
        if size >= BATCH_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _summarise_partition(
    names: Sequence[Name],
    summarise: Callable[[InMemoryFrame], Summary],
    merge: Callable[[list[Summary]], Summary],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Yield the outcome of a partition, unless it is empty."""
    frames = (_as_batch(rows, names) for rows in _rebatched(batches))
    first = next(frames, None)
    if first is None:
        return

    def merged() -> Summary:
        summary = summarise(first)
        for frame in frames:
            summary = merge([summary, summarise(frame)])
        return summary

    task = TaskContext.get()
    assert task is not None
    yield from _outcome(task.partitionId(), merged).to_batches()


def _merge_outcomes(merge: Callable[[list[Summary]], Summary], outcomes: pa.Table) -> pa.Table:
    """Return the outcomes of neighbouring partitions merged, under the last one's number."""
    last = max(outcomes["partition"].to_pylist())
    return _outcome(last, lambda: merge(_unpickled(outcomes)))


def _outcome(partition: int, work: Callable[[], Any]) -> pa.Table:
    """Return a row that holds what `work` returns, or else its KMeansError.

    If the error were raised, Spark would run the task again, and then raise one of its own.
    """
    try:
        outcome = work()
    except KMeansError as error:
        outcome = error
    return pa.table({"partition": [partition], "pickled": [cloudpickle.dumps(outcome)]})


def _unpickled(outcomes: pa.Table) -> list[Any]:
    """Return what the rows hold, in the order of their partitions, or raise the first error."""
    found = list(map(pickle.loads, outcomes.sort_by("partition")["pickled"].to_pylist()))
    for outcome in found:
        if isinstance(outcome, KMeansError):
            raise outcome
    return found
