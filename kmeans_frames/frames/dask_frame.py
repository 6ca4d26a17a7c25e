"""Dask DataFrames. Workers summarise partitions and merge summaries; only those travel."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import pandas as pd
from dask.base import compute
from dask.dataframe.extensions import register_dataframe_accessor
from dask.dataframe.utils import has_known_categories
from dask.delayed import delayed

from kmeans_frames.engine import progress
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.errors import KMeansError
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import PREVIEW_ROWS, InMemoryFrame, OutputColumns, Stream
from kmeans_frames.frames.pandas_frame import PandasFrame
from kmeans_frames.frames.remedies import DASK, Remedies

FAN_IN = 4


class Partition(PandasFrame):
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
    collect: ClassVar[str] = "compute"

    @cached_property
    def template(self) -> Partition:
        return Partition(self.native._meta)

    def snapshot(self) -> Self:
        return type(self)(self.native.copy())

    def preview(self) -> InMemoryFrame:
        return Partition(self.native.partitions[0].compute().head(PREVIEW_ROWS))

    def fold(
        self,
        names: Sequence[Name],
        summarise: Callable[[InMemoryFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        progress.step()
        parts = _summaries(self._selected(names), summarise)
        while len(parts) > 1:
            firsts = range(0, len(parts), FAN_IN)
            parts = [delayed(_merge)(_Opaque(merge), *parts[at : at + FAN_IN]) for at in firsts]
        summary: Summary = parts[0].compute().value
        return summary

    def map_groups(
        self, names: Sequence[Name], by: Sequence[Name], work: Callable[[InMemoryFrame], Summary]
    ) -> list[Summary]:
        frame = self._selected(names).copy()
        for name in by:
            if self.template.dtype(name).kind == "f":
                frame[name] += 0.0  # or Dask would part -0.0 from 0.0
        parts = _summaries(frame.shuffle(list(by), ignore_index=True), work)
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


def register_accessor(accessor: type) -> None:
    register_dataframe_accessor("kmeans")(accessor)


class _Opaque:
    """Keeps Dask from searching a value for tasks, or rebuilding its tuples."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _summaries(frame: Any, summarise: Callable[[InMemoryFrame], Summary]) -> list[Any]:
    """Return a delayed summary of each partition."""
    # As one node of the graph, the work is sent to each worker once, not with each task.
    work = delayed(_Opaque(summarise), traverse=False)
    return [delayed(_summarise)(work, partition) for partition in frame.to_delayed()]


def _summarise(work: _Opaque, partition: pd.DataFrame) -> _Opaque:
    return _Opaque(work.value(Partition(partition)))


def _merge(merge: _Opaque, *parts: _Opaque) -> _Opaque:
    return _Opaque(merge.value([part.value for part in parts]))


def _label(
    label: Callable[[InMemoryFrame], OutputColumns], dropped: Collection[Name], rows: pd.DataFrame
) -> Any:
    try:
        return Partition(rows).labelled((), label, dropped)
    except KMeansError as error:
        raise error.within("In one partition of the Dask frame") from None
