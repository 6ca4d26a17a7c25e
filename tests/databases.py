"""Real SQL engines, each with a table made from lists of Python values."""

import datetime as dt
import os
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    np.float32: "REAL",
    Decimal: "DECIMAL(18, 2)",
    str: "TEXT",
    dt.date: "DATE",
    dt.datetime: "TIMESTAMP",
    dt.timedelta: "INTERVAL",
}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def type_of(column):
    first = next(value for value in column if value is not None)
    return "TIMESTAMPTZ" if getattr(first, "tzinfo", None) else TYPES[type(first)]


class Database:
    def __init__(self, dialect):
        self.dialect = dialect
        self.connection = getattr(self, f"_{dialect}")()

    def create(self, table, columns):
        """A temporary table, whose columns have the types of their values."""
        declared = ", ".join(f"{quote(name)} {type_of(each)}" for name, each in columns.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {self.schema}.{quote(table)}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {quote(table)} ({declared})")
        rows = list(zip(*columns.values(), strict=True))
        mark, table = "?", quote(table)
        if self.dialect == "postgres":
            mark, table = "%s", table.replace("%", "%%")
        for first in range(0, len(rows), 200):
            some = rows[first : first + 200]
            marks = ", ".join([f"({', '.join([mark] * len(columns))})"] * len(some))
            cells = [self._sent(value) for row in some for value in row]
            self.connection.execute(f"INSERT INTO {table} VALUES {marks}", cells)

    def run(self, query):
        """The result's names, and its rows."""
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def run_for_added(self, query, count):
        """The result's names, and its rows with only the first column and those after `count`."""
        names = self.run(f"SELECT * FROM ({query}) AS q WHERE 1 = 0")[0]
        kept = ", ".join(map(quote, [names[0], *names[count:]]))
        return names, self.run(f"SELECT {kept} FROM ({query}) AS q")[1]

    def close(self):
        self.connection.close()

    @property
    def schema(self):
        return "pg_temp" if self.dialect == "postgres" else "temp"

    def _sent(self, value):
        if self.dialect == "sqlite" and isinstance(value, dt.date | Decimal):
            return str(value)
        return float(value) if isinstance(value, np.float32) else value

    def _duckdb(self):
        connection = duckdb.connect(config={"threads": 1})
        connection.execute("SET TimeZone = 'Asia/Kolkata'")  # which must play no part
        return connection

    def _sqlite(self):
        return sqlite3.connect(":memory:")

    def _postgres(self):
        if not (address := os.environ.get("KMEANS_FRAMES_POSTGRES")):
            pytest.skip("KMEANS_FRAMES_POSTGRES does not give the address of a PostgreSQL server")
        import psycopg

        return psycopg.connect(address, autocommit=True, options="-c TimeZone=Asia/Kolkata")


class Spark:
    """The same, on a shared session, whose settings `close` puts back."""

    dialect, schema = "spark", "global_temp"

    def __init__(self, session, ansi=True):
        self.session = session
        settings = {"spark.sql.ansi.enabled": ansi, "spark.sql.session.timeZone": "Asia/Kolkata"}
        self.before = {name: session.conf.get(name) for name in settings}
        for name, value in settings.items():
            session.conf.set(name, value)

    def create(self, table, columns):
        from pyspark.sql.pandas.types import from_arrow_schema

        cells = pa.table({name: list(map(_in_utc, each)) for name, each in columns.items()})
        schema = from_arrow_schema(cells.schema, prefer_timestamp_ntz=True)
        rows = self.session.createDataFrame(cells, schema)
        name = "`" + table.replace("`", "``") + "`"
        rows.createOrReplaceTempView(name)
        rows.createOrReplaceGlobalTempView(name)

    def run(self, query):
        result = self.session.sql(query)
        return result.columns, list(map(tuple, result.collect()))

    def run_for_added(self, query, count):
        names, rows = self.run(query)
        return names, [(row[0], *row[count:]) for row in rows]

    def close(self):
        for name, value in self.before.items():
            self.session.conf.set(name, value)


def _in_utc(value):
    """PySpark would take an Arrow time in another zone by its wall clock."""
    return value.astimezone(dt.UTC) if getattr(value, "tzinfo", None) else value
