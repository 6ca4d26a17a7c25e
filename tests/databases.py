"""Real SQL engines, each with a table made from lists of Python values."""

import datetime as dt
import os
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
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
