"""Clients that keep classifying, retry as a LIMS would, and remember what they were told."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import sqlalchemy as sa

from genejury_app.predictions.service import get_input, get_prediction
from genejury_app.predictions.tables import predictions
from tests.service.helpers import eventually

_CLIENTS = 6
_LONGEST_SECONDS = 900
_RESULTS_BEFORE_SLOWING = 100


class Load:
    """Runs for the length of a `with` block. Each sample is sent `copies` times at once, spread over `urls`.

    With `keys`, every try at one sample carries the same Idempotency-Key. "half" gives one to every other sample.
    """

    def __init__(self, urls, headers, expression, *, copies=1, keys=True):
        self._keys, self._tries = keys, []
        self.urls, self._headers, self._expression, self._copies = urls, headers, expression, copies
        self.acknowledged, self.failures, self._target = [], [], 0
        self._turns, self._stopping = itertools.count(), threading.Event()

    def __enter__(self):
        self._deadline = time.monotonic() + _LONGEST_SECONDS
        self._pool = ThreadPoolExecutor(_CLIENTS)
        self._clients = [self._pool.submit(self._run) for _ in range(_CLIENTS)]
        return self

    def __exit__(self, error, *_):
        """Requests that are under way are seen through, unless the drill itself has failed."""
        self._stopping.set()
        if error:
            self._deadline = 0
        self._pool.shutdown()
        for client in [] if error else self._clients:
            client.result()

    def wait_for(self, more):
        self._target = target = len(self.acknowledged) + more
        eventually(lambda: len(self.acknowledged) >= target or any(client.done() for client in self._clients))

    def tally(self, database):
        """Hold every answer against the database: the result as it was returned, and the values as they were sent."""
        with database.read() as connection:
            rows = connection.execute(sa.select(predictions.c.id, predictions.c.sample)).all()
            stored = {row.id for row in rows}
            lost = sum(
                result["id"] not in stored
                or get_prediction(connection, result["id"]).model_dump(mode="json") != result
                or not np.array_equal(get_input(connection, result["id"]).values[0], self._values(number))
                for number, result in self.acknowledged
            )
        # Without a key, a try whose reply was cut off may have been stored. No try may be stored twice.
        times_stored = Counter(row.sample for row in rows)
        allowed = {f"load-{number}": 1 if self._has_key(number) else n for number, n in Counter(self._tries).items()}
        return Counter(
            acknowledged=len(self.acknowledged),
            lost=lost,
            doubled=(times_stored - Counter(allowed)).total(),
            stored_again=len(rows) - len(times_stored),
            cut_off=self.failures.count("cut off"),
            unavailable=self.failures.count(503),
            other_errors=sum(failure not in {"cut off", 503} for failure in self.failures),
        )

    def _has_key(self, number):
        return number % 2 == 0 if self._keys == "half" else self._keys

    def _values(self, number):
        return self._expression.to_numpy(np.float32)[number % len(self._expression)]

    def _run(self):
        with httpx.Client(timeout=60, trust_env=False) as client:
            while not self._stopping.is_set():
                if len(self.acknowledged) > self._target + _RESULTS_BEFORE_SLOWING:
                    time.sleep(0.2)  # The drill is waiting for something else, such as a training that needs the cores.
                turn = next(self._turns)
                while not self._try(client, turn):
                    assert time.monotonic() < self._deadline, "the service never answered"
                    time.sleep(0.05)
                assert time.monotonic() < self._deadline, "the load was never stopped"

    def _try(self, client, turn):
        if not (urls := self.urls):
            return False
        number = turn // self._copies
        sample = {"id": f"load-{number}", "values": self._values(number).tolist()}
        self._tries.append(number)
        try:
            response = client.post(
                f"{urls[turn % len(urls)]}/v1/models/tumours/predict",
                json={"genes": list(self._expression.columns), "samples": [sample]},
                headers=self._headers | ({"Idempotency-Key": sample["id"]} if self._has_key(number) else {}),
            )
        except httpx.TransportError:
            self.failures.append("cut off")
            return False
        if response.is_success:
            self.acknowledged.append((number, response.json()["results"][0]))
        else:
            self.failures.append(response.status_code)
        return response.is_success
