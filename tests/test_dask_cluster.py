"""Two worker processes on loopback."""

import math
import os
from functools import partial

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import kmeans_frames as kf
from kmeans_frames.engine import backend
from tests.helpers import PANDAS, XY, clusters, matrix, overlapping

TABLE = PANDAS.points(overlapping(80_000, 2, 4))


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def partition(folder, number):
    """Every other partition is empty. While `folder` is given, a second read kills one worker."""
    if folder and number == 4:
        if (folder / "read").exists() and not (folder / "killed").exists():
            (folder / "killed").touch()
            os._exit(1)
        (folder / "read").touch()
    return TABLE[number * 10_000 : (number + 2) * 10_000] if number % 2 == 0 else TABLE[:0]


def had_kernels():
    """The worker then starts afresh."""
    had, backend.kernels = backend.kernels, None
    backend.LOAD_SECONDS = math.inf
    return had is not None


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_answer_in_memory(client, tmp_path, kill):
    df = dd.from_map(partial(partition, tmp_path if kill else None), range(8), meta=TABLE[:0])
    result, expected = kf.fit(df, XY, 4), kf.fit(TABLE, XY, 4)
    assert (tmp_path / "killed").exists() == kill
    assert_allclose(matrix(result.centroids, XY), matrix(expected.centroids, XY), atol=1e-9)
    assert clusters(result.frame.compute()) == clusters(expected)
    means = result.frame.groupby("Cluster")[XY].mean().compute().sort_index()
    assert_allclose(means, matrix(expected.centroids, XY))


def test_workers_use_kernels_where_the_caller_does(client, form):
    client.run(had_kernels)
    with form("numba"):
        kf.fit(dd.from_pandas(TABLE[:800], npartitions=8), XY, 2, n_init=1)
    assert any(client.run(had_kernels).values())


def test_groups_are_shuffled_to_the_workers(client):
    df = TABLE[:600].assign(shop=[1, 2, 3] * 200)
    result = kf.fit(dd.from_pandas(df, npartitions=4), XY, 2, by="shop", n_init=1)
    assert result.model == kf.fit(df, XY, 2, by="shop", n_init=1).model
