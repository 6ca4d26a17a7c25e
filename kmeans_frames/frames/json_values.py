"""Keys, levels and names to and from JSON. A type that JSON lacks is written as {type: text}."""

import math
import uuid
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np
import pandas as pd

MICROSECOND = timedelta(microseconds=1)

# How to write and read each type. Subclasses come before their base classes.
TYPES: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    pd.Timestamp: (pd.Timestamp.isoformat, pd.Timestamp),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    pd.Timedelta: (
        lambda span: [int(span.to_numpy().view(np.int64)), span.unit],
        lambda ticks: pd.Timedelta(np.timedelta64(*ticks)),
    ),
    timedelta: (lambda span: span // MICROSECOND, lambda count: count * MICROSECOND),
    Decimal: (str, Decimal),
    bytes: (bytes.hex, bytes.fromhex),
    uuid.UUID: (str, uuid.UUID),
    float: (str, float),
}
READERS = {kind.__name__: read for kind, (_, read) in TYPES.items()}


def to_json(value: Any) -> Any:
    """Return a record, or any part of one, in the types that JSON has."""
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        return tag | {name: to_json(part) for name, part in msgspec.structs.asdict(value).items()}
    if isinstance(value, tuple | list):
        return list(map(to_json, value))
    if isinstance(value, dict):
        return {str(key): to_json(part) for key, part in value.items()}
    for kind, (write, _) in TYPES.items():
        if isinstance(value, kind):
            return {kind.__name__: write(value)}
    return str(value)  # such as an interval: levels also match by their text


def from_json(value: Any) -> Any:
    """Return what `to_json` was given, with records as dicts, and lists as tuples, which hash."""
    if isinstance(value, list):
        return tuple(map(from_json, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and value.keys() <= READERS.keys():
        ((kind, written),) = value.items()
        return READERS[kind](written)
    return {name: from_json(part) for name, part in value.items()}


def null_as_none(value: Any) -> Any:
    """Return None for a null key, which a frame may show as NaN, NaT or NA."""
    return None if pd.isna(value) is True else value
