"""The worker's part: take a message that is due, send it outside any transaction, and note what came of it."""

import logging
import random
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.releases import get_release
from genejury_app.db.columns import now
from genejury_app.lims.destinations import get_target
from genejury_app.lims.formats.senders import Consignment
from genejury_app.lims.formats.transport import Setback
from genejury_app.lims.outbox import OWED, get_delivery, update_delivery
from genejury_app.lims.schemas import Delivery
from genejury_app.lims.tables import deliveries, destinations
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings

logger = logging.getLogger(__name__)

_ACCOUNT = "(worker)"
_DESTINATIONS_AT_ONCE = 16
_LOOK_AGAIN_SECONDS = 1
_MOST_DOUBLINGS = 7
_LONGEST_WAIT_SECONDS = 3600

_earlier = deliveries.alias("earlier")
_IS_HELD_BACK = sa.exists().where(
    _earlier.c.accession == deliveries.c.accession,
    _earlier.c.destination == deliveries.c.destination,
    _earlier.c.release_number < deliveries.c.release_number,
    _earlier.c.state.in_(OWED),
)
_CAN_GO = (
    deliveries.c.destination == destinations.c.name,
    destinations.c.state == "active",
    deliveries.c.state == "pending",
    deliveries.c.due_at <= sa.bindparam("now"),
    ~_IS_HELD_BACK,
)
_DESTINATIONS_DUE = sa.select(destinations.c.name).where(sa.exists().where(*_CAN_GO))
_NEXT_DUE = deliveries.select().where(*_CAN_GO).order_by(deliveries.c.due_at).limit(1)


def deliver_due_messages(context: Context) -> bool:
    """Send all that is due. Each destination has a thread, so that one that hangs holds up no other."""
    rounds: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(_DESTINATIONS_AT_ONCE) as pool:
        while not context.stopping.is_set():
            with context.database.read() as connection:
                due = set(connection.scalars(_DESTINATIONS_DUE, {"now": now()}))
            rounds |= {name: pool.submit(_drain, context, name) for name in due - rounds.keys()}
            if not rounds:
                break
            wait(rounds.values(), _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
            for name in [name for name, each in rounds.items() if each.done()]:
                rounds.pop(name).result()
    return False


def _drain(context: Context, destination: str) -> None:
    settings = context.settings
    while not context.stopping.is_set():
        with context.database.write() as connection:
            if not (delivery := _claim(connection, destination, settings)):
                return
            consignment = Consignment(
                get_release(connection, delivery.release), get_target(connection, destination), settings
            )
        setback = _attempt(consignment)
        with context.database.write() as connection:
            _settle(connection, delivery, setback, settings)


def _claim(connection: sa.Connection, destination: str, settings: Settings) -> Delivery | None:
    """Lease the next message. If this worker dies, the message falls due again when the lease ends."""
    query = _NEXT_DUE.where(destinations.c.name == destination)
    if not (row := connection.execute(query, {"now": now()}).mappings().first()):
        return None
    lease_end = now() + timedelta(seconds=2 * settings.delivery_timeout_seconds)
    return update_delivery(connection, Delivery.model_validate(row), attempts=row["attempts"] + 1, due_at=lease_end)


def _attempt(consignment: Consignment) -> Setback | None:
    try:
        return consignment.send()
    except Exception:
        logger.exception("sending failed", extra={"release": consignment.release.id})
        return Setback("The service failed to send it. Its log has the cause.")


def _settle(connection: sa.Connection, claimed: Delivery, setback: Setback | None, settings: Settings) -> None:
    if get_delivery(connection, claimed.id) != claimed:
        return  # The lease ran out, and another worker has the message now.
    details = {"destination": claimed.destination, "release": claimed.release, "attempts": claimed.attempts}
    if setback is None:
        update_delivery(connection, claimed, state="delivered", due_at=None, problem=None, delivered_at=now())
        audit.record(connection, "delivery.delivered", claimed.subject, by=_ACCOUNT, reason=None, **details)
    elif setback.lasting or claimed.attempts >= settings.delivery_attempts:
        update_delivery(connection, claimed, state="failed", due_at=None, problem=setback.problem)
        audit.record(connection, "delivery.failed", claimed.subject, by=_ACCOUNT, reason=None, **details)
        logger.error("delivery failed", extra=details)
    else:
        update_delivery(connection, claimed, due_at=now() + _pause(claimed, setback, settings), problem=setback.problem)
        logger.warning("delivery will be tried again", extra=details)


def _pause(delivery: Delivery, setback: Setback, settings: Settings) -> timedelta:
    backed_off = settings.delivery_retry_seconds * 2 ** min(delivery.attempts - 1, _MOST_DOUBLINGS)
    spread_out = backed_off * random.uniform(0.8, 1.2)  # noqa: S311
    return timedelta(seconds=max(spread_out, min(setback.wait_seconds, _LONGEST_WAIT_SECONDS)))
