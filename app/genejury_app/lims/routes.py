from genejury_app.accounts.access import Admin, Approver
from genejury_app.audit.schemas import Because
from genejury_app.cases.access import CaseReader
from genejury_app.db.paging import Page
from genejury_app.lims import destinations, exports, outbox
from genejury_app.lims.schemas import (
    Delivery,
    DeliveryState,
    Destination,
    DestinationChange,
    NewDestination,
    Resent,
)
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Delivery")
ROUTERS = [router, exports.router]


@router.post("/destinations", status_code=201)
def create_destination(caller: Admin, database: Db, attempt: Idempotent, new: NewDestination) -> Destination:
    """It gets the releases that are issued from now on."""
    with database.write() as connection:
        return once(
            connection,
            attempt,
            Destination,
            lambda: destinations.create_destination(connection, new, by=caller.account),
        )


@router.get("/destinations")
def list_destinations(_: Admin, database: Db, paging: Paged) -> Page[Destination]:
    with database.read() as connection:
        return destinations.list_destinations(connection, paging)


@router.patch("/destinations/{name}")
def change_destination(caller: Admin, database: Db, name: str, change: DestinationChange) -> Destination:
    with database.write() as connection:
        return destinations.change_destination(connection, name, change, by=caller.account)


@router.post("/destinations/{name}/resend")
def resend_failed_deliveries(caller: Approver, database: Db, name: str, why: Because) -> Resent:
    """Put all of the destination's failed messages back in the outbox."""
    with database.write() as connection:
        return outbox.resend_all(connection, name, by=caller.account, reason=why.reason)


@router.get("/deliveries")
def list_deliveries(
    _: CaseReader,
    database: Db,
    paging: Paged,
    *,
    state: DeliveryState | None = None,
    troubled: bool = False,
    destination: str | None = None,
    accession: str | None = None,
) -> Page[Delivery]:
    """`state=failed` gives the dead letters. `troubled=true` gives those and the ones that are being tried again."""
    with database.read() as connection:
        return outbox.list_deliveries(
            connection, paging, state=state, troubled=troubled, destination=destination, accession=accession
        )


@router.post("/deliveries/{delivery_id}/resend")
def resend_delivery(caller: Approver, database: Db, delivery_id: str, why: Because) -> Delivery:
    """Put a failed message back in the outbox, with its first ID."""
    with database.write() as connection:
        return outbox.resend(connection, delivery_id, by=caller.account, reason=why.reason)


@router.post("/deliveries/{delivery_id}/drop")
def drop_delivery(caller: Approver, database: Db, delivery_id: str, why: Because) -> Delivery:
    """Give up a failed message for good, which lets its accession's later ones go."""
    with database.write() as connection:
        return outbox.drop(connection, delivery_id, by=caller.account, reason=why.reason)
