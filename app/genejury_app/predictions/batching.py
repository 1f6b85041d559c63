"""Small requests that arrive together share one call of the model and one commit."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, islice

import sqlalchemy as sa
from anyio import to_thread

from genejury.data.profiles import Profiles
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.predictions.runs import Run
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.predictions.service import Judged, judge, store
from genejury_app.registry.service import Served
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import BusyError
from genejury_app.web.idempotency import Attempt, once

SMALL_REQUEST_VALUES = 2**18
"""Samples times genes. The model takes a few milliseconds for so many."""

_REQUESTS_IN_A_BATCH = 32
_TURNS_TO_ARRIVE = 3  # Of the event loop, for a request to get from its socket into the queue.


@dataclass(frozen=True, eq=False)
class Submission:
    """One request's samples, aligned with the model's genes."""

    served: Served
    parts: Sequence[Profiles]
    attempt: Attempt | None
    run: Run

    @property
    def sample_count(self) -> int:
        return sum(len(part.samples) for part in self.parts)


Batch = dict[Submission, asyncio.Future[list[Prediction]]]


class Batcher:
    """Takes one batch at a time. The requests that arrive during its commit form the next, so none waits on a timer."""

    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._most_waiting = context.settings.max_waiting_samples
        self._waiting_samples = 0
        self._queue: deque[tuple[Submission, asyncio.Future[list[Prediction]]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._commit_thread = ThreadPoolExecutor(1, thread_name_prefix="commit")

    async def submit(self, submission: Submission) -> list[Prediction]:
        """The submission's results, once they are committed."""
        if self._waiting_samples >= self._most_waiting:
            raise BusyError("Too many samples are waiting (GENEJURY_MAX_WAITING_SAMPLES). Send this again shortly.")
        self._waiting_samples += (count := submission.sample_count)
        try:
            if count * len(submission.served.model.genes) > SMALL_REQUEST_VALUES:
                # In a thread of its own, so that the small requests do not queue behind it.
                return (await to_thread.run_sync(lambda: self._commit(_judge_together([submission]))))[submission]
            results: asyncio.Future[list[Prediction]] = asyncio.get_running_loop().create_future()
            self._queue.append((submission, results))
            if not self._task or self._task.done():
                self._task = asyncio.create_task(self._empty_queue())
            return await results
        finally:
            self._waiting_samples -= count

    def close(self) -> None:
        self._commit_thread.shutdown()

    async def _empty_queue(self) -> None:
        while self._queue:
            await self._let_queue_fill()
            size = min(len(self._queue), _REQUESTS_IN_A_BATCH)
            await self._classify(dict(self._queue.popleft() for _ in range(size)))

    async def _let_queue_fill(self) -> None:
        """Wait for as long as requests keep arriving. Each batch costs about as much as two more requests."""
        size = 0
        while size < len(self._queue) < _REQUESTS_IN_A_BATCH:
            size = len(self._queue)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    async def _classify(self, batch: Batch) -> None:
        try:
            # The model runs on the event loop: in a thread, it would wait for the interpreter after each NumPy call.
            judged = _judge_together(list(batch))
            stored = await asyncio.get_running_loop().run_in_executor(self._commit_thread, self._commit, judged)
        except Exception as error:  # noqa: BLE001 (it is raised again in the request that it belongs to)
            for submission, results in batch.items():
                if len(batch) > 1 and not isinstance(error, DatabaseUnavailableError):
                    await self._classify({submission: results})  # Nothing was stored. Only the one at fault fails.
                elif not results.cancelled():
                    results.set_exception(error)
        else:
            for submission, results in batch.items():
                if not results.cancelled():
                    results.set_result(stored[submission])

    def _commit(self, judged: dict[Submission, list[Judged]]) -> dict[Submission, list[Prediction]]:
        with self._database.append() as connection:
            keyed = {each: _store_once(connection, each, judged[each]) for each in judged if each.attempt}
            if others := [result for each in judged if not each.attempt for result in judged[each]]:
                store(connection, others)
        return {each: [result.prediction for result in results] for each, results in judged.items()} | keyed


def _store_once(connection: sa.Connection, submission: Submission, judged: list[Judged]) -> list[Prediction]:
    """Store the results of a request with an Idempotency-Key. If it is a retry, return those of the first try."""
    reply = once(connection, submission.attempt, Predictions, lambda: Predictions(results=store(connection, judged)))
    return reply.results


def _judge_together(submissions: Sequence[Submission]) -> dict[Submission, list[Judged]]:
    """Neighbouring parts with the same version, account and unit go through the model as one block."""
    judged: dict[Submission, list[Judged]] = {submission: [] for submission in submissions}
    for _, alike in groupby(((each, part) for each in submissions for part in each.parts), _block_key):
        owners, parts = zip(*alike, strict=True)
        block = Profiles.concatenate(parts) if len(parts) > 1 else parts[0]
        runs = [submission.run for submission, part in zip(owners, parts, strict=True) for _ in part.samples]
        results = iter(judge(owners[0].served, block, by=owners[0].run.created_by, runs=runs))
        for submission, part in zip(owners, parts, strict=True):
            judged[submission].extend(islice(results, len(part.samples)))
    return judged


def _block_key(submitted: tuple[Submission, Profiles]) -> object:
    submission, part = submitted
    return submission.served.version, submission.run.created_by, part.unit
