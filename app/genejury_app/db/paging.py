"""Lists that page by cursor, so that a late page costs no more than the first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from genejury.errors import InputError

Item = TypeVar("Item")
Query = sa.Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    cursor: str | None = None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `cursor` to get the next page. Null on the last page.")


def fetch_page(
    connection: sa.Connection,
    query: Query,
    paging: Paging,
    *,
    key: sa.Column[Any],
    item: Callable[[sa.RowMapping], Item],
    filters: Mapping[str, object] | None = None,
    descending: bool = True,
) -> Page[Item]:
    """One page of `query`, in the order of `key`: a selected column of text or integers, unique among the rows.

    `filters` are as for `along_index`.
    """
    if paging.cursor:
        try:
            last = int(paging.cursor) if isinstance(key.type, sa.Integer) else paging.cursor
        except ValueError:
            raise InputError("The cursor is not one that this list gave out.") from None
        query = query.where(key < last if descending else key > last)
    query = along_index(connection, query, key, filters or {}, descending=descending).limit(paging.limit + 1)
    rows = connection.execute(query).mappings().all()
    next_cursor = str(rows[-2][key]) if len(rows) > paging.limit else None
    return Page(items=[item(row) for row in rows[: paging.limit]], next_cursor=next_cursor)


def along_index(
    connection: sa.Connection, query: Query, key: sa.Column[Any], filters: Mapping[str, object], *, descending: bool
) -> Query:
    """Filter `query` and order it by `key`, so that the database can only walk the index that suits the filters.

    `filters` are values for columns of the key's table, with the column that narrows most first. None is any value.
    Left to choose, SQLite, which keeps no statistics, may walk a state's rows to find one accession's. PostgreSQL
    walks the whole table by its key for any common value, though that value's last row may be years old.
    """
    table, others = key.table, {name: value for name, value in filters.items() if value is not None}
    indexed = {name: others.pop(name) for name in _best_index(key, list(others))}
    conditions, order = matching(table, **indexed), [key]
    if indexed and connection.dialect.name == "postgresql":
        # Only this index has this order.
        conditions, order = _veiled_equalities(table, indexed), [*(table.c[name] for name in indexed), key]
    query = query.where(*conditions, *screening(table, **others))
    return query.order_by(*(column.desc() if descending else column for column in order))


def _veiled_equalities(table: sa.Table, wanted: Mapping[str, object]) -> list[sa.ColumnElement[bool]]:
    """Like `matching`, but PostgreSQL does not see that each column has one value, and so keeps it in ORDER BY.

    It reads an index in order under a list only on its first column, so the others get ranges.
    """
    (first, value), *rest = wanted.items()
    return [table.c[first].in_([value, None]), *(table.c[name].between(each, each) for name, each in rest)]


def _best_index(key: sa.Column[Any], filtered: list[str]) -> list[str]:
    """The columns that come before `key` in the index that covers the earliest of `filtered`, and then the most."""
    indexes = (index.columns.keys() for index in key.table.indexes)
    usable = [columns for *columns, last in indexes if last == key.name and set(columns) <= set(filtered)]
    return max(usable, key=lambda columns: [name in columns for name in filtered], default=[])


def screening(table: sa.Table, **wanted: object) -> list[sa.ColumnElement[bool]]:
    """Like `matching`, for conditions that must not choose the index. Neither database uses one for IS TRUE."""
    return [condition.is_(True) for condition in matching(table, **wanted)]


def matching(table: sa.Table, **wanted: object) -> list[sa.ColumnElement[bool]]:
    """A condition for each of a list's filters that is not None."""
    return [table.c[column] == value for column, value in wanted.items() if value is not None]
