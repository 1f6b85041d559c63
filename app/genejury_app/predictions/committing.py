"""Results that are ready together share one commit."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import sqlalchemy as sa

from genejury_app.database import Database
from genejury_app.errors import DatabaseUnavailableError
from genejury_app.idempotency.service import Attempt, once
from genejury_app.predictions.schemas import Prediction, Predictions
from genejury_app.predictions.service import Judged, store


class Pending(NamedTuple):
    """One request's results, and where they go once they are committed."""

    judged: list[Judged]
    attempt: Attempt | None
    answer: Future[list[Prediction]]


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
            with self._database.append() as connection:
                results = _store_batch(connection, batch)
        except Exception as error:  # noqa: BLE001 (each is raised again in the request that it belongs to)
            for pending in batch:
                if len(batch) == 1 or isinstance(error, DatabaseUnavailableError):
                    pending.answer.set_exception(error)
                else:
                    self._commit([pending])  # Nothing was stored. One at a time, only the request at fault fails.
        else:
            for pending, predictions in zip(batch, results, strict=True):
                pending.answer.set_result(predictions)


def _store_batch(connection: sa.Connection, batch: Sequence[Pending]) -> list[list[Prediction]]:
    """A request with an Idempotency-Key shares only the commit, as it may turn out to be a retry."""
    results = [
        _store_once(connection, pending) if pending.attempt else [each.prediction for each in pending.judged]
        for pending in batch
    ]
    if plain := [each for pending in batch if not pending.attempt for each in pending.judged]:
        store(connection, plain)
    return results


def _store_once(connection: sa.Connection, pending: Pending) -> list[Prediction]:
    def create() -> Predictions:
        return Predictions(results=store(connection, pending.judged))

    return once(connection, pending.attempt, Predictions, create).results
