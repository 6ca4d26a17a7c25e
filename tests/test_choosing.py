"""choose_k and compare_inits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kmeans_frames.analysis.choosing import elbow
from tests.helpers import LOAN_COLUMNS, XY, blobs, matrix, overlapping, refusal, values

SIX = [(-0.5, 1.0), (1.6, -0.1), (-0.9, -1.7), (-2.9, 2.3), (0.7, 2.2), (-2.2, 0.3)]
NOISE = {
    "uniform": lambda random: random.random((600, 3)),
    "gaussian": lambda random: random.normal(size=(600, 3)),
    "correlated": lambda random: random.normal(size=(600, 3)) @ random.normal(size=(3, 3)),
    "lognormal": lambda random: random.lognormal(size=(600, 3)),
    "whole numbers": lambda random: random.poisson(4, (5000, 2)),
}


@pytest.mark.parametrize("k", [2, 4, 6])
def test_clear_clusters_are_counted(lib, k):
    choice = lib.points(blobs(SIX[:k], spread=0.3)).kmeans.choose_k(XY)
    assert choice.k == k
    assert f"{k} clear clusters" in repr(choice)


@pytest.mark.parametrize("kind", NOISE)
def test_noise_has_no_clusters(lib, kind):
    df = lib.points(NOISE[kind](np.random.default_rng(0)))
    choice = df.kmeans.choose_k(df.columns)
    assert choice.k == 1
    assert "no clear clusters" in repr(choice)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda random: np.repeat(random.random((500, 2)), 5, axis=0), {}),
        (lambda random: random.normal(size=(500, 2)), {"weights": "w"}),
        (lambda random: random.normal(size=(200, 100)), {}),
        (lambda random: random.poisson(3, (3000, 2)), {"scale": "log"}),
        (lambda random: random.normal(size=(50_000, 2)).round(), {}),
    ],
    ids=["copied", "weighted", "wide", "logged counts", "rounded"],
)
def test_what_only_looks_like_evidence(lib, make, options):
    points = make(random := np.random.default_rng(0))
    df = lib.points(points, w=random.uniform(100, 1000, len(points)))
    assert df.kmeans.choose_k(df.columns[:-1], **options).k == 1


@pytest.mark.parametrize(
    ("points", "k"),
    [
        (blobs([(0, 0), (100, 0), (0, 100)], each=8, seed=1), 3),
        (np.vstack([blobs([(0, 0)], each=1000), blobs([(100, 100)], each=10)]), 2),
        (blobs(np.eye(4, 100) * 9, each=25), 4),
    ],
    ids=["few rows", "a rare group", "wide"],
)
def test_small_but_plain_clusters_are_counted(lib, points, k):
    df = lib.points(points)
    assert df.kmeans.choose_k(df.columns).k == k


@pytest.mark.parametrize("seed", range(6))
def test_flat_bands_are_not_split_by_chance(lib, seed):
    x = np.random.default_rng(seed).random(150) + np.repeat([0, 4, 8], 50)
    assert lib.frame(x=x).kmeans.choose_k("x").k == 3


def test_a_faint_valley_counts_if_it_explains_much(lib):
    customers = lib.reference("Mall_Customers")
    assert customers.kmeans.choose_k(customers.columns[3:5]).k == 5


def test_the_end_of_the_range_is_not_called_clear(lib):
    df = lib.points(blobs([(0, 0), (20, 0), (60, 0), (200, 0)]))
    assert "try larger ones" in repr(df.kmeans.choose_k(XY, range(1, 4)))


def test_the_table_agrees_with_fits(lib):
    df, options = (
        lib.points(overlapping(300, 2, 3), w=np.arange(300) % 3),
        {"scale": "robust", "weights": "w"},
    )
    table = df.kmeans.choose_k(XY, [5, 2, 3], **options).table
    names = ["k", "Cost", "Explained", "Silhouette", "CalinskiHarabasz", "DaviesBouldin"]
    fits = [matrix(df.kmeans.fit(XY, k, **options).scores(), names)[0] for k in (2, 3, 5)]
    assert_allclose(matrix(table, names), fits)
    assert np.isfinite(matrix(table, ["Gap", "GapError"])).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_cost_never_rises_with_k(lib, metric):
    table = (
        lib.points(overlapping(150, 2, 3)).kmeans.choose_k(XY, range(1, 15), metric=metric).table
    )
    assert (np.diff(values(table, "Cost")) < 0).all()


def test_loans(lib):
    choice = lib.reference("clustering").kmeans.choose_k(LOAN_COLUMNS)
    lowest = [766336683, 291148681, 151285949, 93198688, 65199316]
    lowest += [46936662, 36191650, 26559524, 19412862, 15044075]
    assert_allclose(values(choice.table, "Cost"), lowest, rtol=1e-3)
    assert (choice.elbow, choice.k) == (3, 1)


def test_the_elbow():
    assert elbow(np.arange(1, 5), np.array([900, 400, 10, 9])) == 3
    assert elbow(np.arange(1, 5), np.array([900, 800, 700, 600])) is None


def test_k_is_capped_at_the_distinct_rows(lib):
    choice = lib.frame(x=[4, 4, 4, 9, 9, 20]).kmeans.choose_k("x")
    assert values(choice.table, "k") == [1, 2, 3]
    assert "3 distinct rows" in repr(choice)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"by": "y"}, "by= cannot apply"), ({"k": 5}, "k=range(1, 6)"), ({"scael": 3}, "mean scale=")],
)
def test_options_that_cannot_apply(lib, options, expected):
    assert expected in refusal(lib.points(blobs()).kmeans.choose_k, "x", **options)


@pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")
def test_starts_rank_as_in_the_tutorial(lib):
    df = lib.points(blobs(SIX, each=200, spread=0.4))
    comparison = df.kmeans.compare_inits(XY, 5, runs=150, max_iter=10)
    summary = comparison.summary()
    uniform, sample, plain, greedy, search = values(summary, "NearBest")
    # The tutorial draws its uniform starts from a square that is smaller than the data's box.
    starts = map(lib.points, np.random.default_rng(0).uniform(-2, 2, (150, 5, 2)))
    costs = np.array([df.kmeans.fit(XY, init=start, max_iter=10).cost for start in starts])
    in_square = (costs <= 1.01 * min(values(summary, "Best"))).mean()
    assert in_square < sample < plain < greedy < search == 1
    assert uniform < plain
    assert len(comparison.table) == 5 * 150
