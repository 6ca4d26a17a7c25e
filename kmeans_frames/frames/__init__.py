"""The only code that knows pandas, Polars, Dask and pandera."""

import sys

import pandas as pd
import polars as pl

from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.frames.frame import Frame
from kmeans_frames.frames.lazy_frame import LazyFrame
from kmeans_frames.frames.pandas_frame import PandasFrame
from kmeans_frames.frames.polars_frame import PolarsFrame

CentroidFrame = pd.DataFrame | pl.DataFrame


def adapt(df: object) -> Frame:
    if isinstance(df, pd.DataFrame):
        return PandasFrame(df)
    if isinstance(df, pl.DataFrame):
        return PolarsFrame(df)
    if isinstance(df, pl.LazyFrame):
        return LazyFrame(df)
    if (dask := sys.modules.get("dask.dataframe")) and isinstance(df, dask.DataFrame):
        from kmeans_frames.frames.dask_frame import DaskFrame

        return DaskFrame(df)
    problem = f"Expected a pandas, Polars or Dask frame, not {type(df).__name__}."
    code = "df = df.to_frame()" if hasattr(df, "to_frame") else "df = pd.DataFrame(df)"
    raise KMeansError(Fault(problem, "make it one:", code))


def register_accessor(accessor: type) -> None:
    pd.api.extensions.register_dataframe_accessor("kmeans")(accessor)
    pl.api.register_dataframe_namespace("kmeans")(accessor)
    pl.api.register_lazyframe_namespace("kmeans")(accessor)
