"""Requests that arrive together share one call of the model and one commit. None waits for company."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import sqlalchemy as sa

from genejury.profiles import Profiles
from genejury_app.context import Context
from genejury_app.errors import BusyError, DatabaseUnavailableError
from genejury_app.idempotency.service import Attempt, once
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.predictions.service import classify
from genejury_app.registry.service import Served


@dataclass(frozen=True, eq=False)
class Submission:
    served: Served
    profiles: Profiles
    account: str
    attempt: Attempt | None


Answer = list[Prediction] | Exception


class Batcher:
    """While one batch is judged and committed in a thread, the next one gathers on the event loop."""

    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._most_waiting = context.settings.max_waiting_samples
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="classify")
        self._gathered: dict[Submission, asyncio.Future[list[Prediction]]] = {}
        self._draining: asyncio.Task[None] | None = None
        self._waiting_samples = 0

    async def submit(self, submission: Submission) -> list[Prediction]:
        """The submission's results, once they are committed."""
        if self._waiting_samples >= self._most_waiting:
            raise BusyError("Too many samples are waiting (GENEJURY_MAX_WAITING_SAMPLES). Send this again shortly.")
        self._waiting_samples += len(submission.profiles.samples)
        self._gathered[submission] = asyncio.get_running_loop().create_future()
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await self._gathered[submission]

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._gathered:
            batch, self._gathered = self._gathered, {}
            answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, list(batch))
            for submission, answer in answers.items():
                self._waiting_samples -= len(submission.profiles.samples)
                if (future := batch[submission]).cancelled():
                    continue
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)
        self._draining = None

    def _answer(self, batch: Sequence[Submission]) -> dict[Submission, Answer]:
        try:
            with self._database.append() as connection:
                return {key: answer for group in _groups(batch) for key, answer in _classify(connection, group).items()}
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            if len(batch) == 1 or isinstance(error, DatabaseUnavailableError):
                return dict.fromkeys(batch, error)
        # Nothing was stored. One at a time, only the request at fault fails.
        return {submission: self._answer([submission])[submission] for submission in batch}


def _groups(batch: Sequence[Submission]) -> list[list[Submission]]:
    """Submissions that differ only in their samples. One with an Idempotency-Key stands alone."""
    groups = defaultdict[object, list[Submission]](list)
    for submission in batch:
        likeness = (id(submission.served), submission.account, submission.profiles.unit, submission.profiles.notes)
        groups[submission if submission.attempt else likeness].append(submission)
    return list(groups.values())


def _classify(connection: sa.Connection, group: Sequence[Submission]) -> dict[Submission, list[Prediction]]:
    first = group[0]
    profiles = replace(
        first.profiles,
        samples=tuple(chain.from_iterable(submission.profiles.samples for submission in group)),
        values=np.concatenate([submission.profiles.values for submission in group]),
    )

    def create() -> Predictions:
        return Predictions(results=classify(connection, first.served, profiles, by=first.account))

    results = iter(once(connection, first.attempt, Predictions, create).results)
    return {submission: list(islice(results, len(submission.profiles.samples))) for submission in group}
