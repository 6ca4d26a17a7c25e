"""The tables that the benchmarks run on."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

LOAN_COLUMNS = ["ApplicantIncome", "LoanAmount"]
REAL = {"letter": 26, "skin_segmentation": 25, "birch1": 100}
EVERYDAY = {
    "clustering": 3,
    "Mall_Customers": 5,
    "wholesale_customers": 5,
    "cc_general": 6,
    "california_housing": 8,
    "diamonds": 8,
    "letter": 26,
}
NOT_MEASUREMENTS = ["label", "CustomerID", "Channel", "Region"]


def mixture(rows, width, k, seed=0, dtype=np.float64):
    """2k overlapping Gaussians of unit spread, so that Lloyd has real work to do."""
    random = np.random.default_rng(seed)
    centers = random.normal(0, 2, (2 * k, width)).astype(dtype)
    values = random.standard_normal((rows, width), dtype)
    values += centers[random.integers(2 * k, size=rows)]
    return values


def frame_of(values):
    """Scalar columns that each lie together in memory, as a file reader leaves them."""
    return pd.DataFrame({f"x{place}": column for place, column in enumerate(values.T)})


def grouped(count):
    """That many shops of 200 rows x 4, shuffled."""
    df = frame_of(np.vstack([mixture(200, 4, 3, seed) for seed in range(count)]))
    return df.assign(shop=np.repeat(np.arange(count), 200)).sample(frac=1, random_state=0)


def path_of(file):
    """A file in KMEANS_FRAMES_DATASETS, or None where that is unset."""
    if not (folder := os.environ.get("KMEANS_FRAMES_DATASETS")):
        print(f"skipped {file}: KMEANS_FRAMES_DATASETS is not set")
        return None
    return Path(folder) / file


def real(name, **options):
    path = path_of(f"{name}.csv")
    return pd.read_csv(path, **options) if path else None


def embeddings():
    """15,200 x 384: the titles of AG News, and then its texts."""
    path = path_of("ag_news_embeddings.npy")
    return np.load(path).astype(np.float32) if path else None


def measurements(name):
    """The complete rows of a table's numeric columns."""
    if (table := real(name)) is None:
        return None
    if name == "clustering":
        return table[LOAN_COLUMNS]
    table = table.drop(columns=NOT_MEASUREMENTS, errors="ignore")
    table = table.select_dtypes("number").dropna().astype(float)
    return table.iloc[:, :3] if name == "skin_segmentation" else table


def cost_of(values, centroids):
    """The sum of squared distances to the nearest centroid, worked out alike for everyone."""
    centroids, total = np.asarray(centroids, np.float64), 0.0
    for block in np.array_split(np.asarray(values), max(len(values) // 20_000, 1)):
        block = block.astype(np.float64)
        nearest = (np.square(centroids).sum(axis=1) - 2 * block @ centroids.T).argmin(axis=1)
        total += np.square(block - centroids[nearest]).sum()
    return total
