"""Sends the outbox: lease a message that is due, send it outside any transaction, and record the outcome."""

import asyncio
import logging
import random
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.releases import find_releases, get_release
from genejury_app.cases.schemas import SIGNED
from genejury_app.cases.tables import releases
from genejury_app.db.columns import now
from genejury_app.lims.destinations import change_destination, get_destination, load_destination
from genejury_app.lims.formats.table import get_format, reads_status
from genejury_app.lims.formats.transport import DeliveryFailure, OutboundMessage, within_timeout
from genejury_app.lims.outbox import IS_NEXT_IN_LINE, get_delivery, mark_dropped, mark_failed, update_delivery
from genejury_app.lims.schemas import Delivery, DestinationChange
from genejury_app.lims.tables import deliveries, destinations
from genejury_app.runtime.context import Context
from genejury_app.runtime.encryption import WrongKeyError
from genejury_app.runtime.settings import Settings

logger = logging.getLogger(__name__)

_ACCOUNT = "(worker)"
_DESTINATIONS_AT_ONCE = 16
_LOOK_AGAIN_SECONDS = 1
_MOST_DOUBLINGS = 7
_LONGEST_WAIT_SECONDS = 3600

_IS_DUE = (
    deliveries.c.destination == destinations.c.name,
    destinations.c.state == "active",
    deliveries.c.state == "pending",
    deliveries.c.due_at <= sa.bindparam("now"),
    deliveries.c.leased_until.is_(None) | (deliveries.c.leased_until <= sa.bindparam("now")),
    IS_NEXT_IN_LINE,
)
_DESTINATIONS_DUE = sa.select(destinations.c.name).where(sa.exists().where(*_IS_DUE))
_NEXT_DUE = sa.select(deliveries.c.id).where(*_IS_DUE).order_by(deliveries.c.due_at).limit(1)


def deliver_due_messages(context: Context) -> bool:
    """Send all that is due. Each destination has a thread, so that one that hangs holds up no other."""
    running: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(_DESTINATIONS_AT_ONCE) as pool:
        while not context.stopping.is_set():
            with context.database.read() as connection:
                due = set(connection.scalars(_DESTINATIONS_DUE, {"now": now()}))
            running |= {name: pool.submit(_send_all_due, context, name) for name in due - running.keys()}
            if not running:
                break
            wait(running.values(), _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
            for name in [name for name, each in running.items() if each.done()]:
                running.pop(name).result()
    return False


def _send_all_due(context: Context, destination: str) -> None:
    while not context.stopping.is_set():
        with context.database.write() as connection:
            if not (delivery := _lease_next(connection, destination, context.settings)):
                return
        failure = _try_to_send(context, delivery)
        with context.database.write() as connection:
            _record_outcome(connection, delivery, failure, context.settings)


def _lease_next(connection: sa.Connection, destination: str, settings: Settings) -> Delivery | None:
    """If this worker dies, another can take the message when the lease ends."""
    while due := connection.scalar(_NEXT_DUE.where(destinations.c.name == destination), {"now": now()}):
        delivery = get_delivery(connection, due)
        if reason := _reason_not_to_send(connection, delivery):
            mark_dropped(connection, delivery, reason, by=_ACCOUNT)
        else:
            lease_end = now() + timedelta(seconds=2 * settings.delivery_timeout_seconds)
            return update_delivery(
                connection, delivery, attempts=delivery.attempts + 1, tried_at=now(), leased_until=lease_end
            )
    return None


def _reason_not_to_send(connection: sa.Connection, delivery: Delivery) -> str | None:
    """What has changed while the message waited, so that it would now mislead its receiver."""
    destination = get_destination(connection, delivery.destination)
    if delivery.status == "preliminary" and not destination.preliminary:
        return "The destination no longer takes preliminary results."
    is_outdated = delivery.status in SIGNED and get_release(connection, delivery.release).superseded_by
    if is_outdated and not reads_status(destination):
        return "It was corrected or withdrawn while it waited, and this receiver would have taken it for valid."
    return None


def _try_to_send(context: Context, delivery: Delivery) -> DeliveryFailure | None:
    try:
        with context.database.read() as connection:
            message = _load_message(connection, delivery, context.settings)
        asyncio.run(within_timeout(get_format(message.destination.format).send(message), context.settings))
    except DeliveryFailure as failure:
        return failure
    except WrongKeyError as error:
        return DeliveryFailure(str(error))
    except Exception:
        logger.exception("sending failed", extra=delivery.details)
        return DeliveryFailure("The service failed to send it. Its log has the cause.")
    return None


def _load_message(connection: sa.Connection, delivery: Delivery, settings: Settings) -> OutboundMessage:
    release = get_release(connection, delivery.release)
    sent_earlier = sa.select(deliveries.c.release).where(
        deliveries.c.accession == delivery.accession,
        deliveries.c.destination == delivery.destination,
        deliveries.c.release != release.id,
        deliveries.c.tried_at.is_not(None),
    )
    earlier = find_releases(connection, releases.c.series == release.series, releases.c.id.in_(sent_earlier))
    return OutboundMessage(release, earlier, load_destination(connection, delivery.destination, settings), settings)


def _record_outcome(
    connection: sa.Connection, leased: Delivery, failure: DeliveryFailure | None, settings: Settings
) -> None:
    current = get_delivery(connection, leased.id)
    if current.leased_until != leased.leased_until:
        return  # The lease ran out, and the message has been given up or taken by another worker.
    update_delivery(connection, leased, leased_until=None)
    if failure is None:
        update_delivery(connection, leased, state="delivered", due_at=None, problem=None, delivered_at=now())
        audit.record(connection, "delivery.delivered", leased.subject, by=_ACCOUNT, reason=None, **leased.details)
    elif failure.permanent or leased.attempts >= settings.delivery_attempts:
        mark_failed(connection, leased, str(failure), by=_ACCOUNT)
        logger.error("delivery failed", extra=leased.details)
        if failure.disables_destination:
            disabled = DestinationChange(state="disabled", reason=str(failure))
            change_destination(connection, leased.destination, disabled, settings, by=_ACCOUNT)
    else:
        resent_meanwhile = current.due_at != leased.due_at
        due_at = current.due_at if resent_meanwhile else now() + _backoff(leased, failure, settings)
        update_delivery(connection, leased, due_at=due_at, problem=str(failure))
        logger.warning("delivery will be tried again", extra=leased.details)


def _backoff(delivery: Delivery, failure: DeliveryFailure, settings: Settings) -> timedelta:
    seconds = settings.delivery_retry_seconds * 2 ** min(delivery.attempts - 1, _MOST_DOUBLINGS)
    jittered = seconds * random.uniform(0.8, 1.2)  # noqa: S311
    return timedelta(seconds=max(jittered, min(failure.retry_after_seconds, _LONGEST_WAIT_SECONDS)))
