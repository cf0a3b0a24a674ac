"""Real databases that hold a frame in typed columns, and run an expression on it."""

import os
import sqlite3
from contextlib import closing
from datetime import date, time
from functools import cache

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest

POSTGRES = os.environ.get("LINEAL_TEST_POSTGRES")
_NEEDS_SERVER = pytest.mark.skipif(not POSTGRES, reason="LINEAL_TEST_POSTGRES names no server.")
DIALECTS = ("sqlite", "duckdb", pytest.param("postgres", marks=_NEEDS_SERVER))
_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "REAL",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.String: "TEXT",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
    pl.Time: "TIME",
}


def run(dialect, expression, frame):
    """The expression's value for each row, with NaN for NULL."""
    frame = frame.with_row_index("row number").cast({"row number": pl.Int64})
    columns = ", ".join(f"{_quoted(name)} {_type(dtype)}" for name, dtype in frame.schema.items())
    with closing(_connect(dialect)) as database:
        database.execute(f"CREATE TEMPORARY TABLE given ({columns})")
        _insert(dialect, database, frame)
        found = database.execute(f'SELECT {expression} FROM given ORDER BY "row number"').fetchall()
    values = [value for (value,) in found]
    assert all(value is None or (type(value) is float and np.isfinite(value)) for value in values)
    return np.array(values, np.float64)


def _connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        return _duckdb().cursor()  # which has temporary tables of its own
    return psycopg.connect(POSTGRES, client_encoding="utf8")


@cache
def _duckdb():
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def _insert(dialect, database, frame):
    if dialect == "duckdb":
        database.register("incoming", frame.to_arrow())
        database.execute("INSERT INTO given SELECT * FROM incoming")
    elif dialect == "postgres":
        with database.cursor().copy("COPY given FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
    else:
        rows = [[str(v) if isinstance(v, date | time) else v for v in row] for row in frame.rows()]
        database.executemany(f"INSERT INTO given VALUES ({', '.join('?' * frame.width)})", rows)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _type(dtype):
    return "TIMESTAMPTZ" if getattr(dtype, "time_zone", None) else _TYPES[dtype.base_type()]
