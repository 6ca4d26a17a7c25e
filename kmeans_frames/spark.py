"""Import this module to give Spark DataFrames `.kmeans`. The functions work on them without it."""

from kmeans_frames.accessor import KMeansAccessor
from kmeans_frames.frames.spark_frame import register_accessor

register_accessor(KMeansAccessor)
