"""Fits from Parquet, each in a process of its own so that its memory can be read. Linux only."""

import importlib.util
import json
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import kmeans_frames as kf
from benchmarks.measuring import heading, memory_status, python, target
from benchmarks.tables import cost_of, frame_of, mixture
from kmeans_frames.frames.frame import Stream

COLUMNS, K, FILE_ROWS = ["x0", "x1", "x2", "x3"], 8, 1_000_000
ROBUST = {"scale": "robust", "missing": "impute"}
BATCH_ROWS = 2**19  # as the library reads four columns


def write(folder, files):
    """Eight Gaussians that touch."""
    centers = np.random.default_rng(0).normal(0, 4, (K, len(COLUMNS)))
    folder.mkdir()
    for number in range(files):
        random = np.random.default_rng([1, number])
        values = random.normal(centers[random.integers(K, size=FILE_ROWS)])
        pl.DataFrame(values, COLUMNS).write_parquet(folder / f"{number:03}.parquet")
    return folder


def fit(df, **options):
    """The centroids, and the passes that were made over a stream."""
    kind = type(kf.frames.adapt(df))
    with patch.object(kind, "fold", autospec=True, side_effect=kind.fold) as fold:
        centroids = kf.fit(df, COLUMNS, K, distances="nearest", **options).centroids
    return centroids[COLUMNS].to_numpy(), fold.call_count if issubclass(kind, Stream) else 1


def in_memory(folder, _):
    return fit(pl.read_parquet(folder))


def lazy(folder, _):
    return fit(pl.scan_parquet(folder))


def dask(folder, _):
    import dask.dataframe as dd

    return fit(dd.read_parquet(folder))


def lazy_robust(folder, _):
    return fit(pl.scan_parquet(folder), **ROBUST)


def held_robust(folder, _):
    return fit(pl.read_parquet(folder), **ROBUST)


def mini_batch(folder, passes):
    from sklearn.cluster import MiniBatchKMeans

    model = MiniBatchKMeans(K, random_state=0)
    for _ in range(passes):
        for batch in pl.scan_parquet(folder).collect_batches(chunk_size=BATCH_ROWS):
            model.partial_fit(batch.to_numpy())
    return model.cluster_centers_, passes


def dask_ml(folder, _):
    import dask.dataframe as dd
    from dask_ml.cluster import KMeans

    values = dd.read_parquet(folder).to_dask_array(lengths=True)
    return KMeans(K, random_state=0).fit(values).cluster_centers_, 0


def print_run(way, folder, passes, runs):
    kf.fit(frame_of(mixture(300_000, 4, K)), COLUMNS, K)  # loads the kernels
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        centroids, made = way(folder, passes)
        seconds.append(time.perf_counter() - started)
    peak = memory_status("VmHWM") / 1e9
    batches = pl.scan_parquet(folder).collect_batches(chunk_size=BATCH_ROWS)
    cost = sum(cost_of(batch.to_numpy(), centroids) for batch in batches)
    print(json.dumps({"seconds": np.median(seconds), "peak": peak, "cost": cost, "passes": made}))


def run(way, folder, passes=0, runs=3):
    call = f"print_run({way.__name__}, {str(folder)!r}, {passes}, {runs})"
    found = json.loads(python(f"from benchmarks.streams import *; {call}"))
    line = "{seconds:7.2f} s, peak {peak:.2f} GB, cost {cost:.9g}".format(**found)
    print(f"  {way.__name__:12}{line}, passes {found['passes'] or 'uncounted'}", flush=True)
    return found


def main():
    heading("10M rows x 4 from Parquet, k=8")
    if sys.platform != "linux":
        print("skipped: it needs Linux")
        return
    with tempfile.TemporaryDirectory() as root:
        folder = write(Path(root) / "small", 10)
        held, small = run(in_memory, folder), {way: run(way, folder) for way in (lazy, dask)}
        peer = run(mini_batch, folder, small[lazy]["passes"])
        if importlib.util.find_spec("dask_ml"):
            run(dask_ml, folder, runs=1)
        else:
            print("  dask-ml: absent")
        for way, ours in small.items():
            name, excess = way.__name__, 100 * (ours["cost"] / held["cost"] - 1)
            target(f"{name}: cost over that in memory", excess, at_most=0.01, unit="%")
            target(f"{name}: beside MiniBatchKMeans", peer["seconds"] / ours["seconds"], at_least=1)
            target(
                f"{name}: cost over its",
                100 * (ours["cost"] / peer["cost"] - 1),
                at_most=0,
                unit="%",
            )

        heading("With exact medians and quartiles")
        held, ours = (run(way, folder, runs=1) for way in (held_robust, lazy_robust))
        difference = 100 * abs(ours["cost"] / held["cost"] - 1)
        target("lazy: cost beside that in memory", difference, at_most=1e-9, unit="%")
        target("lazy: peak", ours["peak"], at_most=1, unit=" GB")
        target("lazy: passes", ours["passes"], at_most=8, unit="")

        heading("100M rows")
        folder = write(Path(root) / "large", 100)
        for way, before in small.items():
            name, large = way.__name__, run(way, folder, runs=1)
            target(f"{name}: peak", max(before["peak"], large["peak"]), at_most=1, unit=" GB")
            target(f"{name}: passes", max(before["passes"], large["passes"]), at_most=8, unit="")
            target(f"{name}: time beside 10M", large["seconds"] / before["seconds"], at_most=10)
