"""Reading a report's page, and holding each number on it to a plain groupby."""

import base64
import operator
import re
from collections import defaultdict
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl

OPERATORS = {"over": operator.gt, "at most": operator.le}


class Report(HTMLParser):
    """A result's page, as its elements, its text, its tables' rows and its pictures."""

    def __init__(self, result, **options):
        super().__init__()
        self.elements, self.text, self.rows = [], "", []
        self.under = defaultdict(list)  # the rows under each heading
        self.heading, self.inside = "", None
        self.source = result.report(**options)
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
            self.under[self.heading].append(self.rows[-1])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.inside = "cell"
        if tag in ("h2", "h3"):
            self.inside = "heading"

    def handle_endtag(self, tag):
        if tag == "li":
            self.handle_data("\n")
        if tag in ("td", "th"):
            self.rows[-1][-1] = re.sub("\n+", "\n", self.rows[-1][-1].strip())
        if tag in ("td", "th", "h2", "h3"):
            self.inside = None

    def handle_data(self, data):
        self.text += data
        if self.inside == "cell":
            self.rows[-1][-1] += data
        if self.inside == "heading":
            self.heading = data

    @property
    def pictures(self):
        sources = [attributes["src"] for tag, attributes in self.elements if tag == "img"]
        prefix = "data:image/svg+xml;base64,"
        return [ElementTree.fromstring(base64.b64decode(x.removeprefix(prefix))) for x in sources]

    @property
    def headlines(self):
        """The lines about each segment."""
        return [row[-1].split("\n") for row in self.under["The segments"][1:]]

    @property
    def figures(self):
        """By label and statistic, the texts for all the rows and for each segment."""
        found, label = {}, None
        for first, statistic, overall, *texts in self.under["The segments side by side"]:
            label = first or label
            if statistic:
                found.setdefault((label, statistic), [overall]).extend(texts)
        return found


def assert_shows(text, number):
    """The text is the number, rounded where the text stops."""
    if text in ("<0.1%", ">99.9%"):
        assert 0 < min(number, 1 - number) < 0.001
        return
    digits = text.replace(",", "").rstrip("%")
    number *= 100 if text.endswith("%") else 1
    assert abs(float(digits) - number) <= 0.5001 * 10 ** -len(digits.partition(".")[2]), text


def assert_true_to(report, frame):
    """Every size, headline, figure, rule and typical row is what the labelled frame gives."""
    df = frame.to_pandas() if isinstance(frame, pl.DataFrame) else frame
    df = df[df["Cluster"].notna()]
    segments = dict(list(df.groupby("Cluster")))
    segment_rows = report.under["The segments"][1:]
    assert [int(row[0]) for row in segment_rows] == list(segments)
    for number, size, share, *_, lines in segment_rows:
        own, others = df[df["Cluster"] == int(number)], df[df["Cluster"] != int(number)]
        assert_shows(size, len(own))
        assert_shows(share, len(own) / len(df))
        for line in lines.split("\n"):
            _check_headline(line, own, others)
    for (label, statistic), (overall, *texts) in report.figures.items():
        if not statistic.startswith("centre"):
            assert_shows(overall, _figure(df, label, statistic))
        for (number, *_), text in zip(segment_rows, texts, strict=True):
            own = df[df["Cluster"] == int(number)]
            if len(own) < 3:
                assert text == ""
            else:
                assert_shows(text, _figure(own, label, statistic))
    for number, words, size, purity, coverage in report.under["Rules of thumb"][1:]:
        met = df[_meets(df, words)]
        hits = (met["Cluster"] == int(number)).sum()
        assert_shows(size, len(met))
        assert_shows(purity, hits / len(met))
        assert_shows(coverage, hits / len(segments[int(number)]))
    if typical := report.under["Typical rows"]:
        (_, name), *rows = typical
        nearest = (own.sort_values("Distance")[name] for own in segments.values() if len(own) > 2)
        expected = [text for texts in nearest for text in texts.unique()[:3]]
        assert [text for _, text in rows] == [" ".join(text.split()) for text in expected]


def _check_headline(line, own, others):
    if found := re.fullmatch(
        r"(Higher|Lower) (mean|share)(?: with)? (.+): (\S+) against (\S+)", line
    ):
        direction, statistic, label, *texts = found.groups()
        ours, theirs = (_figure(rows, label, statistic) for rows in (own, others))
        assert (ours > theirs) == (direction == "Higher")
        assert_shows(texts[0], ours)
        assert_shows(texts[1], theirs)
    elif found := re.fullmatch(
        r"Centre at (.+)°N (.+)°W; mean distance (.+) km, greatest (.+) km", line
    ):
        latitude, longitude = _centre(own)
        numbers = latitude, -longitude, own["Distance"].mean(), own["Distance"].max()
        for text, number in zip(found.groups(), numbers, strict=True):
            assert_shows(text, number)
    else:
        assert line.startswith("Rows such as") or not re.search(r"\d", line)


def _figure(df, label, statistic):
    if label == "Place":
        latitude, longitude = _centre(df)
        return {
            "centre's latitude": latitude,
            "centre's longitude": longitude,
            "mean km from centre": df["Distance"].mean(),
            "greatest km from centre": df["Distance"].max(),
        }[statistic]
    name, _, level = label.partition(" = ")
    column = df[name].dropna()
    if statistic == "share":
        return (column == (level or 1)).mean()
    return column.agg(statistic)


def _centre(df):
    """The latitude and longitude under the mean of the places, as points in space."""
    north, east = np.radians(df["latitude"]), np.radians(df["longitude"])
    x, y, z = np.mean(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1
    )
    return np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def _meets(df, words):
    """Which rows meet a rule on numbers, as a reader would take its words."""
    meets = pd.Series(True, df.index)
    for clause in words.split("\n"):
        name, phrase = clause.removeprefix("and ").split(" is ", 1)
        within = df[name].notna() & (phrase != "missing")
        for word, number in re.findall(r"(over|at most) (-?[\d,]*\.?\d+)", phrase):
            within &= OPERATORS[word](df[name], float(number.replace(",", "")))
        meets &= within | (df[name].isna() & phrase.endswith("missing"))
    return meets
