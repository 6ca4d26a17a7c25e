"""Validation by pandera.

A column meets our demands exactly when its extremes do, so the schema is shown only those: that
takes the same time at any size. A frame that is plainly sound does not wait for pandera at all.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from polars.exceptions import ColumnNotFoundError

from kmeans_frames.encoding.recipe import LARGEST, Name
from kmeans_frames.errors import Fault, quoted
from kmeans_frames.frames.frame import Eager

NOT_NUMERIC, HAS_GAPS, OUT_OF_RANGE = "WRONG_DATATYPE", "SERIES_CONTAINS_NULLS", "DATAFRAME_CHECK"
LONGEST_MESSAGE = 300


class Demand(NamedTuple):
    nullable: bool
    least: float = -LARGEST


class Digest(NamedTuple):
    """All that the demands can see of a column."""

    low: float = 0.0
    high: float = 0.0
    has_gaps: bool = False
    numeric: bool = True


def absent_and_repeated(names: Sequence[Name], wanted: Sequence[Name]) -> tuple[bool, bool]:
    """Whether any wanted column is not there, and whether any is there twice."""
    counts = Counter(names)
    if all(counts[name] == 1 for name in wanted):
        return False, False
    import pandera.pandas as pa

    labels = {name: str(place) for place, name in enumerate(wanted)}
    header = pd.DataFrame(columns=[labels[name] for name in names if name in labels])
    columns = {label: pa.Column() for label in labels.values()}
    schema = pa.DataFrameSchema(columns, unique_column_names=True)
    reasons = {failure.reason_code.name for failure in _failures(schema, header)}
    return "COLUMN_NOT_IN_DATAFRAME" in reasons, "DUPLICATE_COLUMN_LABELS" in reasons


def breaches(columns: Sequence[tuple[Demand, Digest]]) -> list[tuple[int, str]]:
    """The position of each column that fails its demand, with the reason."""
    doubtful = {str(place): pair for place, pair in enumerate(columns) if not _plainly_meets(*pair)}
    if not doubtful:
        return []
    import pandera.pandas as pa

    rules, extremes = {}, {}
    for label, (demand, (low, high, has_gaps, numeric)) in doubtful.items():
        in_range = pa.Check.in_range(demand.least, LARGEST)
        rules[label] = pa.Column(float, in_range if numeric else None, nullable=demand.nullable)
        values = [low, high, np.nan if has_gaps else low]
        extremes[label] = pd.Series(values, dtype=float if numeric else "str")
    failures = _failures(pa.DataFrameSchema(rules), pd.DataFrame(extremes))
    return [(int(failure.schema.name), failure.reason_code.name) for failure in failures]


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
    for part in (schema, *schema.columns.values()):
        part.drop_invalid_rows = False  # no row leaves a fit, so they would pass unnoticed
    for failure in _failures(schema, frame.native):
        message = " ".join(str(failure).split())
        message = message[:LONGEST_MESSAGE] + "..." * (len(message) > LONGEST_MESSAGE)
        yield Fault(f"Your schema refuses the frame: {message}", "correct the data or the schema.")


def _plainly_meets(demand: Demand, digest: Digest) -> bool:
    in_range = demand.least <= digest.low and digest.high <= LARGEST
    return digest.numeric and in_range and (demand.nullable or not digest.has_gaps)


def _failures(schema: Any, frame: Any) -> list[Any]:
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    # Environment variables could otherwise switch the checks off.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
        except ColumnNotFoundError as error:  # from coercing an absent Polars column
            return [error]
    return []
