"""The scikit-learn estimator, beside scikit-learn's own."""

import datetime as dt
import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

import kmeans_frames as kf
from kmeans_frames.sklearn import KMeans
from tests.helpers import (
    PANDAS,
    PENGUIN_COLUMNS,
    XY,
    blobs,
    clusters,
    matrix,
    overlapping,
    python,
    refusal,
)


@estimator_checks.parametrize_with_checks([KMeans()])
@pytest.mark.filterwarnings("ignore:There are only")
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:X has feature")
def test_conventions_of_names(check):
    getattr(estimator_checks, check)("KMeans", KMeans(2))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_from_one_start_it_is_scikit_learn(seed, weighted):
    points, later = overlapping(400, 3, 4, seed), overlapping(50, 3, 4, seed + 9)
    weights = np.random.default_rng(seed).uniform(0.1, 3, 400) if weighted else None
    ours = KMeans(4, init=points[:4], n_init=1).fit(points, sample_weight=weights)
    theirs = cluster.KMeans(4, init=points[:4], n_init=1, tol=0).fit(points, sample_weight=weights)
    for name in ("labels_", "cluster_centers_", "inertia_", "n_iter_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    for name in ("predict", "transform", "score"):
        assert_allclose(getattr(ours, name)(later), getattr(theirs, name)(later), err_msg=name)
    assert ours.score(points, sample_weight=weights) == pytest.approx(-ours.inertia_)
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard", "missing": "skip"},
        {"scale": "robust", "missing": "impute", "metric": "manhattan"},
        {"scale": "log", "missing": "skip", "trim": 0.05, "importance": {"body_mass_g": 2}},
        {"metric": "cosine", "missing": "skip"},
    ],
    ids=str,
)
def test_it_is_fit_counted_from_zero(penguins, options):
    df = penguins[PENGUIN_COLUMNS]
    result, estimator = df.kmeans.fit(PENGUIN_COLUMNS, 3, **options), KMeans(3, **options).fit(df)
    expected = [-1 if number is None else number - 1 for number in clusters(result)]
    assert estimator.labels_.tolist() == estimator.predict(df).tolist() == expected
    assert estimator.model_ == result.model
    assert_array_equal(estimator.cluster_centers_, matrix(result.centroids, PENGUIN_COLUMNS))
    to_each = matrix(result.frame, ["Distance_1", "Distance_2", "Distance_3"])
    if options["missing"] == "impute":
        medians = np.nanmedian(matrix(df, PENGUIN_COLUMNS), axis=0, keepdims=True)
        typical = type(df)(dict(zip(PENGUIN_COLUMNS, medians.T, strict=True)))
        to_each[estimator.labels_ == -1] = estimator.transform(typical)
    assert_array_equal(estimator.transform(df), to_each)
    assert -estimator.score(df) == pytest.approx(estimator.inertia_) == result.cost


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float32_is_kept(lib, dtype):
    points = overlapping(200, 2, 3)
    exact = KMeans(3, init=points[:3]).fit(points)
    rows = points.astype(dtype)
    for X in (rows, csr_array(rows), lib.frame(x=rows[:, 0], y=rows[:, 1])):
        estimator = KMeans(3, init=points[:3]).fit(X)
        assert estimator.cluster_centers_.dtype == estimator.transform(X).dtype == dtype
        assert_allclose(estimator.cluster_centers_, exact.cluster_centers_, atol=1e-5)
        assert_allclose(estimator.transform(X), exact.transform(points), atol=1e-5)
    mixed = lib.frame(x=rows[:, 0], y=points[:, 1])
    assert KMeans(3).fit(mixed).cluster_centers_.dtype == np.float64


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("width", [2, 90])
@pytest.mark.parametrize(
    "options",
    [{}, {"trim": 0.1}, {"sizes": "equal"}, {"metric": "cosine"}, {"metric": "manhattan"}],
    ids=str,
)
def test_an_array_gets_the_answers_that_a_frame_does(options, width, order):
    rows = np.asarray(overlapping(300, width, 3), order=order)
    estimator = KMeans(3, n_init=1, **options).fit(rows[:150])
    labelled = kf.predict(pd.DataFrame(rows), estimator.model_)
    expected = [-1 if number is None else number - 1 for number in clusters(labelled)]
    assert estimator.predict(rows).tolist() == expected
    assert estimator.predict(rows[-1:]).tolist() == expected[-1:]
    distances = labelled[["Distance_1", "Distance_2", "Distance_3"]]
    assert estimator.transform(rows).tolist() == distances.to_numpy().tolist()
    by_frame = estimator.score(rows, sample_weight=np.ones(len(rows)))
    assert estimator.score(rows) == pytest.approx(by_frame, rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_every_value_of_an_array_is_checked(metric, method):
    rows = [[1, 0], [2, 0], [0, 8], [0, 9]]
    estimator = KMeans(2, metric=metric).fit(rows)
    faults = [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "beyond the limit")]
    if metric == "cosine":
        faults += [(0, "direction"), (1e-70, "direction")]
    for value, words in faults:
        with pytest.raises(ValueError, match=words):
            getattr(estimator, method)(np.array([*rows, [0, value]]))
    estimator.set_params(missing="skip").fit(rows)
    assert estimator.predict([*rows, [1, np.nan]]).tolist() == [*estimator.labels_, -1]


@pytest.mark.parametrize("dtype", ["Float64", "Float32", "Int64", "int64[pyarrow]"])
def test_a_gap_in_a_nullable_column_is_a_gap(dtype):
    df = pd.DataFrame({"x": [1, 2, 50, None], "y": [1, 2, 50, 51]}, dtype=dtype)
    estimator = KMeans(2, missing="skip").fit(df)
    assert estimator.predict(df).tolist() == [0, 0, 1, -1]
    assert np.isnan(estimator.transform(df)).all(axis=1).tolist() == [False, False, False, True]
    assert estimator.score(df) == pytest.approx(-1)


def test_after_a_one_hot_encoder(lib):
    df = lib.frame(colour=["red", "blue"] * 5, shape=["round", "flat"] * 5)
    pipeline = make_pipeline(OneHotEncoder(), KMeans(2)).fit(df)
    assert pipeline.predict(df).tolist() == pipeline[-1].labels_.tolist() == [0, 1] * 5


def test_scikit_learns_settings_are_checked_and_change_no_answer(capsys):
    points = overlapping(300, 2, 6)
    plain = KMeans(6).fit(points)
    assert capsys.readouterr().err == ""
    other = KMeans(6, tol=10, algorithm="elkan", copy_x=False, verbose=1).fit(points)
    assert other.model_ == plain.model_
    assert "k-means" in capsys.readouterr().err
    message = refusal(KMeans(tol=-1, algorithm="full", copy_x="no").fit, points)
    assert all(name in message for name in ("tol", "algorithm", "copy_x"))


def test_haversine_and_sizes():
    places = blobs([(-17, 179), (-34, 151)], each=30)
    estimator = KMeans(4, metric="haversine", sizes="equal").fit(places)
    assert np.bincount(estimator.labels_).tolist() == [15] * 4
    assert -estimator.score(places) == pytest.approx(estimator.inertia_, rel=0.02)


def test_levels_and_times_stay_what_they_are(lib):
    days = [dt.date(2026, 1, day) for day in (1, 3, 21, 23)]
    df = lib.frame(x=[1, 2, 50, 51], kind=["a", "a", "b", "b"], day=days)
    if lib.name == "pandas":
        df = df.astype({"day": "datetime64[ns]"})
    centers = KMeans(2, categorical="kind").fit(df).cluster_centers_
    assert centers[:, :2].tolist() == [[1.5, "a"], [50.5, "b"]]
    assert [(each.month, each.day) for each in centers[:, 2]] == [(1, 2), (1, 22)]


def test_options_name_the_columns_of_an_array_by_position():
    rows = np.array([[0.0, "a"], [9.0, "a"], [1.0, "b"], [8.0, "b"]], object)
    assert KMeans(2, categorical=[1]).fit_predict(rows).tolist() == [0, 1, 0, 1]
    assert KMeans(2, categorical=[1], scale={0: 100}).fit_predict(rows).tolist() == [0, 0, 1, 1]


def test_luck():
    points = overlapping(300, 2, 6)

    def cost(random_state, init="random"):
        return KMeans(6, init=init, n_init=1, random_state=random_state).fit(points).inertia_

    assert cost(None) == cost(0)
    assert len({cost(seed) for seed in range(5)}) > 1
    assert cost(np.random.RandomState(1)) == cost(np.random.RandomState(1))
    assert cost(0, lambda rows, k, random_state: rows[:k]) == cost(0, points[:6].tolist())


def test_a_refit_keeps_its_labels(lib):
    df = lib.points(blobs())
    first = KMeans(3, init=np.array([[10, 0], [0, 0], [0, 10]])).fit(df, sample_weight=2)
    assert first.labels_[::100].tolist() == [1, 2, 0]
    assert_array_equal(KMeans(3, init=first.model_).fit(df).labels_, first.labels_)
    assert_array_equal(clusters(kf.predict(df, first.model_)), first.labels_ + 1)


def test_k_may_be_chosen():
    assert KMeans("auto").fit_transform(blobs()).shape == (300, 3)


def test_too_few_distinct_rows_warn_as_in_scikit_learn():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        estimator = KMeans(3).fit([[0], [0], [5], [5]])
    assert estimator.cluster_centers_.tolist() == [[0], [5], [5]]
    assert estimator.transform([[4]]).tolist() == [[4, 1, 1]]
    assert estimator.predict([[4]]).tolist() == [1]
    assert "n_samples=2" in refusal(KMeans(3).fit, [[0], [1]])


def test_columns_may_have_the_names_that_fit_adds(lib):
    df = lib.frame(Cluster=[1, 2, 50, 51], sample_weight=[0, 0, 0, 0])
    estimator = KMeans(2).fit(df, sample_weight=[1, 3, 1, 1])
    assert estimator.cluster_centers_.tolist() == [[1.75, 0], [50.5, 0]]
    assert list(df.columns) == ["Cluster", "sample_weight"]


def test_in_a_pipeline_under_a_parallel_grid_search(lib):
    """No line parts the corners of a square in pairs, but the distances to four centres do."""
    df = lib.points(blobs([(0, 0), (9, 9), (0, 9), (9, 0)], each=30))
    pipeline = make_pipeline(StandardScaler(), KMeans(), LogisticRegression(C=100))
    pipeline.set_output(transform=lib.name)
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 4]}, n_jobs=2, error_score="raise")
    search.fit(df, np.repeat([0, 1], 60))
    assert search.best_params_ == {"kmeans__n_clusters": 4}
    assert search.best_score_ > 0.95
    assert search.best_estimator_[1].model_.columns == XY


def test_the_package_does_not_import_scikit_learn():
    assert python("-c", "import sys, kmeans_frames; print('sklearn' in sys.modules)") == "False\n"


def test_a_model_as_init_brings_its_options(penguins):
    df = penguins[[*PENGUIN_COLUMNS, "sex"]]
    options = {"scale": "standard", "categorical": "sex", "missing": "skip", "trim": 0.05}
    first = KMeans(3, metric="manhattan", **options).fit(df)
    refit = KMeans(3, init=first.model_).fit(df)
    assert_array_equal(refit.labels_, first.labels_)
    assert refit.inertia_ == pytest.approx(first.inertia_)
    untrimmed = KMeans(3, init=first.model_, trim=None).fit(df)
    assert "Outlier" not in df.kmeans.predict(untrimmed.model_)
    assert KMeans(3, init=first.model_, scale={}).fit(df).inertia_ > 100 * first.inertia_


def test_a_model_as_init_says_how_to_read_an_array():
    rows = np.array([[0.0, "a"], [np.nan, "a"], [1.0, "b"], [8.0, "b"]], object)
    first = KMeans(2, categorical=[1], scale={0: 100}, missing="impute").fit(rows)
    assert KMeans(2, init=first.model_).fit(rows).predict(rows).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_an_array_of_times_stays_times(kind):
    days = np.array([[1, 1], [3, 3], [101, 101], [103, 103]], f"{kind}[D]")
    estimator = KMeans(2).fit(days.astype(f"{kind}[ns]"))
    assert estimator.predict(days.astype(f"{kind}[us]")).tolist() == [0, 0, 1, 1]
    assert estimator.inertia_ == pytest.approx(8)
    centre = np.array(2, f"{kind}[D]").astype(f"{kind}[us]").item()
    assert estimator.cluster_centers_[0, 0] == centre
    days[0, 0] = "NaT"
    assert "has no value in 1 row" in refusal(KMeans(2).fit, days)


def test_integer_names_in_another_order_are_matched():
    df = PANDAS.frame({2023: [0, 1, 50, 51], 2024: [50, 51, 0, 1]})
    assert KMeans(2).fit(df).predict(df[[2024, 2023]]).tolist() == [0, 0, 1, 1]
    by_position = KMeans(2).fit(df.to_numpy()).predict(df.set_axis([1, 0], axis=1))
    assert by_position.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("init", [np.zeros((2, 3)), [0, 1]])
def test_centres_of_the_wrong_width(lib, init):
    assert "the rows have 2 columns" in refusal(KMeans(2, init=init).fit, lib.points(blobs()))


def test_imputing_leaves_no_gap_in_a_transform(lib):
    df = lib.frame(x=[0, 1, 2, None, 50, 52])
    estimator = KMeans(2, missing="impute").fit(df)
    assert estimator.transform(df)[2:4].tolist() == [[1, 49]] * 2
    assert estimator.transform(lib.frame(x=[np.nan])).tolist() == [[1, 49]]


def test_rows_far_from_every_centre_score_badly_under_trim(lib):
    estimator = KMeans(3, trim=0.05).fit(df := lib.points(blobs()))
    assert estimator.score(lib.points(blobs() + 100)) < 2 * estimator.score(df) < 0
    weights = np.random.default_rng(0).uniform(0.1, 9, 300)
    estimator.fit(df, sample_weight=weights)
    assert estimator.score(df, sample_weight=weights) == pytest.approx(-estimator.inertia_)


def test_a_model_as_init_brings_its_sizes(lib):
    df = lib.frame(x=[1, 2, 3, 50])
    model = KMeans(2, sizes="equal").fit(df).model_
    assert KMeans(2, init=model).fit_predict(df).tolist() == [0, 0, 1, 1]
    assert KMeans(2, init=model, sizes=(None, None)).fit_predict(df).tolist() == [0, 0, 0, 1]


def test_the_centres_cannot_be_edited_to_no_effect(lib):
    assert not hasattr(KMeans(), "cluster_centers_")
    estimator = KMeans(2).fit(df := lib.frame(x=[0, 2, 50, 52]))
    for fitted in (estimator, pickle.loads(pickle.dumps(estimator))):
        with pytest.raises(AttributeError, match="from_centroids"):
            fitted.cluster_centers_ = np.array([[51], [1]])
        with pytest.raises(ValueError, match="read-only"):
            fitted.cluster_centers_[0] = 99
        assert fitted.cluster_centers_.tolist() == [[1], [51]]
    centres = estimator.cluster_centers_[::-1]
    assert KMeans(2, init=centres).fit_predict(df).tolist() == [1, 1, 0, 0]
    model = kf.Model.from_centroids(lib.frame(x=centres[:, 0]))
    assert clusters(kf.predict(df, model)) == [2, 2, 1, 1]


@pytest.mark.parametrize("trim", [0, 0.2])
@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_row_of_gaps_alone_raises_in_a_frame_as_in_an_array(lib, gap, trim):
    df = lib.frame(x=[0.0, 1.0, 50.0, 51.0, 60.0, gap])
    fitted, fresh = KMeans(2, trim=trim).fit(df[:5]), KMeans(2, trim=trim)
    for method in (fresh.fit, fitted.predict, fitted.transform, fitted.score):
        assert "only NaN in 1 row" in refusal(method, df)
    with pytest.raises(ValueError, match="NaN"):
        fresh.fit(df.to_numpy())
    assert fresh.set_params(missing="skip").fit_predict(df).tolist() == [*fitted.labels_, -1]


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two processors")
def test_threads_follow_threadpool_limits(lib, monkeypatch):
    def recorded_start(thread):
        started.append(thread.name)
        start(thread)

    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", recorded_start)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    df = lib.points(blobs(each=50_000))
    for limit in (1, 2):
        with threadpool_limits(limit):
            estimator = KMeans(3, n_init=1).fit(df)
            for method in (estimator.predict, estimator.transform, estimator.score):
                method(df)
        # Those of a pool are numbered. One that loads a kernel is not, and its caller waits for it.
        assert any(name.startswith("kmeans_frames_") for name in started) == (limit > 1)


def test_an_estimator_from_a_model_is_the_one_that_fitted_it(penguins):
    X = penguins[[*PENGUIN_COLUMNS, "island"]][4:200]
    fitted = KMeans(3, scale="standard", categorical="island", trim=0.05, n_init=1).fit(X)
    frozen = KMeans.from_model(fitted.model_)
    for estimator in (frozen, clone(frozen).fit(X[:9]), pickle.loads(pickle.dumps(frozen))):
        assert isinstance(estimator, KMeans)
        assert (estimator.model_, estimator.n_clusters) == (fitted.model_, 3)
        assert_array_equal(estimator.cluster_centers_, fitted.cluster_centers_)
        assert_array_equal(estimator.fit_predict(X[:50]), fitted.labels_[:50])
        assert_array_equal(estimator.fit_transform(X[:50]), fitted.transform(X[:50]))
        assert estimator.score(X) == fitted.score(X)


def test_a_search_never_refits_a_saved_model(lib):
    X, y = lib.points(blobs(each=20)), np.repeat([0, 1, 2], 20)
    blind = kf.Model.from_centroids(lib.frame(x=[0], y=[5]))
    seeing = kf.Model.from_centroids(lib.frame(x=[-1, 1, 9], y=[-1, 9, 1]))
    frozen = KMeans.from_model(blind).set_output(transform=lib.name)
    pipeline = Pipeline([("segments", frozen), ("classes", LogisticRegression())])
    search = GridSearchCV(pipeline, {"segments__model": [blind, seeing]}, cv=2).fit(X, y)
    assert search.best_estimator_[0].cluster_centers_.tolist() == [[-1, -1], [1, 9], [9, 1]]
    assert search.best_estimator_[0].transform(X).shape == (60, 3)
    assert frozen.model_ == blind
    assert frozen.get_feature_names_out()[0] == "kmeans0"
    with pytest.raises(ValueError, match="n_clusters"):
        frozen.set_params(n_clusters=5)


def test_what_makes_no_estimator(lib):
    result = lib.frame(x=[1, 2], shop=["a", "b"]).kmeans.fit("x", 1, by="shop")
    assert "one by 'shop'" in refusal(KMeans.from_model, result.model)
    assert "pass result.model" in refusal(KMeans.from_model, result)


@pytest.mark.parametrize("scale", [None, "standard"])
def test_the_estimator_warns_of_other_units_too(scale):
    estimator = KMeans(3, scale=scale, n_init=1).fit(blobs())
    with pytest.warns(kf.DataWarning, match="rows lie farther"):
        estimator.predict(100 * blobs())
