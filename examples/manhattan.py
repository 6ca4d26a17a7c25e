"""Two updates of seven points by Manhattan distance: with the exercise's means, then medians."""

import warnings
from pathlib import Path

import pandas as pd

import kmeans_frames as kf

points = pd.read_csv(Path(__file__).parents[1] / "data/seven_points.csv")
start = pd.DataFrame({"x": [1, 2], "y": [1, 3]})
warnings.simplefilter("ignore", kf.ConvergenceWarning)  # the exercise stops early on purpose

for center in ("mean", "median"):
    for updates in (1, 2):
        result = points.kmeans.fit(
            ["x", "y"], init=start, metric="manhattan", center=center, max_iter=updates
        )
        print(f"center={center!r}, max_iter={updates}", result, sep="\n", end="\n\n")
