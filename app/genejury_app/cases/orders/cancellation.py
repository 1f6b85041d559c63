import sqlalchemy as sa

from genejury_app.cases.orders.schemas import Order
from genejury_app.cases.orders.service import get_order, move_order
from genejury_app.cases.releases.service import current_release, issue
from genejury_app.runtime.errors import ConflictError


def cancel_order(connection: sa.Connection, order_id: str, *, by: str, reason: str | None = None) -> Order:
    """Cancel an order that has no signed result. Whoever was sent its preliminary result is told."""
    order = get_order(connection, order_id)
    if order.state == "cancelled":
        return order
    current = current_release(connection, order.accession, order.test_code, order)
    if current and current.order and current.is_signed:
        raise ConflictError(
            f"The result for accession {order.accession!r} is signed out, so its order cannot be cancelled. "
            "A pathologist can withdraw the result."
        )
    if current and current.status == "preliminary":
        issue(connection, current.taken_back("cancelled"), replaces=current, by=by, reason=reason)
    move_order(connection, order, "cancelled", by=by, reason=reason)
    return get_order(connection, order_id)
