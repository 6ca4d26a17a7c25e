"""What differs between engines, beyond the spelling that sqlglot translates."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, listed, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.model.sql.expressions import Sql, explained, identifier, literal, snippet

TimeSort = Literal["datetime", "instant", "duration"]

PLAIN_NAME = "[A-Za-z_][A-Za-z0-9_$]*"
# Spark puts a variable's value in the place of ${name}, even within quotes.
VARIABLE = "${"


@dataclass(frozen=True)
class Dialect:
    """An engine's limits, and snippets in its own SQL that read a value `x` of any type."""

    name: str
    number: str
    """A measurement, as a double."""
    level_as_number: str
    """The double that a level reads as, or null if it is no number."""
    is_text: str
    is_nan: str | None
    microseconds: dict[TimeSort, str]
    most_axes: int = 900
    """Most engines take expressions 1,000 deep, and a cost is one deeper for each of its terms."""
    most_columns: int = 2000
    most_characters: int = 10**8
    layout: Literal["exclude", "inline", "lateral", "json"] = "exclude"
    """How working columns are kept out of the result."""
    least: str = "LEAST"
    fold_case: Callable[[bytes], bytes] = bytes
    """What becomes of a table's name that is not quoted. Engines fold only ASCII, as bytes do."""
    time_text: str = "TRIM(CAST(x AS STRING))"
    """A time as text, where `is_text` holds of it."""
    is_case_sensitive: bool = False
    """Whether letter case tells two quoted names of columns apart."""

    def column(self, name: str, table: str | None = None) -> Sql:
        """Return a reference to a column of the user's table."""
        column = exp.column(identifier(self._as_stored(name)), table)
        if self.name == "spark" and VARIABLE in name:
            # A name has no escapes, but a string has.
            return exp.Anonymous(this="IDENTIFIER", expressions=[literal(column.sql(self.name))])
        return column

    def check_distinct(self, names: Iterable[Name]) -> None:
        """Raise if the engine would read two of these names as one column."""
        first_with: dict[str, Name] = {}
        for name in names:
            stored = self._as_stored(str(name))
            first = first_with.setdefault(
                stored if self.is_case_sensitive else stored.lower(), name
            )
            if first != name:
                problem = f"In {self.name}, {listed([first, name])} would be the same column."
                raise KMeansError(Fault(problem, "rename one of them, and fit again."))

    def write(self, tree: Sql, comments: bool = False, **options: Any) -> str:
        """Return the text to send to the engine. The options are those of sqlglot's generator."""
        text = tree.sql(self.name, comments=comments, **options)
        if self.name != "spark" or VARIABLE not in text:
            return text
        for name in tree.find_all(exp.Identifier):
            if VARIABLE in name.this:
                problem = f"Spark would read a variable in the name {quoted(name.this)}."
                raise KMeansError(Fault(problem, "pass a table and a prefix without one."))
        if comments:
            text += "\n/* A backslash after a dollar sign keeps Spark from reading a variable. */"
        return text.replace(VARIABLE, r"$\{")

    def read(self, text: str, value: Sql) -> Sql:
        """Return one of this dialect's snippets, applied to a value."""
        return snippet(text, self.name, x=value)

    def or_nan(self, is_null: Sql, *numbers: Sql) -> Sql:
        """Return whether there is a gap, which `predict` also takes a NaN for."""
        nans = [self.read(self.is_nan, number) for number in numbers] if self.is_nan else []
        return exp.or_(is_null, *nans, copy=False)

    def time(self, sort: TimeSort, value: Sql) -> Sql:
        """Return a time in microseconds, as a double: since 1970, unless it is a duration."""
        if sort not in self.microseconds:
            problem = f"The model has a column of {sort}s, which {self.name} has no type for."
            raise KMeansError(Fault(problem, "fit it on that column as a number of seconds."))
        ticks = snippet("CAST(x AS DOUBLE)", x=self.read(self.microseconds[sort], value))
        if sort == "duration":
            return ticks
        is_iso = f"NOT ({self.is_text}) OR {self.time_text} LIKE '____-__-__%'"
        text = _or_out_of_range(f"CASE WHEN {is_iso} THEN ticks END", self.time_text)
        return explained(
            snippet(text, self.name, x=value, ticks=ticks),
            "Text is a time only if it starts as 2007-11-16 does. A cast would guess at 16/11/07.",
        )

    def _as_stored(self, name: str) -> str:
        """Return a column's name. Snowflake stores a plain one in capitals, which clients hide."""
        if self.name == "snowflake" and re.fullmatch(PLAIN_NAME, name):
            return name.upper()
        return name


def _or_out_of_range(number: str, text: str) -> str:
    """Return a snippet that gives the number, or 1e300 if it is null and the text is not blank."""
    return f"""COALESCE({number}, CASE WHEN {text} <> '' THEN 1e300 END)
        -- Unreadable text becomes 1e300, which gets no cluster. A null would pass for a gap."""


def _level_as_number(text: str, cast: str) -> str:
    """Return a snippet that reads a level through text, so that a float32 gives its decimal."""
    return f"""CASE LOWER(TRIM({text})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {cast} END
        -- Levels and keys match by value in a column of any type, so 1, 1.0 and true are one."""


_FRACTION = "CASE SUBSTR(x, 20, 1) WHEN '.' THEN CAST(SUBSTR(x, 20) AS REAL) ELSE 0 END"
_SQLITE_TIME = f"""CASE WHEN x LIKE '____-__-__%'
    THEN ROUND((JULIANDAY(x) - 2440587.5) * 86400 - {_FRACTION}) * 1000000
        + ROUND({_FRACTION} * 1000000) END
    -- Microseconds since 1970. JULIANDAY rounds to the millisecond, so the fraction is read apart.
"""
# A cast alone would take any text for zero.
_SQLITE_NUMBER = "CASE WHEN TYPEOF(x) = 'integer' OR CAST(x AS REAL) = x THEN CAST(x AS REAL) END"
_NUMERAL = r"^\s*([-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[-+]?\d\d?)?|nan)\s*$"

DIALECTS = (
    Dialect(
        "duckdb",
        number="CAST(x AS DOUBLE)",
        level_as_number=_level_as_number("CAST(x AS TEXT)", "TRY_CAST(CAST(x AS TEXT) AS DOUBLE)"),
        is_text="REGEXP_MATCHES(TYPEOF(x), '^(VARCHAR|ENUM)')",
        is_nan="ISNAN(x)",
        microseconds={
            "datetime": "EPOCH_US(CAST(x AS TIMESTAMP))",
            "instant": "EPOCH_US(CAST(x AS TIMESTAMPTZ))",
            "duration": "EPOCH_US(x)",
        },
    ),
    Dialect(
        "postgres",
        number="""CASE PG_TYPEOF(x)::TEXT WHEN 'boolean' THEN x::TEXT::BOOLEAN::INT
            WHEN 'real' THEN x::TEXT::REAL ELSE x::TEXT::FLOAT8 END
            -- Only a cast to text takes every type. A real goes back to a real to keep its value.
        """,
        level_as_number=_level_as_number(
            "x::TEXT", f"CASE WHEN x::TEXT ~* '{_NUMERAL}' THEN x::TEXT::FLOAT8 END"
        ),
        is_text="TO_JSON(x)::TEXT LIKE '\"%'",
        is_nan="x = 'NaN'",
        microseconds={
            "datetime": "EXTRACT(EPOCH FROM x::TIMESTAMP) * 1000000",
            "instant": "EXTRACT(EPOCH FROM x::TIMESTAMPTZ) * 1000000",
            "duration": "EXTRACT(EPOCH FROM x) * 1000000",
        },
        most_columns=1600,
        layout="lateral",
        fold_case=bytes.lower,
        time_text="TRIM(TO_JSON(x)::TEXT, '\" ')",  # which is ISO under any DateStyle
        is_case_sensitive=True,
    ),
    Dialect(
        "sqlite",
        number=_or_out_of_range(_SQLITE_NUMBER, "TRIM(x)"),
        level_as_number=_level_as_number("x", _SQLITE_NUMBER),
        is_text="TYPEOF(x) = 'text'",
        is_nan=None,
        microseconds={"datetime": _SQLITE_TIME, "instant": _SQLITE_TIME},
        layout="json",
        least="MIN",
        time_text="TRIM(x)",
    ),
    Dialect(
        "bigquery",
        number="""CASE CAST(x AS STRING) WHEN 'true' THEN 1 WHEN 'false' THEN 0
            ELSE CAST(CAST(x AS STRING) AS FLOAT64) END
            -- Through text, since a Boolean cannot be cast to a float.""",
        level_as_number=_level_as_number(
            "CAST(x AS STRING)", "SAFE_CAST(CAST(x AS STRING) AS FLOAT64)"
        ),
        is_text="STARTS_WITH(TO_JSON_STRING(x), '\"')",
        is_nan="IS_NAN(x)",
        microseconds=dict.fromkeys(("datetime", "instant"), "UNIX_MICROS(CAST(x AS TIMESTAMP))"),
        most_characters=10**6,
    ),
    Dialect(
        "snowflake",
        number="""TO_DOUBLE(TO_VARIANT(x))
            -- Through a variant, since a Boolean cannot be cast to a float.""",
        level_as_number=_level_as_number("CAST(x AS TEXT)", "TRY_TO_DOUBLE(CAST(x AS TEXT))"),
        is_text="IS_VARCHAR(TO_VARIANT(x))",
        is_nan="x = 'NaN'",
        microseconds={
            "datetime": "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ))",
            "instant": "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_TZ))",
        },
        most_characters=10**6,
        fold_case=bytes.upper,
        is_case_sensitive=True,
    ),
    # Unlike CAST, TRY_CAST does the same with and without ANSI mode.
    Dialect(
        "spark",
        number=_or_out_of_range("TRY_CAST(x AS DOUBLE)", "TRIM(CAST(x AS STRING))"),
        level_as_number=_level_as_number(
            "CAST(x AS STRING)", "TRY_CAST(CAST(x AS STRING) AS DOUBLE)"
        ),
        is_text="TYPEOF(x) LIKE 'string%'",  # a collation may follow
        is_nan="ISNAN(x)",
        microseconds={
            "datetime": """
                UNIX_MICROS(CAST(CAST(TRY_CAST(x AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP))
                -- The Z keeps the time zone of the session from shifting a time that has none.""",
            "instant": "UNIX_MICROS(TRY_CAST(x AS TIMESTAMP))",
            "duration": "CAST(x - INTERVAL '0' SECOND AS DECIMAL(24, 6)) * 1000000"
            " -- Less no seconds, an interval in any unit is one in seconds.",
        },
        most_axes=300,  # at about twice that, its planner overflows Java's stack
        layout="inline",
    ),
)


def dialect_named(name: object) -> Dialect:
    """Return the dialect that a user names."""
    for dialect in DIALECTS:
        if dialect.name == str(name).lower().replace("postgresql", "postgres"):
            return dialect
    names = listed(dialect.name for dialect in DIALECTS)
    problem = f"dialect={quoted(name)} is not one of {names}."
    raise KMeansError(Fault(problem, "pass one of those."))
