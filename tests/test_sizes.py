"""sizes=: exact assignments, held to linear programming and to brute force."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, milp

import kmeans_frames as kf
from kmeans_frames.engine.assignment import balanced, sized
from tests.helpers import (
    MIXED_OPTIONS,
    PANDAS,
    POLARS,
    XY,
    blobs,
    clusters,
    group_means,
    matrix,
    mixed_table,
    overlapping,
    refusal,
    rows,
    values,
)

unconverged = pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")


@pytest.fixture(params=["all costs kept", "bounds"])
def either_solver(request, monkeypatch):
    """Small tables, made to take the path of large ones too."""
    if request.param == "bounds":
        monkeypatch.setattr(balanced, "KEPT_CELLS", 400)


def sizes_of(result):
    return np.array(values(result.summary(), "Size"))


def costs_of(result, metric="euclidean"):
    """(n, k) from every row to every centroid."""
    names = [name for name in result.frame.columns if name.startswith("Distance")]
    distances = matrix(result.frame, [name for name in names if name != "Distance"])
    return distances**2 if metric == "euclidean" else distances


def cheapest(costs, least, most):
    """The least cost of any assignment within the bounds, which are shared or by cluster."""
    size, k = costs.shape
    by_row, by_cluster = (
        sparse.kron(sparse.eye(size), np.ones((1, k))),
        sparse.hstack([sparse.eye(k)] * size),
    )
    limits = (
        sparse.vstack([by_cluster, -by_cluster]),
        np.append(np.full(k, most), -np.full(k, least)),
    )
    return linprog(costs.ravel(), *limits, by_row, np.ones(size)).fun


def skewed(size, seed=0):
    return np.random.default_rng(seed).lognormal(0, 0.8, (size, 2))


def on_a_grid(size, seed=0):
    """Few distinct rows, and many ties between different ones."""
    return np.random.default_rng(seed).binomial(4, 0.3, (size, 2)) + 1.0


@unconverged
@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("table", [skewed, on_a_grid])
@pytest.mark.parametrize(
    ("sizes", "least", "most"),
    [("equal", 40, 41), ((30, 50), 30, 50), ((None, 44), 1, 44), ((35.5, None), 36, 203)],
)
def test_every_assignment_is_the_cheapest_within_the_bounds(metric, table, sizes, least, most):
    df = PANDAS.points(table(203))
    for iterations in (1, 2, 100):
        options = {"metric": metric, "n_init": 1, "max_iter": iterations, "distances": "all"}
        result = df.kmeans.fit(XY, 5, sizes=sizes, **options)
        assert least <= sizes_of(result).min() <= sizes_of(result).max() <= most
        assert result.cost == pytest.approx(cheapest(costs_of(result, metric), least, most), 1e-7)


def in_towns(size, seed=0):
    """Towns so far apart that a row's nearest clusters are all in its own."""
    random = np.random.default_rng(seed)
    return random.normal(size=(size, 2)) + 300 * random.choice(3, (size, 1), p=[0.6, 0.3, 0.1])


@unconverged
@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("table", [skewed, in_towns, lambda size: skewed(size).round(1)])
@pytest.mark.parametrize(
    ("sizes", "least", "most", "metric"),
    [
        ("equal", 8, 8, "euclidean"),
        ((None, 9), 1, 9, "manhattan"),
        ((7, None), 7, 320, "euclidean"),
    ],
)
def test_among_many_clusters_it_is_still_the_cheapest(table, sizes, least, most, metric):
    df = PANDAS.points(table(320))
    options = {"metric": metric, "n_init": 1, "max_iter": 1, "distances": "all"}
    result = df.kmeans.fit(XY, 40, sizes=sizes, **options)
    assert least <= sizes_of(result).min() <= sizes_of(result).max() <= most
    assert result.cost == pytest.approx(cheapest(costs_of(result, metric), least, most), 1e-7)


def test_many_weighted_clusters_keep_their_sizes_and_their_borders():
    weights = np.random.default_rng(0).uniform(1, 2, 320)
    df = PANDAS.points(in_towns(320), w=weights)
    result = df.kmeans.fit(XY, 40, sizes="equal", weights="w", n_init=1)
    assert_allclose(sizes_of(result), weights.sum() / 40, atol=weights.max())
    assert np.mean(np.equal(clusters(df.kmeans.predict(result.model)), clusters(result))) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_no_swap_of_two_rows_would_gain_once_the_means_had_followed(seed):
    points = np.random.default_rng(seed).normal(size=(24, 12))
    df = PANDAS.frame(**{f"x{axis}": column for axis, column in enumerate(points.T)})
    result = df.kmeans.fit(df.columns, 4, sizes="equal")
    for first, second in itertools.combinations(range(24), 2):
        labels = np.array(clusters(result))
        labels[[first, second]] = labels[[second, first]]
        swapped = sum(6 * points[labels == cluster].var(axis=0).sum() for cluster in range(1, 5))
        assert swapped >= result.cost * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_equal_partition(lib, seed):
    points = skewed(9, seed)
    partitions = np.array(list(itertools.product(range(3), repeat=9)))
    members = partitions[:, None, :] == np.arange(3)[:, None]
    members = members[(members.sum(axis=2) == 3).all(axis=1)]
    best = np.square(points).sum() - (np.square(members @ points).sum(axis=(1, 2)) / 3).max()
    assert lib.points(points).kmeans.fit(XY, 3, sizes="equal").cost == pytest.approx(best)


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_each_cluster_keeps_its_own_bounds_at_the_least_cost(metric):
    df, sizes = PANDAS.points(skewed(120)), {1: (None, 8), 3: (60, None), 4: (20, 25)}
    result = df.kmeans.fit(XY, 5, sizes=sizes, metric=metric, n_init=2)
    least, most = [1, 1, 60, 20, 1], [8, 120, 120, 25, 120]
    assert ((least <= sizes_of(result)) & (sizes_of(result) <= most)).all()
    assert result.cost == pytest.approx(cheapest(costs_of(result, metric), least, most))
    centroids = values(result.centroids, "x")
    assert centroids[1] < centroids[4]  # those with the same bounds are numbered as usual


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_which_cluster_should_have_which_bounds(seed):
    points, sizes = skewed(9, seed), np.array([4, 2, 3])
    partitions = np.array(list(itertools.product(range(3), repeat=9)))
    members = partitions[:, None, :] == np.arange(3)[:, None]
    members = members[(members.sum(axis=2) == sizes).all(axis=1)]
    best = np.square(points).sum() - (np.square(members @ points).sum(axis=2) @ (1 / sizes)).max()
    result = PANDAS.points(points).kmeans.fit(XY, 3, sizes={1: (4, 4), 2: (2, 2), 3: (3, 3)})
    assert (sizes_of(result).tolist(), result.cost) == ([4, 2, 3], pytest.approx(best))


def test_bounds_by_cluster_hold_with_weights_groups_and_refits(lib, tmp_path):
    df = lib.points(skewed(120), w=skewed(120, 1)[:, 0], shop=[1, 2] * 60)
    options = {"weights": "w", "by": "shop", "n_init": 1}
    result = df.kmeans.fit(XY, 3, sizes={1: (None, 9.5), 3: (40, 50)}, **options)
    result.model.save(tmp_path / "model.json")
    refit = rows(df, slice(10, None)).kmeans.fit(init=kf.load(tmp_path / "model.json"))
    for first, _, third in np.append(sizes_of(result), sizes_of(refit)).reshape(4, 3):
        assert first <= 9.5
        assert 40 <= third <= 50


def test_bounds_by_cluster_that_do_not_bind_give_the_plain_fit(lib):
    plain = (df := lib.points(skewed(100))).kmeans.fit(XY, 4)
    sizes = {number: (size, size) for number, size in enumerate(sizes_of(plain), 1)}
    assert clusters(df.kmeans.fit(XY, 4, sizes=sizes)) == clusters(plain)


def test_auto_takes_the_fewest_clusters_that_hold_the_rows(lib):
    df = lib.points(skewed(101), shop=["a"] * 76 + ["b"] * 25)
    options = {"k": "auto", "sizes": (None, 25), "n_init": 1}
    result = df.kmeans.fit(XY, **options)
    assert (result.model.k, sizes_of(result).max()) == (5, 25)
    assert 'k="auto" took 5, the fewest' in repr(result)
    grouped = df.kmeans.fit(XY, by="shop", **options)
    assert values(grouped.centroids, "Cluster") == [1, 2, 3, 4, 1]
    for count, k in (2, 5), (6, 6):
        assert df.kmeans.fit(XY, fixed=rows(df, slice(count)), **options).model.k == k
    assert "no k would do" in refusal(df.kmeans.fit, XY, "auto", sizes=(24, 25))
    assert "one row alone" in refusal(df.kmeans.fit, XY, "auto", sizes=(None, 0))
    copies = lib.frame(x=[1] * 4 + [2] * 2).kmeans
    assert "raise the upper bound" in refusal(copies.fit, "x", "auto", sizes=(None, 2))
    assert copies.fit("x", "auto", sizes=(None, 3)).model.k == 2
    many = lib.frame(x=np.arange(30_000))
    assert "limit of" in refusal(many.kmeans.fit, "x", "auto", sizes=(None, 1))


@pytest.mark.parametrize(
    "weights", [[6] * 5, [7, 7, 7, 4, 4], [7] * 6 + [4] * 6, [5, 4, 4, 3, 2, 2], [2.5] * 9]
)
def test_auto_takes_the_fewest_that_whole_rows_can_be_packed_in(weights):
    size = len(weights)
    # The variables say which row is in which cluster, and then which clusters are used.
    placed = np.hstack([np.kron(np.eye(size), np.ones(size)), np.zeros((size, size))])
    loads = np.hstack([np.kron(weights, np.eye(size)), -10 * np.eye(size)])
    constraints = LinearConstraint(placed, 1, 1), LinearConstraint(loads, ub=0)
    used = np.arange(size**2 + size) >= size**2
    fewest = milp(used, integrality=1, bounds=(0, 1), constraints=constraints).fun
    df = PANDAS.points(skewed(size), w=weights)
    result = df.kmeans.fit(XY, "auto", sizes=(None, 10), weights="w", n_init=1)
    assert result.model.k == round(fewest)
    assert sizes_of(result).max() <= 10
    assert f"took {result.model.k}," in repr(result)


@pytest.mark.parametrize("options", [{"metric": "haversine"}, {"trim": 0.1}])
def test_choose_k_gives_the_greatest_distance_at_each_k(lib, options):
    df = lib.points(blobs(each=30))
    table = df.kmeans.choose_k(XY, [1, 3], **options).table
    fits = [df.kmeans.fit(XY, k, **options).summary() for k in (1, 3)]
    assert_allclose(values(table, "MaxDistance"), [max(values(x, "MaxDistance")) for x in fits])


@pytest.mark.parametrize("table", [skewed, on_a_grid])
def test_every_table_describes_the_clusters_in_the_frame(lib, table):
    result = lib.points(points := table(300)).kmeans.fit(XY, 4, sizes="equal")
    labels, centroids = np.array(clusters(result)), matrix(result.centroids, XY)
    distances = np.linalg.norm(points - centroids[labels - 1], axis=1)
    assert np.bincount(labels)[1:].tolist() == sizes_of(result).tolist() == [75] * 4
    assert_allclose(matrix(group_means(result.frame, XY), XY), centroids)
    assert_allclose(values(result.frame, "Distance"), distances)
    assert result.cost == pytest.approx(np.square(distances).sum())
    assert_allclose(sorted(values(result.profile(), "Mean")), np.sort(centroids.ravel()))


@unconverged
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_history_has_the_cost_of_each_iteration(lib, metric):
    df, options = lib.points(skewed(300)), {"sizes": "equal", "n_init": 1, "metric": metric}
    history = values(df.kmeans.fit(XY, 6, **options).history, "Cost")
    stopped = [df.kmeans.fit(XY, 6, max_iter=limit, **options).cost for limit in (1, 2, 3)]
    assert_allclose(history[:3], stopped)


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("sizes", ["equal", (50, 90), (None, 75)])
def test_predict_draws_the_borders_of_the_fit(lib, sizes, tmp_path):
    df = lib.points(skewed(403))
    result = df.kmeans.fit(XY, 6, sizes=sizes, n_init=1, distances="all")
    result.model.save(tmp_path / "model.json")
    assert clusters(df.kmeans.predict(kf.load(tmp_path / "model.json"))) == clusters(result)
    assert (costs_of(result).argmin(axis=1) + 1).tolist() != clusters(result)


def test_predict_differs_only_where_identical_rows_were_parted(lib):
    df = lib.frame(x=[0.0] * 6 + [1.0, 9.0])
    result = df.kmeans.fit("x", 2, sizes="equal")
    assert sorted(clusters(result)[:6]) == [1, 1, 1, 1, 2, 2]
    assert values(result.centroids, "x") == [0, 2.5]
    predicted = clusters(df.kmeans.predict(result.model))
    assert (len(set(predicted[:6])), predicted[6:]) == (1, [2, 2])


def test_predict_works_on_a_stream():
    df = POLARS.points(skewed(300))
    result = df.kmeans.fit(XY, 4, sizes="equal")
    assert clusters(df.lazy().kmeans.predict(result.model).collect()) == clusters(result)


@pytest.mark.parametrize(
    ("size", "options"),
    [(300, {}), (300, {"metric": "manhattan"}), (17_000, {"metric": "manhattan", "n_init": 1})],
)
def test_row_order_decides_only_between_identical_rows(size, options):
    points = skewed(size).round(1)

    def outcome(order):
        labels = clusters(PANDAS.points(points[order]).kmeans.fit(XY, 3, sizes="equal", **options))
        return sorted(zip(points[order].tolist(), labels, strict=True))

    assert outcome(slice(None)) == outcome(np.random.default_rng(1).permutation(size))


def test_a_large_table_of_few_distinct_rows_is_cut_where_it_costs_least():
    df = PANDAS.frame(x=np.repeat([0.0, 1.0, 10.0, 100.0], [12_000, 3_000, 2_000, 1_000]))
    result = df.kmeans.fit("x", 3, sizes="equal")
    assert sizes_of(result).tolist() == [6_000] * 3
    assert_allclose(values(result.centroids, "x"), [0, 0, 123 / 6], atol=1e-9)


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize(("weights", "k", "runs"), [(None, 5, 2), ("w", 5, 2), (None, 40, 1)])
def test_kernels_give_the_same_bits(form, weights, k, runs):
    df = PANDAS.points(skewed(500).round(1), w=skewed(500, 1)[:, 0])
    results = []
    for name in ("numpy", "numba"):
        with form(name):
            results.append(df.kmeans.fit(XY, k, sizes="equal", weights=weights, n_init=runs))
    assert results[0].frame.equals(results[1].frame)
    assert results[0].model == results[1].model


@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"weights": "w"}])
def test_bounds_that_do_not_bind_give_the_plain_fit(lib, options):
    df = lib.points(overlapping(300, 2, 5), w=skewed(300)[:, 0])
    plain = df.kmeans.fit(XY, 5, **options)
    sizes = sizes_of(plain)
    bounded = df.kmeans.fit(XY, 5, sizes=(sizes.min(), sizes.max()), **options)
    assert (clusters(bounded), bounded.cost) == (clusters(plain), plain.cost)


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("table", [skewed, on_a_grid])
@pytest.mark.parametrize("seed", range(4))
def test_weighted_sizes_keep_their_promises(table, seed):
    weights = np.random.default_rng(seed).lognormal(0, 0.7, 200)
    df, mean = PANDAS.points(points := table(200, seed), w=weights), weights.sum() / 5
    promises = {
        "equal": (mean - weights.max(), mean + weights.max()),
        (0.8 * mean, 1.2 * mean): (0.8 * mean, 1.2 * mean),
        (None, 1.02 * mean): (0, 1.02 * mean),
        (0.995 * mean, 1.005 * mean): (0.995 * mean, 1.005 * mean),
    }
    for sizes, (least, most) in promises.items():
        result = df.kmeans.fit(XY, 5, sizes=sizes, weights="w", n_init=1)
        members = np.array(clusters(result)) == np.arange(1, 6)[:, None]
        masses = members @ weights
        assert least <= masses.min() <= masses.max() <= most
        assert_allclose(sizes_of(result), masses)
        assert_allclose(matrix(result.centroids, XY), members * weights @ points / masses[:, None])


def test_weighted_sizes_cost_little_more_than_if_rows_could_be_split():
    weights = np.random.default_rng(0).integers(1, 4, 150)
    df = PANDAS.points(skewed(150), w=weights)
    result = df.kmeans.fit(XY, 4, sizes=(60, 90), weights="w", distances="all")
    if_split = cheapest(costs_of(result).repeat(weights, axis=0), 60, 90)
    assert if_split * (1 - 1e-7) <= result.cost <= 1.03 * if_split


def test_whole_rows_are_swapped_to_meet_tight_bounds(lib):
    df = lib.frame(x=[0, 1, 2, 10, 11, 12], w=[4, 4, 3, 3, 3, 3])
    assert sizes_of(df.kmeans.fit("x", 2, sizes=(10, 10), weights="w")).tolist() == [10, 10]


def test_heavy_rows_that_lie_together_are_parted(lib):
    df = lib.frame(x=np.arange(12.0), w=[6.1, 6.2, 6.3] + [0.3] * 9)
    result = df.kmeans.fit("x", 3, sizes=(6.9, 7.3), weights="w")
    assert sorted(clusters(result)[:3]) == [1, 2, 3]
    assert 6.9 <= sizes_of(result).min() <= sizes_of(result).max() <= 7.3


def test_a_row_heavier_than_the_mean_leaves_no_cluster_empty(lib):
    df = lib.frame(x=[0, 1, 2, 3], w=[100, 1, 1, 1])
    assert sorted(set(clusters(df.kmeans.fit("x", 3, sizes="equal", weights="w")))) == [1, 2, 3]


def test_rows_without_weight_or_values_count_for_nothing(lib):
    df = lib.frame(x=[None, 0.0, 0, 0, 0, 0, 0, 9], w=[1, 0, 0, 1, 1, 1, 0, 1])
    labels = clusters(df.kmeans.fit("x", 2, sizes="equal", weights="w", missing="skip"))
    assert (labels[0], sorted(labels[3:6]), labels[7]) == (None, [1, 1, 2], 2)


@pytest.mark.parametrize(
    ("sizes", "k", "phrases"),
    [
        (
            (30, None),
            4,
            ["4 clusters of at least 30 would need 120", "100", "k=3", "to 25 or less"],
        ),
        ((None, 15), 4, ["4 clusters of at most 15 can hold 60", "100", "k=7", "to 25 or more"]),
        ((40, 45), 2, ["can hold 90", "no k would do", "to 50 or more"]),
        ((101, None), 1, ["would need 101", "no k would do"]),
        ((None, 33.9), 3, ["at most 33 can hold 99", "k=4", "to 34 or more"]),
        ((0, 0), 3, ["one row alone has a size of 1"]),
        ((0.1, 0.4), 3, ["sizes are not shares"]),
    ],
)
def test_bounds_that_cannot_be_met_are_refused_with_the_arithmetic(lib, sizes, k, phrases):
    message = refusal(lib.points(skewed(100)).kmeans.fit, XY, k, sizes=sizes)
    assert [phrase for phrase in phrases if phrase not in message] == []


def test_weights_that_cannot_be_packed_are_refused(lib):
    fit = lib.frame(x=[0, 1, 2], w=[4.5, 4.5, 1]).kmeans.fit
    assert "the weights total 10" in refusal(fit, "x", 2, sizes=(5.5, None), weights="w")
    assert "a size of 4.5" in refusal(fit, "x", 3, sizes=(None, 4), weights="w")
    assert "from 4.5 to 5.5" in refusal(fit, "x", 2, sizes=(4.8, 5.2), weights="w")


def test_each_group_has_its_own_sizes(lib):
    df = lib.points(skewed(150), shop=["a"] * 90 + ["b"] * 60)
    assert sizes_of(df.kmeans.fit(XY, 3, sizes="equal", by="shop")).tolist() == [30] * 3 + [20] * 3
    assert "'b'" in refusal(df.kmeans.fit, XY, 3, sizes=(25, None), by="shop")


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda x: "-".join(x["columns"]))
def test_every_kind_of_column_can_be_sized(lib, options):
    sizes = sizes_of(mixed_table(lib).kmeans.fit(k=4, sizes="equal", missing="skip", **options))
    assert np.ptp(sizes) <= 1


def test_a_refit_keeps_the_sizes_and_the_numbers(lib):
    df = lib.points(np.random.default_rng(0).permutation(blobs(each=80)))
    model = rows(df, slice(120)).kmeans.fit(XY, 3, sizes="equal").model
    refit = (later := rows(df, slice(120, None))).kmeans.fit(init=model)
    assert sizes_of(refit).tolist() == [40] * 3
    assert np.mean(np.equal(clusters(refit), clusters(later.kmeans.predict(model)))) > 0.8


def test_one_far_row_does_not_blur_the_other_borders():
    points = np.vstack([skewed(399), [[1e7, 0]]])
    result = (df := PANDAS.points(points)).kmeans.fit(XY, 4, sizes="equal")
    assert_array_equal(clusters(df.kmeans.predict(result.model)), clusters(result))


def test_the_listed_costs_are_reached():
    for case in PANDAS.reference("sized_costs").itertuples():
        df = PANDAS.reference(case.dataset).drop(columns="label", errors="ignore")
        columns = case.columns.split() if isinstance(case.columns, str) else df.columns
        sizes = case.min_size, None if np.isnan(case.max_size) else case.max_size
        assert df.kmeans.fit(columns, case.k, sizes=sizes).cost <= 1.001 * case.wcss, case.dataset


def test_californias_territories_hold_equal_populations():
    df, places = PANDAS.reference("california_housing"), ["latitude", "longitude"]
    result = df.kmeans.fit(places, 12, metric="haversine", weights="population", sizes="equal")
    assert_allclose(sizes_of(result), df["population"].sum() / 12, rtol=0.015)
    assert np.mean(np.equal(clusters(df.kmeans.predict(result.model)), clusters(result))) >= 0.995


def test_a_shortage_of_rows_is_counted_in_distinct_ones(lib):
    df = lib.frame(x=[1, 2, 3, 4, 5, 5], g=list("aaaabb"))
    result = df.kmeans.fit("x", 3, by="g", sizes="equal")
    assert sorted(sizes_of(result)[:3]) == [1, 1, 2]
    assert sizes_of(result)[3:].tolist() == [2]
    assert df.kmeans.fit("x", 3, by="g", sizes={1: (None, 2)}).model.k == 3
    assert "2 distinct rows" in refusal(lib.frame(x=[1, 1, 2]).kmeans.fit, "x", 4, sizes="equal")


@pytest.mark.parametrize(
    ("x", "k", "sizes"), [([0, 0, 0, 1, 2, 3], 4, "equal"), ([1, 2, 2, 3, 2, 2, 2, 0], 3, (0, 3))]
)
def test_a_resample_may_have_fewer_distinct_rows_than_clusters(lib, x, k, sizes):
    result = lib.frame(x=x).kmeans.fit("x", k, sizes=sizes, n_init=1)
    overlaps = values(result.stability(10), "Stability")
    assert len(overlaps) == k
    assert all(0 < overlap <= 1 for overlap in overlaps)


def test_too_many_clusters_are_refused_unless_the_bounds_do_not_bind(lib, monkeypatch):
    fit = lib.frame(x=np.arange(30_000)).kmeans.fit
    assert "limit of 3,000" in refusal(fit, "x", 3_001, sizes="equal", distances="none")
    monkeypatch.setattr(sized, "MOST_CLUSTERS", 2)
    fit = lib.frame(x=[0, 1, 2, 3, 50, 90]).kmeans.fit
    assert sizes_of(fit("x", 2, sizes="equal")).tolist() == [3, 3]
    assert sizes_of(fit("x", 3, sizes=(1, 4))).tolist() == [4, 1, 1]
    assert "limit of 2" in refusal(fit, "x", 3, sizes=(2, 4))
