"""Five clusters for six blobs, from each kind of start; the histograms are saved as starts.png."""

import numpy as np
import pandas as pd

import kmeans_frames as kf

centers = [(-0.5, 1.0), (1.6, -0.1), (-0.9, -1.7), (-2.9, 2.3), (0.7, 2.2), (-2.2, 0.3)]
values = np.random.default_rng(0).normal(np.repeat(centers, 200, axis=0), 0.4)
blobs = pd.DataFrame(values, columns=["x", "y"])

comparison = kf.compare_inits(blobs, ["x", "y"], k=5, runs=300, max_iter=10)
print(comparison)
comparison.plot().figure.savefig("starts.png")
