"""choose_k and compare_inits. Long runs that test only the statistics use one library."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.helpers import (
    DATA,
    LOAN_COLUMNS,
    PANDAS,
    PENGUIN_COLUMNS,
    XY,
    blobs,
    clusters,
    matrix,
    overlapping,
    refusal,
    rows,
    values,
)

SIX = [(-0.5, 1.0), (1.6, -0.1), (-0.9, -1.7), (-2.9, 2.3), (0.7, 2.2), (-2.2, 0.3)]
NOISE = {
    "uniform": lambda random: random.random((600, 3)),
    "gaussian": lambda random: random.normal(size=(600, 3)),
    "correlated": lambda random: random.normal(size=(600, 3)) @ random.normal(size=(3, 3)),
    "lognormal": lambda random: random.lognormal(size=(600, 3)),
    "heavy tails": lambda random: random.standard_t(3, (600, 3)),
    "whole numbers": lambda random: random.poisson(4, (5000, 2)),
}


def found(choice):
    """The number of clusters, or None if there is no evidence of any."""
    return None if choice.verdict == "none" else choice.k


def printed(choice):
    return " ".join(repr(choice).split())


@pytest.mark.parametrize("k", [2, 4, 6])
def test_clear_clusters_are_counted(lib, k):
    choice = lib.points(blobs(SIX[:k], spread=0.3)).kmeans.choose_k(XY, range(1, 8))
    assert (choice.verdict, choice.k) == ("separate", k)
    assert f"{k} separate clusters" in repr(choice)


def test_classes_with_no_valley_between_them_overlap(lib):
    df = lib.points(blobs(np.eye(3, 6) * 2.2, each=250))
    choice = df.kmeans.choose_k(df.columns, range(1, 7))
    assert (choice.verdict, choice.k) == ("overlapping", 3)
    assert repr(choice).startswith("k = 3. The data shows structure, but no clear gaps")
    assert "By Merit: 3, then {} and {}.".format(*choice.runners_up) in repr(choice)
    assert 3 not in choice.runners_up


def test_overlapping_clusters_are_found_inside_separate_ones():
    df = PANDAS.points(blobs([*np.eye(3, 6) * 2.3, (0, 0, 0, 5, 0, 0)], each=200))
    choice = df.kmeans.choose_k(df.columns, range(1, 7))
    assert values(choice.table, "Separation")[1] > 3
    assert (choice.verdict, choice.k) == ("overlapping", 4)


@pytest.mark.parametrize("kind", NOISE)
def test_noise_has_no_clusters(kind):
    df = PANDAS.points(NOISE[kind](np.random.default_rng(0)))
    choice = df.kmeans.choose_k(df.columns, range(1, 7))
    assert (choice.verdict, choice.k) == ("none", choice.elbow)
    assert "no evidence of clusters" in repr(choice)
    assert "By the elbow: {}, then {} and {}.".format(choice.k, *choice.runners_up) in repr(choice)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda random: np.repeat(random.random((500, 2)), 5, axis=0), {}),
        (lambda random: random.normal(size=(500, 2)), {"weights": "w"}),
        (lambda random: random.normal(size=(120, 60)), {}),
        (lambda random: random.normal(size=(500, 3)), {"metric": "manhattan"}),
        (lambda random: random.normal(1, 1, (500, 3)), {"metric": "cosine"}),
        (lambda random: random.normal(40, 1, (500, 2)), {"metric": "haversine"}),
        (lambda random: random.poisson(3, (3000, 2)), {"scale": "log"}),
        (lambda random: random.normal(size=(20_000, 2)).round(), {}),
    ],
    ids=[
        "copied",
        "weighted",
        "wide",
        "manhattan",
        "cosine",
        "haversine",
        "logged counts",
        "rounded",
    ],
)
def test_what_only_looks_like_evidence(make, options):
    points = make(random := np.random.default_rng(0))
    df = PANDAS.points(points, w=random.lognormal(5, 1.5, len(points)))
    assert df.kmeans.choose_k(df.columns[:-1], range(1, 7), **options).verdict == "none"


@pytest.mark.parametrize(
    ("points", "k"),
    [
        (blobs([(0, 0), (100, 0), (0, 100)], each=8, seed=1), 3),
        (np.vstack([blobs([(0, 0)], each=1000), blobs([(100, 100)], each=10)]), 2),
        (blobs(np.eye(4, 100) * 9, each=25), 4),
    ],
    ids=["few rows", "a rare group", "wide"],
)
def test_small_but_plain_clusters_are_counted(points, k):
    df = PANDAS.points(points)
    assert df.kmeans.choose_k(df.columns).k == k


@pytest.mark.parametrize("seed", range(3))
def test_flat_bands_are_not_split_by_chance(seed):
    x = np.random.default_rng(seed).random(150) + np.repeat([0, 4, 8], 50)
    assert PANDAS.frame(x=x).kmeans.choose_k("x").k == 3


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine"])
def test_each_metric_counts_clusters(lib, metric):
    df = lib.points(blobs([(40, 0), (0, 40), (-30, -30)], each=60))
    choice = df.kmeans.choose_k(XY, range(1, 6), metric=metric)
    assert (choice.verdict, choice.k) == ("separate", 3)


def test_a_category_parts_rows_only_where_it_has_a_say(lib):
    df = lib.points(blobs([(0, 0)], each=300, spread=0.1), kind=["a", "b", "c"] * 100)
    options = {"columns": [*XY, "kind"], "k": range(1, 6), "categorical": "kind"}
    assert df.kmeans.choose_k(**options).k == 3
    assert df.kmeans.choose_k(**options, scale="standard").verdict == "none"
    assert df.kmeans.choose_k("kind", categorical="kind").k == 3


@pytest.mark.parametrize("categorical", [True, False], ids=["categories", "ones and zeros"])
def test_answers_make_clusters_only_if_they_go_together(lib, categorical):
    random = np.random.default_rng(0)
    chance = random.random((400, 8)) < 0.5
    agreeing = (random.random((400, 8)) < 0.2) ^ chance[:, :1]
    for answers, k in (chance, None), (agreeing, 2):
        df = lib.points(answers.astype(int))
        options = {"categorical": list(df.columns)} if categorical else {}
        assert found(df.kmeans.choose_k(df.columns, range(1, 6), **options)) == k


@pytest.mark.parametrize(
    ("hours", "k"),
    [
        (np.random.default_rng(0).uniform(0, 24, 600), None),
        (np.random.default_rng(0).normal(23, 3, 600).round(), None),
        (blobs([[0], [8], [16]])[:, 0], 3),
    ],
    ids=["all day", "one peak", "three shifts"],
)
def test_a_circle_is_no_structure_in_itself(lib, hours, k):
    assert found(lib.frame(x=hours % 24).kmeans.choose_k("x", range(1, 6), cyclic={"x": 24})) == k


def test_nor_is_the_curve_of_the_earth(lib):
    df = lib.points(np.random.default_rng(0).uniform((45, 30), (48, 34), (800, 2)))
    assert df.kmeans.choose_k(XY, range(1, 6), metric="haversine").verdict == "none"


def test_weights_decide_which_rows_matter(lib):
    points = np.vstack([blobs(each=60), np.random.default_rng(1).uniform(-3, 13, (900, 2))])
    df = lib.points(points, w=np.repeat([1000.0, 1.0], [180, 900]))
    choice = df.kmeans.choose_k(XY, range(1, 6), weights="w")
    assert (choice.verdict, choice.k) == ("separate", 3)


def test_the_order_of_rows_changes_nothing(lib):
    df = lib.points(np.vstack([overlapping(300, 3, 2).round(1), [80, 0, 0]]))
    shuffled = rows(df, np.random.default_rng(0).permutation(301))
    first, second = (each.kmeans.choose_k(df.columns, range(1, 6)) for each in (df, shuffled))
    assert (first.verdict, first.k, first.runners_up) == (
        second.verdict,
        second.k,
        second.runners_up,
    )
    assert first.table.equals(second.table)


def test_mall_customers_for_every_seed(lib):
    customers = lib.reference("Mall_Customers")
    assert {customers.kmeans.choose_k(customers.columns[3:5], seed=x).k for x in range(3)} == {5}


def test_mall_customers_for_most_subsamples():
    customers, random = PANDAS.reference("Mall_Customers"), np.random.default_rng(0)
    parts = (rows(customers, random.permutation(200)[:180]) for _ in range(10))
    assert [part.kmeans.choose_k(part.columns[3:5]).k for part in parts].count(5) >= 9


def test_wine_wherever_the_range_ends():
    wine = PANDAS.reference("labelled/wine")
    columns = [name for name in wine.columns if name != "label"]
    ranges = (range(1, last + 1) for last in (5, 6, 9, 12))
    assert {wine.kmeans.choose_k(columns, ks, scale="standard").k for ks in ranges} == {3}


def test_a_range_that_starts_past_the_best_k(lib):
    penguins, options = lib.read(DATA / "penguins.csv"), {"scale": "standard", "missing": "skip"}
    short, long = (
        penguins.kmeans.choose_k(PENGUIN_COLUMNS, range(3, x), **options) for x in (7, 9)
    )
    assert short.k == long.k in range(3, 7)
    assert short.verdict == long.verdict == "overlapping"
    assert_allclose(values(short.table, "Merit"), values(long.table, "Merit")[:4])


@pytest.mark.parametrize("seed", range(4))
def test_two_thin_bands_of_few_rows(seed):
    random = np.random.default_rng(seed)
    df = PANDAS.frame(a=random.uniform(0, 100, 40), b=random.normal(random.choice([0, 5], 40), 0.3))
    choice = df.kmeans.choose_k(["a", "b"], scale="standard")
    assert choice.verdict == "overlapping"
    assert "At k=2, the clusters are separate." in repr(choice)


def bands(count):
    return blobs(100 * np.arange(count)[:, None], each=20)


def grid():
    return blobs([(100 * x, 100 * y) for x in range(5) for y in range(4)], each=20)


@pytest.mark.parametrize(("points", "k"), [(bands(15), 15), (grid(), 20)], ids=["bands", "grid"])
def test_more_than_ten_clusters_are_found_or_pointed_to(lib, points, k):
    df = lib.points(points)
    choice = df.kmeans.choose_k(df.columns)
    assert (choice.verdict, choice.k) == ("separate", k)
    assert values(choice.table, "k") == [*range(1, 11), k - 1, k, k + 1]
    assert "beyond" not in repr(choice)
    assert df.kmeans.fit(df.columns, "auto").model.k == k

    bounded = df.kmeans.choose_k(df.columns, range(1, 11))
    assert values(bounded.table, "k") == list(range(1, 11))
    assert f"may lie beyond k=10: a quick look suggests {k}" in printed(bounded)


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine"])
def test_each_metric_looks_past_ten(metric):
    angles = np.arange(12) * np.pi / 6
    df = PANDAS.points(blobs(40 * np.c_[np.cos(angles), np.sin(angles)], each=20, spread=0.3))
    assert df.kmeans.choose_k(XY, metric=metric).k == 12


def test_s1(lib):
    df = lib.reference("s1")
    assert df.kmeans.choose_k(df.columns[:2]).k == 15
    assert "may lie beyond k=10" in printed(df.kmeans.choose_k(df.columns[:2], range(1, 11)))


def test_more_clusters_than_are_ever_tried_are_pointed_to():
    df = PANDAS.frame(x=bands(70)[:, 0])
    assert "a quick look suggests 70" in printed(df.kmeans.choose_k("x"))
    assert "a quick look suggests 70" in printed(df.kmeans.fit("x", "auto"))


def test_a_long_table_prints_its_best_k(lib):
    text = repr(lib.frame(x=bands(27)[:, 0]).kmeans.choose_k("x", range(1, 29)))
    assert "\n27 " in text
    assert ".table has all 28 values of k" in text


def test_the_choice_is_borne_out_by_the_printed_table(lib):
    cards = lib.reference("cc_general")
    choice = cards.kmeans.choose_k(cards.columns[1:], scale="log", missing="impute")
    header, *lines = repr(choice).splitlines()[1:12]
    assert header.split()[-1] == "Merit"
    merits = {int(line.split()[0]): float(line.split()[-1]) for line in lines[1:]}
    assert [choice.k, *choice.runners_up] == sorted(merits, key=merits.get, reverse=True)[:3]
    assert choice.k == 2


def test_it_says_whether_the_first_k_leads_clearly(lib):
    assert "The first leads clearly" in repr(lib.points(blobs()).kmeans.choose_k(XY, range(1, 6)))
    penguins = lib.read(DATA / "penguins.csv")
    choice = penguins.kmeans.choose_k(PENGUIN_COLUMNS, scale="standard", missing="skip")
    assert "By Merit: 2, then 3 and 5. No k leads clearly" in repr(choice)


@pytest.mark.parametrize(
    ("x", "ks", "k"),
    [([1, 2], None, 2), ([1, 2, 3, 4], [1, 2], 2), ([1, 2, 3], [1], 1), ([7, 7], None, 1)],
)
def test_k_is_at_least_two_where_it_can_be(lib, x, ks, k):
    assert lib.frame(x=x).kmeans.choose_k("x", ks).k == k


def test_a_cluster_for_each_value_needs_gaps_between_them(lib):
    assert lib.frame(x=[0, 10, 20, 30] * 20).kmeans.choose_k("x").k == 4
    assert lib.frame(x=[1, 2, 3, 11, 12, 13, 21, 22, 23] * 20).kmeans.choose_k("x").k == 3


def with_gaps(share, seed):
    points = blobs([(0, 0, 0, 0), (10, 10, 0, 10), (20, 0, 10, 20)], seed=seed)
    return np.where(np.random.default_rng(seed).random(points.shape) < share, np.nan, points)


@pytest.mark.parametrize("share", [0.1, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_rows_that_share_a_fill_are_no_cluster(lib, share, seed):
    df = lib.points(with_gaps(share, seed))
    choice = df.kmeans.choose_k(df.columns, missing="impute")
    assert (choice.verdict, choice.k) == ("separate", 3)
    assert "rows with gaps" in printed(choice)
    result = df.kmeans.fit(df.columns, "auto", missing="impute")
    assert result.model.k == 3
    assert "Imputed gaps" in repr(result)


def test_nor_are_they_evidence_in_noise(lib):
    x = np.random.default_rng(0).random(400)
    df = lib.frame(x=x, y=np.where(np.arange(400) % 2, np.nan, x[::-1]))
    assert df.kmeans.choose_k(XY, range(1, 6), missing="impute").verdict == "none"


def test_filled_rows_count_where_few_are_complete(lib):
    points = blobs(np.eye(3, 30) * 20 + np.arange(3)[:, None] * 5)
    df = lib.points(np.where(np.random.default_rng(0).random((300, 30)) < 0.2, np.nan, points))
    choice = df.kmeans.choose_k(df.columns, range(1, 6), missing="impute")
    assert choice.k == 3
    assert "Too few rows are complete" in repr(choice)


def test_a_stream_leaves_out_its_filled_rows():
    x, y = blobs([(0, 0), (10, 10), (20, 20)], each=100_000).T
    y[:60_000] = np.nan
    choice = pl.LazyFrame({"x": x, "y": y}).kmeans.choose_k(XY, range(1, 6), missing="impute")
    assert choice.k == 3
    assert values(choice.table, "Smallest")[0] == 240_000


def test_rows_at_a_pole_have_no_order(lib):
    random = np.random.default_rng(0)
    places = random.uniform((75, -180), (90, 180), (120, 2))
    places[:30, 0] = 90
    frames = (lib.points(random.permutation(places)) for _ in range(4))
    first, *others = (df.kmeans.choose_k(XY, range(1, 6), metric="haversine") for df in frames)
    for other in others:
        assert (other.verdict, other.k) == (first.verdict, first.k)
        assert_allclose(*(matrix(choice.table, ["Separation"]) for choice in (first, other)))


FAR = [(9999, 9999), (-9999, 9999), (9999, -9999), (-9999, -9999), (0, 30_000)]


@pytest.mark.parametrize("count", [1, 3, 5])
def test_strays_cost_ruspini_no_cluster(lib, count):
    ruspini = lib.reference("ruspini")
    df = lib.points(np.vstack([matrix(ruspini, ruspini.columns[:2]), FAR[:count]]))
    assert df.kmeans.choose_k(XY).k == 4
    sizes = values(df.kmeans.fit(XY, "auto").summary(), "Size")
    assert sorted(sizes) == [1] * count + [15, 17, 20, 23]


def test_a_stray_takes_no_band_from_noise(lib):
    x = np.random.default_rng(0).random(300)
    bands = lib.frame(x=x).kmeans.fit("x", "auto").model.k
    assert lib.frame(x=np.append(x, 50)).kmeans.fit("x", "auto").model.k == bands + 1


def test_a_stray_with_a_gap_costs_no_cluster(lib):
    df = lib.points(np.vstack([blobs(), (9999, np.nan)]))
    sizes = values(df.kmeans.fit(XY, "auto", missing="impute").summary(), "Size")
    assert sorted(sizes) == [1, 100, 100, 100]


def with_strays(*strays):
    return np.append(blobs([[10], [20], [30]], each=120), strays)


def test_a_stray_row_is_named_and_not_counted(lib):
    choice = lib.frame(x=with_strays(900)).kmeans.choose_k("x")
    assert (choice.verdict, choice.k) == ("separate", 3)
    assert "the row at position 360 ('x' is 900). The table and k leave it out" in printed(choice)
    smallest = values(choice.table, "Smallest")
    assert (smallest[0], smallest[2]) == (360, 120)


def test_a_stray_that_hides_another(lib):
    x = np.append(np.nan, with_strays(-9999, -9999, 1e9))
    choice = lib.frame(x=x).kmeans.choose_k("x", range(1, 5), missing="skip")
    assert choice.k == 3
    assert all(f"position {row} " in printed(choice) for row in (361, 362, 363))


def test_a_stream_names_a_stray_by_its_values():
    x = np.append(blobs([[10], [20], [30]], each=100_000), 90_000)
    choice = pl.LazyFrame({"x": x}).kmeans.choose_k("x", range(1, 6))
    assert choice.k == 3
    assert "('x' is 90,000)" in repr(choice)


def test_trimming_sets_outliers_aside_at_every_k(lib):
    junk = np.random.default_rng(1).uniform(-300, 300, (15, 2))
    df = lib.points(np.vstack([blobs(), junk]))
    choice = df.kmeans.choose_k(XY, range(1, 6), trim=0.05)
    assert (choice.verdict, choice.k) == ("separate", 3)
    assert "Far from" not in repr(choice)
    assert values(choice.table, "Cost")[2] == pytest.approx(df.kmeans.fit(XY, 3, trim=0.05).cost)


@pytest.mark.parametrize("width", [1, 2])
def test_trimming_carves_no_clusters_out_of_noise(width):
    df = PANDAS.points(np.random.default_rng(0).random((600, width)))
    assert df.kmeans.choose_k(df.columns, range(1, 6), trim=0.15).verdict == "none"


def test_the_shortlist_reaches_the_groups_that_gaps_part():
    random = np.random.default_rng(0)
    points = random.normal(np.repeat([(0, 0), (100, 0), (100, 12)], 100, axis=0))
    points[:100, 1] = random.uniform(-20, 20, 100)  # halving this saves more than parting the pair
    df = PANDAS.points(points)
    choice = df.kmeans.choose_k(XY, range(1, 6))
    k = max(choice.k, *choice.runners_up)
    strip, low, high = map(set, np.reshape(clusters(df.kmeans.fit(XY, k)), (3, 100)))
    assert (len(strip), len(low), len(high)) == (k - 2, 1, 1)


def test_a_thin_tail_neither_bridges_a_gap_nor_is_the_second_cluster():
    points = np.random.default_rng(0).normal(np.repeat([(0, 0), (5, 0)], 300, axis=0))
    points[:12, 1] = np.linspace(4, 45, 12)
    df = PANDAS.points(points)
    choice = df.kmeans.choose_k(XY, range(1, 6))
    assert choice.verdict == "overlapping"
    assert 2 not in (choice.k, *choice.runners_up)
    assert sorted(values(df.kmeans.fit(XY, choice.k).summary(), "Size"))[-2] > 280


def test_none_comes_with_a_caution_on_few_rows(lib):
    few, many = (
        lib.frame(x=np.linspace(0, 1, n)).kmeans.choose_k("x", [1, 2, 3]) for n in (9, 200)
    )
    assert few.verdict == many.verdict == "none"
    assert "In only 9 rows" in repr(few)
    assert "In only" not in repr(many)


def test_auto_takes_k_whatever_the_verdict(lib):
    assert lib.points(blobs()).kmeans.fit(XY, "auto").model.k == 3
    flat = lib.frame(x=np.random.default_rng(0).random(300))
    choice = flat.kmeans.choose_k("x")
    assert flat.kmeans.fit("x", "auto").model.k == choice.k == choice.elbow > 1


def test_the_end_of_the_range_is_not_called_clear(lib):
    df = lib.points(blobs([(0, 0), (20, 0), (60, 0), (200, 0)]))
    assert "try larger ones" in printed(df.kmeans.choose_k(XY, range(1, 4)))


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
    weighty = np.array(clusters(df.kmeans.fit(XY, 5, **options)))[np.arange(300) % 3 > 0]
    assert values(table, "Smallest")[2] == np.bincount(weighty)[1:].min()


def test_bend_and_merit_follow_from_the_other_columns(lib):
    df = lib.points(overlapping(300, 2, 3))
    falls = -np.diff(np.log([df.kmeans.fit(XY, k).cost for k in range(2, 7)]))
    table = df.kmeans.choose_k(XY, range(3, 6)).table
    assert_allclose(values(table, "Bend"), falls[:-1] / falls[1:])
    factors = matrix(table, ["Explained", "Silhouette", "Bend"])
    assert_allclose(values(table, "Merit"), factors.prod(axis=1) / np.sqrt([3, 4, 5]))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_cost_never_rises_with_k(metric):
    table = (
        PANDAS.points(overlapping(150, 2, 3)).kmeans.choose_k(XY, range(1, 15), metric=metric).table
    )
    assert (np.diff(values(table, "Cost")) < 0).all()


def test_loans(lib):
    choice = lib.reference("clustering").kmeans.choose_k(LOAN_COLUMNS)
    lowest = [766336683, 291148681, 151285949, 93198688, 65199316]
    lowest += [46936662, 36191650, 26559524, 19412862, 15044075]
    assert_allclose(values(choice.table, "Cost"), lowest, rtol=1e-3)
    assert (choice.verdict, choice.elbow, choice.k) == ("none", 3, 3)
    assert "only cuts the rows into bands" in printed(choice)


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
def test_starts_rank_as_in_the_tutorial():
    df = PANDAS.points(blobs(SIX, each=200, spread=0.4))
    comparison = df.kmeans.compare_inits(XY, 5, runs=150, max_iter=10)
    summary = comparison.summary()
    uniform, sample, plain, greedy, search = values(summary, "NearBest")
    # The tutorial draws its uniform starts from a square that is smaller than the data's box.
    starts = map(PANDAS.points, np.random.default_rng(0).uniform(-2, 2, (150, 5, 2)))
    costs = np.array([df.kmeans.fit(XY, init=start, max_iter=10).cost for start in starts])
    in_square = (costs <= 1.01 * min(values(summary, "Best"))).mean()
    assert in_square < sample < plain < greedy < search == 1
    assert uniform < plain
    assert len(comparison.table) == 5 * 150


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def test_the_plot_marks_the_choice(lib, ax):
    choice = lib.points(blobs()).kmeans.choose_k(XY, range(1, 6))
    assert choice.plot(ax=ax) is ax
    lines = {line.get_label(): line for line in ax.lines}
    assert_allclose(lines["Cost"].get_ydata(), values(choice.table, "Cost"))
    assert {"Elbow: 3", "Recommended: 3", f"Runner-up: {choice.runners_up[0]}"} < set(lines)
    assert ax.get_title() == "3 separate clusters"


def test_the_plot_of_starts_shows_every_run(lib, ax):
    comparison = lib.points(overlapping(200, 2, 5)).kmeans.compare_inits(XY, 5, runs=8)
    comparison.plot(ax=ax)
    assert [x.get_text() for x in ax.get_yticklabels()] == values(comparison.summary(), "Init")
    assert_allclose([sum(bar.get_height() for bar in bars) for bars in ax.containers], [0.9] * 5)
