"""`Idempotency-Key`: a request that creates something can be sent again, and creates it only once."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Annotated, TypeVar

import sqlalchemy as sa
from anyio import to_thread
from fastapi import Depends, Header, Request
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile

from genejury.errors import InputError
from genejury_app.db.columns import Text, Timestamp, metadata, now
from genejury_app.db.database import wait_for_turn
from genejury_app.runtime.context import Context
from genejury_app.web.bodies import Body, is_upload

Reply = TypeVar("Reply", bound=BaseModel)

KEPT_FOR = timedelta(days=30)
_FORGOTTEN_AT_ONCE = 1000
_LONGEST_KEY = 255
_CHUNK_BYTES = 2**20

attempts = sa.Table(
    "attempts",
    metadata,
    sa.Column("account", Text, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False, index=True),
    sa.Column("reply", Text, nullable=False),
)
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


async def attempt_of(request: Request, body: Body | None = None) -> Attempt | None:
    """The request's key, with a fingerprint of all that it asks for. A route that has read its body passes it."""
    key = request.headers.get("idempotency-key")
    if key is None:
        return None
    if not 0 < len(key) <= _LONGEST_KEY:
        raise InputError(f"An Idempotency-Key has 1 to {_LONGEST_KEY} characters. A UUID will do.")
    if body:
        content = body.content
    elif is_upload(request.headers.get("content-type", "")):
        content = await request.form()
    else:
        content = UploadFile(io.BytesIO(await request.body()))
    target = (request.method, request.scope["path"], request.scope["query_string"])
    is_quick = body and body.is_small
    fingerprint = _fingerprint(target, content) if is_quick else await to_thread.run_sync(_fingerprint, target, content)
    return Attempt(request.state.caller.account, key, fingerprint)


def _fingerprint(target: object, content: FormData | UploadFile) -> str:
    digest = hashlib.sha256(ascii(target).encode())

    def add_file(upload: UploadFile) -> None:
        upload.file.seek(0)
        while chunk := upload.file.read(_CHUNK_BYTES):
            digest.update(chunk)
        upload.file.seek(0)

    if isinstance(content, UploadFile):
        add_file(content)
        return digest.hexdigest()
    # A client picks a new multipart boundary for each try, so a form counts by its parts and not by its bytes.
    for name, part in sorted(content.multi_items(), key=lambda field: field[0]):
        digest.update(ascii((name, part) if isinstance(part, str) else (name, part.filename, part.size)).encode())
        if not isinstance(part, str):
            add_file(part)
    return digest.hexdigest()


_PURPOSE = "Send it again with a retry, to create once."

IdempotencyKey = Annotated[str | None, Header(description=_PURPOSE)]
DESCRIBED_KEY = {"name": "idempotency-key", "in": "header", "description": _PURPOSE, "schema": {"type": "string"}}
"""The same for `openapi_extra`, on the busiest routes. FastAPI is slow to read a header that it is told about."""


async def _documented_attempt(request: Request, idempotency_key: IdempotencyKey = None) -> Attempt | None:
    return await attempt_of(request)


Idempotent = Annotated[Attempt | None, Depends(_documented_attempt)]
