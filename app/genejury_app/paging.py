"""Lists that page by cursor, so that a late page costs no more than the first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from genejury.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    cursor: str | None = None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `cursor` to get the next page. Null on the last page.")


def fetch_page(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    paging: Paging,
    *,
    key: sa.Column[Any],
    item: Callable[[sa.RowMapping], Item],
    descending: bool = True,
) -> Page[Item]:
    """One page of `query`, in the order of `key`: a selected column of text or integers, unique among the rows."""
    if paging.cursor:
        try:
            last = int(paging.cursor) if isinstance(key.type, sa.Integer) else paging.cursor
        except ValueError:
            raise InputError("The cursor is not one that this list gave out.") from None
        query = query.where(key < last if descending else key > last)
    query = query.order_by(key.desc() if descending else key).limit(paging.limit + 1)
    rows = connection.execute(query).mappings().all()
    next_cursor = str(rows[-2][key]) if len(rows) > paging.limit else None
    return Page(items=[item(row) for row in rows[: paging.limit]], next_cursor=next_cursor)


def matching(table: sa.Table, **wanted: object) -> list[sa.ColumnElement[bool]]:
    """A condition for each of a list's filters that is not None."""
    return [table.c[column] == value for column, value in wanted.items() if value is not None]
