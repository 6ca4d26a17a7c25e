"""Ways to make frames that stream however small they are, and to count what is read of them."""

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl

import kmeans_frames.dask  # noqa: F401
from kmeans_frames.frames import lazy_frame
from tests.helpers import PANDAS, POLARS


class Lazy:
    lib, collect = POLARS, "collect"

    def __init__(self, monkeypatch):
        monkeypatch.setattr(lazy_frame, "HELD_BYTES", -1)
        monkeypatch.setattr(lazy_frame, "LIST_CELLS", 1)  # or each row would be a batch
        self.monkeypatch, self.rows_read = monkeypatch, 0

    def of(self, df, parts=4):
        self.monkeypatch.setattr(lazy_frame, "BATCH_CELLS", 2 * len(df) // parts + 1)
        return df.lazy()

    def watched(self, df):
        return self.of(df).map_batches(self.count, streamable=True)

    def count(self, rows):
        self.rows_read += len(rows)
        return rows


class Dask:
    lib, collect = PANDAS, "compute"

    def __init__(self, monkeypatch):
        self.counts = []

    def of(self, df, parts=4):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(df, npartitions=parts)

    def watched(self, df):
        counts = self.counts
        return self.of(df).map_partitions(
            lambda rows: (counts.append(len(rows)), rows)[1], meta=df[:0]
        )

    @property
    def rows_read(self):
        return sum(self.counts)


def loaded(stream, frame):
    return getattr(frame, stream.collect)()


def assert_alike(*tables):
    first, second = (x.to_pandas() if isinstance(x, pl.DataFrame) else x for x in tables)
    pd.testing.assert_frame_equal(first, second, check_dtype=False)
