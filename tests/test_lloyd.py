"""Lloyd's rules: beside scikit-learn, between the two forms, and on any small table."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import kmeans_frames as kf
from kmeans_frames.engine import search
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.seeding import plain_plus_plus
from tests.helpers import PANDAS, XY, blobs, clusters, group_means, matrix, overlapping, values

INITS = ["k-means++", "plain-k-means++", "sample", "uniform"]


@st.composite
def problems(draw):
    """Small tables that are full of ties and repeats, with a k that they can bear."""
    shape = draw(st.integers(1, 30)), draw(st.integers(1, 3))
    cells = st.integers(-4, 4).map(float) | st.integers(-(10**6), 10**6).map(lambda n: n / 1000)
    points = draw(arrays(float, shape, elements=cells))
    k = draw(st.integers(1, min(len(np.unique(points, axis=0)), 6)))
    return (
        points,
        k,
        {"init": draw(st.sampled_from(INITS)), "n_init": draw(st.sampled_from(["auto", 1]))},
    )


@given(problems())
def test_a_fit_is_a_fixed_point_that_predict_agrees_with(lib, problem):
    points, k, options = problem
    df = lib.points(points.copy())
    names = list(df.columns)
    result = df.kmeans.fit(names, k, **options)
    centroids = matrix(result.centroids, names)
    to_each = matrix(result.frame, [f"Distance_{number}" for number in range(1, k + 1)])

    assert set(clusters(result)) == set(range(1, k + 1))
    assert_allclose(matrix(group_means(result.frame, names), names), centroids, atol=1e-9)
    assert (np.diff(centroids[:, 0]) >= -1e-9).all()
    assert df.kmeans.predict(result.model).equals(result.frame)
    assert_allclose(to_each, np.linalg.norm(points[:, None] - centroids, axis=2), atol=1e-9)
    assert_array_equal(values(result.frame, "Distance"), to_each.min(axis=1))
    assert result.cost == pytest.approx(np.square(to_each.min(axis=1)).sum())
    assert (np.diff(values(result.history, "Cost")) <= 0).all()
    assert_array_equal(matrix(df, names), points)
    assert list(df.columns) == names


@given(problems(), st.randoms())
def test_row_order_plays_no_part(lib, problem, random):
    points, k, options = problem
    order = random.sample(range(len(points)), len(points))
    df, shuffled = lib.points(points), lib.points(points[order])
    first, second = (each.kmeans.fit(df.columns, k, **options) for each in (df, shuffled))
    assert np.take(clusters(first), order).tolist() == clusters(second)
    assert first.model == second.model


@pytest.mark.parametrize(("size", "width", "k"), [(500, 2, 4), (40_000, 5, 9), (3000, 70, 20)])
def test_agreement_with_scikit_learn_from_the_same_start(lib, size, width, k):
    df = lib.points(points := overlapping(size, width, k))
    ours = df.kmeans.fit(df.columns, init=df.head(k), distances="none")
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0, max_iter=10_000).fit(points)
    assert_array_equal(clusters(ours), theirs.labels_ + 1)
    assert_allclose(matrix(ours.centroids, df.columns), theirs.cluster_centers_, atol=1e-9)
    assert ours.cost == pytest.approx(theirs.inertia_)


@pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_history_is_the_cost_of_stopping_at_each_iteration(lib, metric):
    df = lib.points(overlapping(300, 2, 4))
    options = {"init": df.head(4), "metric": metric}
    costs = values(df.kmeans.fit(XY, **options).history, "Cost")
    stopped = [df.kmeans.fit(XY, max_iter=n + 1, **options).cost for n in range(len(costs))]
    assert len(costs) > 2
    assert_allclose(costs, stopped)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    ("points", "options"),
    [
        (overlapping(700, 2, 5), {}),
        (overlapping(700, 3, 5).round() + 0.5, {}),
        (overlapping(333, 19, 5).astype(np.float32), {"weights": "w"}),
        (overlapping(20_000, 9, 5), {"n_init": 1}),
        (overlapping(500, 4, 5) * [1e-6, 1, 1e6, 1] + 1e7, {"n_init": 2, "weights": "w"}),
    ],
    ids=["narrow", "ties", "float32", "sampled", "lopsided"],
)
def test_numpy_and_numba_give_the_same_bits(lib, form, metric, points, options):
    df = lib.points(points, w=np.arange(len(points)) % 4)
    with form("numpy"):
        plain = df.kmeans.fit(df.columns[:-1], 5, metric=metric, **options)
    with form("numba"):
        compiled = df.kmeans.fit(df.columns[:-1], 5, metric=metric, **options)
    assert compiled.model == plain.model
    assert compiled.frame.equals(plain.frame)
    assert compiled.history.equals(plain.history)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("width", "decimals"), [(2, 1), (3, 0), (12, 9)])
def test_both_forms_agree_when_few_of_many_centroids_move(lib, form, metric, width, decimals):
    df = lib.points((3 * overlapping(4000, width, 60)).round(decimals) + 0.25)
    options = {"init": "uniform", "n_init": 1, "metric": metric, "distances": "nearest"}
    with form("numpy"):
        plain = df.kmeans.fit(df.columns, 200, **options)
    with form("numba"):
        compiled = df.kmeans.fit(df.columns, 200, **options)
    assert compiled.model == plain.model
    assert compiled.frame.equals(plain.frame)


@pytest.mark.parametrize("name", ["numpy", "numba"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [5, 40], ids=["measured", "screened"])
def test_predict_gives_the_bits_of_the_fit(lib, form, name, metric, k):
    df = lib.frame(v=list(overlapping(700, 8, 5).astype(np.float32)))
    with form(name):
        result = df.kmeans.fit("v", k, scale="standard", metric=metric, n_init=1)
        predicted = df.kmeans.predict(result.model)
    outputs = predicted.columns[1:]
    assert_array_equal(matrix(predicted, outputs), matrix(result.frame, outputs))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    "compiled_rows", [0, 40, 1000], ids=["pass by pass", "once compiled", "whole"]
)
def test_a_trial_gives_the_same_bits_however_it_is_run(form, monkeypatch, metric, compiled_rows):
    df = PANDAS.points(overlapping(1200, 3, 4), kind=np.arange(1200) % 5, shop=np.arange(1200) % 9)
    options = {"by": "shop", "metric": metric, "categorical": ["kind"] * (metric != "cosine")}
    with form("numpy"):
        plain = df.kmeans.fit(df.columns[:4], 4, **options)
    monkeypatch.setattr(search, "COMPILED_ROWS", compiled_rows)
    with form("numba"):
        df.head(20).kmeans.fit(XY, 2)  # this loads the compiled trials, if they are allowed
        assert df.kmeans.fit(df.columns[:4], 4, **options).model == plain.model


@pytest.mark.parametrize("seed", range(12))
def test_both_forms_agree_on_wild_values_and_weights(form, seed):
    """These strain the screen's range and precision, and leave clusters nearly weightless."""
    random = np.random.default_rng(seed)
    points = overlapping(150, random.integers(1, 7), 4, seed).round(seed % 3)
    points[:3] *= 10.0 ** random.integers(0, 25, (3, 1))
    points *= 10.0 ** random.integers(-30, 30)
    df = PANDAS.points(points, w=10.0 ** random.uniform(-2 * seed, 2 * seed, 150))
    options = {"weights": "w", "metric": ["euclidean", "manhattan"][seed % 4 == 3]}
    with form("numpy"):
        plain = df.kmeans.fit(df.columns[:-1], 6, **options)
    with form("numba"):
        assert df.kmeans.fit(df.columns[:-1], 6, **options).model == plain.model


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("width", "k"), [(0, 5), (3, 5), (2, 90)])
def test_categories_cost_what_their_one_hot_columns_do(lib, form, metric, width, k):
    random = np.random.default_rng(0)
    codes = {"few": random.integers(3, size=900), "many": random.integers(150, size=900)}
    points = overlapping(900, 3, 5)[:, :width]
    df = lib.points(points, **codes)
    options = {"categorical": list(codes), "metric": metric, "n_init": 1}
    with form("numpy"):
        plain = df.kmeans.fit(df.columns, k, **options)
    with form("numba"):
        compiled = df.kmeans.fit(df.columns, k, **options)
        assert df.kmeans.predict(plain.model).equals(plain.frame)
    assert compiled.model == plain.model
    assert compiled.frame.equals(plain.frame)

    labels, squared = np.array(clusters(plain)), metric == "euclidean"
    one_hot = [np.eye(150)[each] * (0.5**0.5 if squared else 0.5) for each in codes.values()]
    dense, centers = np.hstack([points, *one_hot]), []
    for members in (labels == number for number in range(1, k + 1)):
        modes = [np.eye(150)[hot[members].sum(axis=0).argmax()] / 2 for hot in one_hot]
        middle = np.hstack([np.median(points[members], axis=0), *modes])
        centers.append(dense[members].mean(axis=0) if squared else middle)
    expected = cdist(dense, centers, "euclidean" if squared else "cityblock")
    to_each = matrix(plain.frame, [f"Distance_{number}" for number in range(1, k + 1)])
    assert_allclose(to_each, expected, atol=1e-7)
    assert_array_equal(labels, to_each.argmin(axis=1) + 1)


@pytest.mark.parametrize("name", ["numpy", "numba"])
@pytest.mark.parametrize("middle", [-1.0, 0.0, 1.0])
def test_a_median_among_values_that_differ_in_their_last_bits(lib, form, name, middle):
    steps = np.random.default_rng(0).integers(-3000, 3000, 999)
    x = np.append(middle + steps * np.spacing(middle), [-9, 9])
    with form(name):
        result = lib.frame(x=x).kmeans.fit("x", 1, metric="manhattan")
    assert values(result.centroids, "x") == pytest.approx([np.median(x)], rel=0, abs=1e-323)


def test_plain_plus_plus_draws_in_proportion_to_squared_distance():
    x, draws = [0, 1, 3], 6000
    points = Points.of(np.array(x, float)[:, None], np.ones(3), EUCLIDEAN)
    random = np.random.default_rng(0)
    seen = Counter(tuple(plain_plus_plus(points, 2, random)[:, 0]) for _ in range(draws))
    for first in x:
        for second in x:
            chance = (first - second) ** 2 / sum((first - other) ** 2 for other in x) / 3
            assert abs(seen[first, second] - chance * draws) <= 4 * (chance * draws) ** 0.5


@pytest.mark.parametrize("init", INITS)
def test_more_plain_runs_are_never_worse(lib, init):
    df = lib.points(blobs([(x, y) for x in (0, 6, 12) for y in (0, 6, 12)], each=15))
    costs = [kf.fit(df, XY, 9, init=init, n_init=runs).cost for runs in (1, 4, 30)]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < 1.5 * kf.fit(df, XY, 9).cost


def test_a_centroid_that_lands_on_the_median_row_still_takes_its_neighbours(form):
    """The screen of the moved centroids alone then has no scale, and its scores overflow."""
    sites = 20.0 * np.arange(201)
    pairs = (sites[:, None] + [-1, 1]).ravel()
    # 1991 is nearer its site, 1980, than 2003, until that centroid moves to 2000.
    df = PANDAS.frame(x=[*pairs[:198], 1974, 1975, 1991, *[2000] * 8000, *pairs[202:]])
    start = PANDAS.frame(x=np.where(sites == 2000, 2003, sites))
    with form("numpy"):
        plain = df.kmeans.fit("x", init=start, distances="none")
    with form("numba"):
        compiled = df.kmeans.fit("x", init=start, distances="none")
    assert values(compiled.centroids, "x")[99] == 1974.5
    assert compiled.history.equals(plain.history)
