"""Destinations and their messages, over REST."""

from genejury_app.accounts.access import Admin, Approver
from genejury_app.audit import service as audit
from genejury_app.audit.parameters import OptionalReason
from genejury_app.cases.access import CaseReader
from genejury_app.cases.routes.orders import OptionalChange
from genejury_app.db.paging import Page
from genejury_app.lims import destinations, exports, outbox
from genejury_app.lims.schemas import (
    ConnectionTest,
    Delivery,
    DeliveryState,
    Destination,
    DestinationChange,
    NewDestination,
    Resent,
)
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Config, Db, Paged, api_router

router = api_router("/v1", tag="Delivery")
ROUTERS = [router, exports.router]


@router.post("/destinations", status_code=201)
def create_destination(
    caller: Admin, database: Db, settings: Config, attempt: Idempotent, new: NewDestination
) -> Destination:
    """It gets the releases that are issued from now on."""
    with database.write() as connection:
        return once(
            connection,
            attempt,
            Destination,
            lambda: destinations.create_destination(connection, new, settings, by=caller.account),
        )


@router.get("/destinations")
def list_destinations(_: Admin, database: Db, paging: Paged) -> Page[Destination]:
    with database.read() as connection:
        return destinations.list_destinations(connection, paging)


@router.patch("/destinations/{name}")
def change_destination(
    caller: Admin, database: Db, settings: Config, name: str, change: DestinationChange
) -> Destination:
    with database.write() as connection:
        return destinations.change_destination(connection, name, change, settings, by=caller.account)


@router.post("/destinations/{name}/test")
def check_connection(_: Admin, database: Db, settings: Config, name: str) -> ConnectionTest:
    """Reach the destination, and check what can be checked without sending it a result."""
    return destinations.check_connection(database, settings, name)


@router.post("/destinations/{name}/resend")
def resend_failed_deliveries(caller: Approver, database: Db, name: str, why: OptionalReason) -> Resent:
    """Have all of the destination's messages that failed, or wait for another try, tried now."""
    with database.write() as connection:
        return outbox.resend_all(connection, name, by=caller.account, reason=why.reason)


@router.get("/deliveries")
def list_deliveries(
    caller: CaseReader,
    database: Db,
    paging: Paged,
    *,
    state: DeliveryState | None = None,
    troubled: bool = False,
    destination: str | None = None,
    accession: str | None = None,
) -> Page[Delivery]:
    """`troubled=true` gives those that failed, are being tried again, or wait for a destination or another message."""
    with database.read() as connection:
        found = outbox.list_deliveries(
            connection, paging, state=state, troubled=troubled, destination=destination, accession=accession
        )
    audit.record_listed(database, "deliveries", [each.id for each in found.items], by=caller.account)
    return found


@router.post("/deliveries/{delivery_id}/resend")
def resend_delivery(caller: Approver, database: Db, delivery_id: str, change: OptionalChange) -> Delivery:
    """Have a message tried now, with its first ID, whether it has failed or is waiting for its next try."""
    with database.write() as connection:
        return outbox.resend(connection, delivery_id, by=caller.account, **dict(change))


@router.post("/deliveries/{delivery_id}/drop")
def drop_delivery(caller: Approver, database: Db, delivery_id: str, change: OptionalChange) -> Delivery:
    """Give up a message, which lets its accession's later ones go. A correction or withdrawal needs a reason."""
    with database.write() as connection:
        return outbox.drop(connection, delivery_id, by=caller.account, **dict(change))
