"""What waits for a person."""

from typing import Any

import sqlalchemy as sa

from genejury_app.cases.access import results_of, sent_by
from genejury_app.cases.schemas import ResultToSign
from genejury_app.cases.search import rows_of
from genejury_app.cases.tables import IS_LIVE, double_finals, inbox_files, orders, profiles, result_states
from genejury_app.db.paging import Page, Paging, along_index, fetch_page, matching
from genejury_app.predictions.service import get_predictions
from genejury_app.predictions.tables import predictions


def list_results_to_sign(
    connection: sa.Connection,
    paging: Paging,
    *,
    ordered: bool = True,
    oldest_first: bool = False,
    owner: str | None = None,
) -> Page[ResultToSign]:
    """The unsigned clinical results whose sample has an order or, if not `ordered`, has none."""
    key, filters = result_states.c.prediction, {"status": "preliminary", "ordered": ordered}
    query = sa.select(key).where(*_owned(key, owner))
    page = fetch_page(connection, query, paging, key=key, item=dict, filters=filters, descending=not oldest_first)
    return _described(connection, page, owner)


def list_double_finals(connection: sa.Connection, paging: Paging, *, owner: str | None = None) -> Page[ResultToSign]:
    """The signed results that share their case with another. All but one of each case must be withdrawn."""
    key = double_finals.c.prediction
    page = fetch_page(connection, sa.select(key).where(*_owned(key, owner)), paging, key=key, item=dict)
    return _described(connection, page, owner)


def _owned(prediction_id: sa.ColumnElement[str], owner: str | None) -> list[sa.ColumnElement[bool]]:
    return [sa.exists().where(predictions.c.id == prediction_id, *results_of(owner))] if owner else []


def _described(connection: sa.Connection, page: Page[dict[Any, Any]], owner: str | None) -> Page[ResultToSign]:
    results = get_predictions(connection, [each["prediction"] for each in page.items])
    live = orders.select().where(orders.c.accession.in_({each.sample for each in results}), IS_LIVE)
    found = connection.execute(live.where(*sent_by(orders, owner))).all()
    # An order's own result has its test. Any other has that of an order for its sample.
    tests: dict[object, str] = {(order.accession, order.model): order.test_code for order in found}
    tests |= {order.prediction: order.test_code for order in found}
    items = [
        ResultToSign(
            prediction=row.result.id,
            accession=row.result.sample,
            test_code=tests.get(row.result.id) or tests.get((row.result.sample, row.result.model.name)),
            model=row.result.model.name,
            patient_id=row.patient_id,
            **row.result.model_dump(include={"outcome", "call", "family", "created_at", "run"}),
        )
        for row in rows_of(connection, results, owner=owner)
    ]
    return Page(items=items, next_cursor=page.next_cursor)


def next_to_sign(connection: sa.Connection, *, after: str | None = None) -> str | None:
    """The oldest unsigned result that is newer than `after` or, at the end of the list, the oldest of all."""
    key = result_states.c.prediction
    for start in dict.fromkeys([after or "", ""]):
        later = sa.select(key).where(key > start, key != (after or ""))
        lists = (
            along_index(connection, later, key, {"status": "preliminary", "ordered": ordered}, descending=False)
            for ordered in (True, False)
        )
        if waiting := [first for query in lists for first in connection.scalars(query.limit(1))]:
            return str(min(waiting))
    return None


def count_waiting(
    connection: sa.Connection, *, owner: str | None = None, with_unordered: bool = True
) -> dict[str, int]:
    """The whole length of each list. Where nobody signs results, those with no order are all that were ever made."""
    unsigned = [result_states.c.status == "preliminary", *_owned(result_states.c.prediction, owner)]
    lists = {
        "results_to_sign": (result_states, [*unsigned, *matching(result_states, ordered=True)]),
        "results_with_no_order": (result_states, [*unsigned, *matching(result_states, ordered=False)]),
        "double_finals": (double_finals, _owned(double_finals.c.prediction, owner)),
        "orders": (orders, matching(orders, state="waiting", created_by=owner)),
        "profiles": (profiles, matching(profiles, state="waiting", created_by=owner)),
        "unreadable_files": (inbox_files, [sa.false() if owner else inbox_files.c.state == "unreadable"]),
    }
    return {
        name: connection.execute(sa.select(sa.func.count()).select_from(table).where(*conditions)).scalar_one()
        for name, (table, conditions) in lists.items()
        if with_unordered or name != "results_with_no_order"
    }
