"""Requests that arrive together share one call of the model. One waits for company only while the disk is busy."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, islice

from genejury.data.profiles import Profiles
from genejury_app.predictions.answers import Answer, settle
from genejury_app.predictions.committing import Committer, Pending
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import Judged, judge
from genejury_app.registry.service import Served
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import BusyError
from genejury_app.web.idempotency import Attempt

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


Batch = dict[Submission, Answer]


class Batcher:
    """A few samples are judged on the event loop, where no other thread fights for the interpreter. Many are not."""

    def __init__(self, context: Context) -> None:
        self._committer = Committer(context.database)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="judge")
        self._most_waiting = context.settings.max_waiting_samples
        self._waiting_samples = 0
        self._gathered: Batch = {}
        self._gathered_samples = 0
        self._batches_under_way = 0

    async def submit(self, submission: Submission) -> list[Prediction]:
        """The submission's results, once they are committed."""
        if self._waiting_samples >= self._most_waiting:
            raise BusyError("Too many samples are waiting (GENEJURY_MAX_WAITING_SAMPLES). Send this again shortly.")
        answer: Answer = asyncio.get_running_loop().create_future()
        self._waiting_samples += (size := submission.size)
        try:
            if size > _SAMPLES_AT_ONCE:
                self._thread.submit(self._judge, {submission: answer})
            else:
                self._gather(submission, answer, size)
            return await answer
        finally:
            self._waiting_samples -= size

    def close(self) -> None:
        self._thread.shutdown()
        self._committer.close()

    def _gather(self, submission: Submission, answer: Answer, size: int) -> None:
        if not self._gathered:
            answer.get_loop().call_soon(self._start_if_idle)
        self._gathered[submission] = answer
        self._gathered_samples += size
        if self._gathered_samples >= _SAMPLES_AT_ONCE:
            self._start_batch()

    def _start_if_idle(self) -> None:
        """A batch that is not full grows until the one before is committed, which it would have to wait for anyway."""
        if self._gathered and not self._batches_under_way:
            self._start_batch()

    def _start_batch(self) -> None:
        batch, self._gathered, self._gathered_samples = self._gathered, {}, 0
        self._batches_under_way += 1
        *_, last = batch.values()  # Commits keep their order, so this answer is the last to come.
        last.add_done_callback(self._end_batch)
        self._judge(batch)

    def _end_batch(self, _: Answer) -> None:
        self._batches_under_way -= 1
        self._start_if_idle()

    def _judge(self, batch: Batch) -> None:
        try:
            judged = _judge_together(batch)
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            for submission, answer in batch.items():
                if len(batch) == 1:
                    settle({answer: error})
                else:
                    self._judge({submission: answer})
        else:
            self._committer.add([Pending(judged[each], each.attempt, answer) for each, answer in batch.items()])


def _judge_together(batch: Iterable[Submission]) -> dict[Submission, list[Judged]]:
    """Runs of profiles that differ only in their samples are judged as one."""
    answers: dict[Submission, list[Judged]] = {}
    for _, alike in groupby(((submission, part) for submission in batch for part in submission.parts), _likeness):
        submissions, parts = zip(*alike, strict=True)
        merged = Profiles.concatenate(parts)
        results = iter(judge(submissions[0].served, merged, by=submissions[0].account))
        for submission, part in zip(submissions, parts, strict=True):
            answers.setdefault(submission, []).extend(islice(results, len(part.samples)))
    return answers


def _likeness(submitted: tuple[Submission, Profiles]) -> object:
    submission, part = submitted
    return submission.served.version, submission.account, part.unit
