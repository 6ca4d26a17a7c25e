"""Import this module to give Spark DataFrames `.kmeans`. The functions work on them without it."""

from pyspark.sql import DataFrame

from kmeans_frames.accessor import KMeansAccessor

DataFrame.kmeans = property(KMeansAccessor)  # type: ignore[attr-defined]
