from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import sqlalchemy as sa

from genejury.errors import LimitError
from genejury.training.checks.findings import Findings
from genejury_app.accounts.roles import Caller, Role
from genejury_app.audit import service as audit
from genejury_app.cohorts.schemas import Cohort
from genejury_app.cohorts.service import discard_unless_added, get_cohort, remove_cohort
from genejury_app.db.columns import new_id, now
from genejury_app.db.database import Database
from genejury_app.db.paging import Page, Paging, fetch_page, matching
from genejury_app.runtime.errors import BusyError, ConflictError, ForbiddenError, NotFoundError
from genejury_app.runtime.memory import memory_limit
from genejury_app.runtime.settings import Settings
from genejury_app.training.planning import plan_training
from genejury_app.training.schemas import KEEPS_ITS_COHORTS, Plan, State, Training, TrainingRequest
from genejury_app.training.tables import trainings
from genejury_app.web.idempotency import Attempt, once

if TYPE_CHECKING:
    from genejury.exploration import Exploration

# A training's peak, measured with validation and exploration and rounded up.
_BASE_BYTES, _BYTES_PER_VALUE = 500_000_000, 32
_TRAININGS = sa.select(*(trainings.c[field] for field in Training.model_fields))


def start_training(
    database: Database, request: TrainingRequest, settings: Settings, *, by: str, attempt: Attempt | None = None
) -> Training:
    """Check the request and queue it. It makes its own transactions, as planning may load a bundle."""
    with database.read() as connection:
        plan = plan_training(connection, request)
    with database.write() as connection:
        return once(connection, attempt, Training, lambda: _queue(connection, request, plan, settings, by=by))


def _queue(connection: sa.Connection, request: TrainingRequest, plan: Plan, settings: Settings, *, by: str) -> Training:
    waiting = count_trainings(connection, "queued")
    if waiting >= settings.max_queued_trainings:
        raise BusyError(
            f"{waiting:,} trainings are waiting, which is the limit (GENEJURY_MAX_QUEUED_TRAININGS). "
            "Send this one later, or cancel another."
        )
    needed = [*plan.earlier_cohorts, request.cohort, request.validation_cohort]
    if shortage := find_memory_shortage([get_cohort(connection, each) for each in needed if each], settings):
        raise LimitError(shortage)
    asked = request.model_dump(include={"kind", "model", "parent", "cohort", "validation_cohort"})
    training_id = new_id()
    fresh = {"id": training_id, "state": "queued", "progress": 0, "interruptions": 0, "warnings": []}
    stored_plan = plan.model_dump(mode="json") | {"gene_names": plan.gene_names}
    row = {**asked, **fresh, "plan": stored_plan, "created_by": by, "created_at": now()}
    connection.execute(trainings.insert(), row)
    training = get_training(connection, training_id)
    details = {**asked, "recipe": plan.recipe.name, "seed": plan.seed}
    audit.record(connection, "training.queued", training.subject, by=by, reason=request.reason, **details)
    return training


def find_memory_shortage(cohorts: Sequence[Cohort], settings: Settings) -> str | None:
    """Why a training that reads these cohorts would run out of memory, if it would."""
    values = sum(cohort.samples * cohort.genes for cohort in cohorts)
    needed, available = _BASE_BYTES + _BYTES_PER_VALUE * values, settings.training_memory_bytes or memory_limit()
    if needed <= available:
        return None
    return (
        f"Training on {values:,} values needs about {needed / 1e9:.1f} GB of memory, and there are "
        f"{available / 1e9:.1f} GB (GENEJURY_TRAINING_MEMORY_BYTES). Use fewer genes or samples, or a worker with more."
    )


def cancel_training(connection: sa.Connection, training_id: str, *, by: str, reason: str | None = None) -> Training:
    """From this commit on it can register nothing. Its worker notices at the next heartbeat, and stops it."""
    training = get_training(connection, training_id)
    if training.state == "cancelled":
        return training
    if training.finished:
        raise ConflictError(f"The training has already {training.state}.")
    audit.record(connection, "training.cancelled", training.subject, by=by, reason=reason)
    return move(connection, training, "cancelled", finished_at=now())


def delete_cohort(database: Database, cohort_id: str, *, by: Caller, reason: str | None = None) -> None:
    """Delete a cohort that no version rests on, with the failed and cancelled trainings that used it.

    It is here, and not with the cohorts, because only trainings know whether a cohort is in use.
    """
    with database.write() as connection:
        cohort = get_cohort(connection, cohort_id)
        if cohort.created_by != by.account and not by.may(Role.ADMIN):
            raise ForbiddenError(
                f"The {cohort} can be deleted by {cohort.created_by}, who uploaded it, or by an admin."
            )
        if user := find_training_on(connection, cohort_id, *KEEPS_ITS_COHORTS):
            use = (
                f"{user.model} version {user.version} rests on" if user.version else f"A training of {user.model} needs"
            )
            raise ConflictError(f"{use} the {cohort}, so it cannot be deleted.")
        connection.execute(trainings.delete().where(_uses(cohort_id)))
        remove_cohort(connection, cohort, by=by.account, reason=reason)
    discard_unless_added(database, cohort_id)


def find_training_on(connection: sa.Connection, cohort_id: str, *states: State) -> Training | None:
    """The oldest training in one of the states that learns from the cohort, or is validated on it."""
    return find_training(connection, _uses(cohort_id), trainings.c.state.in_(states))


def _uses(cohort_id: str) -> sa.ColumnElement[bool]:
    return (trainings.c.cohort == cohort_id) | (trainings.c.validation_cohort == cohort_id)


def move(connection: sa.Connection, training: Training, state: State, **changes: object) -> Training:
    """Every change of state ends the lease, unless it gives a new one."""
    values = {"state": state, "lease": None, "lease_ends_at": None, "stage": None, "progress": 0, **changes}
    connection.execute(trainings.update().where(trainings.c.id == training.id).values(values))
    return get_training(connection, training.id)


def find_training(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Training | None:
    """The oldest that meets the conditions."""
    row = connection.execute(_TRAININGS.where(*conditions).order_by(trainings.c.id).limit(1)).mappings().first()
    return Training.model_validate(row) if row else None


def get_training(connection: sa.Connection, training_id: str) -> Training:
    if training := find_training(connection, trainings.c.id == training_id):
        return training
    raise NotFoundError(f"There is no training with the ID {training_id!r}.")


def list_trainings(
    connection: sa.Connection,
    paging: Paging,
    *,
    model: str | None = None,
    state: State | None = None,
    cohort: str | None = None,
) -> Page[Training]:
    query = _TRAININGS.where(*matching(trainings, model=model, state=state, cohort=cohort))
    return fetch_page(connection, query, paging, key=trainings.c.id, item=Training.model_validate)


def count_trainings(connection: sa.Connection, state: State) -> int:
    return connection.execute(sa.select(sa.func.count()).where(trainings.c.state == state)).scalar_one()


def find_findings(connection: sa.Connection, name: str, number: int) -> Findings | None:
    """What a version's training found about single samples. An uploaded bundle has no training."""
    stored = find_document(connection, name, number, "findings")
    return Findings.model_validate_json(stored) if stored else None


def find_exploration(connection: sa.Connection, name: str, number: int) -> "Exploration | None":
    """Only a version that was trained here, from scratch, can have one."""
    from genejury.exploration import Exploration

    stored = find_document(connection, name, number, "exploration")
    return Exploration.model_validate_json(stored) if stored else None


def find_document(
    connection: sa.Connection, name: str, number: int, column: Literal["findings", "exploration"]
) -> str | None:
    """The JSON that the version's training stored in that column."""
    query = sa.select(trainings.c[column]).where(trainings.c.model == name, trainings.c.version == number)
    document: str | None = connection.scalar(query)
    return document
