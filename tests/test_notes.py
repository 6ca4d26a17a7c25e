"""What a printed result points out."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from tests.helpers import XY, blobs, clusters

RANDOM = np.random.default_rng(0)


def printed(result):
    return " ".join(repr(result).split())


def test_a_sound_fit_has_no_notes(lib):
    assert len(repr(lib.points(blobs()).kmeans.fit(XY, 3)).splitlines()) == 2 + 3


def test_log_scale_centroids_are_marked(lib):
    df = lib.frame(spend=[0, 99, 5000, 9000], age=[20, 21, 60, 61])
    text = printed(df.kmeans.fit(df.columns, 2, scale={"spend": "log", "age": "standard"}))
    assert "Size spend* age 1" in text
    assert "* A typical value on the log scale" in text
    assert "*" not in printed(df.kmeans.fit(df.columns, 2, scale="log", metric="manhattan"))


def test_tiny_clusters(lib):
    df = lib.points(np.vstack([blobs(), [[99, 0], [99, 1], [0, 99]]]))
    text = printed(df.kmeans.fit(XY, 5))
    assert "Clusters 3 (1 row) and 5 (2 rows) are tiny. Passing trim=" in text
    assert "tiny" not in printed(lib.frame(x=[0, 1, 2, 50]).kmeans.fit("x", 2))


def test_the_wholesalers_tiny_clusters(lib):
    df = lib.reference("wholesale_customers")
    text = printed(df.kmeans.fit(df.columns[2:], 6, scale="standard"))
    assert "(2 rows) and 6 (1 row) are tiny. Passing trim=" in text


def test_outliers_are_counted(lib):
    df = lib.frame(x=[*range(18), 500, 900], w=[1] * 18 + [0.5, 0.5])
    assert "18 rows, 2 clusters" in (text := printed(df.kmeans.fit("x", 2, trim=0.1)))
    assert "Set aside 2 outliers, 10.0% of the rows." in text
    weighted = df.kmeans.fit("x", 2, trim=0.06, weights="w")
    assert "Set aside 2 outliers, 5.3% of the weight." in printed(weighted)


@pytest.mark.parametrize(
    ("name", "column", "is_identifier"),
    [
        ("CustomerID", np.arange(300) * 37, True),
        ("order_no", np.arange(300) * 37.0, True),
        ("Unnamed: 0", np.arange(300)[::-1], True),
        ("n", RANDOM.permutation(300) + 1000, True),
        ("income", RANDOM.choice(10**6, 300, replace=False), False),
        ("amount_paid", np.arange(300) * 37, False),
        ("store_id", np.arange(300) % 7, True),
        ("room number", np.arange(300) % 7, False),
        ("price index", np.arange(300) / 7, False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_identifiers(lib, name, column, is_identifier):
    df = lib.points(blobs(), **{name: column})
    text = printed(df.kmeans.fit(df.columns, 3, scale="standard", n_init=1))
    assert (f"{name!r} looks like an identifier" in text) == is_identifier


def test_printing_reads_no_stream(tmp_path):
    path = tmp_path / "rows.parquet"
    pl.DataFrame({"user_id": range(6), "x": [0, 1, 2, 7, 8, 9]}).write_parquet(path)
    result = pl.scan_parquet(path).kmeans.fit(["user_id", "x"], 2)
    path.unlink()
    assert "'user_id' looks like an identifier" in printed(result)


def test_columns_that_have_no_say(lib):
    df = lib.points(blobs(), rate=RANDOM.random(300) / 100, fee=[0.1] * 300)
    text = printed(df.kmeans.fit(df.columns, 3))
    assert "'fee' has only one value, and so no say." in text
    assert "'rate' has no say, with at most 0.01% of the spread. Pass scale=" in text
    assert "'rate'" not in printed(df.kmeans.fit(df.columns, 3, scale="standard"))


def test_rows_with_no_value_are_counted(lib):
    df = lib.frame(x=[1, 2, None, None, 9], y=[1, None, None, None, 9], id=range(5))
    text = printed(df.kmeans.fit(XY, 2, missing="impute"))
    assert "Imputed gaps in 1 row. Passed over 2 rows with no value in any clustered column" in text


def test_it_says_which_k_auto_took_and_why(lib):
    separate, noise = blobs(each=50), np.random.default_rng(1).normal(size=(150, 2))
    text = printed(lib.points(separate).kmeans.fit(XY, "auto"))
    assert 'k="auto" took 3, as choose_k found that many separate clusters.' in text
    bands = lib.points(noise).kmeans.fit(XY, "auto")
    assert f"took {bands.model.k}, to cut the rows into bands:" in printed(bands)


def test_it_says_that_auto_gave_strays_clusters_of_their_own(lib):
    amounts = np.random.default_rng(0).normal(np.repeat([10, 20, 30], 120))
    warning = "Stray rows have clusters of their own"
    assert warning in printed(lib.frame(x=np.append(amounts, 900)).kmeans.fit("x", "auto"))
    assert warning not in printed(lib.frame(x=amounts).kmeans.fit("x", "auto"))


def test_each_group_may_take_its_own_k(lib):
    df = lib.points(np.vstack([blobs(each=50), blobs(each=50)[:100]]), shop=[1] * 150 + [2] * 100)
    result = df.kmeans.fit(XY, "auto", by="shop")
    text, refitted = printed(result), printed(df.kmeans.fit(init=result.model))
    assert "up to 3 clusters" in refitted
    assert "distinct rows" not in refitted
    assert "up to 3 clusters in each of 2 groups" in text
    assert 'In 2 groups, k="auto" took 2 to 3, as' in text
    assert "distinct rows" not in text


def test_a_segment_that_has_become_another(lib):
    model = lib.points(blobs()).kmeans.fit(XY, 3).model
    (old,) = clusters(lib.frame(x=[0], y=[10]).kmeans.predict(model))
    later = lib.points(blobs([(0, 0), (0, 15), (10, 0)]))
    text = printed(later.kmeans.fit(init=model.named({old: "Tall"})))
    assert f"Cluster {old} ('Tall') has moved beyond its own radius" in text
    assert "has moved" not in printed(lib.points(blobs(seed=1)).kmeans.fit(init=model))
    guesses = lib.frame(x=[-3, -3, 20], y=[-3, 20, -3])
    assert "radius" not in printed(later.kmeans.fit(XY, init=guesses))


def test_groups_that_a_refit_lost_or_gained(lib):
    first = lib.frame(x=[1, 2, 3], shop=list("abc")).kmeans.fit("x", 1, by="shop")
    text = printed(lib.frame(x=[1, 4], shop=list("ad")).kmeans.fit(init=first.model))
    assert "Lost 2 groups, for want of rows: shop='b' and shop='c'." in text
    assert "Gained 1 group, fitted afresh: shop='d'." in text
    shared = lib.frame(x=[1]).kmeans.fit("x", 1).model
    text = printed(lib.frame(x=[1, 1], shop=list("ad")).kmeans.fit(init=shared, by="shop"))
    assert "Lost" not in text
    assert "Gained" not in text


def test_keys_that_differ_only_in_case(lib):
    df = lib.frame(x=[1, 2, 3], area=["Urban", "urban", None], shop=[1, 2, 2])
    text = printed(df.kmeans.fit("x", 1, by=["shop", "area"]))
    assert "'area' has both 'Urban' and 'urban', which are fitted as separate groups." in text


@pytest.mark.parametrize("options", [{}, {"by": "shop"}, {"weights": "weight"}], ids=str)
def test_tied_rows_that_predict_would_move_are_counted(lib, options):
    ages = np.random.default_rng(0).integers(8, size=300)
    df = lib.frame(age=ages, shop=np.arange(300) % 2, weight=1 + np.arange(300) % 3)
    result = df.kmeans.fit("age", 5, sizes="equal", **options)
    moved = np.not_equal(clusters(result), clusters(df.kmeans.predict(result.model))).sum()
    assert f"predict gives another cluster to {moved} of them" in printed(result)
    assert "tied" not in printed(lib.points(blobs()).kmeans.fit(XY, 3, sizes="equal"))


def test_printing_takes_memory_in_proportion_to_the_columns(lib):
    def peak_bytes(width):
        df = lib.points(np.random.default_rng(0).normal(size=(20, width)))
        result = df.kmeans.fit(df.columns, 10, n_init=1)
        tracemalloc.start()
        repr(result)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes(400) < 8 * peak_bytes(100)
