"""What differs between engines, beyond the spelling that sqlglot translates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, listed, quoted
from kmeans_frames.model.sql.expressions import Sql, case, literal, snippet

TimeSort = Literal["datetime", "instant", "duration"]


@dataclass(frozen=True)
class Dialect:
    """An engine's limits, and snippets in its own SQL that read a value `x` of any type."""

    name: str
    number: str
    """A measurement, as a double."""
    code: str
    """The double that a level reads as, or null if it is no number."""
    is_text: str
    is_nan: str | None
    microseconds: dict[TimeSort, str]
    most_columns: int
    layout: Literal["exclude", "lateral", "json"] = "exclude"
    """How working columns are kept out of the result."""
    least: str = "LEAST"
    fold_case: Callable[[bytes], bytes] = bytes
    """What becomes of the letters of a name that is not quoted."""
    most_characters: int = 10**8
    time_text: str = "TRIM(CAST(x AS STRING))"
    """A time as text, where `is_text` holds of it."""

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
        # A cast would guess at 16/11/07, so such text is given a value which no check passes.
        is_iso = self.read(f"NOT ({self.is_text}) OR {self.time_text} LIKE '____-__-__%'", value)
        is_other = self.read(f"{self.time_text} <> ''", value)
        return case(None, [(is_iso, ticks), (is_other, literal(1e300))])


def _code(text: str, cast: str) -> str:
    """Return a `code` snippet. It reads text, so that a float32 gives the decimal it came from."""
    return f"CASE LOWER(TRIM({text})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {cast} END"


# SQLite's own functions round to the millisecond, so the digits after the point are read apart.
_FRACTION = "CASE SUBSTR(x, 20, 1) WHEN '.' THEN CAST(SUBSTR(x, 20) AS REAL) ELSE 0 END"
_SQLITE_TIME = f"""CASE WHEN x LIKE '____-__-__%' AND JULIANDAY(x) IS NOT NULL
    THEN ROUND((JULIANDAY(x) - 2440587.5) * 86400 - {_FRACTION}) * 1000000
        + ROUND({_FRACTION} * 1000000)
    WHEN TRIM(x) <> '' THEN 1e300 END"""
_IS_NUMBER = "TYPEOF(x) = 'integer' OR CAST(x AS REAL) = x"
_NUMERAL = r"^\s*([-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[-+]?\d\d?)?|nan)\s*$"

DIALECTS = (
    Dialect(
        "duckdb",
        number="CAST(x AS DOUBLE)",
        code=_code("CAST(x AS TEXT)", "TRY_CAST(CAST(x AS TEXT) AS DOUBLE)"),
        is_text="REGEXP_MATCHES(TYPEOF(x), '^(VARCHAR|ENUM)')",
        is_nan="ISNAN(x)",
        microseconds={
            "datetime": "EPOCH_US(CAST(x AS TIMESTAMP))",
            "instant": "EPOCH_US(CAST(x AS TIMESTAMPTZ))",
            "duration": "EPOCH_US(x)",
        },
        most_columns=2000,
    ),
    Dialect(
        "postgres",
        # No cast of one step takes a Boolean, and text would not keep a real's own digits.
        number="""CASE PG_TYPEOF(x)::TEXT WHEN 'boolean' THEN x::TEXT::BOOLEAN::INT
            WHEN 'real' THEN x::TEXT::REAL ELSE x::TEXT::FLOAT8 END""",
        code=_code("x::TEXT", f"CASE WHEN x::TEXT ~* '{_NUMERAL}' THEN x::TEXT::FLOAT8 END"),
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
    ),
    Dialect(
        "sqlite",
        # A cast would take any text for zero, so that is given a value which no check passes.
        number=f"CASE WHEN {_IS_NUMBER} THEN CAST(x AS REAL) WHEN TRIM(x) <> '' THEN 1e300 END",
        code=_code("x", f"CASE WHEN {_IS_NUMBER} THEN CAST(x AS REAL) END"),
        is_text="TYPEOF(x) = 'text'",
        is_nan=None,
        microseconds={"datetime": _SQLITE_TIME, "instant": _SQLITE_TIME},
        most_columns=2000,
        layout="json",
        least="MIN",
        time_text="TRIM(x)",
    ),
    Dialect(
        "bigquery",
        number="CASE CAST(x AS STRING) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
        "ELSE CAST(CAST(x AS STRING) AS FLOAT64) END",
        code=_code("CAST(x AS STRING)", "SAFE_CAST(CAST(x AS STRING) AS FLOAT64)"),
        is_text="STARTS_WITH(TO_JSON_STRING(x), '\"')",
        is_nan="IS_NAN(x)",
        microseconds=dict.fromkeys(("datetime", "instant"), "UNIX_MICROS(CAST(x AS TIMESTAMP))"),
        most_columns=2000,
        most_characters=10**6,
    ),
    Dialect(
        "snowflake",
        number="CAST(x AS DOUBLE)",
        code=_code("CAST(x AS TEXT)", "TRY_TO_DOUBLE(CAST(x AS TEXT))"),
        is_text="IS_VARCHAR(TO_VARIANT(x))",
        is_nan="x = 'NaN'",
        microseconds={
            "datetime": "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ))",
            "instant": "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_TZ))",
        },
        fold_case=bytes.upper,
        most_columns=2000,
        most_characters=10**6,
    ),
    Dialect(
        "spark",
        number="CAST(x AS DOUBLE)",
        code=_code("CAST(x AS STRING)", "TRY_CAST(CAST(x AS STRING) AS DOUBLE)"),
        is_text="TYPEOF(x) = 'string'",
        is_nan="ISNAN(x)",
        microseconds={
            "datetime": "UNIX_MICROS(CAST(CAST(CAST(x AS TIMESTAMP_NTZ) AS STRING) || 'Z' "
            "AS TIMESTAMP))",
            "instant": "UNIX_MICROS(CAST(x AS TIMESTAMP))",
        },
        most_columns=2000,
    ),
)


def dialect_named(name: object) -> Dialect:
    for dialect in DIALECTS:
        if dialect.name == str(name).lower().replace("postgresql", "postgres"):
            return dialect
    names = listed(dialect.name for dialect in DIALECTS)
    problem = f"dialect={quoted(name)} is not one of {names}."
    raise KMeansError(Fault(problem, "pass one of those."))
