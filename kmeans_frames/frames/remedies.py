"""The code that error messages offer as fixes, for each library.

Each fix raises on a value that it cannot convert, rather than turn it into a gap.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from kmeans_frames.features.recipe import Name

Library = Literal["pandas", "polars"]


class Remedies(NamedTuple):
    """One library's templates for the code of fixes."""

    library: Library
    column: Callable[[Name], str]
    """Returns the code that refers to a column of `df`."""
    assignment: str
    expressions: Mapping[str, str]
    """Each is a template for a new value of the column, `x`."""
    statements: Mapping[str, str]
    reader_options: str
    """How to tell `read_csv` the way that numbers and gaps are written."""
    date_format: str = "%d/%m/%Y"
    """The pattern of 31/12/2024."""

    def change(self, name: Name, how: str) -> str:
        """Return a statement that replaces a column of `df`."""
        value = self.expressions[how].format(x=self.column(name))
        return self.assignment.format(name=name, value=value)


def _polars_column(name: Name) -> str:
    is_pattern = re.fullmatch(r"\*|\^.*\$", str(name), re.DOTALL)
    return f"pl.selectors.by_name({name!r}).as_expr()" if is_pattern else f"pl.col({name!r})"


def spark_name(name: Name) -> str:
    """Return a name as Spark takes it: in backticks, if a dot might stand for a field."""
    text = str(name)
    return text if text.isidentifier() else "`{}`".format(text.replace("`", "``"))


_INFINITIES = '[float("inf"), float("-inf")]'

PANDAS = Remedies(
    library="pandas",
    column="df[{!r}]".format,
    assignment="df[{name!r}] = {value}",
    expressions={
        "parse": 'pd.to_numeric({x}.astype("string").str.strip())',  # astype reads 1_2 as 12
        "declare": '{x}.astype("category")',
        "dates": "pd.to_datetime({x}, format=date_format)",
        "datetimes": "pd.to_datetime({x}, format=date_format)",
        "finite": "{x}.replace(" + _INFINITIES + ', float("nan"))',
        "periods": "{x}.dt.to_timestamp()",
        "times of day": 'pd.to_timedelta({x}.astype("string")).dt.total_seconds() / 3600',
    },
    statements={
        "separator": "df = pd.read_csv(path, sep={!r})",
        "title": "df = pd.read_csv(path, header={})",
        "title and separator": "df = pd.read_csv(path, header={}, sep={!r})",
        "index": "df = df.reset_index()",
        "drop row": "df = df.iloc[pd.RangeIndex(len(df)) != {}]",
    },
    reader_options=(
        'thousands="," for 1,000, decimal="," for 0,5, or na_values= for words that mark a gap'
    ),
)

DASK = PANDAS._replace(
    expressions={how: code.replace("pd.", "dd.") for how, code in PANDAS.expressions.items()},
    statements={
        **{how: code.replace("pd.", "dd.") for how, code in PANDAS.statements.items()},
        "keep objects": 'dask.config.set({"dataframe.convert-string": False})',
    },
)

POLARS = Remedies(
    library="polars",
    column=_polars_column,
    assignment="df = df.with_columns({value})",
    expressions={
        "parse": '{x}.cast(pl.String).str.strip_chars().replace("", None).cast(pl.Float64)',
        "declare": "{x}.cast(pl.Categorical)",
        "dates": "{x}.cast(pl.String).str.to_date(date_format)",
        "datetimes": "{x}.cast(pl.String).str.to_datetime(date_format)",
        "finite": "{x}.replace(" + _INFINITIES + ", None)",
        "times of day": "{x}.cast(pl.Int64) / 3.6e12",
    },
    statements={
        "separator": "df = pl.read_csv(path, separator={!r})",
        "title": "df = pl.read_csv(path, skip_rows={})",
        "title and separator": "df = pl.read_csv(path, skip_rows={}, separator={!r})",
        "drop row": "df = df.filter(pl.row_index() != {})",
    },
    reader_options=(
        "decimal_comma=True for 0,5 but not for 1,000, or null_values= for words that mark a gap"
    ),
)

SPARK = Remedies(
    library="polars",  # in which its batches are read
    column=lambda name: f"F.col({spark_name(name)!r})",
    assignment="df = df.withColumn({name!r}, {value})",
    expressions={
        "parse": 'F.nullif(F.trim({x}), F.lit("")).cast("double")',
        "dates": "F.to_date({x}, date_format)",
        "datetimes": "F.to_timestamp({x}, date_format)",
        "finite": 'F.when(F.abs({x}) != float("inf"), {x})',
        "times of day": "F.hour({x}) + F.minute({x}) / 60 + F.second({x}) / 3600",
        "MLlib vectors": "F.when({x}.isNotNull(), vector_to_array({x}))",
    },
    statements={
        "separator": "df = spark.read.csv(path, sep={!r}, header=True, inferSchema=True)",
    },
    reader_options="nullValue= for a word that marks a gap",
    date_format="dd/MM/yyyy",
)
