"""A worker's part in a training: claim it, keep the lease alive while its process runs, and record how it ended.

A training has a process of its own. In a thread it would hold the interpreter's lock against requests, could not be
stopped in mid-calculation, and would take the server with it when it ran out of memory.
"""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import sqlalchemy as sa

import genejury
from genejury.errors import InputError
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.runtime.context import Context
from genejury_app.runtime.scratch import scratch_folder
from genejury_app.runtime.settings import Settings
from genejury_app.training import leases
from genejury_app.training.leases import Lease, LeaseLostError
from genejury_app.training.messages import Done, Ending, Failed, Interrupted, Released, Status
from genejury_app.training.schemas import Training

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_HEARTBEATS_IN_A_LEASE = 4
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class TrainingProcess:
    popen: "subprocess.Popen[bytes]"
    pipe: "Connection[object, Status | Ending]"

    def receive(self, *, seconds: float) -> Status | Ending | None:
        """Its next message, or None if there is none in that time."""
        try:
            return self.pipe.recv() if self.pipe.poll(seconds) else None
        except (EOFError, OSError):
            status = self.popen.wait()
        if status == -signal.SIGKILL:
            return Interrupted("Its process was killed, most likely for lack of memory.")
        return Interrupted(f"Its process ended with status {status}. The worker's log may say why.")


@contextmanager
def start_process(training: Training, settings: Settings) -> Iterator[TrainingProcess]:
    """The process and its scratch files last no longer than the block, or than this process."""
    ours, theirs = Pipe()
    with ours, scratch_folder() as scratch:
        with theirs:
            popen = subprocess.Popen(  # noqa: S603  # no argument comes from a user
                [sys.executable, "-P", "-m", "genejury_app.training.child", str(theirs.fileno()), scratch],
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | {"TMPDIR": str(scratch)},
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the worker, which then hands the training back.
            )
        try:
            with suppress(ConnectionError):  # It is dead already, and `receive` will say so.
                ours.send((training, settings))
            yield TrainingProcess(popen, ours)
        finally:
            popen.kill()
            popen.wait()


def run_next_training(context: Context) -> bool:
    """Run the oldest waiting training, if there is one. Returns whether to look for another at once."""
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
    settings, progress = context.settings, Status("Starting", 0)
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
            if isinstance(message, Status):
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
