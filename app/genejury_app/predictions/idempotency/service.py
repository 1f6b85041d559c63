from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from genejury.errors import InputError
from genejury_app.db.columns import now
from genejury_app.db.database import wait_for_turn
from genejury_app.predictions.idempotency.tables import attempts
from genejury_app.runtime.context import Context

Reply = TypeVar("Reply", bound=BaseModel)

KEPT_FOR = timedelta(days=30)
_FORGOTTEN_AT_ONCE = 1000
_EARLIER = attempts.select().filter_by(account=sa.bindparam("account"), key=sa.bindparam("key"))


@dataclass(frozen=True)
class Attempt:
    """A request that its caller gave a key. Each account has its own keys."""

    account: str
    key: str
    fingerprint: str


def once(
    connection: sa.Connection,
    attempt: Attempt | None,
    schema: type[Reply],
    create: Callable[[], Reply],
    *,
    secrets: set[str] | None = None,
) -> Reply:
    """Return what `create` returns, or returned for the same attempt before. Fields in `secrets` are not kept.

    The reply is stored in the transaction that creates, so a racing retry waits for it, and a failure leaves no trace.
    """
    if attempt is None:
        return create()
    wait_for_turn(connection)
    if earlier := earlier_reply(connection, attempt, schema):
        return earlier
    reply = create()
    row = {**asdict(attempt), "created_at": now(), "reply": reply.model_dump_json(exclude=secrets)}
    connection.execute(attempts.insert(), row)
    return reply


def earlier_reply(connection: sa.Connection, attempt: Attempt, schema: type[Reply]) -> Reply | None:
    earlier = connection.execute(_EARLIER, {"account": attempt.account, "key": attempt.key}).first()
    if earlier and earlier.fingerprint != attempt.fingerprint:
        raise InputError("This Idempotency-Key was used for a different request. Give each request a key of its own.")
    return schema.model_validate_json(earlier.reply) if earlier else None


def forget_old_attempts(context: Context) -> bool:
    identity = (attempts.c.account, attempts.c.key)
    old = sa.select(*identity).where(attempts.c.created_at < now() - KEPT_FOR).limit(_FORGOTTEN_AT_ONCE)
    with context.database.write() as connection:
        return connection.execute(attempts.delete().where(sa.tuple_(*identity).in_(old))).rowcount > 0
