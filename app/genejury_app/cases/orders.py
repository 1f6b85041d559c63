"""Requests to run one test on one accession."""

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.access import sent_by
from genejury_app.cases.catalogue import find_test
from genejury_app.cases.schemas import NewOrder, Order, OrderState, Routing
from genejury_app.cases.tables import IS_LIVE, NOT_DISCARDED, STATUS_OF_RESULT, orders, profiles, result_states
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page, screening
from genejury_app.predictions.tables import predictions
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ConflictError, NotFoundError

HAS_ACTIVE_VERSION = (versions.c.name == orders.c.model) & (versions.c.state == "active")
_OWN_PROFILES = sa.select(sa.func.count()).where(profiles.c.accession == orders.c.accession, NOT_DISCARDED)
PROFILE_COUNT = _OWN_PROFILES.correlate(orders).scalar_subquery()
_HELD_COUNT = _OWN_PROFILES.where(profiles.c.held).correlate(orders).scalar_subquery()
_DIRECT_RESULTS = (
    sa.select(sa.func.count())
    .where(predictions.c.sample == orders.c.accession, (predictions.c.model == orders.c.model).is_(True))
    .where(STATUS_OF_RESULT == "preliminary")
    .correlate(orders)
    .scalar_subquery()
)

_WAITS_FOR = sa.case(
    (orders.c.state != "waiting", None),
    (
        (PROFILE_COUNT == 0) & (_DIRECT_RESULTS > 0),
        "Its sample was classified directly. Signing that result answers it.",
    ),
    (PROFILE_COUNT == 0, "No profile has this accession yet."),
    (PROFILE_COUNT > 1, "Several different profiles have this accession. Choose the one to use."),
    (_HELD_COUNT > 0, "A result of its profile was taken back. Use that profile, or discard it."),
    (~sa.exists().where(HAS_ACTIVE_VERSION), "The test's model has no active version."),
    else_=sa.func.coalesce(orders.c.problem, "It is next to be classified."),
)
_ORDERS = sa.select(orders, _WAITS_FOR.label("waits_for"))
_COMPARED = set(Routing.model_fields) - {"hl7_fields"}


class UnknownTestError(InputError):
    """The test code is not one that can be ordered."""


def place_order(connection: sa.Connection, new: NewOrder, *, by: str, owner: str | None = None) -> Order:
    """Store the order. If its accession has an order for that test already, return that one."""
    for other in find_orders(connection, IS_LIVE, orders.c.accession == new.accession):
        if other.test_code == new.test_code:
            _check_repeat(other, new, owner)
            return other
        if new.is_for_another_patient(other):
            raise ConflictError(f"Accession {new.accession!r} has an order for another patient.")
    test = find_test(connection, new.test_code)
    if not test or not test.enabled:
        raise UnknownTestError(f"The test code {new.test_code!r} is unknown or disabled.")
    row = {"id": new_id(), **new.model_dump(), "model": test.model, "created_by": by, "created_at": now()}
    connection.execute(orders.insert(), {**row, "state": "waiting"})
    order = get_order(connection, row["id"])
    audit.record(connection, "order.placed", order.subject, by=by, test_code=test.code)
    _mark_ordered_results(connection, order)
    return order


def _check_repeat(stored: Order, new: NewOrder, owner: str | None) -> None:
    ordered = f"{new.test_code} is ordered for accession {new.accession!r} already"
    if owner not in {None, stored.created_by}:
        raise ConflictError(f"{ordered}, by another account.")
    stated = new.model_dump(include=_COMPARED, exclude_none=True)
    if differing := [f"`{field}`" for field, value in stated.items() if value != getattr(stored, field)]:
        raise ConflictError(f"{ordered}, with another {' and '.join(differing)}. Cancel that order first.")


def find_orders(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Order]:
    """Oldest first."""
    rows = connection.execute(_ORDERS.where(*conditions).order_by(orders.c.id)).mappings()
    return [Order.model_validate(row) for row in rows]


def get_order(connection: sa.Connection, order_id: str, *, owner: str | None = None) -> Order:
    if found := find_orders(connection, orders.c.id == order_id, *sent_by(orders, owner)):
        return found[0]
    raise NotFoundError("There is no order with that ID.")


def list_orders(
    connection: sa.Connection,
    paging: Paging,
    *,
    state: OrderState | None = None,
    accession: str | None = None,
    owner: str | None = None,
) -> Page[Order]:
    filters = {"accession": accession, "state": state, "created_by": owner}
    return fetch_page(connection, _ORDERS, paging, key=orders.c.id, item=Order.model_validate, filters=filters)


def move_order(
    connection: sa.Connection,
    order: Order,
    state: OrderState,
    *,
    by: str,
    reason: str | None = None,
    **links: str | None,
) -> None:
    """Put the order in that state, with any new `prediction`, and forget what it had failed on."""
    changes = {"state": state, "problem": None, "tried_profile": None, "tried_version": None, **links}
    connection.execute(orders.update().where(orders.c.id == order.id).values(changes))
    if prediction := links.get("prediction"):
        connection.execute(result_states.update().filter_by(prediction=prediction).values(order_id=order.id))
    audit.record(connection, f"order.{state}", order.subject, by=by, reason=reason, **links)
    if state == "cancelled":
        _mark_ordered_results(connection, order)


def _mark_ordered_results(connection: sa.Connection, order: Order) -> None:
    """Move the sample's results to the worklist that they now belong on."""
    live = sa.exists().where(orders.c.accession == order.accession, orders.c.model == order.model, IS_LIVE)
    results = sa.select(predictions.c.id).where(
        predictions.c.sample == order.accession, *screening(predictions, model=order.model)
    )
    connection.execute(result_states.update().where(result_states.c.prediction.in_(results)).values(ordered=live))
