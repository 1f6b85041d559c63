"""The messages that are owed to destinations, and what a person can do about those that do not arrive."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.catalogue import default_test_code, find_test
from genejury_app.cases.releases import on_release
from genejury_app.cases.schemas import Release
from genejury_app.cases.tables import releases
from genejury_app.db.columns import Timestamp, new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page, matching, screening
from genejury_app.lims.destinations import get_destination
from genejury_app.lims.schemas import OWED, Delivery, DeliveryState, Resent
from genejury_app.lims.tables import IS_OWED, deliveries, destinations
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged

_earlier = deliveries.alias("earlier")
# Messages go in order for each accession and destination, so that an old one can never overwrite a newer one.
_OWED_EARLIER = sa.exists().where(
    _earlier.c.accession == deliveries.c.accession,
    _earlier.c.destination == deliveries.c.destination,
    _earlier.c.release_number < deliveries.c.release_number,
    _earlier.c.state.in_(OWED).is_(True),
)
IS_NEXT_IN_LINE = ~_OWED_EARLIER

_DESTINATION_STATE = sa.select(destinations.c.state).where(destinations.c.name == deliveries.c.destination)
_destination_state = _DESTINATION_STATE.correlate(deliveries).scalar_subquery()
_OVERDUE_MINUTES = 10
_OVERDUE_BEFORE = sa.bindparam(None, type_=Timestamp, callable_=lambda: now() - timedelta(minutes=_OVERDUE_MINUTES))
_IS_OVERDUE = sa.func.coalesce(deliveries.c.leased_until, deliveries.c.due_at) < _OVERDUE_BEFORE
_WAITS_FOR = sa.case(
    (deliveries.c.state != "pending", None),
    (_destination_state != "active", "Its destination is " + _destination_state + "."),
    (_OWED_EARLIER.where(_earlier.c.problem.is_not(None)), "An earlier message for this accession has not arrived."),
    (deliveries.c.problem.is_not(None), None),
    (_IS_OVERDUE, f"No worker has taken it for {_OVERDUE_MINUTES} minutes. They may be stopped, or behind."),
)
_IS_STUCK = deliveries.c.problem.is_not(None) | _WAITS_FOR.is_not(None)


def _of_release(name: str) -> sa.Label[str]:
    return sa.select(releases.c[name]).where(releases.c.id == deliveries.c.release).correlate(deliveries).label(name)


_DELIVERIES = sa.select(deliveries, _of_release("status"), _of_release("prediction"), _WAITS_FOR.label("waits_for"))


@on_release
def enqueue(connection: sa.Connection, release: Release, number: int) -> None:
    """Owe the release to each destination that is to have it, in the transaction that issues it."""
    shared = {"release": release.id, "release_number": number, "accession": release.accession}
    shared |= {"state": "pending", "attempts": 0, "due_at": release.issued_at, "created_at": release.issued_at}
    for name in _recipients(connection, release):
        connection.execute(deliveries.insert(), {"id": new_id(), "destination": name, **shared})


def _recipients(connection: sa.Connection, release: Release) -> list[str]:
    """Whoever was sent any release of the series is owed what became of it, even if it is disabled now."""
    sent = sa.select(deliveries.c.destination).join(releases).where(releases.c.series == release.series)
    told = set(connection.scalars(sent))
    codes = _codes_of(connection, release)
    names = []
    for destination in connection.execute(destinations.select()):
        has_earlier = destination.name in told
        subscribes = destination.state != "disabled" and (
            not destination.test_codes or not codes.isdisjoint(destination.test_codes)
        )
        if release.status == "preliminary":
            wanted = destination.preliminary and (subscribes or has_earlier)
        else:
            wanted = has_earlier or (subscribes and release.status != "cancelled")
        if wanted:
            names.append(destination.name)
    return names


def _codes_of(connection: sa.Connection, release: Release) -> set[str]:
    """The codes by which a destination can ask for the release. A model's name stands for its first test code."""
    model = release.model.name
    if release.test_code == default_test_code(connection, model) and not find_test(connection, model):
        return {release.test_code, model}
    return {release.test_code}


def list_deliveries(
    connection: sa.Connection,
    paging: Paging,
    *,
    state: DeliveryState | None = None,
    troubled: bool = False,
    destination: str | None = None,
    accession: str | None = None,
) -> Page[Delivery]:
    """The `troubled` ones have failed, are being tried again, or wait for something that `waits_for` names."""
    query, filters = _DELIVERIES, {"accession": accession, "destination": destination, "state": state}
    if troubled:
        query, filters = query.where(IS_OWED, _IS_STUCK, *screening(deliveries, **filters)), {}
    return fetch_page(connection, query, paging, key=deliveries.c.id, item=Delivery.model_validate, filters=filters)


def count_troubled(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(deliveries).where(IS_OWED, _IS_STUCK)).scalar_one()


def find_deliveries(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Delivery]:
    """Oldest first."""
    query = _DELIVERIES.where(*conditions).order_by(deliveries.c.release_number, deliveries.c.destination)
    return [Delivery.model_validate(row) for row in connection.execute(query).mappings()]


def deliveries_of(connection: sa.Connection, release_ids: Collection[str]) -> dict[str, list[Delivery]]:
    """Each release's messages, one for each destination that it was owed to."""
    found = find_deliveries(connection, deliveries.c.release.in_(release_ids))
    return {release: [each for each in found if each.release == release] for release in release_ids}


def get_delivery(connection: sa.Connection, delivery_id: str) -> Delivery:
    if found := find_deliveries(connection, deliveries.c.id == delivery_id):
        return found[0]
    raise NotFoundError("There is no delivery with that ID.")


def resend(
    connection: sa.Connection, delivery_id: str, *, by: str, reason: str | None = None, replaces: str | None = UNCHECKED
) -> Delivery:
    """Have a message tried now, with its first ID, whether it has failed or is waiting for its next try."""
    delivery = get_delivery(connection, delivery_id)
    check_unchanged(replaces, delivery.revision, what="This message")
    if delivery.state not in OWED:
        raise ConflictError(f"This message was {delivery.state}. Sent now, it could overwrite a later one.")
    if delivery.waits_for:
        raise ConflictError(f"This message cannot be sent yet. {delivery.waits_for}")
    audit.record(connection, "delivery.resent", delivery.subject, by=by, reason=reason)
    if delivery.state == "failed":
        return update_delivery(connection, delivery, state="pending", attempts=0, due_at=now(), problem=None)
    return update_delivery(connection, delivery, due_at=now())


def resend_all(connection: sa.Connection, destination: str, *, by: str, reason: str | None = None) -> Resent:
    """Have all of the destination's messages that failed, or wait for another try, tried now."""
    name = get_destination(connection, destination).name
    owed = find_deliveries(connection, *matching(deliveries, destination=name), deliveries.c.state.in_(OWED))
    tried = [delivery for delivery in owed if delivery.problem and not delivery.waits_for]
    for delivery in tried:
        resend(connection, delivery.id, by=by, reason=reason)
    return Resent(deliveries=len(tried))


def drop(
    connection: sa.Connection, delivery_id: str, *, by: str, reason: str | None = None, replaces: str | None = UNCHECKED
) -> Delivery:
    """Give up a message for good, which lets its accession's later ones go."""
    delivery = get_delivery(connection, delivery_id)
    check_unchanged(replaces, delivery.revision, what="This message")
    if delivery.state == "dropped":
        return delivery
    if delivery.state == "delivered":
        raise ConflictError("This message was delivered, so there is nothing to give up.")
    if delivery.leased_until and delivery.leased_until > now():
        raise ConflictError("This message is being sent at this moment. Look again when that try has ended.")
    if delivery.replaces_a_result and not (reason and reason.strip()):
        raise InputError(f"Without this message {delivery.destination} keeps an outdated result. Give a reason.")
    if delivery.replaces_a_result and find_deliveries(connection, deliveries.c.id == delivery.id, _OWED_EARLIER):
        raise ConflictError("The outdated result would still be sent. First give up this accession's earlier messages.")
    return mark_dropped(connection, delivery, reason, by=by)


def mark_dropped(connection: sa.Connection, delivery: Delivery, reason: str | None, *, by: str) -> Delivery:
    audit.record(connection, "delivery.dropped", delivery.subject, by=by, reason=reason)
    dropped = {"state": "dropped", "due_at": None, "leased_until": None, "dropped_by": by, "reason": reason}
    return update_delivery(connection, delivery, **dropped)


def mark_failed(connection: sa.Connection, delivery: Delivery, problem: str, *, by: str) -> None:
    """Stop trying, and leave the message on the worklist for a person."""
    update_delivery(connection, delivery, state="failed", due_at=None, delivered_at=None, problem=problem)
    audit.record(connection, "delivery.failed", delivery.subject, by=by, reason=None, **delivery.details)


def update_delivery(connection: sa.Connection, delivery: Delivery, **changes: object) -> Delivery:
    connection.execute(deliveries.update().where(deliveries.c.id == delivery.id).values(changes))
    return get_delivery(connection, delivery.id)
