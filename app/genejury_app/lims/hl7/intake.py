"""From an order message to its acknowledgement. All of a message's orders are stored, or none."""

import hashlib
import logging

import sqlalchemy as sa
from pydantic import BaseModel

from genejury.errors import InputError
from genejury_app.cases.decisions import cancel_order
from genejury_app.cases.orders import UnknownTestError, find_orders, place_order
from genejury_app.cases.schemas import NewOrder, Order
from genejury_app.cases.tables import orders
from genejury_app.db.paging import matching
from genejury_app.lims.hl7.acknowledgements import Fault, RefusalError, acknowledge
from genejury_app.lims.hl7.encoding import Segment, parse
from genejury_app.lims.hl7.requests import OrderRequest, check_header, read_requests
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError
from genejury_app.web.bodies import validated
from genejury_app.web.idempotency import Attempt, once

logger = logging.getLogger(__name__)

HEADER_BYTES = 4096

_ACCOUNT = "(mllp)"
_FAULTS = {UnknownTestError: Fault.UNKNOWN_VALUE, ConflictError: Fault.CONFLICT}


class _Receipt(BaseModel):
    orders: list[str]


def answer(message: bytes, context: Context) -> str:
    """Store what the message asks for, and return the reply. Only after the commit is that a positive one."""
    msh = _header_of(message)
    try:
        _take(parse(message), context)
    except InputError as error:
        fault = error.fault if isinstance(error, RefusalError) else _FAULTS.get(type(error), Fault.DATA)
        logger.warning("order message refused", extra={"fault": fault.name.lower()})
        return acknowledge(msh, RefusalError(fault, str(error)))
    except Exception:
        logger.exception("order message failed")
        return acknowledge(msh, RefusalError(Fault.INTERNAL, "Nothing was stored. Send the message again later."))
    return acknowledge(msh)


def refuse_as_too_large(beginning: bytes, limit: int) -> str:
    logger.warning("order message refused", extra={"fault": "too_large"})
    refusal = RefusalError(Fault.DATA, f"The message is larger than {limit:,} bytes. Leave out its attachments.")
    return acknowledge(_header_of(beginning), refusal)


def _header_of(message: bytes) -> Segment | None:
    """Read apart from the rest, so that a refusal can quote the message's ID whatever else is wrong with it."""
    try:
        return parse(message[:HEADER_BYTES])[0]
    except InputError:
        return None


def _take(segments: list[Segment], context: Context) -> None:
    msh, settings = segments[0], context.settings
    check_header(msh, settings)
    requests = read_requests(segments, settings)
    if len(requests) > settings.max_samples:
        raise InputError(f"A message may hold {settings.max_samples:,} orders (GENEJURY_MAX_SAMPLES).")
    # A late repeat must not bring back an order that was cancelled since. The content counts too, as IDs get reused.
    identity = hashlib.sha256(ascii([msh.get(3), msh.get(4), msh.get(10), requests]).encode()).hexdigest()
    with context.database.write() as connection:
        once(
            connection,
            Attempt(_ACCOUNT, identity, identity),
            _Receipt,
            lambda: _Receipt(orders=[order.id for each in requests for order in _carry_out(connection, each)]),
        )


def _carry_out(connection: sa.Connection, request: OrderRequest) -> list[Order]:
    if not request.cancels:
        return [place_order(connection, validated(NewOrder, request.fields), by=_ACCOUNT)]
    try:
        return [cancel_order(connection, order.id, by=_ACCOUNT) for order in _to_cancel(connection, request.fields)]
    except ConflictError as error:
        raise RefusalError(Fault.LOCKED, str(error)) from None


def _to_cancel(connection: sa.Connection, fields: dict[str, str]) -> list[Order]:
    """The orders that contradict nothing in the message, which may name them by the placer's number alone."""
    stated = dict(fields)
    accession, placer_order = stated.get("accession"), stated.get("placer_order")
    named = sa.or_(sa.false(), *matching(orders, accession=accession, placer_order=placer_order))
    if accession == placer_order:
        stated.pop("accession", None)  # The number only stood in for it.
    found = [
        order
        for order in find_orders(connection, named)
        if all(getattr(order, name) in {None, text} for name, text in stated.items())
    ]
    if not found:
        raise RefusalError(Fault.UNKNOWN_ORDER, "No order has that accession or placer's number, test and patient.")
    return found
