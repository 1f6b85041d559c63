"""The messages that are owed to destinations, and what a person can do about those that have failed."""

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.releases import on_release
from genejury_app.cases.schemas import Release
from genejury_app.cases.tables import releases
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page, matching, screening
from genejury_app.lims.destinations import get_destination
from genejury_app.lims.schemas import Delivery, DeliveryState, Resent
from genejury_app.lims.tables import IS_TROUBLED, deliveries, destinations
from genejury_app.runtime.errors import ConflictError, NotFoundError

OWED: tuple[DeliveryState, ...] = ("pending", "failed")


@on_release
def enqueue(connection: sa.Connection, release: Release, number: int) -> None:
    """Owe the release to each destination that is to have it, in the transaction that issues it."""
    shared = {"release": release.id, "release_number": number, "accession": release.accession}
    shared |= {"state": "pending", "attempts": 0, "due_at": release.issued_at, "created_at": release.issued_at}
    for name in _recipients(connection, release):
        connection.execute(deliveries.insert(), {"id": new_id(), "destination": name, **shared})


def _recipients(connection: sa.Connection, release: Release) -> list[str]:
    """Whoever was sent any release of the series is told what became of it, unless it is disabled."""
    sent = sa.select(deliveries.c.destination).join(releases).where(releases.c.series == release.series)
    told = set(connection.scalars(sent))
    names = []
    for destination in connection.execute(destinations.select().where(destinations.c.state != "disabled")):
        subscribes = not destination.test_codes or release.test_code in destination.test_codes
        follows = destination.name in told
        if release.status == "preliminary":
            wanted = destination.preliminary and (subscribes or follows)
        else:
            wanted = follows or (subscribes and release.status != "cancelled")
        if wanted:
            names.append(destination.name)
    return names


def list_deliveries(
    connection: sa.Connection,
    paging: Paging,
    *,
    state: DeliveryState | None = None,
    troubled: bool = False,
    destination: str | None = None,
    accession: str | None = None,
) -> Page[Delivery]:
    """The `troubled` ones have failed, or are being tried again."""
    query, filters = deliveries.select(), {"accession": accession, "destination": destination, "state": state}
    if troubled:
        query, filters = query.where(IS_TROUBLED, *screening(deliveries, **filters)), {}
    return fetch_page(connection, query, paging, key=deliveries.c.id, item=Delivery.model_validate, filters=filters)


def get_delivery(connection: sa.Connection, delivery_id: str) -> Delivery:
    if row := connection.execute(deliveries.select().where(deliveries.c.id == delivery_id)).mappings().first():
        return Delivery.model_validate(row)
    raise NotFoundError("There is no delivery with that ID.")


def resend(connection: sa.Connection, delivery_id: str, *, by: str, reason: str | None = None) -> Delivery:
    """Put a failed message back in the outbox, with its first ID."""
    delivery = get_delivery(connection, delivery_id)
    if delivery.state == "pending":
        return delivery
    if delivery.state != "failed":
        raise ConflictError(f"This message was {delivery.state}. Sent now, it could overwrite a later one.")
    audit.record(connection, "delivery.resent", delivery.subject, by=by, reason=reason)
    return update_delivery(connection, delivery, state="pending", attempts=0, due_at=now(), problem=None)


def resend_all(connection: sa.Connection, destination: str, *, by: str, reason: str | None = None) -> Resent:
    name = get_destination(connection, destination).name
    failed = connection.scalars(
        sa.select(deliveries.c.id).where(*matching(deliveries, destination=name, state="failed"))
    ).all()
    for delivery_id in failed:
        resend(connection, delivery_id, by=by, reason=reason)
    return Resent(deliveries=len(failed))


def drop(connection: sa.Connection, delivery_id: str, *, by: str, reason: str | None = None) -> Delivery:
    """Give up a failed message for good, which lets its accession's later ones go."""
    delivery = get_delivery(connection, delivery_id)
    if delivery.state == "dropped":
        return delivery
    if delivery.state != "failed":
        raise ConflictError(f"Only a message that has failed can be dropped, and this one is {delivery.state}.")
    audit.record(connection, "delivery.dropped", delivery.subject, by=by, reason=reason)
    return update_delivery(connection, delivery, state="dropped")


def update_delivery(connection: sa.Connection, delivery: Delivery, **changes: object) -> Delivery:
    connection.execute(deliveries.update().where(deliveries.c.id == delivery.id).values(changes))
    return delivery.model_copy(update=changes)
