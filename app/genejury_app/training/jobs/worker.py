"""A worker's part in a training: claim it, keep the lease alive while its process runs, and record how it ended."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

import genejury
from genejury.errors import InputError
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.runtime.context import Context
from genejury_app.training.jobs import leases
from genejury_app.training.jobs.leases import Lease, LeaseLostError
from genejury_app.training.jobs.messages import Done, Ending, Failed, Interrupted, Progress, Released
from genejury_app.training.jobs.process import start_process

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_HEARTBEATS_IN_A_LEASE = 4


def run_next_training(context: Context) -> bool:
    with context.database.read() as connection:
        if not leases.is_work_waiting(connection):
            return False
    with context.database.write() as connection:
        lease = leases.claim(connection, seconds=context.settings.lease_seconds)
    if not lease:
        return False
    facts = {"training": lease.training.id}
    logger.info("training started", extra=facts)
    try:
        ending = _supervise(context, lease)
        record_ending(context, lease, ending)
    except LeaseLostError:
        logger.info("training was cancelled or taken over", extra=facts)
        return True
    logger.info("training ended", extra={**facts, "ending": type(ending).__name__.lower()})
    return isinstance(ending, Done | Failed)


def _supervise(context: Context, lease: Lease) -> Ending:
    settings, progress = context.settings, Progress("Starting", 0)
    pause = min(_HEARTBEAT_SECONDS, settings.lease_seconds / _HEARTBEATS_IN_A_LEASE)
    next_heartbeat = time.monotonic()
    deadline = next_heartbeat + settings.training_hours * 3600
    with start_process(lease.training, settings) as process:
        while not context.stopping.is_set():
            if time.monotonic() > deadline:
                return Failed(f"It ran for more than {settings.training_hours:g} hours (GENEJURY_TRAINING_HOURS).")
            if time.monotonic() >= next_heartbeat:
                # While the database is away the work goes on: the lease may well still be ours when it is back.
                with suppress(DatabaseUnavailableError), context.database.write() as connection:
                    leases.renew(connection, lease, progress, seconds=settings.lease_seconds)
                next_heartbeat = time.monotonic() + pause
            message = process.receive(seconds=max(0, next_heartbeat - time.monotonic()))
            if isinstance(message, Progress):
                if message.stage != progress.stage:
                    next_heartbeat = 0
                progress = message
            elif message:
                return message
    return Released()


def record_ending(context: Context, lease: Lease, ending: Ending) -> None:
    """Wait for the database if it is away, so that hours of work are not lost to a restart."""
    record = _recorder(ending)
    while True:
        try:
            with context.database.write() as connection:
                return record(connection, lease)
        except DatabaseUnavailableError:
            logger.exception("training waits for the database", extra={"training": lease.training.id})
            if context.stopping.wait(_HEARTBEAT_SECONDS):
                raise


def _recorder(ending: Ending) -> Callable[[sa.Connection, Lease], None]:
    match ending:
        case Done():
            try:
                return partial(leases.succeed, model=genejury.load(ending.bundle), done=ending)
            except InputError as error:
                return partial(leases.fail, error=str(error))
        case Failed():
            return partial(leases.fail, error=ending.error)
        case Interrupted():
            return partial(leases.interrupt, cause=ending.cause)
        case Released():
            return leases.release
