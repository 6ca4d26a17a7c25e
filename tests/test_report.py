"""The report."""

import base64
import datetime
import io
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from tests.helpers import MIXED_OPTIONS, PANDAS, POLARS, XY, blobs, mixed_table, refusal, values


class Report(HTMLParser):
    """A written page, as its elements, its text, its tables' rows and its pictures."""

    def __init__(self, result, folder, **options):
        super().__init__()
        self.elements, self.text, self.rows, self.in_cell = [], "", [], False
        result.report(folder / "report.html", **options)
        self.source = (folder / "report.html").read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data

    @property
    def pictures(self):
        sources = [attributes["src"] for tag, attributes in self.elements if tag == "img"]
        prefix = "data:image/svg+xml;base64,"
        return [ElementTree.fromstring(base64.b64decode(x.removeprefix(prefix))) for x in sources]


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setattr("kmeans_frames.results.report.STABILITY_RUNS", 2)


def test_it_says_what_the_tables_do(lib, tmp_path):
    df = lib.frame(spend=[10, 20, 30, 1500], area=list("aabb"))
    result = df.kmeans.fit(df.columns, 2, categorical="area").named({2: "Big"})
    figures = pyplot.get_fignums()
    report = Report(result, tmp_path)
    assert report.rows[2][:3] == ["2 Big", "1", "25%"]
    assert report.rows[2][-1].startswith("Higher spend: 1,500 against 390")
    assert report.rows[3:6] == [
        ["", "All", "1", "2 Big"],
        ["spend", "390", "20", "1,500"],
        ["area = a", "50%", "67%", "0%"],
    ]
    assert ["2 Big", values(result.rules(), "Rule")[1], "1", "100%", "100%"] in report.rows
    first, second = values(result.stability(2), "Stability")
    assert second is None  # neither run drew its one row
    assert [row[:2] for row in report.rows[-2:]] == [["1", f"{first:.2f}"], ["2 Big", ""]]
    assert len(report.pictures) == 2
    assert "sizes were limited" not in report.text
    assert pyplot.get_fignums() == figures


def test_users_text_stays_text_and_nothing_is_fetched(lib, tmp_path):
    text = "<script>\"'&$\\x{$ \x01 \u6771"
    df = lib.frame({text: [1, 2, 50, 51], "kind": [text, text, "b", "b"], "shop": [text] * 4})
    result = df.kmeans.fit([text, "kind"], 2, categorical="kind", by="shop").named({1: text})
    report, shown = Report(result, tmp_path), text.replace("\x01", r"\x01")
    assert report.rows[1][0] == f"1 {shown}"
    assert all(f"1 {shown} (2)" in picture.itertext() for picture in report.pictures)
    assert "<script" not in report.source
    links = [x[name] for _, x in report.elements for name in ("src", "href") if name in x]
    assert all(link.startswith("data:") for link in links)
    assert not re.search(r"url\(|@import|https?:", report.source)


def test_a_log_scale_column_shows_typical_values(lib, tmp_path):
    report = Report(lib.frame(x=[0, 99, 9999, 9999]).kmeans.fit("x", 2, scale="log"), tmp_path)
    assert ["x*", "315", "9", "9,999"] in report.rows


def test_directions_are_shown_at_unit_length(lib, tmp_path):
    df = lib.frame(milk=[4, 8, 0], bread=[3, 6, 900], tea=[0, 0, 1200])
    report = Report(df.kmeans.fit(df.columns, 2, metric="cosine"), tmp_path)
    assert ["milk", "0.53", "0.00", "0.80"] in report.rows
    assert ["tea", "0.27", "0.80", "0.00"] in report.rows
    assert "by their proportions" in report.text


def test_size_limits_are_explained(lib, tmp_path):
    df = lib.frame(x=[1, 2, 3, 50])
    assert "sizes were limited" in Report(df.kmeans.fit("x", 2, sizes="equal"), tmp_path).text


def test_times_are_no_finer_than_a_reader_needs(lib, tmp_path):
    seen = [datetime.datetime(2024, month, 1, 9, 30) for month in (1, 3)]
    df = lib.frame(seen=seen, wait=[datetime.timedelta(minutes=each) for each in (5, 95)])
    rows = Report(df.kmeans.fit(df.columns, 2), tmp_path).rows
    assert ["seen", "2024-01-31", "2024-01-01", "2024-03-01"] in rows
    assert ["wait", "50 minutes", "5 minutes", "95 minutes"] in rows


def test_times_at_the_ends_of_pythons_years(lib, tmp_path):
    spans = {
        "late": ["2020-01-01", "9999-12-31"],
        "early": ["0001-01-01", "2020-01-01"],
    }
    df = lib.frame({name: np.array(ends, "M8[us]") for name, ends in spans.items()})
    for name in spans:
        for zone in ("Europe/Berlin", "America/New_York"):
            if lib is PANDAS:
                df[f"{name} {zone}"] = df[name].dt.tz_localize("UTC").dt.tz_convert(zone)
            else:
                zoned = df[name].dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
                df = df.with_columns(zoned.alias(f"{name} {zone}"))
    by_label = {row[0]: row[2:] for row in Report(df.kmeans.fit(df.columns, 2), tmp_path).rows}
    assert {name: by_label[name] for name in spans} == spans
    assert set(df.columns) < set(by_label)
    on_date_axes = df.kmeans.fit(["late America/New_York", "early Europe/Berlin"], 2)
    assert len(Report(on_date_axes, tmp_path).pictures) == 2


def test_many_segments_take_several_tables(tmp_path):
    report = Report(POLARS.frame(x=range(30)).kmeans.fit("x", 30, n_init=1), tmp_path)
    headers = [row[2:] for row in report.rows if row[:2] == ["", "All"]]
    assert [len(header) for header in headers] == [8, 8, 7, 7]
    assert [int(number) for header in headers for number in header] == list(range(1, 31))


@pytest.mark.parametrize("options", MIXED_OPTIONS[2:], ids=lambda x: " ".join(x["columns"]))
def test_every_kind_of_column(options, tmp_path):
    rows = {"missing": "impute", "weights": "w", "trim": 0.05, "n_init": 1}
    result = mixed_table(POLARS).kmeans.fit(k=3, **options, **rows)
    report = Report(result, tmp_path)
    assert [float(row[1]) for row in report.rows[1:4]] == values(result.summary(), "Size")
    assert "Set aside" in report.text
    assert not re.search(r"\bnan\b", report.text, re.IGNORECASE)


def test_groups_have_a_section_each_up_to_a_limit(lib, tmp_path):
    df = lib.frame(x=np.arange(42), half=[1, 2] * 21, shop=np.arange(42) // 2)
    assert re.findall("half=.", Report(df.kmeans.fit("x", 1, by="half"), tmp_path).text) == [
        "half=1",
        "half=2",
    ]
    shops = df.kmeans.fit("x", 1, by="shop")
    assert "at most 20 groups" in refusal(shops.report, tmp_path / "all.html")
    assert re.findall(r"shop=\d", Report(shops, tmp_path, group=7).text) == ["shop=7"]


def test_refusals_leave_no_file(lib, tmp_path, monkeypatch):
    result, path = lib.points(blobs()).kmeans.fit(XY, 3), tmp_path / "report.html"
    assert "a folder that exists" in refusal(result.report, tmp_path / "nowhere" / "report.html")
    assert "at most 100 clusters" in refusal(
        lib.frame(x=range(101)).kmeans.fit("x", 101).report, path
    )
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        assert "pip install matplotlib" in refusal(result.report, path)
    assert not path.exists()


def page_of(result):
    result.report(buffer := io.BytesIO())
    return buffer.getvalue()


def test_an_open_file_or_a_buffer_gets_the_same_page(lib, tmp_path):
    result = lib.frame(x=[1, 2, 50]).kmeans.fit("x", 1).named({1: "\u6771 é"})
    report = Report(result, tmp_path)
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
