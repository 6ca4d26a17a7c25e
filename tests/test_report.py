"""The report."""

import datetime
import io
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from html import unescape
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from tests.helpers import MIXED_OPTIONS, PANDAS, POLARS, XY, blobs, mixed_table, refusal, values
from tests.reports import Report, assert_true_to
from tests.streams import Dask, Lazy


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setattr("kmeans_frames.results.report.STABILITY_RUNS", 2)


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of a small report's time."""
    monkeypatch.setattr("kmeans_frames.results.report.as_svg", lambda _: b"")


def customers(lib):
    random = np.random.default_rng(0)
    is_big = np.arange(60) < 20
    return lib.frame(
        spend=random.lognormal(3 + 3 * is_big, 0.5),
        visits=np.where(np.arange(60) % 7, random.poisson(5, 60), np.nan),
        churn=random.random(60) < 0.8 - 0.7 * is_big,
        region=np.where(is_big, "north", random.choice(["south", "east", "north"], 60)).tolist(),
        note=[f"Customer {number}" for number in range(60)],
    )


def test_it_says_what_the_tables_do(lib):
    df = lib.frame(spend=[10, 20, 60, 1400, 1500, 1900], area=list("aabbbb"))
    result = df.kmeans.fit(df.columns, 2, categorical="area").named({2: "Big"})
    figures = pyplot.get_fignums()
    report = Report(result)
    assert report.rows[2][:3] == ["2 Big", "3", "50.0%"]
    assert report.headlines[1] == [
        "Higher mean spend: 1,600 against 30",
        "Higher share with area = b: 100.0% against 33.3%",
    ]
    assert report.rows[3:7] == [
        ["", "", "All", "1", "2 Big"],
        ["spend", "mean", "815", "30", "1,600"],
        ["", "median", "730", "20", "1,500"],
        ["area = a", "share", "33.3%", "66.7%", "0.0%"],
    ]
    assert ["2 Big", "spend is over 1000", "3", "100.0%", "100.0%"] in report.rows
    stabilities = [f"{overlap:.2f}" for overlap in values(result.stability(2), "Stability")]
    assert [row[1] for row in report.rows[-2:]] == stabilities
    assert len(report.pictures) == 2
    assert "sizes were limited" not in report.text
    assert pyplot.get_fignums() == figures


@pytest.mark.parametrize("scale", [None, "standard", "minmax", "robust", "log"])
def test_card_holders_figures_are_a_groupbys(scale, no_plots):
    cards = PANDAS.reference("cc_general")
    result = cards.kmeans.fit(cards.columns[1:], 5, scale=scale, missing="impute", n_init=1)
    report = Report(result)
    assert_true_to(report, result.frame)
    assert len(report.figures) == 2 * 17
    assert [report.figures["CASH_ADVANCE", name][0] for name in ("mean", "median")] == ["979", "0"]
    assert all("against" in lines[0] for lines in report.headlines)


def test_territories_are_told_in_kilometres(no_plots):
    homes = POLARS.reference("california_housing")[::5]
    result = homes.kmeans.fit(
        ["latitude", "longitude"], 8, metric="haversine", sizes="equal", n_init=1
    )
    report = Report(result, columns=["median_house_value", "ocean_proximity"])
    assert_true_to(report, result.frame)
    assert {row[2] for row in report.under["The segments"][1:]} == {"12.5%"}
    assert all(lines[0].startswith("Centre at") for lines in report.headlines)
    assert "flattened" not in report.text


def test_embeddings_are_told_by_their_titles(no_plots):
    news = PANDAS.reference("ag_news")[:1500].set_axis(["topic", "title", "text"], axis=1)
    vectors = np.load(Path(os.environ["KMEANS_FRAMES_DATASETS"]) / "ag_news_embeddings.npy")
    news = news.assign(emb=list(vectors[1:1501].astype("f4")))  # the first row became the header
    result = news.kmeans.fit("emb", 4, metric="cosine", n_init=1)
    report = Report(result, columns="title")
    assert_true_to(report, result.frame)
    assert len(report.under["Typical rows"]) == 1 + 4 * 3
    assert all(line.startswith("Rows such as") for (line,) in report.headlines)
    assert "emb[" not in report.text


def test_a_title_and_columns_that_were_not_clustered(lib, no_plots):
    result = customers(lib).kmeans.fit(
        ["spend", "visits"],
        2,
        scale={"spend": "log"},
        importance={"visits": 0.01},
        missing="impute",
    )
    report = Report(result, title="Q3 <draft>", columns=["churn", "spend", "region", "note"])
    assert_true_to(report, result.frame)
    assert "<h1>Q3 &lt;draft&gt;</h1>" in report.source
    assert "60 rows in 2 segments" in report.text
    labels = ["churn", "region = east", "region = north", "region = south", "spend", "visits"]
    assert list(dict.fromkeys(label for label, _ in report.figures)) == labels
    assert any(line.startswith("Higher share with churn") for line in report.headlines[0])
    assert len(report.under["Typical rows"]) == 1 + 2 * 3


@pytest.mark.parametrize("kind", [Lazy, Dask])
def test_a_stream_gives_the_same_page(kind, monkeypatch, no_plots):
    stream = kind(monkeypatch)
    df, columns = customers(stream.lib), ["visits", "churn", "region", "note"]
    streamed, held = (
        x.kmeans.fit("spend", 2).report(columns=columns) for x in (stream.of(df, 2), df)
    )
    assert streamed == held


def test_new_rows_are_described_beside_the_fits_shares(lib, no_plots):
    fitted = lib.frame(x=[1, 2, 3, 50, 51, 52, 53, 54, 90, 91])
    model = fitted.kmeans.fit("x", 3).model.named({2: "Mid"})
    new = lib.frame(x=[0, 4, 8, 80, 95, 99, 130], note=[*"abcdefg"])
    result = new.kmeans.evaluate(model)
    report = Report(result, columns="note")
    assert_true_to(report, result.frame)
    assert [row[2:4] for row in report.rows[1:3]] == [["42.9%", "30.0%"], ["57.1%", "20.0%"]]
    assert "No row is in segment 2 Mid." in report.text
    if lib is POLARS:
        assert new.lazy().kmeans.evaluate(model).report(columns="note") == report.source


def test_new_rows_may_lack_a_group(lib, no_plots):
    df = lib.frame(x=[1, 2, 3, 50, 51, 52] * 2, shop=[1] * 6 + [2] * 6)
    result = df[6:].kmeans.evaluate(df.kmeans.fit("x", 2, by="shop").model)
    for options in ({}, {"group": 2}):
        assert re.findall("shop=.", Report(result, **options).text) == ["shop=2"]


def test_typical_rows_are_each_groups_own_and_skip_blanks_and_copies(lib, no_plots):
    notes = [None, "a", "a", "b", "c", "d", *"efghij"]
    df = lib.frame(x=[0, 1, -1, 2, -3, 9] * 2, shop=[1] * 6 + [2] * 6, note=notes)
    result = df.kmeans.fit("x", 1, by="shop", metric="manhattan")
    for shop, expected in {1: "abc", 2: "efg"}.items():
        rows = Report(result, columns="note", group=shop).under["Typical rows"][1:]
        assert "".join(text for _, text in rows) == expected


def test_sparse_rows_are_told_by_their_terms(no_plots):
    terms = pd.DataFrame(np.kron(np.eye(2), np.ones((3, 3))), columns=[*"abcdef"])
    df = terms.astype(pd.SparseDtype(float, 0)).assign(title=[*"UVWXYZ"], sold=[1, 2, 3, 7, 8, 9])
    result = df.kmeans.fit(terms.columns, 2, metric="cosine")
    report = Report(result, columns=["title", "sold"])
    assert sorted(report.headlines) == [
        ["Top terms: a, b, c", "Lower mean sold: 2.0 against 8.0"],
        ["Top terms: d, e, f", "Higher mean sold: 8.0 against 2.0"],
    ]
    assert sorted(text for _, text in report.under["Typical rows"][1:]) == [*"UVWXYZ"]
    assert Report(result, columns="a").figures["a", "share"][0] == "50.0%"


def test_a_segment_of_most_rows_is_judged_against_the_others(lib, no_plots):
    df = lib.frame(x=np.append(np.linspace(0, 20, 90), np.linspace(100, 120, 10)), y=[0.1] * 100)
    assert Report(df.kmeans.fit(XY, 2)).headlines[0] == ["Lower mean x: 10 against 110"]


def test_a_segment_of_under_three_rows_has_only_its_size(lib, no_plots):
    df = lib.frame(salary=[30_000, 31_000, 35_000, 40_000, 987_654], name=[*"abcd", "Chief"])
    report = Report(df.kmeans.fit("salary", 2), columns="name")
    assert report.rows[2] == ["2", "1", "20.0%", "", "Too few rows to describe"]
    assert report.headlines[0] == ["Too few other rows to compare it with"]
    assert [row[0] for row in report.under["Rules of thumb"][1:]] == ["1"]
    assert not re.search("987|Chief", report.text)


def test_a_figure_needs_three_values(lib, no_plots):
    df = lib.frame(x=[1, 2, 3, 50, 51, 52], bonus=[10, 20, 60, None, None, 987])
    report = Report(df.kmeans.fit("x", 2), columns="bonus")
    assert report.figures["bonus", "median"] == ["40", "20", ""]
    assert "987" not in report.text


def test_weights_count_as_copies_of_a_row(lib, no_plots):
    x, weights = np.array([1, 2, 4, 9, 50, 51, 57, 70]), [1, 5, 1, 2, 3, 1, 1, 4]
    weighted = Report(lib.frame(x=x, w=weights).kmeans.fit("x", 2, weights="w"))
    assert_true_to(weighted, lib.frame(x=x.repeat(weights)).kmeans.fit("x", 2).frame)


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        (
            [1, 20_000, 90_000],
            {},
            ["at most 10,000", "over 10,000 and at most 50,000", "over 50,000"],
        ),
        ([1, 1, 90, None], {}, ["at most 50, or is missing", "over 50"]),
        (["a", "a", "b", None], {"categorical": "x"}, ["b", "not b, or is missing"]),
        ([*"abcd"], {"ordinal": {"x": [*"abcd"]}}, ["a or b", "c or d"]),
        (
            [datetime.date(2023, 5, 1), datetime.date(2024, 2, 2)],
            {},
            ["before 2024-01-01", "on or after 2024-01-01"],
        ),
        (
            [datetime.timedelta(hours=9), datetime.timedelta(hours=40)],
            {},
            ["at most 1 day", "over 1 day"],
        ),
    ],
)
def test_rules_are_in_words(column, options, words, no_plots):
    df = POLARS.frame(x=column * 3, y=[0] * 3 * len(column))
    report = Report(df.kmeans.fit(XY, len(words), missing="impute", **options))
    assert sorted(row[1] for row in report.under["Rules of thumb"][1:]) == sorted(
        f"x is {each}" for each in words
    )


def test_the_page_is_returned_and_a_notebook_shows_it(lib, tmp_path, no_plots):
    page = customers(lib).kmeans.fit("spend", 2).report(tmp_path / "page.html", title='A "b" & c')
    assert page == (tmp_path / "page.html").read_text()
    assert (
        unescape(re.fullmatch('<iframe .*? srcdoc="([^"]*)"></iframe>', page._repr_html_())[1])
        == page
    )
    assert len(repr(page)) < 80


def test_users_text_stays_text_and_nothing_is_fetched(lib):
    text = "<script>\"'&$\\x{$ \x01 \u6771"
    df = lib.frame(
        {
            text: [1, 2, 3, 50, 51, 52],
            "kind": [text] * 3 + ["b"] * 3,
            "shop": [text] * 6,
            "note": [text, *"abcde"],
        }
    )
    result = df.kmeans.fit([text, "kind"], 2, categorical="kind", by="shop").named({1: text})
    report = Report(result, title=text, columns="note")
    shown = text.replace("\x01", r"\x01")
    assert report.rows[1][0] == f"1 {shown}"
    assert all(f"1 {shown} (3)" in picture.itertext() for picture in report.pictures)
    assert shown in [row[1] for row in report.under["Typical rows"]]
    assert "<script" not in report.source + report.source._repr_html_()
    links = [x[name] for _, x in report.elements for name in ("src", "href") if name in x]
    assert all(link.startswith("data:") for link in links)
    assert not re.search(r"url\(|@import|https?:", report.source)


def test_directions_are_told_in_real_amounts(lib, no_plots):
    df = lib.frame(milk=[4, 8, 12, 0, 30, 60], bread=[3, 6, 9, 900, 600, 300])
    report = Report(df.kmeans.fit(df.columns, 2, metric="cosine"))
    assert "Proportionally more milk: mean 8 against 30" in report.headlines[1]
    assert "by their proportions" in report.text


def test_hours_have_their_mean_round_the_clock(lib, no_plots):
    report = Report(
        lib.frame(hour=[22, 23, 0, 9, 10, 11]).kmeans.fit("hour", 2, cyclic={"hour": 24})
    )
    assert report.headlines[1] == ["Mean hour, round its cycle: 23.0"]


def test_size_limits_are_explained(lib, no_plots):
    df = lib.frame(x=[1, 2, 3, 50])
    assert "sizes were limited" in Report(df.kmeans.fit("x", 2, sizes="equal")).text


def test_times_are_no_finer_than_a_reader_needs(lib, no_plots):
    seen = [datetime.datetime(2024, month, 1, 9, 30) for month in (1, 3)]
    df = lib.frame(seen=seen * 3, wait=[datetime.timedelta(minutes=each) for each in (5, 95)] * 3)
    report = Report(df.kmeans.fit(df.columns, 2))
    assert ["seen", "mean", "2024-01-31", "2024-01-01", "2024-03-01"] in report.rows
    assert ["wait", "mean", "50 minutes", "5 minutes", "95 minutes"] in report.rows
    assert report.headlines[0][0] == "Earlier mean seen: 2024-01-01 against 2024-03-01"


def test_times_at_the_ends_of_pythons_years(lib):
    spans = {
        "late": ["2020-01-01", "9999-12-31"],
        "early": ["0001-01-01", "2020-01-01"],
    }
    df = lib.frame({name: np.array(ends * 3, "M8[us]") for name, ends in spans.items()})
    for name in spans:
        for zone in ("Europe/Berlin", "America/New_York"):
            if lib is PANDAS:
                df[f"{name} {zone}"] = df[name].dt.tz_localize("UTC").dt.tz_convert(zone)
            else:
                zoned = df[name].dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
                df = df.with_columns(zoned.alias(f"{name} {zone}"))
    by_label = {row[0]: row[3:] for row in Report(df.kmeans.fit(df.columns, 2)).rows}
    assert {name: by_label[name] for name in spans} == spans
    assert set(df.columns) < set(by_label)
    on_date_axes = df.kmeans.fit(["late America/New_York", "early Europe/Berlin"], 2)
    assert len(Report(on_date_axes).pictures) == 2


def test_many_segments_take_several_tables(no_plots):
    report = Report(POLARS.frame(x=range(30)).kmeans.fit("x", 30, n_init=1))
    headers = [row[3:] for row in report.rows if row[:3] == ["", "", "All"]]
    assert [len(header) for header in headers] == [8, 8, 7, 7]
    assert [int(number) for header in headers for number in header] == list(range(1, 31))


@pytest.mark.parametrize("options", MIXED_OPTIONS[2:], ids=lambda x: " ".join(x["columns"]))
def test_every_kind_of_column(options):
    rows = {"missing": "impute", "weights": "w", "trim": 0.05, "n_init": 1}
    result = mixed_table(POLARS).kmeans.fit(k=3, **options, **rows)
    report = Report(result)
    assert [float(row[1]) for row in report.rows[1:4]] == values(result.summary(), "Size")
    assert "Set aside" in report.text
    assert not re.search(r"\bnan\b", report.text, re.IGNORECASE)


def test_groups_have_a_section_each_up_to_a_limit(lib, tmp_path, no_plots):
    df = lib.frame(x=np.arange(42), half=[1, 2] * 21, shop=np.arange(42) // 2)
    assert re.findall("half=.", Report(df.kmeans.fit("x", 1, by="half")).text) == [
        "half=1",
        "half=2",
    ]
    shops = df.kmeans.fit("x", 1, by="shop")
    assert "at most 20 groups" in refusal(shops.report, tmp_path / "all.html")
    assert re.findall(r"shop=\d", Report(shops, group=7).text) == ["shop=7"]


def test_refusals_leave_no_file(lib, tmp_path, monkeypatch):
    result, path = lib.points(blobs()).kmeans.fit(XY, 3), tmp_path / "report.html"
    assert "a folder that exists" in refusal(result.report, tmp_path / "nowhere" / "report.html")
    assert "at most 100 clusters" in refusal(
        lib.frame(x=range(101)).kmeans.fit("x", 101).report, path
    )
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        patch.setitem(sys.modules, "matplotlib.figure", None)
        assert "pip install matplotlib" in refusal(result.report, path)
    assert not path.exists()


def test_what_cannot_be_described_is_refused(lib, no_plots):
    result = lib.frame(x=[1, 2, 3], v=np.eye(3)).kmeans.fit("x", 1)
    assert "holds vectors" in refusal(result.report, columns="v")
    assert "'churn'" in refusal(result.report, columns="churn")
    assert "comes from this fit" in refusal(result.report, columns="Distance")
    assert 'pass title="Customers"' in refusal(result.report, title=["a"])
    assert "<h1>Customers</h1>" in result.report(title="Customers")


def page_of(result):
    result.report(buffer := io.BytesIO())
    return buffer.getvalue()


def test_an_open_file_or_a_buffer_gets_the_same_page(lib, tmp_path):
    result = lib.frame(x=[1, 2, 50]).kmeans.fit("x", 1).named({1: "\u6771 é"})
    report = Report(result)
    assert report.rows[1][0] == "1 \u6771 é"
    with (tmp_path / "text.html").open("w", encoding="cp1252") as file:
        result.report(file)
    assert (tmp_path / "text.html").read_text("utf-8") == page_of(result).decode() == report.source


def test_a_full_disk_leaves_the_old_page(lib, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("disk full")

    (path := tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        lib.frame(x=[1, 2, 50]).kmeans.fit("x", 1).report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_threads_get_one_page_and_never_see_other_settings(lib):
    def settings():
        return dict(dict.items(matplotlib.rcParams))  # its own items() would choose a back end

    result = lib.points(blobs(each=10)).kmeans.fit(XY, 3)
    with matplotlib.rc_context({"axes.facecolor": "ivory"}), ThreadPoolExecutor(2) as pool:
        before = settings()
        pages = [pool.submit(page_of, result) for _ in range(2)]
        while wait(pages, timeout=0.01).not_done:
            assert settings() == before
        assert settings() == before
    assert pages[0].result() == pages[1].result()
