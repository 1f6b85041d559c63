from genejury_app.accounts.access import Predictor
from genejury_app.audit.schemas import Because
from genejury_app.cases.access import Bench, WorklistReader
from genejury_app.cases.orders import cancellation, service
from genejury_app.cases.orders.schemas import NewOrder, Order, OrderState
from genejury_app.db.paging import Page
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1/orders", tag="Orders and profiles")


@router.post("", status_code=201)
def place_order(caller: Predictor, database: Db, attempt: Idempotent, new: NewOrder) -> Order:
    """An order that is sent again gives the stored one. If it differs from that, it is refused."""
    with database.write() as connection:
        return once(connection, attempt, Order, lambda: service.place_order(connection, new, by=caller.account))


@router.get("")
def list_orders(
    _: WorklistReader, database: Db, paging: Paged, state: OrderState | None = None, accession: str | None = None
) -> Page[Order]:
    with database.read() as connection:
        return service.list_orders(connection, paging, state=state, accession=accession)


@router.get("/{order_id}")
def get_order(_: WorklistReader, database: Db, order_id: str) -> Order:
    with database.read() as connection:
        return service.get_order(connection, order_id)


@router.post("/{order_id}/cancel")
def cancel_order(caller: Bench, database: Db, order_id: str, why: Because) -> Order:
    """An order can be cancelled until its result is signed out."""
    with database.write() as connection:
        return cancellation.cancel_order(connection, order_id, by=caller.account, reason=why.reason)
