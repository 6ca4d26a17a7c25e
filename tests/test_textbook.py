"""The tutorials' examples, with their known answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.helpers import (
    DATA,
    LOAN_COLUMNS,
    PENGUIN_COLUMNS,
    XY,
    clusters,
    matrix,
    values,
)


@pytest.fixture
def sixteen(lib):
    start = lib.frame(x=[3.8, 7.8, 6.2], y=[9.9, 12.2, 18.5])
    return lib.read(DATA / "sixteen_points.csv"), start


def test_loans(lib):
    result = lib.reference("clustering").kmeans.fit(LOAN_COLUMNS, k=3)
    assert result.cost == pytest.approx(151_285_948.945, abs=1e-3)
    expected = [(2497.9725, 97.4725), (4033.5962, 109.7564), (6512.7674, 119.4884)]
    assert_allclose(matrix(result.centroids, LOAN_COLUMNS), expected, atol=1e-4)
    assert values(result.summary(), "Size") == [182, 156, 43]
    assert "'ApplicantIncome' holds 99.96% of the spread. Pass scale=" in repr(result)


def test_sixteen_points_distances_from_the_start(sixteen):
    df, start = sixteen
    first = matrix(
        df.kmeans.predict(kf.Model.from_centroids(start)),
        ["Distance_1", "Distance_2", "Distance_3"],
    )[0]
    assert_allclose(first, [4.0361, 1.0770, 5.9304], atol=1e-4)


def test_sixteen_points_after_one_update(sixteen):
    df, start = sixteen
    with pytest.warns(kf.ConvergenceWarning, match="max_iter=1") as caught:
        result = df.kmeans.fit(XY, init=start, max_iter=1)
    assert caught[0].filename == __file__
    assert not result.converged
    expected = [(4.6222, 7.1222), (8.125, 10.7), (6.6, 18.6)]
    assert_allclose(matrix(result.centroids, XY), expected, atol=1e-4)


def test_sixteen_points_to_the_end(sixteen):
    df, start = sixteen
    result = df.kmeans.fit(XY, init=start, max_iter=2)
    assert (result.converged, result.iterations) == (True, 2)
    assert clusters(result) == [2, 1, 1, 1, 1, 1, 1, 3, 3, 3, 2, 1, 1, 1, 1, 2]
    expected = [(4.99, 7.1), (8.0667, 11.9667), (6.6, 18.6)]
    assert_allclose(matrix(result.centroids, XY), expected, atol=1e-4)
    assert values(result.history, "Moved") == [16, 1]
    assert values(result.history, "Cost")[-1] == result.cost == pytest.approx(187.18233)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_leaves_the_textbooks_local_optimum(sixteen, seed):
    assert sixteen[0].kmeans.fit(XY, 3, seed=seed).cost == pytest.approx(133.51952)


@pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")
@pytest.mark.parametrize(
    ("center", "updates", "expected"),
    [
        ("mean", 1, [(1, 1), (3, 4)]),
        ("mean", 2, [(1, 1.5), (11 / 3, 13 / 3)]),
        (None, 1, [(1, 1), (3, 3.5)]),
        (None, 2, [(1, 1.5), (4, 4)]),
    ],
)
def test_seven_points_by_manhattan_distance(lib, center, updates, expected):
    df, start = lib.read(DATA / "seven_points.csv"), lib.frame(x=[1, 2], y=[1, 3])
    result = df.kmeans.fit(XY, init=start, metric="manhattan", center=center, max_iter=updates)
    assert_allclose(matrix(result.centroids, XY), expected)
    assert not (center == "mean" and result.converged)


def test_penguins(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 3, scale="standard", missing="skip")
    assert result.cost == pytest.approx(379.3925, abs=1e-4)
    assert sorted(values(result.summary(), "Size")) == [87, 123, 132]
    assert clusters(result).count(None) == 2


def test_opposite_moves_do_not_pass_for_convergence(lib):
    df = lib.frame(x=[-9.0, -7, -1, 1, 7, 9, -20, 20])
    result = df.kmeans.fit("x", init=lib.frame(x=[-15, 0, 15]))
    labels, x = np.array(clusters(result)), matrix(df, ["x"])[:, 0]
    assert_allclose(values(result.centroids, "x"), [x[labels == c].mean() for c in (1, 2, 3)])
