"""trim=: the farthest rows shape nothing, held to a plain trimmed Lloyd and to brute force."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from kmeans_frames.engine import threads
from tests.helpers import (
    MIXED_OPTIONS,
    PANDAS,
    PENGUIN_COLUMNS,
    POLARS,
    XY,
    blobs,
    clusters,
    group_means,
    matrix,
    mixed_table,
    overlapping,
    refusal,
    same_partition,
    values,
)

unconverged = pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")


def outliers(frame):
    return np.array(values(getattr(frame, "frame", frame), "Outlier"))


def with_outliers(points, count, seed=0):
    """The rows, and then others that are scattered far and wide."""
    return np.vstack([points, np.random.default_rng(seed).normal(0, 1e4, (count, 2))])


def trimmed_lloyd(points, centroids, dropped, metric, iterations):
    """Each row's cluster after so many iterations, or 0, and the cost after each."""
    power, center = (2, np.mean) if metric == "euclidean" else (1, np.median)
    history = []
    for _ in range(iterations + 1):
        costs = (np.abs(points[:, None] - centroids) ** power).sum(axis=2)
        labels, own = costs.argmin(axis=1) + 1, costs.min(axis=1)
        labels[own.argsort()[-dropped:]] = 0
        history.append(own[labels > 0].sum())
        centroids = np.array([center(points[labels == x + 1], 0) for x in range(len(centroids))])
    return labels, history[1:]


@unconverged
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("size", "share"), [(301, 0.05), (300, 0.07), (3000, 0.2), (999, 0.5)])
def test_each_iteration_is_that_of_a_plain_trimmed_lloyd(lib, metric, size, share):
    points = overlapping(size, 2, 4)
    start = lib.points(points[:4], Cluster=[1, 2, 3, 4])
    result = lib.points(points).kmeans.fit(XY, init=start, trim=share, metric=metric, max_iter=30)
    dropped = math.ceil(round(share * size, 6))
    labels, history = trimmed_lloyd(points, points[:4], dropped, metric, result.iterations)
    assert [label or 0 for label in clusters(result)] == labels.tolist()
    assert_allclose(values(result.history, "Cost"), history)


@unconverged
def test_many_blocks_share_one_cutoff_in_either_form(form, monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_CELLS", 2**11)
    points = overlapping(17_000, 2, 4)
    start, results = PANDAS.points(points[:4], Cluster=[1, 2, 3, 4]), []
    for name in ("numpy", "numba"):
        with form(name):
            results.append(PANDAS.points(points).kmeans.fit(XY, init=start, trim=0.1, max_iter=25))
    labels, _ = trimmed_lloyd(points, points[:4], 1700, "euclidean", results[0].iterations)
    assert [label or 0 for label in clusters(results[0])] == labels.tolist()
    assert results[0].frame.equals(results[1].frame)


def test_the_search_mostly_finds_the_best_rows_to_set_aside():
    choices = np.array(list(itertools.product(range(3), repeat=9)))
    members = choices[(choices == 2).sum(axis=1) == 2][:, None, :] == np.arange(2)[:, None]
    ratios = []
    for points in np.random.default_rng(0).standard_t(2, (20, 9, 2)):
        explained = np.square(members @ points).sum(axis=2) / members.sum(axis=2).clip(1)
        best = (members @ np.square(points).sum(axis=1) - explained).sum(axis=1).min()
        ratios.append(PANDAS.points(points).kmeans.fit(XY, 2, trim=0.2).cost / best)
    assert min(ratios) == pytest.approx(1)
    assert np.isclose(ratios, 1).mean() >= 0.8


@pytest.mark.parametrize("seed", range(3))
def test_no_kept_row_would_gain_by_moving_once_the_means_had_followed(seed):
    points = np.random.default_rng(seed).normal(size=(40, 12))
    df = PANDAS.frame(**{f"x{axis}": column for axis, column in enumerate(points.T)})
    result = df.kmeans.fit(df.columns, 3, trim=0.1)
    labels = np.array([label or 0 for label in clusters(result)])
    for row, cluster in itertools.product(np.flatnonzero(labels), (1, 2, 3)):
        moved = np.where(np.arange(40) == row, cluster, labels)
        groups = [points[moved == each] for each in set(moved) - {0}]
        assert sum(len(x) * x.var(axis=0).sum() for x in groups) >= result.cost * (1 - 1e-4)


def test_outliers_have_a_flag_and_a_distance_but_no_cluster(lib):
    result = lib.points(points := with_outliers(blobs(), 12)).kmeans.fit(XY, 3, trim=0.05)
    centroids, flags = matrix(result.centroids, XY), outliers(result)
    distances = np.linalg.norm(points[:, None] - centroids, axis=2).min(axis=1)
    assert sorted(np.flatnonzero(flags)) == sorted(distances.argsort()[-16:])
    assert [label is None for label in clusters(result)] == flags.tolist()
    assert_allclose(values(result.frame, "Distance"), distances)
    assert_allclose(matrix(group_means(result.frame, XY), XY)[-3:], centroids)
    assert sum(values(result.summary(), "Size")) == 296
    assert result.cost == pytest.approx(np.square(distances[~flags]).sum())
    assert "16 outliers" in str(result)


def test_rows_tied_at_the_cutoff_stay(lib):
    df = lib.frame(x=[0.0] * 15 + [-0.3, -0.3, 0.3, 0.3, 50])
    assert outliers(df.kmeans.fit("x", 1, trim=0.15)).tolist() == [False] * 19 + [True]


def test_rows_that_lie_on_their_centroids_all_stay(lib):
    df = lib.frame(x=[0.1] * 97 + [0.7] * 3, y=[0.3, 0.1 + 0.2] * 48 + [0.3, 5, 5, 5])
    assert not outliers(df.kmeans.fit(XY, 2, trim=0.1, scale="standard")).any()


def test_whole_weights_count_as_repeated_rows(lib):
    points, weights = overlapping(200, 2, 3), np.random.default_rng(0).integers(1, 5, 200)
    weighted = lib.points(points, w=weights).kmeans.fit(XY, 3, trim=0.1, weights="w")
    repeated = lib.points(points.repeat(weights, axis=0)).kmeans.fit(XY, 3, trim=0.1)
    assert outliers(weighted).repeat(weights).tolist() == outliers(repeated).tolist()
    assert weighted.cost == pytest.approx(repeated.cost)


def test_as_much_of_the_weight_is_set_aside_as_the_share_allows(lib):
    weights = np.random.default_rng(0).uniform(0, 0.01, 300)
    result = lib.points(blobs(), w=weights).kmeans.fit(XY, 3, trim=0.1, weights="w")
    farthest_first = np.argsort(values(result.frame, "Distance"))[::-1]
    within_share = weights[farthest_first].cumsum() <= 0.1 * weights.sum()
    assert outliers(result)[farthest_first].tolist() == within_share.tolist()


@pytest.mark.parametrize("sentinel", [-9999, 1e15, 3.4e38])
def test_a_sentinel_leaves_no_trace_in_the_centroids(lib, sentinel):
    points = np.vstack([blobs(), np.full((5, 2), sentinel)])
    clean = matrix(lib.points(blobs()).kmeans.fit(XY, 3).centroids, XY)
    for seed in range(6):
        result = lib.points(points).kmeans.fit(XY, 3, trim=5 / 305, seed=seed)
        assert_allclose(matrix(result.centroids, XY), clean, 1e-12)


@pytest.mark.parametrize("init", ["k-means++", "plain-k-means++", "sample", "uniform"])
def test_outliers_capture_no_start(init):
    df = PANDAS.points(with_outliers(blobs(), 30))
    for seed in range(8):
        result = df.kmeans.fit(XY, 3, trim=0.1, init=init, n_init=1, seed=seed)
        assert outliers(result)[300:].all()


@pytest.mark.parametrize("seed", range(4))
def test_outliers_capture_no_cluster_through_the_sample(seed):
    """Exactly the share are outliers, so about half of all samples hold more than that."""
    df = PANDAS.points(with_outliers(blobs(each=16_000), 32_000, seed))
    result = df.kmeans.fit(XY, 3, trim=0.4, seed=seed)
    assert_allclose(np.sort(values(result.summary(), "Size")), 16_000, rtol=0.01)


def test_outliers_do_not_capture_the_scaling(penguins, lib):
    clean = matrix(penguins, PENGUIN_COLUMNS)
    spoilt = (clean := clean[~np.isnan(clean).any(axis=1)]).copy()
    spoilt[::50, 0] = -9999
    labels = [
        np.array(clusters(df.kmeans.fit(df.columns, 3, scale="standard", trim=0.05)), float)
        for df in map(lib.points, (clean, spoilt))
    ]
    kept = ~np.isnan(labels).any(axis=0)
    assert np.isnan(labels[1][::50]).all()
    assert np.mean(labels[0][kept] == labels[1][kept]) > 0.97


def test_a_small_remote_cluster_is_kept_where_that_costs_less(lib):
    points = np.vstack([blobs([(0, 0), (0, 10)], 150), blobs([(80, 80)], 25, spread=0.1)])
    result = lib.points(points).kmeans.fit(XY, 3, trim=0.1)
    kept = ~outliers(result)
    assert not (~kept)[300:].any()
    assert same_partition(
        np.array(clusters(result))[kept], np.repeat([0, 1, 2], [150, 150, 25])[kept]
    )


def test_predict_flags_new_rows_by_the_cutoff_of_the_fit(lib, tmp_path):
    result = (df := lib.points(blobs())).kmeans.fit(XY, 3, trim=0.05)
    result.model.save(tmp_path / "model.json")
    model = kf.load(tmp_path / "model.json")
    assert clusters(df.kmeans.predict(model)) == clusters(result)
    new = lib.frame(x=[10.0, 30.0], y=[0.0, 0.0])
    assert clusters(new.kmeans.predict(model)) == [3, None]
    untrimmed = new.kmeans.predict(model, trim=False)
    assert (clusters(untrimmed), outliers(untrimmed).tolist()) == ([3, 3], [False, True])


def test_a_stream_is_labelled_but_not_fitted():
    result = (df := POLARS.points(blobs())).kmeans.fit(XY, 3, trim=0.05)
    assert df.lazy().kmeans.predict(result.model).collect().equals(result.frame)
    assert "trim" in refusal(df.lazy().kmeans.fit, XY, 3, trim=0.05)


def test_row_order_changes_nothing(lib):
    points, order = overlapping(400, 2, 4).round(), np.random.default_rng(0).permutation(400)
    straight, shuffled = (
        lib.points(x).kmeans.fit(XY, 4, trim=0.1) for x in (points, points[order])
    )
    assert np.array(clusters(straight))[order].tolist() == clusters(shuffled)


def test_each_group_sets_aside_its_own_share_and_so_does_a_refit(lib):
    df = lib.points(overlapping(300, 2, 3), shop=["a"] * 200 + ["b"] * 100)
    result = df.kmeans.fit(XY, 3, trim=0.1, by="shop")
    for flags in map(outliers, (result, df.kmeans.fit(init=result.model))):
        assert (flags[:200].sum(), flags[200:].sum()) == (20, 10)


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda x: "-".join(x["columns"]))
def test_every_kind_of_column_can_be_trimmed(lib, options):
    frame = mixed_table(lib).kmeans.fit(k=3, trim=0.1, missing="skip", **options).frame
    distances = matrix(frame, ["Distance"])[:, 0]
    known = ~np.isnan(distances)
    flags, distances = outliers(frame)[known].astype(bool), distances[known]
    assert flags.sum() == math.ceil(0.1 * known.sum())
    assert distances[flags].min() > distances[~flags].max()


def test_choose_k_sees_past_the_outliers(lib):
    df = lib.points(with_outliers(blobs(), 10))
    assert df.kmeans.choose_k(XY, range(1, 7), trim=0.05).k == 3


def test_sizes_and_trim_together_are_refused(lib):
    assert "trim" in refusal(lib.points(blobs()).kmeans.fit, XY, 3, trim=0.1, sizes="equal")


def test_the_listed_costs_are_reached():
    for case in PANDAS.reference("trimmed_costs").itertuples():
        df = PANDAS.reference(case.dataset).drop(columns="label", errors="ignore")
        columns = case.columns.split() if isinstance(case.columns, str) else df.columns
        result = df.kmeans.fit(columns, case.k, trim=case.trim, missing="skip")
        assert result.cost <= 1.001 * case.wcss, case.dataset
