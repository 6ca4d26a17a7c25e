"""A scikit-learn estimator. It needs the `sklearn` extra."""

from kmeans_frames.sklearn.estimator import KMeans

__all__ = ["KMeans"]
