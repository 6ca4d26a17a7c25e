"""The checks in the schema. Each yields its breaches, and passes when there are none."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.features.levels import groups_of
from kmeans_frames.features.recipe import LARGEST, SMALLEST
from kmeans_frames.features.table import Coded
from kmeans_frames.validation.columns import Column, Need
from kmeans_frames.validation.findings import EXAMPLES, Topic
from kmeans_frames.validation.inspection import Inspection, Terms


class Breach(NamedTuple):
    topic: Topic
    rows: Array
    """(n,) Booleans."""
    examples: Sequence[Any] = ()


class Rule(NamedTuple):
    name: str
    says: str
    covers: Callable[[Need, Terms], bool]
    breaches: Callable[[Inspection], Iterator[Breach]]


def _types(inspection: Inspection) -> Iterator[Breach]:
    for column in inspection.columns:
        if column.holds == "text" and column.coded:
            yield from _text(column, column.coded)
        elif not _has_its_type(column):
            filled = np.ones(inspection.size, bool) if column.nulls is None else ~column.nulls
            yield Breach(_topic("type", column, (column.holds, column.time)), filled)
        elif _has_odd_lengths(column):
            # Which are odd is known only once every batch is seen, so the report keeps them all.
            yield Breach(_topic("length", column), _odd_lengths(column, inspection.size))


def _has_its_type(column: Column) -> bool:
    demand, _, form = column.need
    if form and column.is_empty:  # a library can only guess the type of nothing but nulls
        return column.values is not None
    if column.time:
        is_like = form is None or column.time.is_like(form.time)
        return is_like and column.time.kind in demand.times
    if form and form.time:
        return column.holds == "numbers" and column.bounds is None
    return column.holds in ("numbers", "levels") or (column.holds == "vectors" and demand.vectors)


def _has_odd_lengths(column: Column) -> bool:
    if column.values is None:
        return True
    form, numbers = column.need.form, column.numbers
    if form is None or numbers is None or column.is_empty or not numbers.shape[0]:
        return False
    return bool(numbers.shape[1] != form.width)


def _odd_lengths(column: Column, size: int) -> Array:
    lengths = np.ones(size, int) if column.lengths is None else column.lengths
    usual = np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax() + 1
    odd: Array = lengths != (column.need.form.width if column.need.form else usual)
    return odd if column.nulls is None else odd & ~column.nulls


def _text(column: Column, coded: Coded) -> Iterator[Breach]:
    texts = [isinstance(level, str) for level in coded.levels]
    yield _levels_breach(_topic("text", column), coded, texts)
    words = [isinstance(level, str) and not _is_plain_number(level) for level in coded.levels]
    if any(words):
        yield _levels_breach(_topic("words", column), coded, words)


def _is_plain_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _ranges(inspection: Inspection) -> Iterator[Breach]:
    for column in inspection.columns:
        demand, numbers, coded = column.need.demand, column.numbers, column.coded
        if demand.levels and numbers is not None and coded:
            unlisted = coded.codes[numbers[:, 0] == len(demand.levels)]
            if len(unlisted):
                chosen = np.bincount(unlisted, minlength=len(coded.levels)) > 0
                yield _levels_breach(_topic("unlisted", column), coded, chosen)
        elif numbers is not None and column.bounds:
            low, high = column.bounds
            if (low < demand.least).any() or (high > demand.most).any():
                yield from _out_of_range(column, numbers[:].astype(np.float64))


def _out_of_range(column: Column, numbers: Array) -> Iterator[Breach]:
    demand, infinite, beyond = column.need.demand, np.isinf(numbers), np.abs(numbers) > LARGEST
    outside = ((numbers < demand.least) | (numbers > demand.most)) & ~beyond
    for kind, cells in (("infinite", infinite), ("huge", beyond & ~infinite), ("range", outside)):
        if cells.any():
            examples = list(dict.fromkeys(numbers[cells][:EXAMPLES].tolist()))
            yield Breach(_topic(kind, column, column.holds), np.any(cells, axis=1), examples)


def _gaps(inspection: Inspection) -> Iterator[Breach]:
    for column in inspection.columns:
        if column.gaps is not None and not column.need.demand.nullable:
            gaps = column.gaps & ~inspection.mask(inspection.blank)
            if gaps.any():
                yield Breach(_topic("gap", column), gaps)


def _zeros(inspection: Inspection) -> Iterator[Breach]:
    table, names = inspection.table, inspection.terms.recipe.columns
    if not all(name in table.numeric for name in names):
        return
    for name in names:
        if table.size:
            zero = [
                (np.abs(block.numbers(name), dtype=np.float64) < SMALLEST).all(axis=1)
                for block in table.blocks(table.numeric[name].shape[1])
            ]
            table = table.take(np.flatnonzero(np.concatenate(zero)))
    if table.size:
        yield Breach(Topic("zero"), inspection.mask(table.rows))


def _unknown_groups(inspection: Inspection) -> Iterator[Breach]:
    groups, keys = inspection.terms.groups, inspection.keys
    if groups is None or len(keys) < len(inspection.terms.recipe.by):
        return
    found = groups_of(inspection.table, keys)
    if unknown := {key: x.positions() for key, x in found if groups.find(key) == len(groups.known)}:
        rows = inspection.mask(np.concatenate(list(unknown.values())))
        yield Breach(Topic("group", detail=len(unknown)), rows, list(unknown))


def _topic(kind: str, column: Column, detail: Any = None) -> Topic:
    return Topic(kind, column.name, column.need.role, detail)


def _levels_breach(topic: Topic, coded: Coded, chosen: Sequence[bool] | Array) -> Breach:
    examples = [coded.levels[code] for code in np.flatnonzero(chosen)[:EXAMPLES]]
    return Breach(topic, np.append(chosen, False)[coded.codes], examples)


def _is_any(need: Need, terms: Terms) -> bool:
    return True


def _is_ranged(need: Need, terms: Terms) -> bool:
    return need.demand.reads != "levels"


def _is_required(need: Need, terms: Terms) -> bool:
    return not need.demand.nullable


def _is_directed(need: Need, terms: Terms) -> bool:
    return need.role == "feature" and terms.recipe.metric == COSINE


def _is_known_key(need: Need, terms: Terms) -> bool:
    return need.role == "key" and terms.groups is not None and terms.recipe.missing != "skip"


RULES = (
    Rule("types", "values of the type and length that are clustered", _is_any, _types),
    Rule(
        "ranges",
        "finite values in their range, and ordinal levels in their list",
        _is_ranged,
        _ranges,
    ),
    Rule("gaps", "no gaps, unless the row has no value at all", _is_required, _gaps),
    Rule("directions", "no row of zeros", _is_directed, _zeros),
    Rule("groups", "only groups that the model has clusters for", _is_known_key, _unknown_groups),
)
