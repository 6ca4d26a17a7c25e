"""The code that error messages offer, in each library's own terms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kmeans_frames.encoding.recipe import Name


class Remedies(NamedTuple):
    library: str
    column: str
    assignment: str
    replacement: str
    expressions: Mapping[str, str]
    """Each is a template for a new value of the column, `x`."""
    statements: Mapping[str, str]

    def change(self, name: Name, how: str, **details: object) -> str:
        """A statement that replaces a column of `df`."""
        value = self.expressions[how].format(x=self.column.format(name), **details)
        return self.assignment.format(name=name, value=value)

    def parse(self, name: Name, replacements: Sequence[tuple[str, str]]) -> str:
        """A statement that turns text into numbers, after replacing these patterns."""
        cleaning = "".join(self.replacement.format(*pair) for pair in replacements)
        return self.change(name, "parse", cleaning=cleaning)


_COMMON = {"clip": "{x}.clip(0)", "divide": "{x} / {by}"}
_INFINITIES = '[float("inf"), float("-inf")]'

PANDAS = Remedies(
    library="pandas",
    column="df[{!r}]",
    assignment="df[{name!r}] = {value}",
    replacement='.str.replace(r"{}", "{}", regex=True)',
    expressions={
        **_COMMON,
        "parse": 'pd.to_numeric({x}.astype("str"){cleaning}, errors="coerce")',
        "days": '(pd.to_datetime({x}, utc=True) - pd.Timestamp(0, tz="UTC")).dt.days',
        "iso days": '(pd.to_datetime({x}.astype("str").str.strip().str[:10], format="%Y-%m-%d", '
        'errors="coerce") - pd.Timestamp(0)).dt.days',
        "seconds": "pd.to_timedelta({x}).dt.total_seconds()",
        "finite": "{x}.replace(" + _INFINITIES + ', float("nan"))',
        "tidy": '{x}.astype("str").str.strip().str.lower()',
    },
    statements={
        "separator": "df = pd.read_csv(path, sep={!r})",
        "title": "df = pd.read_csv(path, header={})",
        "title and separator": "df = pd.read_csv(path, header={}, sep={!r})",
        "repeated": "df = df.loc[:, ~df.columns.duplicated()]",
        "index": "df = df.reset_index()",
        "drop row": "df = df.iloc[pd.RangeIndex(len(df)) != {}]",
    },
)

DASK = PANDAS._replace(
    expressions={how: code.replace("pd.to_", "dd.to_") for how, code in PANDAS.expressions.items()},
    statements={how: code.replace("pd.", "dd.") for how, code in PANDAS.statements.items()},
)

POLARS = Remedies(
    library="polars",
    column="pl.col({!r})",
    assignment="df = df.with_columns({value})",
    replacement='.str.replace_all(r"{}", "{}")',
    expressions={
        **_COMMON,
        "parse": "{x}.cast(pl.String){cleaning}.cast(pl.Float64, strict=False)",
        "days": '{x}.dt.epoch("d")',
        "iso days": "{x}.cast(pl.String).str.strip_chars().str.head(10)"
        '.str.to_date("%Y-%m-%d", strict=False).dt.epoch("d")',
        "seconds": "{x}.dt.total_seconds()",
        "finite": "{x}.replace(" + _INFINITIES + ", None)",
        "tidy": "{x}.cast(pl.String).str.strip_chars().str.to_lowercase()",
    },
    statements={
        "separator": "df = pl.read_csv(path, separator={!r})",
        "title": "df = pl.read_csv(path, skip_rows={})",
        "title and separator": "df = pl.read_csv(path, skip_rows={}, separator={!r})",
        "drop row": "df = df.filter(pl.row_index() != {})",
    },
)
