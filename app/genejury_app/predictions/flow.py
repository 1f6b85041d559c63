"""From an HTTP request to committed results: the way that /v1 and /v2 share."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel

from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError
from genejury_app.accounts.access import requires
from genejury_app.accounts.roles import Role
from genejury_app.predictions.batching import Batcher, Submission
from genejury_app.predictions.inputs import align
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.schemas import Version
from genejury_app.registry.service import Served, get_served, get_version
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import NotFoundError
from genejury_app.runtime.settings import Settings
from genejury_app.web.direct import DirectRoute
from genejury_app.web.idempotency import Idempotent, attempt_of, earlier_reply
from genejury_app.web.routing import Handler, api_router

T = TypeVar("T")
Describer = Callable[..., None]
"""A function that is never called: its signature goes into the API's description."""

_SMALL_BODY_BYTES = 2**18


class Samples(Protocol):
    def read(self, served: Served, settings: Settings) -> list[Reading]: ...


async def classify_request(
    request: Request, samples: Samples, *, body: bytes | None
) -> tuple[Version, list[Prediction]]:
    """The committed results, and the version that gave them. An upload has no `body`."""
    context: Context = request.app.state.context
    batcher: Batcher = request.app.state.batcher
    if request.scope["query_string"]:
        raise InputError("Options such as `unit` go in the body. This route takes no query.")
    attempt = await attempt_of(request)
    # Before all else, as the version that gave the first reply may have been replaced since.
    if attempt and (earlier := await context.database.fetch(earlier_reply, attempt, Predictions)):
        used = earlier.results[0].model
        return await context.database.fetch(get_version, used.name, used.version), earlier.results
    served, parts = await _prepare(request, samples, body, context.settings)
    return served.version, await batcher.submit(Submission(served, parts, request.state.caller.account, attempt))


async def _prepare(
    request: Request, samples: Samples, body: bytes | None, settings: Settings
) -> tuple[Served, list[Profiles]]:
    served = await _served_for(request)
    parts = await sparing_the_loop(
        request, body, lambda: [align(reading, served, settings) for reading in samples.read(served, settings)]
    )
    # Reading a large file takes long enough for the version to be withdrawn meanwhile.
    if (await _served_for(request)).version != served.version:
        return await _prepare(request, samples, body, settings)
    return served, parts


async def _served_for(request: Request) -> Served:
    """The version that the path names, or else the model's active one."""
    context: Context = request.app.state.context
    try:
        number = int(request.path_params["number"]) if "number" in request.path_params else None
    except ValueError:
        raise NotFoundError("A model's versions are numbered from 1.") from None
    return await context.database.cached(get_served, request.path_params["name"], number)


async def sparing_the_loop(request: Request, body: bytes | None, work: Callable[[], T]) -> T:
    """Do work on the request's body in a thread, unless it is so little that the switch would cost more."""
    if body is not None and len(body) <= _SMALL_BODY_BYTES:
        return work()
    return await to_thread.run_sync(work, limiter=request.app.state.reading_slots)


def classifying_router(
    prefix: str, endpoint: Handler, *, tag: str, body: Describer, reply: type[BaseModel], forms: dict[str, Any]
) -> APIRouter:
    """The endpoint as a direct route under its own name, once for a model and once for a version."""
    router, verb = api_router(prefix, tag=tag, route_class=DirectRoute), endpoint.__name__

    def add(path: str, name: str, parameters: Describer) -> None:
        dependencies = [requires(Role.PREDICT), Depends(parameters), Depends(body)]
        extra = {"requestBody": {"content": forms}}
        router.post(path, name=name, dependencies=dependencies, response_model=reply, openapi_extra=extra)(endpoint)

    add(f"/{{name}}/{verb}", f"{verb}_with_the_active_version", _of_a_model)
    add(f"/{{name}}/versions/{{number}}/{verb}", f"{verb}_with_a_version", _of_a_version)
    return router


def _of_a_model(name: Name, attempt: Idempotent) -> None: ...
def _of_a_version(name: Name, number: Number, attempt: Idempotent) -> None: ...
