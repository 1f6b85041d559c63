"""From an HTTP request to committed results: the steps that /v1 and /v2 share."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Protocol, TypeVar

from anyio import to_thread
from fastapi import Request

from genejury.data.profiles import Profiles, Reading
from genejury.errors import LimitError
from genejury_app.predictions.batching import SMALL_REQUEST_VALUES, Batcher, Submission
from genejury_app.predictions.inputs import align_all
from genejury_app.predictions.runs import Run
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.registry.schemas import Version
from genejury_app.registry.service import Served, get_served, get_version
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from genejury_app.web.bodies import Body
from genejury_app.web.idempotency import attempt_of, earlier_reply
from genejury_app.web.routing import check_caller


class Samples(Protocol):
    """A request's body, parsed."""

    @property
    def run(self) -> str | None:
        """The name that the caller gave the run."""

    def read(self, served: Served, settings: Settings, max_values: int) -> list[Reading]: ...


T = TypeVar("T")
Parsed = TypeVar("Parsed", bound=Samples)


async def classify_request(
    request: Request, body: Body, parse: Callable[[], Parsed], name: str, number: int | None
) -> tuple[Parsed, Version, list[Prediction]]:
    """What `parse` made of the body, the version that classified it, and the committed results.

    With no `number`, the version is the model's active one.
    """
    context: Context = request.app.state.context
    batcher: Batcher = request.app.state.batcher
    database = context.database
    attempt = await attempt_of(request, body)
    # Before looking for the active version, as the one that gave the first reply may have been replaced since.
    if attempt and (earlier := await database.fetch(earlier_reply, attempt, Predictions)):
        version = await database.fetch(get_version, earlier.results[0].model.name, earlier.results[0].model.version)
        with ExitStack() as memory:
            return await _within_budget(context, body, memory, lambda _: parse()), version, earlier.results
    while True:
        served = await database.cached(get_served, name, number)
        with ExitStack() as memory:
            read = partial(_read, parse, served, context.settings, request.state.caller.account)
            parsed, parts, run = await _within_budget(context, body, memory, read)
            # A large body takes long enough for the key to be revoked, or the version retired, meanwhile.
            if not body.is_small:
                await check_caller(request)
                if (await database.cached(get_served, name, number)).version != served.version:
                    continue
            results = await batcher.submit(Submission(served, parts, attempt, run))
            return parsed, served.version, results


def _read(
    parse: Callable[[], Parsed], served: Served, settings: Settings, account: str, max_values: int
) -> tuple[Parsed, list[Profiles], Run]:
    parsed = parse()
    readings = parsed.read(served, settings, max_values)
    parts = align_all(readings, served, settings, max_values)
    return parsed, parts, Run.of_readings(readings, by=account, name=parsed.run)


async def _within_budget(context: Context, body: Body, memory: ExitStack, read: Callable[[int], T]) -> T:
    """`read(max_values)`: at once if the body is small, or else in a thread, with memory that `memory` gives back."""
    if body.is_small:
        with suppress(LimitError):  # Many samples of a few genes each grow when they are aligned.
            return read(min(SMALL_REQUEST_VALUES, context.settings.max_values))
    reading = context.memory.reading(read, file_bytes=body.size, max_values=context.settings.max_values)
    return await to_thread.run_sync(lambda: memory.enter_context(reading))
