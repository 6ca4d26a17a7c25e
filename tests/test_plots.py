import datetime
import itertools
import pickle
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot
from numpy.testing import assert_allclose

from tests.helpers import PANDAS, PENGUIN_COLUMNS, XY, blobs, matrix, refusal, values

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def drawn_but_never_shown(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("a plot was shown"))
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).draw_without_rendering()
    pyplot.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(side):
    return [label.get_text() for label in side.get_ticklabels()]


def drawn(ax):
    """Every row's position."""
    return np.vstack([each.get_offsets() for each in ax.collections[:-1]])


def test_rows_and_centroids(lib):
    result = lib.points(blobs()).kmeans.fit(XY, 3)
    given = pyplot.subplots()[1]
    assert result.plot("y", "x", ax=given) is given
    assert (given.get_xlabel(), given.get_ylabel()) == ("y", "x")
    assert legend(given) == ["1 (100)", "2 (100)", "3 (100)", "Centroid"]
    assert_allclose(given.collections[-1].get_offsets(), matrix(result.centroids, ["y", "x"]))


def test_many_columns_are_projected_and_one_is_spread(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 3, scale="standard", missing="skip")
    across = " ".join(result.plot().get_xlabel().split())
    assert across == (
        "Principal component 1 (69% of the spread) "
        "+0.6 flipper_length_mm, +0.5 body_mass_g, +0.5 bill_length_mm"
    )
    assert result.plot("year").get_ylabel() == "Cluster"
    assert "cannot be an axis" in refusal(result.plot, "island")


@pytest.mark.parametrize("columns", ["x", XY])
def test_means_stand_in_where_a_centroid_has_no_value(lib, columns):
    df = lib.frame(x=[-200, -100, 100, 200], y=[0, 40, 0, 40], w=[3, 1, 1, 3])
    metric = "cosine" if columns == XY else "euclidean"
    ax = df.kmeans.fit(columns, 2, weights="w", metric=metric).plot("x", "y")
    assert_allclose(ax.collections[-1].get_offsets(), [[-175, 10], [175, 30]])


def test_a_cluster_keeps_its_colour(lib):
    first = lib.frame(x=[0, 10, 20]).kmeans.fit("x", 3)
    later = lib.frame(x=[10, 20]).kmeans.fit("x", 2, align_to=first.model)
    colours = [[each.get_facecolor() for each in x.plot().collections[:-1]] for x in (first, later)]
    assert_allclose(colours[0][1:], colours[1])


def test_a_large_table_is_sampled_and_keeps_small_clusters(lib):
    df = lib.points(np.vstack([blobs(each=70_000), blobs([(900, 900)], each=5)]))
    ax = df.kmeans.fit(XY, 4, distances="none").plot()
    assert len(ax.collections[-2].get_offsets()) == 5
    assert ax.get_title() == f"A sample of {len(drawn(ax)):,} of 210,005 rows"
    assert len(drawn(ax)) < 11_000


def test_groups_are_drawn_one_at_a_time(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS[:2], 2, by="species", missing="skip")
    assert "pass group='Adelie'" in refusal(result.plot)
    ax = result.plot(group="Chinstrap")
    assert sum(len(each.get_offsets()) for each in ax.collections[:-1]) == 68
    assert result.plot_profile(group="Gentoo").get_title() == "species='Gentoo'"


def test_a_column_that_is_all_gaps_in_a_group(lib):
    df = lib.frame(x=[0, 1, 5, 6], shop=["a", "a", None, None], kind=["u", "v", None, None])
    result = df.kmeans.fit("x", 2, by="shop")
    assert values(result.profile("kind"), "Share")[-2:] == [None, None]
    assert result.plot_profile("kind", group=np.nan).get_title() == "shop=None"


def test_names_stay_text(lib):
    name = r"$\nonsense{$ <b>"  # as mathematics, this could not be drawn
    df = lib.frame({name: [1, 2, 50, 51], "kind": [name, name, "b", "b"], "shop": [name] * 4})
    result = df.kmeans.fit(name, 2, by="shop")
    assert result.plot().get_xlabel() == name
    labels = result.plot_profile([name, "kind"]).get_yticklabels()
    assert [label.get_text() for label in labels] == [name, f"kind = {name}", "kind = b"]


def test_the_heat_map_shows_the_profile(lib):
    ax = lib.frame(x=[0, 0, 2, 2], y=[5, 5, 1, 1]).kmeans.fit(XY, 2).plot_profile()
    assert_allclose(ax.images[0].get_array(), [[-1, 1], [1, -1]])


def test_the_first_five_colours_are_far_apart(lib):
    ax = lib.frame(x=range(5)).kmeans.fit("x", 5).plot()
    colours = [each.get_facecolor()[0, :3] for each in ax.collections[:-1]]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)) > 0.3
    hues = matplotlib.colors.rgb_to_hsv(colours)
    for a, b in itertools.combinations(hues, 2):  # of two alike in hue, one is far paler
        assert 0.08 < abs(a[0] - b[0]) < 0.92 or abs(a[1] - b[1]) > 0.4


def test_legends_give_the_tables_sizes_and_names(lib):
    df = lib.frame(x=[0, 1, 50, 51], people=[1000, 500, 2, 0.5])
    result = df.kmeans.fit("x", 2, weights="people").named({2: r"$\nonsense{$"})
    captions = ["1 (1,500)", r"2 $\nonsense{$ (2.5)"]
    assert legend(ax := result.plot()) == [*captions, "Centroid"]
    assert ax.get_legend().get_title().get_text() == "Cluster (people)"
    assert ticks(result.plot_confidence().yaxis) == captions
    assert ticks(result.plot_profile().xaxis) == ticks(ax.yaxis) == ["1", r"2 $\nonsense{$"]


def test_identical_rows_that_sizes_part_are_drawn_in_their_own_clusters(lib):
    ax = lib.frame(x=[0, 0, 0, 8]).kmeans.fit("x", 2, sizes="equal").plot()
    assert [sorted(x.get_offsets()[:, 0]) for x in ax.collections[:2]] == [[0, 0], [0, 8]]


def test_outliers_are_shown(lib):
    odd = [[5, 25], [25, 5], [25, 25]]
    ax = lib.points(np.vstack([blobs(each=99), odd])).kmeans.fit(XY, 3, trim=0.01).plot()
    assert legend(ax) == ["1 (99)", "2 (99)", "3 (99)", "Outliers (3)", "Centroid"]
    assert sorted(ax.collections[-2].get_offsets().tolist()) == odd


def test_far_outliers_do_not_shrink_the_clusters_to_a_dot(lib):
    df = lib.points(np.vstack([blobs(each=33), [[-9999, 5]]]))
    ax = df.kmeans.fit(XY, 3, trim=0.01).plot()
    assert ax.get_title() == "1 far outlier drawn at the edge"
    assert -10 < ax.get_xlim()[0] < ax.collections[-2].get_offsets()[0, 0] < -3


def test_rows_that_coincide_are_all_visible(lib):
    answers = np.random.default_rng(0).integers(1, 6, (500, 2))
    ax = lib.points(answers).kmeans.fit(XY, 3).plot()
    assert len(np.unique(drawn(ax).round(2), axis=0)) == 500
    assert sorted(drawn(ax).round().tolist()) == sorted(answers.tolist())
    assert ax.get_title() == "Rows that coincide are fanned out"


def test_a_sample_of_repeated_rows_keeps_their_proportions(lib):
    df = lib.frame(x=np.repeat([0, 1, 2, 99], [40_000, 20_000, 10_000, 30_000]))
    _, counts = np.unique(drawn(df.kmeans.fit("x", 2).plot())[:, 0], return_counts=True)
    assert_allclose(counts, [4000, 2000, 1000, 3000], rtol=0.1)


@pytest.mark.parametrize("middle", [180, 0, -120])
def test_places_make_a_map_that_does_not_tear(lib, middle):
    north, east = blobs([(60, middle - 4), (60, middle + 4)], each=30).T
    df = lib.frame(lat=north, lon=(east + 180) % 360 - 180)
    ax = df.kmeans.fit(["lat", "lon"], 2, metric="haversine").plot()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    assert ax.get_aspect() == pytest.approx(2, rel=0.03)
    assert_allclose(np.sort(drawn(ax)[:, 0]), np.sort(east))
    assert_allclose(np.sort(ax.collections[-1].get_offsets()[:, 0]) - middle, [-4, 4], atol=0.5)
    assert max(abs(float(tick.replace("\N{MINUS SIGN}", "-"))) for tick in ticks(ax.xaxis)) <= 180


def test_ordered_levels_keep_their_order(lib):
    grades = ["poor", "fair", "good"]
    result = lib.frame(grade=grades[::-1]).kmeans.fit("grade", 2, ordinal={"grade": grades})
    assert ticks(result.plot().xaxis) == grades
    assert ticks(result.plot_profile().yaxis) == [f"grade = {grade}" for grade in grades]


def test_times_have_axes_of_their_own_kind(lib):
    days = [datetime.date(2024, 1, 1), datetime.date(2024, 12, 1)]
    df = lib.frame(day=days, wait=[datetime.timedelta(minutes=each) for each in (5, 90)])
    ax = df.kmeans.fit(df.columns, 2).plot()
    assert_allclose(ax.collections[-1].get_offsets(), np.c_[dates.date2num(days), [5, 90]])
    assert ax.get_ylabel() == "wait (minutes)"
    assert "Jul" in ticks(ax.xaxis)


def test_each_clusters_margins_are_drawn_in_order(lib):
    result = lib.points(blobs(spread=3)).kmeans.fit(XY, 3, trim=0.05)
    cluster, margins = matrix(result.confidence(), ["Cluster", "Margin"]).T
    for number, band in zip([1, 2, 3], result.plot_confidence().patches, strict=True):
        assert_allclose(band.get_data().values, np.sort(margins[cluster == number])[::-1])
    assert "no row has a runner-up" in refusal(lib.frame(x=[1]).kmeans.fit("x", 1).plot_confidence)


def test_without_matplotlib(lib, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    message = refusal(lib.frame(x=[1, 2]).kmeans.fit("x", 2).plot)
    monkeypatch.undo()
    assert "pip install matplotlib" in message


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize(
    "ends",
    [
        ("2020-01-01", "9999-12-31"),
        ("0001-01-01", "2020-01-01"),
        ("9999-12-31", "9999-12-31T23:59:59.999999"),
        ("9999-01-01", "9999-12-31"),
        ("0001-01-01", "0001-01-09"),
    ],
    ids=str,
)
def test_times_at_the_ends_of_pythons_years_are_in_view(lib, ends, zone):
    df = lib.frame(t=(times := np.array(ends, "M8[us]")), x=[0, 1])
    if zone and lib is PANDAS:
        df["t"] = df["t"].dt.tz_localize("UTC").dt.tz_convert(zone)
    elif zone:
        df = df.with_columns(df["t"].dt.replace_time_zone("UTC").dt.convert_time_zone(zone))
    result = df.kmeans.fit("t", 2)
    across, up = pyplot.subplots(2)[1]
    result.plot(ax=across)
    result.plot("x", "t", ax=up)
    assert_allclose(drawn(across)[:, 0], places := dates.date2num(times))
    for low, high in (across.get_xlim(), up.get_ylim()):
        assert low < places[0] < places[1] < high
    if ends[0][:4] != ends[1][:4]:
        assert len(ticks(across.xaxis)) >= 3
        pickle.dumps(across.figure)


@pytest.mark.parametrize("null", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT], ids=repr)
def test_any_null_stands_for_the_null_group(lib, null):
    result = lib.frame(shop=["a", None], x=[1, 7]).kmeans.fit("x", 1, by="shop")
    assert drawn(result.plot(group=null))[:, 0].tolist() == [7]
    assert values(result.named({(null, 1): "Web"}).frame, "ClusterName") == ["Cluster 1", "Web"]
    assert "There is no group {}" in refusal(result.plot, group={})


@pytest.mark.parametrize("spreads", [[3, 1, 0.1], [3, 0, 0]])
def test_a_long_and_wide_table_is_drawn_on_its_principal_components(lib, spreads):
    random = np.random.default_rng(0)
    scores = np.linalg.qr(np.column_stack([np.ones(900), random.normal(size=(900, 3))]))[0]
    scores = scores[:, 1:] * spreads  # centred and uncorrelated
    directions = np.linalg.qr(random.normal(size=(850, 3)))[0].T
    ax = lib.frame(v=(scores @ directions).tolist()).kmeans.fit("v", 1).plot()
    drawn = np.abs(ax.collections[0].get_offsets())
    assert_allclose(np.sort(drawn, axis=0), np.sort(np.abs(scores[:, :2]), axis=0), atol=1e-9)
    assert f"({9 / np.square(spreads).sum():.0%} of the spread)" in ax.get_xlabel()


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.8), (2, 8), (5, 60), (30_000, 70_000), (0, 5e6)])
def test_a_log_axis_has_ticks_however_little_it_spans(lib, low, high):
    ax = lib.frame(x=np.linspace(low, high, 9)).kmeans.fit("x", 2, scale="log").plot()
    left, right = ax.get_xlim()
    shown = [x.get_text() for x in ax.get_xticklabels() if left <= x.get_position()[0] <= right]
    assert 3 <= len(set(shown) - {""}) == len(shown) <= 10


def test_long_axis_labels_fit_in_the_figure(lib):
    names = [
        f"{letter}_MONTHLY_AMOUNT_WITHDRAWN_FROM_HOME_ACCOUNT"[:length]
        for letter in "MW"
        for length in (12, 16, 20, 44)
    ]
    df = lib.frame(dict(zip(names, np.random.default_rng(0).normal(size=(8, 50)), strict=True)))
    ax = df.kmeans.fit(names, 2).plot()
    ax.figure.draw_without_rendering()
    for label in (ax.xaxis.label, ax.yaxis.label):
        assert all(
            ax.figure.bbox.contains(*corner) for corner in label.get_window_extent().corners()
        )


def test_centroids_of_directions_are_drawn_among_their_rows(lib):
    vectors = np.random.default_rng(0).normal(np.eye(2, 50).repeat(30, axis=0) * 4)
    ax = lib.frame(v=vectors).kmeans.fit("v", 2, metric="cosine").plot()
    *rows, centroids = (each.get_offsets() for each in ax.collections)
    assert_allclose(centroids, [each.mean(axis=0) for each in rows], atol=1e-9)
    assert "v[" not in ax.get_xlabel()
