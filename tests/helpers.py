"""Ways to build and read frames that work alike in both libraries."""

import datetime as dt
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kmeans_frames as kf

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"
LOAN_COLUMNS = ["ApplicantIncome", "LoanAmount"]
PENGUIN_COLUMNS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
XY = ["x", "y"]


class Library:
    def __init__(self, module):
        self.module, self.name = module, module.__name__

    def frame(self, columns=None, /, **more):
        """A frame from lists and arrays; a matrix is a column of vectors."""
        columns = {**(columns or {}), **more}
        if self.module is pl:
            return pl.DataFrame(columns, strict=False)
        return pd.DataFrame(
            {x: list(v) if getattr(v, "ndim", 1) > 1 else v for x, v in columns.items()}
        )

    def points(self, matrix, **more):
        """A frame whose first columns are x, y, and then x2, x3..."""
        names = [*XY, *(f"x{place}" for place in range(2, matrix.shape[1]))]
        return self.frame(dict(zip(names, matrix.T, strict=False)), **more)

    def read(self, path):
        if self.module is pl:
            return pl.read_csv(path, infer_schema_length=None)
        return pd.read_csv(path)

    def reference(self, name):
        if not (folder := os.environ.get("KMEANS_FRAMES_DATASETS")):
            pytest.skip("KMEANS_FRAMES_DATASETS does not name a folder of reference tables")
        return self.read(Path(folder) / f"{name}.csv")


PANDAS, POLARS = Library(pd), Library(pl)


def values(frame, name):
    """A column as a list, with None for nulls."""
    column = frame[name]
    if isinstance(column, pl.Series):
        return column.to_list()
    return [None if gap else x for x, gap in zip(column.tolist(), column.isna(), strict=True)]


def clusters(frame):
    return values(getattr(frame, "frame", frame), "Cluster")


def matrix(frame, names):
    """Columns side by side as floats, with NaN for nulls."""
    return np.column_stack([np.array(values(frame, name), float) for name in names])


def rows(frame, positions):
    return frame[positions] if isinstance(frame, pl.DataFrame) else frame.iloc[positions]


def group_means(frame, names):
    if isinstance(frame, pl.DataFrame):
        return frame.group_by("Cluster").agg(pl.col(names).mean()).sort("Cluster")
    return frame.groupby("Cluster")[names].mean()


def blobs(centers=((0, 0), (0, 10), (10, 0)), each=100, spread=1.0, seed=0):
    """Rows around each centre in turn."""
    middles = np.repeat(np.array(centers, float), each, axis=0)
    return np.random.default_rng(seed).normal(middles, spread)


def overlapping(size, width, k, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(random.normal(0, 2, (2 * k, width))[random.integers(2 * k, size=size)])


def mixed_table(lib):
    """A column of every kind, most with gaps."""
    random = np.random.default_rng(0)
    x = random.lognormal(size=90)
    x[::11] = np.nan
    return lib.frame(
        x=x,
        v=random.uniform(1, 9, (90, 2)),
        kind=["a", "b", "é", None, "b"] * 18,
        grade=random.choice(["low", "mid", "high", None], 90).tolist(),
        hour=random.uniform(0, 24, 90),
        seen=[dt.datetime(2026, 1, 1) + dt.timedelta(days) for days in random.uniform(0, 90, 90)],
        lat=random.uniform(-60, 60, 90),
        lon=np.where(np.isnan(x), np.nan, random.uniform(-180, 180, 90)),
        w=random.integers(4, size=90),
        shop=[1, None, 3] * 30,
    )


MIXED_OPTIONS = [
    {"columns": ["x", "v"]},
    {"columns": ["x", "v"], "scale": {"x": 3, "v": "log"}},
    {"columns": ["v", "x"], "metric": "cosine", "importance": {"x": 2}},
    {"columns": ["kind", "x"], "categorical": "kind", "metric": "manhattan", "scale": "robust"},
    {"columns": ["lat", "lon"], "metric": "haversine"},
    {"columns": ["seen", "x"], "scale": "minmax"},
    {
        "columns": ["hour", "kind", "grade", "seen"],
        "scale": "standard",
        "categorical": "kind",
        "ordinal": {"grade": ["low", "mid", "high"]},
        "cyclic": {"hour": 24},
        "importance": {"kind": 2, "hour": 0.5},
    },
]


def same_partition(labels, truth):
    pairs = set(zip(labels, truth, strict=True))
    return len(pairs) == len(set(labels)) == len(set(truth))


def refusal(call, *arguments, **options):
    """The message with which the call is refused."""
    with pytest.raises(kf.KMeansError) as caught:
        call(*arguments, **options)
    return str(caught.value)


def python(*arguments, cwd=ROOT, **environment):
    """What a new process prints."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
