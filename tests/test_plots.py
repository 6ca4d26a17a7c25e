import io
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from tests.helpers import PENGUIN_COLUMNS, XY, blobs, matrix, refusal, values

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def drawn_but_never_shown(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("a plot was shown"))
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO())
    pyplot.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_rows_and_centroids(lib):
    result = lib.points(blobs()).kmeans.fit(XY, 3)
    given = pyplot.subplots()[1]
    assert result.plot("y", "x", ax=given) is given
    assert (given.get_xlabel(), given.get_ylabel()) == ("y", "x")
    assert legend(given) == ["1 (100)", "2 (100)", "3 (100)", "Centroid"]
    assert_allclose(given.collections[-1].get_offsets(), matrix(result.centroids, ["y", "x"]))


def test_many_columns_are_projected_and_one_is_spread(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 3, scale="standard", missing="skip")
    assert result.plot().get_xlabel().startswith("Principal component 1 (69% of the spread)")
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
    drawn = [len(each.get_offsets()) for each in ax.collections[:-1]]
    assert drawn[-1] == 5
    assert ax.get_title() == f"A sample of {sum(drawn):,} of 210,005 rows"
    assert sum(drawn) < 11_000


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


def test_without_matplotlib(lib, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    message = refusal(lib.frame(x=[1, 2]).kmeans.fit("x", 2).plot)
    monkeypatch.undo()
    assert "pip install matplotlib" in message
