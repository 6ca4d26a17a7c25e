"""fixed=: sites that never move, held to very heavy rows and to linear programming."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import haversine_distances

import kmeans_frames as kf
from tests.helpers import (
    MIXED_OPTIONS,
    PANDAS,
    XY,
    blobs,
    clusters,
    group_means,
    matrix,
    mixed_table,
    refusal,
    rows,
    same_partition,
    values,
)
from tests.streams import Dask, Lazy
from tests.test_sizes import cheapest, costs_of, sizes_of, skewed

SITES = np.array([[3.1, 0.3], [0.7, 0.9]])
# The first is too far away for any row.
WITH_REMOTE = np.array([[-40.1, 50.3], [0.7, 0.9]])


def reloaded(model):
    model.save(file := io.StringIO())
    return kf.load(io.StringIO(file.getvalue()))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "haversine"])
def test_sites_act_as_very_heavy_rows(metric):
    points, weights = skewed(150), skewed(150, 1)[:, 0]
    options = {"k": 5, "metric": metric, "weights": "w"}
    result = PANDAS.points(points, w=weights).kmeans.fit(XY, fixed=PANDAS.points(SITES), **options)
    with_heavy = PANDAS.points(np.vstack([SITES, points]), w=[1e8, 1e8, *weights])
    expected = with_heavy.kmeans.fit(XY, **options)
    assert result.cost == pytest.approx(expected.cost, 1e-4)
    assert same_partition(clusters(result), clusters(expected)[2:])


@pytest.mark.parametrize(
    ("sites", "options"),
    [
        (SITES, {}),
        (WITH_REMOTE, {"trim": 0.1, "n_init": 1}),
        (WITH_REMOTE, {"sizes": (None, 50), "n_init": 2}),
    ],
)
def test_sites_stay_and_the_others_are_the_means_of_their_rows(lib, sites, options):
    df = lib.points(skewed(150))
    result = df.kmeans.fit(XY, 5, fixed=lib.points(sites), scale="standard", **options)
    centroids = matrix(result.centroids, XY)
    assert centroids[:2].tolist() == sites.tolist()
    means = group_means(rows(result.frame, np.flatnonzero(clusters(result))), XY)
    assert_allclose(centroids[2:], matrix(means, XY)[-3:])
    assert sorted(centroids[2:, 0]) == centroids[2:, 0].tolist()
    assert clusters(df.kmeans.predict(reloaded(result.model))) == clusters(result)


def test_kernels_give_the_same_bits(form):
    df, models = PANDAS.points(skewed(300)), []
    for name in ("numpy", "numba"):
        with form(name):
            models.append(df.kmeans.fit(XY, 6, fixed=PANDAS.points(WITH_REMOTE)).model)
    assert models[0] == models[1]


def test_with_every_centroid_fixed_it_is_an_assignment(lib):
    points, sites = skewed(60), np.vstack([SITES, WITH_REMOTE[:1]])
    df, fixed = lib.points(points), lib.points(sites)
    assert clusters(df.kmeans.fit(XY, fixed=fixed)) == (cdist(points, sites).argmin(1) + 1).tolist()
    assert clusters(rows(df, slice(1)).kmeans.fit(XY, fixed=fixed)) == [2]
    for sizes, least, most in [
        ("equal", 20, 20),
        ((None, 31), 0, 31),
        ({1: (None, 10), 2: (5, 30)}, [0, 5, 0], [10, 30, 60]),
        ({2: (None, 0), 3: (7, None)}, [0, 0, 7], [60, 0, 60]),
    ]:
        result = df.kmeans.fit(XY, fixed=fixed, sizes=sizes)
        assert ((least <= sizes_of(result)) & (sizes_of(result) <= most)).all()
        assert result.cost == pytest.approx(cheapest(costs_of(result), least, most))


def test_sites_keep_their_numbers_and_names(lib):
    df = lib.points(blobs())
    fixed = lib.frame(Cluster=[7, 3], ClusterName=["East", None], x=[9, 1], y=[0, 1], rent=[5, 6])
    result = df.kmeans.fit(XY, 3, fixed=fixed)
    assert clusters(result)[::100] == [3, 8, 7]
    assert values(result.centroids, "ClusterName") == ["Cluster 3", "East", "Cluster 8"]
    assert "Clusters 3 and 7 ('East') are fixed." in repr(result)


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_a_refit_inherits_the_sites(lib, option):
    fixed = lib.points(SITES, ClusterName=["a", "b"])
    model = lib.points(skewed(100)).kmeans.fit(XY, 4, fixed=fixed, scale="standard").model
    later, earlier = lib.points(skewed(100, 1) * 1.1), {option: reloaded(model)}
    refit = later.kmeans.fit(**earlier)
    assert matrix(refit.centroids, XY)[:2].tolist() == SITES.tolist()
    assert values(refit.centroids, "ClusterName")[:2] == ["a", "b"]
    assert values(refit.drift, "Moved")[:2] == [0, 0]
    freed = later.kmeans.fit(fixed=None, **earlier)
    assert_allclose(matrix(freed.centroids, XY), matrix(group_means(freed.frame, XY), XY))


@pytest.mark.parametrize("option", ["init", "align_to"])
@pytest.mark.parametrize("sizes", [None, {1: (None, 90)}])
def test_one_cluster_of_a_model_can_be_held_while_the_rest_move(lib, option, sizes):
    first = lib.points(blobs()).kmeans.fit(XY, 3)
    held = rows(first.centroids, [1])
    later = lib.points(blobs() + 0.5).kmeans.fit(fixed=held, sizes=sizes, **{option: first.model})
    assert np.mean(np.equal(clusters(later), clusters(first))) > 0.95
    assert matrix(later.centroids, XY)[1].tolist() == matrix(held, XY)[0].tolist()
    assert sizes_of(later)[0] == (90 if sizes else 100)


def test_an_aligned_fit_may_add_or_drop_free_clusters(lib):
    df = lib.points(blobs([(0, 0), (0, 9), (30, 0), (60, 0)], each=20))
    model = df.kmeans.fit(XY, 4, fixed=lib.frame(x=[0], y=[0])).model
    assert clusters(df.kmeans.fit(k=3, align_to=model))[::20] == [1, 1, 3, 4]
    assert values(df.kmeans.fit(k=5, align_to=model).centroids, "Cluster") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda x: "-".join(x["columns"]))
def test_every_kind_of_column_can_be_fixed(lib, options):
    df = mixed_table(lib)
    sites = rows(df.kmeans.fit(k=5, missing="skip", n_init=1, **options).centroids, [0, 1])
    result = df.kmeans.fit(k=3, missing="skip", n_init=1, fixed=sites, **options)
    for name in options["columns"]:
        given, kept = values(sites, name), values(result.centroids, name)[:2]
        if options.get("metric") == "cosine":
            assert_allclose(kept, given)
        else:
            assert np.array_equal(kept, given)
    assert reloaded(result.model) == result.model


def test_groups_share_the_sites_or_have_their_own(lib):
    df = lib.frame(x=[0, 2, 10, 12] * 2, shop=list("aaaabbbb"))
    shared = df.kmeans.fit("x", 2, by="shop", fixed=lib.frame(x=[3]))
    assert values(shared.centroids, "x") == [3, 11, 3, 11]
    own = lib.frame(shop=list("bb"), x=[13, 3])
    assert values(df.kmeans.fit("x", 2, by="shop", fixed=own).centroids, "x") == [1, 11, 13, 3]
    own = lib.frame(shop=list("abb"), x=[5, 13, 3])
    result = df.kmeans.fit("x", by="shop", fixed=own)
    assert clusters(result) == [1, 1, 1, 1, 2, 2, 1, 1]
    assert "3 clusters are fixed in 2 groups" in repr(result)


def test_sites_of_a_group_with_no_rows_are_not_dropped_in_silence(lib):
    df = lib.frame(x=[0, 2, 10, 12], shop=list("aabb"))
    with pytest.warns(kf.DataWarning, match="sites of 1 group with no rows, such as shop='c'"):
        df.kmeans.fit("x", 2, by="shop", fixed=lib.frame(shop=["a", "c"], x=[1, 2]))


def test_aligned_clusters_keep_their_numbers_and_so_their_bounds(lib):
    df = lib.points(blobs([(0, 0), (30, 0)], each=20))
    model = df.kmeans.fit(XY, 2).model
    # Left to itself, the search would give the tight bound to the group that has shrunk.
    later = rows(df, slice(30)).kmeans.fit(align_to=model, sizes={1: (None, 18)})
    assert sizes_of(later).tolist() == [18, 12]
    assert clusters(later)[-1] == 2


@pytest.mark.parametrize("kind", [Lazy, Dask])
def test_a_stream_gives_the_same_fit(kind, monkeypatch):
    stream = kind(monkeypatch)
    df, options = stream.lib.points(skewed(400)), {"k": 3, "fixed": PANDAS.points(WITH_REMOTE)}
    streamed, held = (each.kmeans.fit(XY, **options) for each in (stream.of(df), df))
    assert_allclose(matrix(streamed.centroids, XY), matrix(held.centroids, XY))


def test_sparse_columns_give_the_same_fit():
    random = np.random.default_rng(0)
    dense = pd.DataFrame(random.uniform(size=(60, 30)) * (random.random((60, 30)) < 0.1))
    sparse = dense.astype(pd.SparseDtype(float, 0.0))
    result = sparse.kmeans.fit(k=4, fixed=dense[:2])
    assert_allclose(matrix(result.centroids, dense.columns)[:2], dense[:2])
    assert clusters(dense.kmeans.fit(init=result.model)) == clusters(result)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_tables_describe_the_rows_and_keep_an_empty_site(lib, metric):
    df = lib.points(points := skewed(120))
    result = df.kmeans.fit(XY, 4, fixed=lib.points(WITH_REMOTE), metric=metric)
    assert "1 cluster has no rows." in repr(result)
    assert sizes_of(result).tolist() == np.bincount(clusters(result))[1:].tolist()
    means = matrix(group_means(result.frame, XY), XY)
    assert_allclose(sorted(values(result.profile(), "Mean")), np.sort(means.ravel()))
    expected = silhouette_score(points, clusters(result), metric=metric)
    assert values(result.scores(), "Silhouette") == [pytest.approx(expected)]
    assert values(result.history, "Cost")[-1] == pytest.approx(result.cost)
    assert set(values(result.rules(), "Cluster")) == set(clusters(result.examples(1))) == {2, 3, 4}
    assert values(df.kmeans.evaluate(result.model).drift, "Moved")[2:] == pytest.approx([0, 0])
    assert "shifted" not in repr(df.kmeans.evaluate(result.model))


def test_resamples_keep_the_sites_and_their_bounds(lib):
    # Left free, the centroids would cut this line elsewhere.
    df, sites = lib.frame(x=np.arange(100.0)), lib.frame(x=[-50, 70])
    assert values(df.kmeans.fit("x", fixed=sites).stability(3), "Stability") == [1, 1]
    bounded = df.kmeans.fit("x", fixed=sites, sizes={2: (None, 70)})
    assert min(values(bounded.stability(5), "Stability")) > 0.8


@pytest.mark.parametrize(("axes", "count"), [(XY, 2), (["x"], 1), (["x", "other"], 1)])
def test_a_plot_marks_the_sites(lib, axes, count):
    df = lib.points(skewed(80), other=np.arange(80))
    result = df.kmeans.fit(XY, 4, fixed=lib.points(WITH_REMOTE))
    ax = result.plot(*axes, ax=Figure().subplots())
    marks = {each.get_label(): each.get_offsets() for each in ax.collections}
    assert marks["Fixed"][:, 0].tolist() == [0.7, -40.1][:count]
    assert len(marks["Centroid"]) == 2


def test_sites_count_towards_the_distinct_rows(lib):
    df, sites = lib.frame(x=[1, 1, 2, 3]), lib.frame(x=[1, 9])
    assert "pass k=4." in refusal(df.kmeans.fit, "x", 5, fixed=sites)
    assert values(df.kmeans.fit("x", 4, fixed=sites).centroids, "x") == [1, 9, 2, 3]


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine"])
def test_bare_centroids_take_a_metric(lib, metric):
    points = skewed(20)
    model = kf.Model.from_centroids(lib.points(SITES), metric=metric)
    if metric == "haversine":
        expected = 6371.0088 * haversine_distances(np.radians(points), np.radians(SITES))
    else:
        expected = cdist(points, SITES, metric.replace("manhattan", "cityblock"))
    predicted = lib.points(points).kmeans.predict(reloaded(model))
    assert_allclose(matrix(predicted, ["Distance_1", "Distance_2"]), expected)


def test_bare_centroids_that_do_not_suit_the_metric_are_refused(lib):
    make = kf.Model.from_centroids
    assert "'haversine'" in refusal(make, lib.points(SITES), metric="taxi")
    assert "in that order" in refusal(make, lib.frame(lon=[1], lat=[2]), metric="haversine")
    assert "those two" in refusal(make, lib.points(SITES, rent=[1, 2]), metric="haversine")
    assert "centroid frame" in refusal(make, lib.frame(lat=[91], lon=[2]), metric="haversine")
