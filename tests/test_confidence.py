"""Runners-up and margins."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.helpers import PENGUIN_COLUMNS, XY, blobs, matrix, refusal, values


def test_a_margin_is_one_less_the_ratio_of_distances(lib):
    result = lib.frame(x=[0, 2, 10, 30]).kmeans.fit("x", 3)
    frame = result.confidence()
    assert list(frame.columns) == [*result.frame.columns, "RunnerUp", "Margin"]
    assert frame[list(result.frame.columns)].equals(result.frame)
    assert values(frame, "RunnerUp") == [2, 2, 1, 2]
    assert_allclose(values(frame, "Margin"), [0.9, 0.875, 1, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard", "by": "species"},
        {"metric": "manhattan", "weights": "year"},
        {"metric": "cosine"},
        {"metric": "haversine", "columns": PENGUIN_COLUMNS[:2]},
        {"columns": ["island", "bill_depth_mm"], "categorical": "island"},
        {"sizes": "equal"},
        {"trim": 0.1},
    ],
    ids=str,
)
def test_margins_follow_from_the_frames_distances(penguins, options):
    options = {"columns": PENGUIN_COLUMNS, "k": 3, "missing": "skip", "n_init": 1, **options}
    frame = penguins.kmeans.fit(**options).confidence()
    found = matrix(frame, ["Cluster", "Distance", "RunnerUp", "Margin"])
    clustered = ~np.isnan(found[:, 0])
    assert np.isnan(found[~clustered, 2:]).all()
    cluster, own, runner_up, margin = found[clustered].T
    others = matrix(frame, ["Distance_1", "Distance_2", "Distance_3"])[clustered]
    others[cluster[:, None] == [1, 2, 3]] = np.inf
    assert_allclose(runner_up, others.argmin(axis=1) + 1)
    assert_allclose(margin, 1 - own / others.min(axis=1), atol=1e-12)
    assert (margin.min() < 0) == ("sizes" in options)


def test_identical_rows_that_sizes_part_keep_their_own_clusters(lib):
    result = lib.frame(x=[0, 0, 0, 8]).kmeans.fit("x", 2, sizes="equal")
    frame = result.confidence()
    assert values(frame, "Cluster") == values(result.frame, "Cluster")
    assert values(frame, "RunnerUp") == [3 - cluster for cluster in values(frame, "Cluster")]


def test_one_cluster_has_no_runner_up(lib):
    frame = lib.frame(x=[1, 2]).kmeans.fit("x", 1).confidence()
    assert values(frame, "RunnerUp") == values(frame, "Margin") == [None, None]


def test_a_margin_of_the_users_own_is_never_lost_unasked(lib):
    df = lib.frame(x=[0, 10], Margin=[0.3, 0.4])
    assert 'fit again, and pass prefix="km_"' in refusal(df.kmeans.fit("x", 2).confidence)
    both = df.kmeans.fit("x", 2, prefix="km_", distances="none").confidence()
    assert list(both.columns) == ["x", "Margin", "km_Cluster", "km_RunnerUp", "km_Margin"]
    message = refusal(df.kmeans.fit("x", 2, overwrite=True).confidence)
    assert "already has 'Margin'" in message
    assert "overwrite" not in message


@pytest.mark.parametrize("distances", ["all", "nearest", "none"])
def test_an_earlier_fits_margins_are_replaced(lib, distances):
    df = lib.frame(x=[0, 2, 10, 30])
    earlier = df.kmeans.fit("x", 2, distances=distances).confidence()
    again = earlier.kmeans.fit("x", 3, overwrite=True).confidence()
    assert again.equals(df.kmeans.fit("x", 3).confidence())


def test_a_lazy_frame_stays_lazy():
    df = pl.DataFrame(blobs(), schema=XY)
    lazy = df.lazy().kmeans.fit(XY, 3).confidence()
    assert isinstance(lazy, pl.LazyFrame)
    assert lazy.collect().equals(df.kmeans.fit(XY, 3).confidence())
