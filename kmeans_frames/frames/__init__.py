"""An adapter for each dataframe library."""

import sys
from os import PathLike

import pandas as pd
import polars as pl

from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.frames.frame import Frame
from kmeans_frames.frames.lazy_frame import LazyFrame
from kmeans_frames.frames.pandas_frame import PandasFrame
from kmeans_frames.frames.polars_frame import PolarsFrame

CentroidFrame = pd.DataFrame | pl.DataFrame

# The code that converts another library's table, by a method that it has. The first match is used.
CONVERSIONS = {
    "pl": "df.pl(lazy=True)",  # the first three stream, so the table need not fit in memory
    "scanner": "pl.scan_pyarrow_dataset(df)",
    "to_spark": "df.to_spark()",
    "to_frame": "df.to_frame()",
    "toarray": "pd.DataFrame.sparse.from_spmatrix(df).fillna(0)",
    "to_pandas": "df.to_pandas()",
    "to_df": "df.to_df()",
    "__arrow_c_stream__": "pl.DataFrame(df)",
    "__len__": "pd.DataFrame(df)",
}


def adapt(df: object) -> Frame:
    """Return a user's frame in its library's adapter."""
    if isinstance(df, Frame):  # as the estimator passes
        return df
    if isinstance(df, pd.DataFrame):
        return PandasFrame(df)
    if isinstance(df, pl.DataFrame):
        return PolarsFrame(df)
    if isinstance(df, pl.LazyFrame):
        return LazyFrame(df)
    dask = sys.modules.get("dask.dataframe")  # if it is not imported, this is no Dask frame
    if dask and isinstance(df, dask.DataFrame):
        from kmeans_frames.frames.dask_frame import DaskFrame

        return DaskFrame(df)
    spark = sys.modules.get("pyspark.sql")
    if spark and isinstance(df, spark.DataFrame):
        from kmeans_frames.frames.spark_frame import SparkFrame

        return SparkFrame(df)
    raise KMeansError(_not_a_frame(df))


def register_accessor(accessor: type) -> None:
    """Give pandas and Polars frames their `.kmeans`."""
    pd.api.extensions.register_dataframe_accessor("kmeans")(accessor)
    pl.api.register_dataframe_namespace("kmeans")(accessor)
    pl.api.register_lazyframe_namespace("kmeans")(accessor)


def _not_a_frame(df: object) -> Fault:
    problem = f"Expected a pandas, Polars, Dask or Spark frame, not {type(df).__name__}."
    if isinstance(df, str | PathLike):
        return Fault(problem, "if it names a file, read that first, as with pd.read_csv.")
    if type(df).__name__.endswith(("GroupBy", "GroupedData")):
        return Fault(problem, "pass the frame itself, and its keys as by=.")
    for method, code in CONVERSIONS.items():
        if hasattr(type(df), method):
            return Fault(problem, "make it one:", f"df = {code}")
    return Fault(problem, "pass a frame.")
