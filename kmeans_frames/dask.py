"""Import this module to give Dask DataFrames `.kmeans`. The functions work on them without it."""

from dask.dataframe.extensions import register_dataframe_accessor

from kmeans_frames.accessor import KMeansAccessor

register_dataframe_accessor("kmeans")(KMeansAccessor)
