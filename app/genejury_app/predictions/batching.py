"""Requests that arrive together share one call of the model and one commit. None waits for company."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby, islice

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
    parts: Sequence[Profiles]
    account: str
    attempt: Attempt | None

    @property
    def size(self) -> int:
        return sum(len(part.samples) for part in self.parts)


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
        self._waiting_samples += submission.size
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
                self._waiting_samples -= submission.size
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
                return _classify_batch(connection, batch)
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            if len(batch) == 1 or isinstance(error, DatabaseUnavailableError):
                return dict.fromkeys(batch, error)
        # Nothing was stored. One at a time, only the request at fault fails.
        return {submission: self._answer([submission])[submission] for submission in batch}


def _classify_batch(connection: sa.Connection, batch: Sequence[Submission]) -> dict[Submission, Answer]:
    """A submission with an Idempotency-Key shares only the commit, as it may turn out to be a retry."""
    answers: dict[Submission, Answer] = {each: _classify_once(connection, each) for each in batch if each.attempt}
    return answers | _classify_together(connection, [each for each in batch if not each.attempt])


def _classify_once(connection: sa.Connection, submission: Submission) -> list[Prediction]:
    def create() -> Predictions:
        return Predictions(results=_classify_together(connection, [submission])[submission])

    return once(connection, submission.attempt, Predictions, create).results


def _classify_together(connection: sa.Connection, batch: Sequence[Submission]) -> dict[Submission, list[Prediction]]:
    """Runs of profiles that differ only in their samples are judged as one."""
    answers: dict[Submission, list[Prediction]] = {submission: [] for submission in batch}
    for _, alike in groupby(((submission, part) for submission in batch for part in submission.parts), _likeness):
        submissions, parts = zip(*alike, strict=True)
        samples = tuple(sample for part in parts for sample in part.samples)
        merged = replace(parts[0], samples=samples, values=np.concatenate([part.values for part in parts]))
        results = iter(classify(connection, submissions[0].served, merged, by=submissions[0].account))
        for submission, part in zip(submissions, parts, strict=True):
            answers[submission] += islice(results, len(part.samples))
    return answers


def _likeness(submitted: tuple[Submission, Profiles]) -> object:
    submission, part = submitted
    return submission.served.version, submission.account, part.unit, part.notes
