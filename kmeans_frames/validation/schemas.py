"""The pandera schema of a call, for either library.

Each check spans all the columns that it concerns: a blank row can be told no other way, and pandera
spends up to half a millisecond on a check. It is imported only when a frame is first checked.
"""

import copy
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from polars.exceptions import PolarsError

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import Eager
from kmeans_frames.frames.remedies import Library
from kmeans_frames.validation.inspection import Inspection, Terms
from kmeans_frames.validation.rules import RULES, Rule

LONGEST_MESSAGE = 300

Judge = Callable[[Rule, Any], Any]
"""The outcome of a rule on the data that pandera hands to its check."""
Respelt = Callable[[list[Name]], Terms]
"""The terms for a frame with these columns, in its own spelling."""


def public_schema(terms: Terms, respelt: Respelt, library: Library) -> Any:
    """A call's checks, for a user's whole frame, whose header they must first look at.

    Its `Column`s only list the names: they would match exactly, which `predict` does not.
    """
    pa = importlib.import_module(f"pandera.{library}")
    says = f"one column for each of {listed(_names(terms))}"
    header = pa.Check(partial(_has_columns, respelt), name="columns", error=says)
    checks = _checks(pa, terms, partial(_passing, respelt))
    names = _names(terms) if library == "pandas" else map(str, _names(terms))
    columns = {name: pa.Column(nullable=True, required=False) for name in names}
    schema = pa.DataFrameSchema(columns, [header, *checks], name="kmeans_frames")
    for column in schema.columns.values():
        column.regex = False  # whatever its name looks like
    return schema


def validate(
    terms: Terms, frame: Eager, excused: Callable[[Array], Array] | None
) -> tuple[Inspection, list[Rule]]:
    """Run the schema on the frame's columns. Return what its checks read, and those that failed."""
    present, library = set(frame.names), frame.remedies.library
    terms = terms._replace(needs=[need for need in terms.needs if need.name in present])
    read: list[Inspection] = []

    def passes(rule: Rule, data: Any) -> bool:
        if not read:
            read.append(Inspection(terms, _frame_of(data), excused))
        return not any(rule.breaches(read[0]))

    pa = importlib.import_module(f"pandera.{library}")
    schema = pa.DataFrameSchema(checks=_checks(pa, terms, passes))
    columns = frame.select(_names(terms)).native
    # As a LazyFrame, or in place, the columns are not copied.
    failures = _failures(schema, columns.lazy() if library == "polars" else columns, in_place=True)
    failed = {getattr(failure.check, "name", None) for failure in failures}
    # With no column there is no check; and pandera would hide an error in reading them.
    inspection = read.pop() if read else Inspection(terms, frame, excused)
    return inspection, [rule for rule in RULES if rule.name in failed]


def own_schema_faults(schema: Any, frame: Eager) -> Iterator[Fault]:
    """What the user's own schema finds."""
    library = frame.remedies.library
    schema = schema.to_schema() if hasattr(schema, "to_schema") else schema
    homes = [kind.__module__ for kind in type(schema).__mro__]
    if f"pandera.api.{library}.container" not in homes:
        problem = f"schema= needs a pandera schema for {library} frames, not {quoted(schema)}."
        yield Fault(problem, f"build it with pandera.{library}.DataFrameSchema.")
        return
    schema = copy.deepcopy(schema)
    levels = getattr(schema.index, "indexes", ())
    for part in (schema, *schema.columns.values(), schema.index, *levels):
        if part is not None:
            part.drop_invalid_rows = False  # no row leaves a fit, so they would pass unnoticed
    try:
        failures = _failures(schema, frame.native)
    except PolarsError as error:  # as from coercing an absent column
        failures = [error]
    for failure in failures:
        message = " ".join(str(failure).split())
        message = message[:LONGEST_MESSAGE] + "..." * (len(message) > LONGEST_MESSAGE)
        yield Fault(f"Your schema refuses the frame: {message}", "correct the data or the schema.")


def _names(terms: Terms) -> list[Name]:
    return list(dict.fromkeys(need.name for need in terms.needs))


def _checks(pa: ModuleType, terms: Terms, judge: Judge) -> list[Any]:
    return [
        pa.Check(
            partial(judge, rule),
            name=rule.name,
            error=f"{rule.says}, in {listed(names)}",
            ignore_na=False,
        )
        for rule in RULES
        if (names := dict.fromkeys(need.name for need in terms.needs if rule.covers(need, terms)))
    ]


def _frame_of(data: Any) -> Eager:
    is_pandas = isinstance(data, pd.DataFrame)
    return adapt(data if is_pandas else data.lazyframe.collect(engine="in-memory")).template


def _has_columns(respelt: Respelt, data: Any) -> bool:
    present = _frame_of(data).names
    return all(present.count(name) == 1 for name in _names(respelt(present)))


def _passing(respelt: Respelt, rule: Rule, data: Any) -> Any:
    """True, or else which rows pass, in the form that pandera takes for the library."""
    frame = _frame_of(data)
    breaches = [breach.rows for breach in rule.breaches(Inspection(respelt(frame.names), frame))]
    if not breaches:
        return True
    if (passes := ~np.logical_or.reduce(breaches)).all():
        return False  # the type is at fault, in a column with no value
    is_pandas = isinstance(data, pd.DataFrame)
    return pd.Series(passes, data.index) if is_pandas else pl.LazyFrame({"passes": passes})


def _failures(schema: Any, frame: Any, in_place: bool = False) -> list[Any]:
    from pandera.config import CONFIG, ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    # The other back ends never copy, and warn of the option.
    in_place &= isinstance(frame, pd.DataFrame) and not CONFIG.use_narwhals_backend
    # Environment variables could otherwise switch the checks off.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True, inplace=in_place)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
    return []
