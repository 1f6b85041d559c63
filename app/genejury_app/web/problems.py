"""Every refusal as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from genejury.errors import InputError, LimitError
from genejury_app.runtime import errors, logs

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (InputError, HTTPException, RequestValidationError, ClientDisconnect, OSError)

_STATUSES = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    LimitError: 413,
    errors.BusyError: 429,
    InputError: 422,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
_FAULTS_SHOWN = 5
_NOT_JSON = "Send the body as JSON, with `Content-Type: application/json`."


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and, where there is one, the cure.")
    request_id: str | None = Field(description="Finds the request in the service's log.")


_CONTENT = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
DESCRIBED_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused, and nothing was changed.", "content": _CONTENT},
    503: {"description": "The database or the disk is unavailable.", "content": _CONTENT},
}


def problem_of(error: Exception) -> Problem:
    """What to tell the caller. A fault that is not the caller's is logged."""
    if isinstance(error, HTTPException) and isinstance(error.__cause__, InputError | OSError):
        error = error.__cause__  # FastAPI wraps whatever goes wrong while it reads a body.
    status, detail = _explain(error)
    if status >= 500:
        logger.error("request failed", exc_info=error)
    printable = detail.encode(errors="backslashreplace").decode()
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=printable, request_id=logs.request_id.get())


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case InputError():
            return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)
        case RequestValidationError():
            return 422, _NOT_JSON if isinstance(error.body, bytes) else _list_faults(error.errors())
        case HTTPException():
            return error.status_code, error.detail
        case ClientDisconnect():
            return 400, "The connection closed before the request was complete."
        case OSError():
            return 503, "The database or the disk is unavailable. Send the request again later."
        case _:
            return 500, "The service failed. Its log has the cause under this request's ID."


def _list_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    shown = [f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}" for fault in faults[:_FAULTS_SHOWN]]
    return "; ".join(shown) + (f"; and {len(faults) - len(shown):,} more" if len(faults) > len(shown) else "")


def invalid(error: ValidationError) -> InputError:
    """For input that a route validates by itself."""
    return InputError(_list_faults(error.errors(include_url=False, include_input=False)))


async def respond_with_problem(request: Request, error: Exception) -> Response:
    problem = problem_of(error)
    headers = _HEADERS.get(problem.status) or getattr(error, "headers", None)
    # The Open Inference Protocol's clients look for `error`, and RFC 9457 allows further members.
    extension = {"error": problem.detail} if request.scope["path"].startswith("/v2") else {}
    return Response(to_json(problem.model_dump() | extension), problem.status, headers, MEDIA_TYPE)
