"""Sparse columns and matrices give the answers of the same values in full, and stay sparse."""

import pickle
import tracemalloc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import kmeans_frames as kf
from kmeans_frames.engine import threads
from kmeans_frames.sklearn import KMeans
from tests.helpers import clusters, refusal, same_partition

METRICS = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def documents(size=240, width=60, topics=3, on_topic=5, seed=0):
    """Rows of a few terms, of which some are from the row's own share of the columns."""
    random = np.random.default_rng(seed)
    truth, share = np.arange(size) % topics, width // topics
    own = truth[:, None] * share + random.integers(min(share, 8), size=(size, on_topic))
    columns = np.hstack([own, random.integers(width, size=(size, 3))])
    rows = np.arange(size).repeat(columns.shape[1])
    stored = random.uniform(0.8, 1.2, columns.size), (rows, columns.ravel())
    return sparse.csr_array(stored, shape=(size, width)), truth


def dense_frame(matrix):
    return pd.DataFrame(matrix.toarray()).add_prefix("t")


def sparse_frame(matrix):
    return dense_frame(matrix).astype(pd.SparseDtype(float, 0.0))


def assert_same_table(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-7, atol=1e-7)


MATRIX, TRUTH = documents()
FAINT, _ = documents(on_topic=1)
TERMS = list(dense_frame(MATRIX))
WEIGHTS = np.random.default_rng(0).integers(4, size=240) * 0.7


@METRICS
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"by": "g"}], ids=str)
def test_from_one_start_every_table_is_that_of_the_dense_fit(metric, options):
    others = {"w": WEIGHTS, "g": np.arange(240) // 120}
    signed = FAINT @ sparse.diags_array(np.resize([1.0, 1.0, -1.0], 60))
    start = pd.DataFrame(np.random.default_rng(1).normal(0, 0.1, (5, 60)), columns=TERMS)
    ours, theirs = (
        frame(signed).assign(**others).kmeans.fit(TERMS, init=start, metric=metric, **options)
        for frame in (sparse_frame, dense_frame)
    )
    assert ours.iterations == theirs.iterations > 2
    assert_same_table(ours.frame.iloc[:, 60:], theirs.frame.iloc[:, 60:])
    assert_same_table(ours.confidence().iloc[:, 60:], theirs.confidence().iloc[:, 60:])
    assert ours.examples().index.equals(theirs.examples().index)
    for table in (
        lambda result: result.centroids,
        lambda result: result.history,
        lambda result: result.drift,
        lambda result: result.summary(),
        lambda result: result.scores(),
        lambda result: result.profile(["t3", "t20", "w"]),
    ):
        assert_same_table(table(ours), table(theirs))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_from_one_start_the_estimator_is_scikit_learns(layout):
    X, start = layout(FAINT), FAINT[:6].toarray()
    ours = KMeans(6, init=start).fit(X, sample_weight=WEIGHTS)
    narrow = sparse.csr_matrix(FAINT.toarray())  # it takes only 32-bit positions
    theirs = cluster.KMeans(6, init=start, tol=0).fit(narrow, sample_weight=WEIGHTS)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X), theirs.labels_)
    assert_array_equal(ours.predict(X.toarray()), theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert_allclose(ours.transform(X), theirs.transform(narrow))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X) == pytest.approx(theirs.score(narrow))
    assert_array_equal(
        KMeans(6, init=start).fit(X.toarray(), None, WEIGHTS).predict(X), ours.labels_
    )


def test_the_estimator_follows_a_one_hot_encoder():
    rows = np.column_stack([TRUTH, TRUTH, np.arange(240) // 20])
    assert same_partition(make_pipeline(OneHotEncoder(), KMeans(3)).fit_predict(rows), TRUTH)


def test_repeated_and_stored_zero_entries_are_their_values_and_are_left_alone():
    data, columns = np.array([1.0, 0.0, 2.0, 3.0, 5.0]), np.array([1, 0, 1, 1, 0])
    X = sparse.csr_matrix((data.copy(), columns.copy(), [0, 3, 4, 5]), shape=(3, 2))
    fitted = KMeans(2).fit(X)
    assert (fitted.cluster_centers_.tolist(), fitted.inertia_) == ([[0, 3], [5, 0]], 0)
    assert (X.data.tolist(), X.indices.tolist()) == (data.tolist(), columns.tolist())


@METRICS
def test_the_search_finds_the_topics_and_beats_ten_runs_of_lloyd(metric):
    assert same_partition(clusters(sparse_frame(MATRIX).kmeans.fit(k=3, metric=metric)), TRUTH)
    faint = sparse_frame(FAINT).kmeans
    assert faint.fit(k=4, metric=metric).cost < faint.fit(k=4, metric=metric, n_init=10).cost


@pytest.mark.parametrize("frame", [sparse_frame, dense_frame])
def test_under_cosine_no_single_row_gains_by_moving(frame):
    matrix = FAINT[:45]
    labels = np.array(clusters(frame(matrix).kmeans.fit(k=3, metric="cosine")))
    unit_rows = matrix.toarray() / np.linalg.norm(matrix.toarray(), axis=1, keepdims=True)

    def cost(labels):
        return 45 - sum(np.linalg.norm(unit_rows[labels == each].sum(axis=0)) for each in (1, 2, 3))

    moved = [np.where(np.arange(45) == row, to, labels) for row in range(45) for to in (1, 2, 3)]
    assert min(map(cost, moved)) == pytest.approx(cost(labels), rel=1e-4)


@METRICS
def test_row_order_threads_and_kernels_change_no_bit(metric, form, monkeypatch):
    df = sparse_frame(FAINT[:150]).assign(w=WEIGHTS[:150])
    options = {"k": 5, "metric": metric, "weights": "w"}
    with form("numpy"):
        model = df.kmeans.fit(**options).model
    with form("numba"):
        assert df.kmeans.fit(**options).model == model
        monkeypatch.setattr(threads, "FEWEST_ROWS", 1)
        assert df.sample(frac=1, random_state=0).kmeans.fit(**options).model == model


@METRICS
def test_a_matrix_that_is_sampled_and_in_blocks_gives_one_answer_in_any_order(metric, monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_CELLS", 2**16)
    X, truth = documents(size=20_000)
    order = np.random.default_rng(0).permutation(20_000)
    labels = KMeans(3, metric=metric, n_init=3).fit(X).labels_
    assert np.mean(labels == np.take(labels[:3], truth)) > 0.99
    assert_array_equal(KMeans(3, metric=metric, n_init=3).fit(X[order]).labels_, labels[order])


def test_memory_follows_the_stored_values():
    X, _ = documents(size=3000, width=30_000)  # 720 MB in full
    KMeans(3).fit(MATRIX)  # for its imports
    tracemalloc.start()
    try:
        fitted = KMeans(3, metric="cosine", n_init=1).fit(X)
        fitted.transform(X), fitted.score(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 60e6


@METRICS
def test_copies_are_one_row_and_lie_exactly_on_their_centroid(metric):
    df = sparse_frame(MATRIX[[0, 1, 2] * 7])
    assert df.kmeans.fit(k=3, metric=metric).frame["Distance"].tolist() == [0] * 21
    assert "3 distinct" in refusal(df.kmeans.fit, k=4, metric=metric)
    assert "3 distinct" in refusal(df.kmeans.fit, init=dense_frame(MATRIX[:4]), metric=metric)


def test_empty_clusters_take_the_rows_that_they_would_in_full():
    matrix = sparse.csr_array(np.vstack([np.eye(4), -np.eye(4), np.zeros((1, 4))]))
    start = dense_frame(sparse.csr_array(np.outer([0, 50, 60, 70], np.ones(4))))
    ours, theirs = (frame(matrix).kmeans.fit(init=start) for frame in (sparse_frame, dense_frame))
    assert_same_table(ours.centroids, theirs.centroids)


def test_flags_and_a_few_dense_columns_join_in():
    df = pd.get_dummies(pd.Series(TRUTH), sparse=True).assign(x=np.arange(240) % 2 / 10)
    result = df.kmeans.fit(k=3)
    assert "Term_1" in repr(result)
    assert result.cost == pytest.approx(df.astype(float).kmeans.fit(k=3).cost)


@METRICS
def test_a_saved_model_labels_any_kind_of_frame(metric, tmp_path):
    result = sparse_frame(MATRIX).kmeans.fit(k=3, metric=metric).named({1: "Sport"})
    result.model.save(tmp_path / "model.json")
    model = kf.load(tmp_path / "model.json")
    assert model == result.model == pickle.loads(pickle.dumps(result)).model
    dense = dense_frame(MATRIX)
    for labelled in (
        sparse_frame(MATRIX)[TERMS[::-1]].kmeans.predict(model),
        dense.kmeans.predict(model),
        pl.from_pandas(dense).lazy().kmeans.predict(model).collect(),
        duckdb.connect().execute(model.to_sql("dense")).df(),
    ):
        assert clusters(labelled) == clusters(result)
        assert_allclose(labelled["Distance"], result.frame["Distance"])
    assert len(sparse_frame(MATRIX[:0]).kmeans.predict(model)) == 0


@pytest.mark.parametrize("before", [sparse_frame, dense_frame])
@pytest.mark.parametrize("after", [sparse_frame, dense_frame])
@pytest.mark.parametrize("option", ["init", "align_to"])
def test_a_refit_keeps_numbers_and_names(before, after, option):
    earlier = before(MATRIX).kmeans.fit(k=3, metric="cosine").named({2: "Sport"})
    refit = after(documents(seed=1)[0]).kmeans.fit(TERMS[::-1], **{option: earlier.model})
    assert refit.frame["ClusterName"].equals(earlier.frame["ClusterName"])
    assert refit.drift["Ratio"].max() < 0.5


def test_printing_and_the_profile_show_each_clusters_top_terms():
    result = sparse_frame(MATRIX).assign(w=WEIGHTS).kmeans.fit(k=3, metric="cosine", weights="w")
    topic_of = dict(zip(clusters(result), TRUTH, strict=True))
    for printed in (repr(result), repr(result.model)):
        for number, *_, a, b, c in map(str.split, printed.splitlines()[2:5]):
            assert {int(term[1:]) // 20 for term in (a, b, c)} == {topic_of[int(number)]}
    profile = result.profile()
    assert profile["Cluster"].tolist() == [1] * 10 + [2] * 10 + [3] * 10
    assert profile.groupby("Cluster")["Difference"].is_monotonic_decreasing.all()
    assert_same_table(profile, profile[["Cluster", "Column"]].merge(result.profile(TERMS)))


def test_plots_and_stability():
    pytest.importorskip("matplotlib")
    ours, theirs = (frame(MATRIX).kmeans.fit(k=3) for frame in (sparse_frame, dense_frame))
    assert ours.stability(3)["Stability"].min() > 0.95
    assert ours.plot().get_xlabel() == theirs.plot().get_xlabel()
    assert ours.plot("t0", "t20").get_ylabel() == "t20"
    assert ours.plot_profile().has_data()
    assert ours.plot_confidence().has_data()
    assert "says little of sparse rows" in refusal(ours.rules)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard"},
        {"importance": {"t0": 2}},
        {"categorical": "t0"},
        {"ordinal": {"t0": [0, 1]}},
        {"cyclic": {"t0": 24}},
        {"metric": "manhattan"},
        {"missing": "impute"},
        {"sizes": "equal"},
        {"trim": 0.1},
        {"init": "uniform"},
    ],
    ids=str,
)
def test_an_option_that_would_fill_the_matrix_is_refused(options):
    assert "never filled in" in refusal(sparse_frame(MATRIX).kmeans.fit, k=3, **options)


@METRICS
def test_choose_k_finds_the_topics_and_scores_them_as_in_full(metric):
    ours, theirs = (
        frame(MATRIX).kmeans.choose_k(TERMS, range(1, 6), metric=metric)
        for frame in (sparse_frame, dense_frame)
    )
    assert (ours.k, theirs.k, ours.verdict) == (3, 3, "overlapping")
    scores = ["Cost", "Explained", "Silhouette"]
    assert_same_table(ours.table.loc[:2, scores], theirs.table.loc[:2, scores])
    assert sparse_frame(MATRIX).kmeans.fit(k="auto", metric=metric).model.k == 3


@METRICS
def test_choose_k_sees_no_clusters_in_sparse_noise(metric):
    noise, _ = documents(on_topic=0)
    assert sparse_frame(noise).kmeans.choose_k(TERMS, range(1, 5), metric=metric).verdict == "none"


def test_compare_inits_is_refused():
    assert "never filled in" in refusal(sparse_frame(MATRIX).kmeans.compare_inits, TERMS, 3)


@METRICS
@pytest.mark.parametrize(
    "spoil",
    [
        lambda df: df.assign(t5=df["t5"].mask(df.index == 7)),
        lambda df: df.assign(t5=df["t5"].mask(df.index == 7, np.inf)),
        lambda df: df.assign(t5="word"),
        lambda df: df.drop(columns="t5"),
    ],
    ids=["gap", "infinity", "text", "absent"],
)
def test_bad_columns_are_refused_as_dense_ones_are(spoil, metric):
    model = sparse_frame(MATRIX).kmeans.fit(k=3, metric=metric, n_init=1).model
    ours, theirs = spoil(sparse_frame(MATRIX)), spoil(dense_frame(MATRIX))
    told, expected = (refusal(df.kmeans.fit, TERMS, 3, metric=metric) for df in (ours, theirs))
    assert told.partition("Fix")[0] == expected.partition("Fix")[0]
    assert "'t5'" in refusal(ours.kmeans.predict, model)


def test_rows_with_gaps_or_no_direction():
    values = MATRIX.toarray()
    values[4], values[9, 2] = 0, np.nan
    df = sparse_frame(sparse.csr_array(values))
    assert "zero in 1 row (position 4)" in refusal(
        df.kmeans.fit, k=3, metric="cosine", missing="skip"
    )
    result = df.drop(4).kmeans.fit(k=3, metric="cosine", missing="skip")
    assert "Skipped 1 row" in repr(result)
    with pytest.warns(kf.DataWarning, match="1 with a value that the model cannot place"):
        labelled = df.kmeans.predict(result.model)
    assert np.flatnonzero(labelled["Cluster"].isna()).tolist() == [4, 9]
