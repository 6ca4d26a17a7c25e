"""Statistics of columns. They are exact, and so the same in any row order and from any source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.features import sums
from kmeans_frames.features.column_stats import Answer, ColumnStats, Question, Wanted
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table, Tables

Split = Callable[[Table], Iterable[tuple[int, Table]]]
"""Gives each cluster that a table's rows are in, with those rows."""


class Survey(NamedTuple):
    rows: int
    stats: dict[Name, ColumnStats]
    levels: dict[Name, Counter[Any]]
    """The weight of each level of each categorical column."""

    @classmethod
    def of(
        cls, rows: Tables, wanted: Mapping[Name, Wanted], look: "Look | None" = None
    ) -> "Survey":
        """Survey the wanted columns, numeric or categorical as the rows have them.

        A first `look` at streamed rows, if one has been taken, saves a pass.
        """
        if not isinstance(rows, Table):
            looks = {0: look or rows.fold(partial(Look.first, wanted), Look.merged)}
            return _completed(rows, wanted, _whole, looks)[0]
        columns = {
            name: ColumnStats.held(rows, name, wish)
            for name, wish in wanted.items()
            if name not in rows.categorical
        }
        levels = {name: _weigh_levels(rows, name) for name in wanted if name not in columns}
        return cls(rows.size, columns, _rounded(levels))


def survey_clusters(rows: Tables, wanted: Mapping[Name, Wanted], split: Split) -> dict[int, Survey]:
    """A survey of each cluster that has rows. They share their passes over a stream."""
    if isinstance(rows, Table):
        return {cluster: Survey.of(members, wanted) for cluster, members in split(rows)}
    looks = rows.fold(partial(_first_looks, wanted, split), _merge_looks)
    return _completed(rows, wanted, split, looks)


class Look(NamedTuple):
    """What one pass has found in some streamed rows."""

    rows: int
    answers: dict[Name, Answer]
    levels: dict[Name, Counter[Any]]

    @classmethod
    def first(cls, wanted: Mapping[Name, Wanted], table: Table) -> Self:
        return cls.of({name: Question(wish) for name, wish in wanted.items()}, table)

    @classmethod
    def of(cls, questions: Mapping[Name, Question], table: Table) -> Self:
        look = cls(table.size, {}, {})
        for name, question in questions.items():
            if name in table.categorical:
                look.levels[name] = _weigh_levels(table, name)
            else:
                look.answers[name] = Answer.of(question, name, table)
        return look

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        _, answers, levels = parts[0]
        return cls(
            sum(part.rows for part in parts),
            {name: Answer.merged([part.answers[name] for part in parts]) for name in answers},
            {name: sum((part.levels[name] for part in parts), Counter()) for name in levels},
        )


def _completed(
    rows: Tables, wanted: Mapping[Name, Wanted], split: Split, looks: dict[int, Look]
) -> dict[int, Survey]:
    """Pass over the rows again for as long as an answer leaves something to ask."""
    asked = {
        cluster: {name: Question(wanted[name]) for name in look.answers}
        for cluster, look in looks.items()
    }
    while asked := {
        cluster: follow_ups
        for cluster, questions in asked.items()
        if (follow_ups := _follow_ups(looks[cluster], questions))
    }:
        for cluster, later in rows.fold(partial(_later_looks, asked, split), _merge_looks).items():
            answers = looks[cluster].answers
            answers.update({x: answers[x].improved_by(later.answers[x]) for x in later.answers})
    return {
        cluster: Survey(size, {x: answers[x].stats(wanted[x]) for x in answers}, _rounded(levels))
        for cluster, (size, answers, levels) in looks.items()
    }


def _follow_ups(look: Look, questions: Mapping[Name, Question]) -> dict[Name, Question]:
    follow_ups = {name: look.answers[name].follow_up(each) for name, each in questions.items()}
    return {name: question for name, question in follow_ups.items() if question}


def _whole(table: Table) -> list[tuple[int, Table]]:
    return [(0, table)]


def _first_looks(wanted: Mapping[Name, Wanted], split: Split, table: Table) -> dict[int, Look]:
    return {cluster: Look.first(wanted, members) for cluster, members in split(table)}


def _later_looks(
    asked: Mapping[int, Mapping[Name, Question]], split: Split, table: Table
) -> dict[int, Look]:
    return {x: Look.of(asked[x], members) for x, members in split(table) if x in asked}


def _merge_looks(parts: list[dict[int, Look]]) -> dict[int, Look]:
    by_cluster = defaultdict(list)
    for looks in parts:
        for cluster, look in looks.items():
            by_cluster[cluster].append(look)
    return {cluster: Look.merged(by_cluster[cluster]) for cluster in sorted(by_cluster)}


def _weigh_levels(table: Table, name: Name) -> Counter[Any]:
    """Exact weights: whole numbers or fractions."""
    (codes, levels), weights = table.coded(name), table.weights
    masses: Counter[Any] = Counter()
    for piece in [None] if weights is None else sums.pieces(weights):
        totals = np.bincount(codes - GAP, piece)[1:]
        for code in np.flatnonzero(totals).tolist():
            total: Any = int(totals[code]) if piece is None else Fraction(totals[code])
            masses[levels[code]] += total
    return masses


def _rounded(levels: Mapping[Name, Counter[Any]]) -> dict[Name, Counter[Any]]:
    return {
        name: Counter({level: float(mass) for level, mass in masses.items()})
        for name, masses in levels.items()
    }
