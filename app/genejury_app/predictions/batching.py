"""Requests that arrive together share one call of the model. None waits for company."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np

from genejury.profiles import Profiles
from genejury_app.context import Context
from genejury_app.errors import BusyError
from genejury_app.idempotency.service import Attempt
from genejury_app.predictions.committing import Committer, Pending
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import Judged, judge
from genejury_app.registry.service import Served

# Enough to spread the model's fixed cost, and few enough that one batch is committed while the next is parsed.
_SAMPLES_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Submission:
    served: Served
    parts: Sequence[Profiles]
    account: str
    attempt: Attempt | None

    @property
    def size(self) -> int:
        return sum(len(part.samples) for part in self.parts)


Batch = dict[Submission, Future[list[Prediction]]]


class Batcher:
    """A few samples are judged on the event loop, where no other thread fights for the interpreter. Many are not."""

    def __init__(self, context: Context) -> None:
        self._committer = Committer(context.database)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="judge")
        self._most_waiting = context.settings.max_waiting_samples
        self._waiting_samples = 0
        self._gathered: Batch = {}

    async def submit(self, submission: Submission) -> list[Prediction]:
        """The submission's results, once they are committed."""
        if self._waiting_samples >= self._most_waiting:
            raise BusyError("Too many samples are waiting (GENEJURY_MAX_WAITING_SAMPLES). Send this again shortly.")
        answer: Future[list[Prediction]] = Future()
        answer.set_running_or_notify_cancel()  # A caller that goes away cannot cancel the batch that it is in.
        self._waiting_samples += (size := submission.size)
        try:
            if size > _SAMPLES_AT_ONCE:
                self._thread.submit(self._judge, {submission: answer})
            else:
                self._gather(submission, answer)
            return await asyncio.wrap_future(answer)
        finally:
            self._waiting_samples -= size

    def close(self) -> None:
        self._thread.shutdown()
        self._committer.close()

    def _gather(self, submission: Submission, answer: Future[list[Prediction]]) -> None:
        if not self._gathered:
            asyncio.get_running_loop().call_soon(self._judge_gathered)
        self._gathered[submission] = answer
        if sum(each.size for each in self._gathered) >= _SAMPLES_AT_ONCE:
            self._judge_gathered()

    def _judge_gathered(self) -> None:
        batch, self._gathered = self._gathered, {}
        if batch:
            self._judge(batch)

    def _judge(self, batch: Batch) -> None:
        try:
            judged = _judge_together(batch)
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            for submission, answer in batch.items():
                if len(batch) == 1:
                    answer.set_exception(error)
                else:
                    self._judge({submission: answer})
        else:
            self._committer.add([Pending(judged[each], each.attempt, answer) for each, answer in batch.items()])


def _judge_together(batch: Iterable[Submission]) -> dict[Submission, list[Judged]]:
    """Runs of profiles that differ only in their samples are judged as one."""
    answers: dict[Submission, list[Judged]] = {}
    for _, alike in groupby(((submission, part) for submission in batch for part in submission.parts), _likeness):
        submissions, parts = zip(*alike, strict=True)
        samples = tuple(sample for part in parts for sample in part.samples)
        merged = replace(parts[0], samples=samples, values=np.concatenate([part.values for part in parts]))
        results = iter(judge(submissions[0].served, merged, by=submissions[0].account))
        for submission, part in zip(submissions, parts, strict=True):
            answers.setdefault(submission, []).extend(islice(results, len(part.samples)))
    return answers


def _likeness(submitted: tuple[Submission, Profiles]) -> object:
    submission, part = submitted
    return submission.served.version, submission.account, part.unit, part.notes
