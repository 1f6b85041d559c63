"""A request's `Idempotency-Key`, with a fingerprint of all that it asks for."""

import hashlib
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Request
from starlette.datastructures import FormData

from genejury.errors import InputError
from genejury_app.predictions.idempotency.service import Attempt
from genejury_app.web.uploads import is_upload

_LONGEST_KEY = 255
_CHUNK_BYTES = 2**20


async def attempt_of(request: Request) -> Attempt | None:
    key = request.headers.get("idempotency-key")
    if key is None:
        return None
    if not 0 < len(key) <= _LONGEST_KEY:
        raise InputError(f"An Idempotency-Key has 1 to {_LONGEST_KEY} characters. A UUID will do.")
    # A client picks a new multipart boundary for each try, so a form counts by its parts and not by its bytes.
    content = await request.form() if is_upload(request.headers.get("content-type", "")) else await request.body()
    target = (request.method, request.scope["path"], request.scope["query_string"])
    return Attempt(request.state.caller.account, key, await to_thread.run_sync(_fingerprint, target, content))


def _fingerprint(target: object, content: FormData | bytes) -> str:
    digest = hashlib.sha256(ascii(target).encode())
    if isinstance(content, bytes):
        digest.update(content)
        return digest.hexdigest()
    for name, part in sorted(content.multi_items(), key=lambda field: field[0]):
        digest.update(ascii((name, part) if isinstance(part, str) else (name, part.filename, part.size)).encode())
        if not isinstance(part, str):
            while chunk := part.file.read(_CHUNK_BYTES):
                digest.update(chunk)
            part.file.seek(0)
    return digest.hexdigest()


async def _documented_attempt(
    request: Request,
    idempotency_key: Annotated[str | None, Header(description="Send it again with a retry, to create once.")] = None,
) -> Attempt | None:
    return await attempt_of(request)


Idempotent = Annotated[Attempt | None, Depends(_documented_attempt)]
