"""Find stored results, and list them as tables."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, BeforeValidator, Field

from genejury.io.export import to_row
from genejury.io.spreadsheet import format_table
from genejury.results import Outcome
from genejury_app.accounts.roles import Caller
from genejury_app.audit import service as audit
from genejury_app.cases.access import owner_of, results_of, sent_by
from genejury_app.cases.schemas import SIGNED, VOID, ResultStatus
from genejury_app.cases.tables import IS_LIVE, orders, result_states
from genejury_app.db.database import Database
from genejury_app.db.paging import Page, Paging, matching, screening
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import get_predictions
from genejury_app.predictions.tables import predictions, runs

_BACKWARDS = "-"
"""Starts a cursor that leads to newer results."""
_EXPORTED_AT_ONCE = 500


def _day_as(moment: time) -> BeforeValidator:
    def convert(text: object) -> object:
        with suppress(TypeError, ValueError):
            return datetime.combine(date.fromisoformat(text), moment, UTC)  # type: ignore[arg-type]
        return text

    return BeforeValidator(convert)


class Filters(BaseModel):
    search: str | None = Field(
        default=None, max_length=255, description="Part of a sample, order or patient ID, in any case; or a day."
    )
    since: Annotated[datetime, _day_as(time.min)] | None = Field(
        default=None, description="A day or a time, in UTC unless it says otherwise."
    )
    until: Annotated[datetime, _day_as(time.max)] | None = Field(default=None, description="A day counts whole.")
    model: str | None = None
    version: int | None = None
    sample: str | None = Field(default=None, description="The whole ID, in its own case.")
    outcome: Outcome | None = None
    call: str | None = None
    status: Literal[ResultStatus, "signed"] | None = Field(default=None, description="`signed` is final or corrected.")
    run: str | None = Field(default=None, description="A run's ID.")


class Found(Page[Prediction]):
    previous_cursor: str | None = Field(description="Pass it as `cursor` to go back. Null on the first page.")
    total: int = Field(description="How many results match, on all pages together.")


@dataclass(frozen=True)
class ResultRow:
    """A result with all that a table says of it."""

    result: Prediction
    status: ResultStatus
    run_name: str | None
    patient_id: str | None
    placer_order: str | None


def search_results(connection: sa.Connection, filters: Filters, paging: Paging, *, owner: str | None = None) -> Found:
    """Newest first."""
    matches = _matches(connection, filters, owner)
    total = connection.scalar(sa.select(sa.func.count()).select_from(matches.subquery())) or 0
    cursor, limit = paging.cursor, paging.limit
    if cursor and cursor.startswith(_BACKWARDS):
        newer = matches.where(predictions.c.id > cursor.removeprefix(_BACKWARDS)).order_by(predictions.c.id)
        ids = list(connection.scalars(newer.limit(limit + 1)))
        ids, has_newer, has_older = ids[:limit][::-1], len(ids) > limit, True
    else:
        ids = _older_ids(connection, matches, cursor, limit + 1)
        ids, has_newer, has_older = ids[:limit], bool(cursor), len(ids) > limit
    return Found(
        items=get_predictions(connection, ids),
        next_cursor=ids[-1] if ids and has_older else None,
        previous_cursor=_BACKWARDS + ids[0] if ids and has_newer else None,
        total=total,
    )


def _older_ids(connection: sa.Connection, matches: sa.Select[Any], cursor: str | None, limit: int | None) -> list[str]:
    older = matches.where(predictions.c.id < cursor) if cursor else matches
    return list(connection.scalars(older.order_by(predictions.c.id.desc()).limit(limit)))


def _matches(connection: sa.Connection, filters: Filters, owner: str | None) -> sa.Select[Any]:
    """The IDs. Only a sample or a run chooses an index: all else is in the one that needs no look at the table."""
    query = sa.select(predictions.c.id).where(
        *matching(predictions, sample=filters.sample, run=filters.run),
        *screening(predictions, **filters.model_dump(include={"model", "version", "outcome", "call"})),
        *results_of(owner),
    )
    if filters.since:
        query = query.where(predictions.c.created_at >= _in_utc(filters.since))
    if filters.until:
        query = query.where(predictions.c.created_at <= _in_utc(filters.until))
    if filters.status:
        statuses = SIGNED if filters.status == "signed" else [filters.status]
        with_status = sa.select(result_states.c.prediction).where(result_states.c.status.in_(statuses))
        query = query.where(_is_among(connection, with_status))
    if text := (filters.search or "").strip():
        query = query.where(_is_among(connection, _mentioning(text, owner)))
    return query


def _is_among(connection: sa.Connection, ids: sa.Select[Any] | sa.CompoundSelect[Any]) -> sa.ColumnElement[bool]:
    """PostgreSQL makes a join of a plain IN. SQLite would fetch each ID's row, which IS TRUE keeps it from."""
    condition = predictions.c.id.in_(ids)
    return condition.is_(True) if connection.dialect.name == "sqlite" else condition


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _mentioning(text: str, owner: str | None) -> sa.CompoundSelect[Any]:
    results = predictions.alias()
    by_itself = contains(results.c.sample, text) | (results.c.id == text)
    with suppress(ValueError):
        day = date.fromisoformat(text)
        by_itself |= results.c.created_at.between(
            datetime.combine(day, time.min, UTC), datetime.combine(day, time.max, UTC)
        )
    ordered = sa.select(orders.c.accession).where(
        contains(orders.c.patient_id, text) | contains(orders.c.placer_order, text) | (orders.c.id == text),
        *sent_by(orders, owner),
    )
    ids = sa.select(results.c.id)
    return sa.union_all(ids.where(by_itself), ids.where(results.c.sample.in_(ordered)))


def contains(column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    """In any letter case. SQLite knows the cases of ASCII alone, so other text is tried in its usual spellings."""
    spellings = [text] if text.isascii() else dict.fromkeys([text, text.lower(), text.upper(), text.title()])
    if isinstance(column.type, sa.JSON):
        column, spellings = sa.cast(column, sa.Text), [json.dumps(spelling)[1:-1] for spelling in spellings]
    return sa.or_(*(column.icontains(spelling, autoescape=True) for spelling in spellings))


def rows_of(connection: sa.Connection, results: Sequence[Prediction], *, owner: str | None = None) -> list[ResultRow]:
    listed = result_states.select().where(result_states.c.prediction.in_([result.id for result in results]))
    states = {row.prediction: row for row in connection.execute(listed)}
    named = sa.select(runs.c.id, runs.c.name).where(runs.c.id.in_({result.run for result in results}))
    run_names = {row.id: row.name for row in connection.execute(named.where(*sent_by(runs, owner)))}
    ordered = sa.select(orders, IS_LIVE.label("is_live")).where(
        orders.c.accession.in_({result.sample for result in results}), *sent_by(orders, owner)
    )
    orders_by_id = {row.id: row for row in connection.execute(ordered)}
    live_orders = {(row.accession, row.model): row for row in orders_by_id.values() if row.is_live}
    rows = []
    for result in results:
        state = states[result.id]
        # Only a result that can still be signed may come to answer its sample's order.
        live = live_orders.get((result.sample, result.model.name)) if state.status == "preliminary" else None
        order = orders_by_id.get(state.order_id) if state.order_id else live
        patient, number = (order.patient_id, order.placer_order) if order else (None, None)
        rows.append(ResultRow(result, state.status, run_names.get(result.run), patient, number))
    return rows


def download_results(database: Database, filters: Filters, caller: Caller) -> StreamingResponse:
    """All the matching results that the caller may see, as CSV, newest first."""
    with database.read() as connection:
        ids = _older_ids(connection, _matches(connection, filters, owner := owner_of(caller)), None, None)
    audit.record_results_read(database, "results.exported", ids, by=caller.account)
    headers = {"Content-Disposition": "attachment; filename=results.csv", "Cache-Control": "no-store"}
    return StreamingResponse(_write_table(database, ids, owner), headers=headers, media_type="text/csv")


def _write_table(database: Database, ids: Sequence[str], owner: str | None) -> Iterator[str]:
    """In pieces that each take one short transaction."""
    header = format_table(_COLUMNS, [])
    yield header
    for start in range(0, len(ids), _EXPORTED_AT_ONCE):
        with database.read() as connection:
            rows = rows_of(connection, get_predictions(connection, ids[start : start + _EXPORTED_AT_ONCE]), owner=owner)
        yield format_table(_COLUMNS, map(_cells_of, rows)).removeprefix(header)


_ANSWER = ("outcome", "call", "probability", "family", "differential", "tumour_share", "reasons")
_COLUMNS = (
    *("sample", "patient_id", "placer_order", "status", *_ANSWER),
    *("model", "version", "run", "run_name", "file", "created_by", "created_at", "id"),
)


def _cells_of(row: ResultRow) -> list[object]:
    result = row.result
    cells = vars(result) | vars(row) | to_row(result, ())
    cells |= {"model": result.model.name, "version": result.model.version, "created_at": result.created_at.isoformat()}
    if row.status in VOID:  # A table is easily read without its column of statuses.
        cells |= dict.fromkeys(_ANSWER)
    return [cells[column] for column in _COLUMNS]
