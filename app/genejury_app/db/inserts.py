"""A few rows into SQLite, straight through its driver.

One statement is a transaction by itself. Each further call, such as BEGIN, COMMIT or a row of an `executemany`, would
queue for the interpreter's lock behind the requests, and SQLAlchemy's own steps take longer than the insert.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

ROWS_IN_A_STATEMENT = 16
"""No more: each connection keeps a statement of each length with its last values, up to 33 MB at 60,000 genes."""

_Conversions = Sequence[tuple[str, Callable[[Any], Any] | None]]


def insert_in_one_statement(engine: sa.Engine, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has a value for every column. Errors are SQLAlchemy's."""
    start, row_marks, conversions = _prepare(engine.dialect, table)
    values = [convert(row[name]) if convert else row[name] for row in rows for name, convert in conversions]
    try:
        with closing(engine.raw_connection()) as connection:
            connection.cursor().execute(start + ", ".join([row_marks] * len(rows)), values)
    except sqlite3.Error as error:
        raise sa.exc.DBAPIError.instance(None, None, error, sqlite3.Error) from error


@lru_cache(8)
def _prepare(dialect: sa.Dialect, table: sa.Table) -> tuple[str, str, _Conversions]:
    """The statement up to its rows, one row's placeholders, and how each column's type converts its values."""
    columns, keyword, row_marks = str(table.insert().compile(dialect=dialect)).rpartition(" VALUES ")
    conversions = [(column.name, column.type.dialect_impl(dialect).bind_processor(dialect)) for column in table.c]
    return columns + keyword, row_marks, conversions
