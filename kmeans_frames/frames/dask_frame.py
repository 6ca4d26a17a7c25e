"""Dask DataFrames. Workers summarise partitions and merge summaries; only those travel."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from dask.base import compute
from dask.dataframe.utils import has_known_categories
from dask.delayed import delayed

from kmeans_frames.engine import progress
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import KMeansError
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Coded
from kmeans_frames.frames.frame import PREVIEW_ROWS, InMemoryFrame, OutputColumns, Stream
from kmeans_frames.frames.pandas_frame import PandasFrame
from kmeans_frames.frames.pandas_values import NUMBERS
from kmeans_frames.frames.remedies import DASK, Remedies

# Summaries are merged this many at a time.
FAN_IN = 4


class DaskBatch(PandasFrame):
    """One partition, or the empty frame that gives the types of all."""

    remedies: ClassVar[Remedies] = DASK
    is_batch: ClassVar[bool] = True

    def ordered_levels(self, name: Name) -> list[Any] | None:
        return None if self._has_unknown_levels(name) else super().ordered_levels(name)

    def _level_dtype(self, name: Name) -> Any:
        return "category" if self._has_unknown_levels(name) else super()._level_dtype(name)

    def _has_unknown_levels(self, name: Name) -> bool:
        return self.declares_levels(name) and not has_known_categories(self._column(name))


class DaskFrame(Stream):
    collect_method: ClassVar[str] = "compute"

    @cached_property
    def template(self) -> DaskBatch:
        return DaskBatch(self.native._meta)

    def snapshot(self) -> Self:
        return type(self)(self.native.copy())

    def preview(self) -> InMemoryFrame:
        return DaskBatch(self.native.partitions[0].compute().head(PREVIEW_ROWS))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[[InMemoryFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        progress.step()
        parts = _summaries(self._selected(names), summarise)
        while len(parts) > 1:
            runs = [parts[first : first + FAN_IN] for first in range(0, len(parts), FAN_IN)]
            parts = [delayed(_merge)(_Opaque(merge), *run) for run in runs]
        summary: Summary = parts[0].compute().value
        return summary

    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[[InMemoryFrame], Summary]
    ) -> list[Summary]:
        frame = self._selected(names)
        hashes = frame.map_partitions(partial(_key_hashes, by), meta=(None, np.uint64))
        parts = _summaries(frame.shuffle(hashes, ignore_index=True), work)
        return [part.value for part in compute(*parts)]

    def labelled(
        self,
        names: Sequence[Name],
        label: Callable[[InMemoryFrame], OutputColumns],
        dropped: Collection[Name],
    ) -> Any:
        work = partial(_label, label, dropped)
        return self.native.map_partitions(work, meta=work(self.template.native))

    def _selected(self, names: Sequence[Name]) -> Any:
        """Return a frame with at least these columns. Dask cannot select by tuples and the like."""
        can_select = all(isinstance(name, str | int) for name in self.native.columns)
        return self.native[list(names)] if can_select else self.native


class _Opaque:
    """A wrapper that keeps Dask from searching a value for tasks, or rebuilding its tuples."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _key_hashes(by: Sequence[Name], rows: pd.DataFrame) -> "pd.Series[Any]":
    """Return a hash of each row's key. Dask's own would part 1 from 1.0, and 0.0 from -0.0."""
    batch = DaskBatch(rows)
    hashes = {}
    for place, name in enumerate(by):
        codes, levels = cast(Coded, batch.coded(name))  # the first pass refused any other keys
        keys = [hash(level) if isinstance(level, NUMBERS) else level for level in levels]
        texts = np.array([*map(str, keys), ""], object)  # a null's code picks the last
        hashes[place] = pd.util.hash_array(texts)[codes]
    return pd.util.hash_pandas_object(pd.DataFrame(hashes, rows.index), index=False)


def _summaries(frame: Any, summarise: Callable[[InMemoryFrame], Summary]) -> list[Any]:
    """Return a delayed summary of each partition."""
    # As one node of the graph, the work is sent to each worker once, not with each task.
    work = delayed(_Opaque(summarise), traverse=False)
    return [delayed(_summarise)(work, partition) for partition in frame.to_delayed()]


def _summarise(work: _Opaque, partition: pd.DataFrame) -> _Opaque:
    return _Opaque(work.value(DaskBatch(partition)))


def _merge(merge: _Opaque, *parts: _Opaque) -> _Opaque:
    return _Opaque(merge.value([part.value for part in parts]))


def _label(
    label: Callable[[InMemoryFrame], OutputColumns], dropped: Collection[Name], rows: pd.DataFrame
) -> Any:
    batch = DaskBatch(rows)
    try:
        return batch.attach(label(batch), dropped)
    except KMeansError as error:
        raise error.within("In one partition of the Dask frame") from None
