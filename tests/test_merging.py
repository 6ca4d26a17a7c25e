"""The start that a search takes when it can afford few trials."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans

from kmeans_frames.engine import merging, search
from tests.helpers import PANDAS, POLARS, XY, clusters, overlapping, refusal


@pytest.fixture
def few_trials(monkeypatch):
    """Give a small table the budget of a large one."""
    monkeypatch.setattr(search, "WORK_LIMIT", 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_merges_are_those_of_scipys_ward(seed):
    random = np.random.default_rng(seed)
    means, masses = overlapping(60, 1 + 8 * seed, 5, seed), random.integers(1, 6, 60)
    sums = np.column_stack([means * masses[:, None], masses, masses])
    copies = sums.repeat(masses, axis=0) / masses.repeat(masses)[:, None]
    labels = fcluster(linkage(copies[:, :-2], "ward"), 7, "maxclust")
    expected = np.array([copies[labels == label].sum(axis=0) for label in range(1, 8)])
    merged = merging._merge(sums, 7)
    assert_allclose(merged[merged[:, 0].argsort()], expected[expected[:, 0].argsort()])


@pytest.mark.parametrize("seed", range(3))
def test_wide_rows_cost_less_than_in_scikit_learns_ten_starts(lib, few_trials, seed):
    values = overlapping(1000, 70, 24, seed)
    ours = lib.frame(v=values).kmeans.fit("v", 24, seed=seed)
    assert ours.cost < KMeans(24, n_init=10, random_state=seed).fit(values).inertia_


@pytest.mark.parametrize(
    "options", [{"metric": "cosine"}, {"weights": "w"}, {"categorical": "w"}], ids=str
)
def test_order_library_and_kernels_change_nothing(form, few_trials, monkeypatch, options):
    monkeypatch.setattr(search, "COMPILED_ROWS", 0)
    points, w = overlapping(400, 2, 9).round(1) + 0.01, 10 ** (np.arange(400) % 7)
    order = np.random.default_rng(0).permutation(400)
    with form("numpy"):
        plain = PANDAS.points(points, w=w).kmeans.fit(k=9, **options)
    with form("numba"):
        shuffled = POLARS.points(points[order], w=w[order]).kmeans.fit(k=9, **options)
    assert shuffled.model == plain.model
    assert_array_equal(np.take(clusters(plain), order), clusters(shuffled))


def test_with_hardly_more_distinct_rows_than_clusters(lib, few_trials):
    df = lib.frame(x=[0, 1, *range(10, 90, 10)] * 2, y=[0] * 20)
    assert df.kmeans.fit(XY, 9).cost == pytest.approx(1)
    assert "10 distinct rows" in refusal(df.kmeans.fit, XY, 11)


def test_with_hardly_more_directions_than_clusters(lib, few_trials):
    angles = np.arange(9) * np.pi / 4.5
    rows = np.column_stack([np.cos(angles), np.sin(angles)])
    df = lib.points(np.vstack([rows, 3 * rows]))
    assert df.kmeans.fit(XY, 8, metric="cosine").cost == pytest.approx(4 * (1 - np.cos(np.pi / 9)))
