"""Bramer's sixteen points, one Lloyd step at a time, and then the default search."""

from pathlib import Path

import pandas as pd

import kmeans_frames as kf

points = pd.read_csv(Path(__file__).parents[1] / "data/sixteen_points.csv")
start = pd.DataFrame({"x": [3.8, 7.8, 6.2], "y": [9.9, 12.2, 18.5]})

centroids, before = start, None
while not (table := kf.predict(points, kf.Model.from_centroids(centroids)))["Cluster"].equals(
    before
):
    print(centroids.round(4), table.round(4), sep="\n\n", end="\n\n")
    centroids, before = table.groupby("Cluster")[["x", "y"]].mean(), table["Cluster"]

print("From the textbook's start:", kf.fit(points, ["x", "y"], init=start), sep="\n", end="\n\n")
print("By the default search:", kf.fit(points, ["x", "y"], k=3), sep="\n")
