"""Who may see and change a case. The role `predict` alone reaches only what its own account sent."""

from typing import Annotated

import sqlalchemy as sa

from genejury_app.accounts.access import requires
from genejury_app.accounts.roles import Caller, Role
from genejury_app.audit import service as audit
from genejury_app.cases.tables import orders, profiles, releases, result_states
from genejury_app.db.database import Database
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.errors import NotFoundError

ResultReader = Annotated[Caller, requires(Role.READ, Role.PREDICT, Role.APPROVE)]
"""Whatever they are shown must be limited by `owner_of`."""
CaseReader = Annotated[Caller, requires(Role.READ, Role.APPROVE)]
"""Those who may see every account's cases."""
Submitter = Annotated[Caller, requires(Role.PREDICT, Role.APPROVE)]
"""Those who send samples, and those who sign their results."""

Conditions = list[sa.ColumnElement[bool]]


def owner_of(caller: Caller) -> str | None:
    """The account to whose records the caller is limited, or None if they may see all."""
    return None if caller.may(Role.READ, Role.APPROVE) else caller.account


def sent_by(table: sa.Table, owner: str | None) -> Conditions:
    return [] if owner is None else [table.c.created_by == owner]


def results_of(owner: str | None) -> Conditions:
    """Conditions on `predictions`: the results that the account asked for, directly or by an order or a profile."""
    if owner is None:
        return []
    made_for_it = sa.exists().where(
        result_states.c.prediction == predictions.c.id,
        sa.exists().where(orders.c.id == result_states.c.order_id, orders.c.created_by == owner)
        | sa.exists().where(profiles.c.id == result_states.c.profile, profiles.c.created_by == owner),
    )
    return [(predictions.c.created_by == owner) | made_for_it.correlate(predictions)]


def releases_of(owner: str | None) -> Conditions:
    """Conditions on `releases`. One that names a patient belongs to whoever placed the order."""
    if owner is None:
        return []
    own_order = sa.exists().where(orders.c.id == releases.c.order_id, orders.c.created_by == owner)
    own_result = sa.exists().where(predictions.c.id == releases.c.prediction, predictions.c.created_by == owner)
    return [own_order | (releases.c.order_id.is_(None) & own_result)]


def check_result(connection: sa.Connection, owner: str | None, prediction_id: str) -> None:
    """Treat another account's result as one that does not exist."""
    if not connection.scalar(sa.select(predictions.c.id).where(predictions.c.id == prediction_id, *results_of(owner))):
        raise NotFoundError("There is no result with that ID.")


def admit_reader(database: Database, caller: Caller, prediction_id: str) -> None:
    """Check that the caller may see the result, and record that they do. Call it outside any transaction."""
    with database.read() as connection:
        check_result(connection, owner_of(caller), prediction_id)
    audit.record_read(database, "result.read", f"predictions/{prediction_id}", by=caller.account)
