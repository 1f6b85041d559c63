"""Who may work on a training. All of these but `is_work_waiting` run inside a `Database.write`.

A worker holds a lease, and renews it as it works. Whatever it writes, it writes only if the row still carries its
lease. So a worker that stalls, loses its training to another and wakes up again can do no harm.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

import genejury
from genejury_app.audit import service as audit
from genejury_app.db.columns import new_id, now
from genejury_app.registry.schemas import Lineage
from genejury_app.registry.service import add_version, spelling_in_use
from genejury_app.training.messages import Done, Status
from genejury_app.training.schemas import Training
from genejury_app.training.service import find_training, move
from genejury_app.training.tables import trainings

MOST_INTERRUPTIONS = 3
WORKER = "(worker)"
"""Its name in the audit trail. No account can have it."""

_SOURCES = {"train": "training", "update": "update", "adapt": "adaptation", "validate": "validation"}
_IS_QUEUED = trainings.c.state == "queued"


class LeaseLostError(Exception):
    """The training was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    training: Training
    token: str


def is_work_waiting(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_IS_QUEUED | _has_lapsed(connection)))))


def claim(connection: sa.Connection, *, seconds: float) -> Lease | None:
    """Take the oldest training that nobody is working on."""
    while abandoned := find_training(connection, _has_lapsed(connection)):
        _interrupt(connection, abandoned, "Its worker went silent. It may have been killed for lack of memory.")
    if not (training := find_training(connection, _IS_QUEUED)):
        return None
    token, ends_at = new_id(), _clock(connection) + timedelta(seconds=seconds)
    audit.record(connection, "training.started", training.subject, by=WORKER)
    return Lease(move(connection, training, "running", lease=token, lease_ends_at=ends_at, started_at=now()), token)


def renew(connection: sa.Connection, lease: Lease, progress: Status, *, seconds: float) -> None:
    """Extend the lease and record the progress, or raise `LeaseLostError`."""
    _check_held(connection, lease)
    ends_at = _clock(connection) + timedelta(seconds=seconds)
    changes = {"lease_ends_at": ends_at, "stage": progress.stage, "progress": progress.share}
    connection.execute(trainings.update().where(trainings.c.id == lease.training.id).values(changes))


def succeed(connection: sa.Connection, lease: Lease, model: "genejury.Model", done: Done) -> None:
    """The version is registered in the transaction that ends the lease, which is why it is registered once."""
    _check_held(connection, lease)
    training = lease.training
    origin = training.model_dump(include={"parent"} if training.kind == "validate" else {"cohort", "parent"})
    lineage = Lineage.model_validate({"source": _SOURCES[training.kind], "training": training.id, **origin})
    name = spelling_in_use(connection, training.model)  # The model may have been made while this training ran.
    # In the name of who asked for it, so that it takes another account to approve it.
    version = add_version(connection, name, model, lineage=lineage, by=training.created_by).version
    audit.record(connection, "training.succeeded", training.subject, by=WORKER, version=version)
    report = {"warnings": done.warnings, "findings": done.findings, "exploration": done.exploration}
    move(connection, training, "succeeded", model=name, version=version, progress=1, finished_at=now(), **report)


def fail(connection: sa.Connection, lease: Lease, error: str) -> None:
    _check_held(connection, lease)
    _fail(connection, lease.training, error)


def interrupt(connection: sa.Connection, lease: Lease, cause: str) -> None:
    """Queue the training again, unless this keeps happening."""
    _check_held(connection, lease)
    _interrupt(connection, lease.training, cause)


def release(connection: sa.Connection, lease: Lease) -> None:
    """Queue the training again, for a cause that is not its fault."""
    _check_held(connection, lease)
    audit.record(connection, "training.released", lease.training.subject, by=WORKER)
    move(connection, lease.training, "queued")


def _interrupt(connection: sa.Connection, training: Training, cause: str) -> None:
    audit.record(connection, "training.interrupted", training.subject, by=WORKER, reason=cause)
    training = move(connection, training, "queued", interruptions=training.interruptions + 1)
    if training.interruptions >= MOST_INTERRUPTIONS:
        _fail(connection, training, f"The training was interrupted {MOST_INTERRUPTIONS} times. {cause}")


def _fail(connection: sa.Connection, training: Training, error: str) -> None:
    # The error can name samples, so it stays out of the audit trail.
    audit.record(connection, "training.failed", training.subject, by=WORKER)
    move(connection, training, "failed", error=error, finished_at=now())


def _check_held(connection: sa.Connection, lease: Lease) -> None:
    if connection.scalar(sa.select(trainings.c.lease).where(trainings.c.id == lease.training.id)) != lease.token:
        raise LeaseLostError


def _has_lapsed(connection: sa.Connection) -> sa.ColumnElement[bool]:
    return (trainings.c.state == "running") & (trainings.c.lease_ends_at < _clock(connection))


def _clock(connection: sa.Connection) -> datetime:
    """Workers' clocks can differ, so leases go by the database's. SQLite's is this machine's."""
    if connection.dialect.name == "sqlite":
        return now()
    return connection.execute(sa.select(sa.func.clock_timestamp(type_=sa.DateTime))).scalar_one()
