"""Results that are ready together share one commit."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import sqlalchemy as sa

from genejury_app.db.database import Database, DatabaseUnavailableError
from genejury_app.predictions.answers import Answer, settle
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.predictions.service import Judged, store
from genejury_app.predictions.tables import predictions
from genejury_app.web.idempotency import Attempt, once


class Pending(NamedTuple):
    """One request's results, and where they go once they are committed."""

    judged: list[Judged]
    attempt: Attempt | None
    answer: Answer


class Committer:
    """One thread commits all that has become ready while it was busy with the commit before."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ready: deque[Pending] = deque()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="commit")

    def add(self, ready: Sequence[Pending]) -> None:
        self._ready.extend(ready)
        self._thread.submit(self._commit_ready)

    def close(self) -> None:
        self._thread.shutdown()

    def _commit_ready(self) -> None:
        if self._ready:
            self._commit([self._ready.popleft() for _ in range(len(self._ready))])

    def _commit(self, batch: Sequence[Pending]) -> None:
        try:
            results = self._store(batch)
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            for pending in batch:
                if len(batch) == 1 or isinstance(error, DatabaseUnavailableError):
                    settle({pending.answer: error})
                else:
                    self._commit([pending])  # Nothing was stored. One at a time, only the request at fault fails.
        else:
            settle({pending.answer: stored for pending, stored in zip(batch, results, strict=True)})

    def _store(self, batch: Sequence[Pending]) -> list[list[Prediction]]:
        if any(pending.attempt for pending in batch):
            with self._database.append() as connection:
                return [_store_unless_retried(connection, pending) for pending in batch]
        self._database.insert(predictions, [each.row for pending in batch for each in pending.judged])
        return [[each.prediction for each in pending.judged] for pending in batch]


def _store_unless_retried(connection: sa.Connection, pending: Pending) -> list[Prediction]:
    """Store the results, unless the request has an Idempotency-Key and turns out to be a retry."""

    def create() -> Predictions:
        return Predictions(results=store(connection, pending.judged))

    return once(connection, pending.attempt, Predictions, create).results
