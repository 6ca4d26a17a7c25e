"""Haversine, beside a Euclidean fit of the same places as three columns."""

from functools import partial

import numpy as np

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import frame_of, mixture


def main():
    heading("1M places, k=16: the default call")
    degrees = mixture(1_000_000, 2, 16) * (5, 10)
    north, east = np.radians(degrees.T)
    vectors = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    tables = {"haversine": frame_of(degrees), "euclidean": frame_of(vectors)}
    seconds, _ = in_turns(
        {
            metric: partial(kf.fit, df, df.columns, 16, metric=metric, distances="nearest")
            for metric, df in tables.items()
        }
    )
    print("  " + ", ".join(f"{metric} {taken * 1000:.0f} ms" for metric, taken in seconds.items()))
    target("time beside Euclidean", seconds["haversine"] / seconds["euclidean"], at_most=2)
