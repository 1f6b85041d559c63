import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury.errors import LimitError
from genejury_app.runtime import memory
from genejury_app.runtime.errors import BusyError
from genejury_app.runtime.memory import BYTES_PER_VALUE, MemoryBudget
from tests.service.helpers import body_of, on_sqlite_only, refusal
from tests.service.laboratory import cohort_files
from tests.synthetic import synthetic_cohort

PREDICT = "/v1/models/tumours/predict"
GIB = 2**30


@pytest.fixture
def no_waiting(monkeypatch):
    """Work that would have to wait for memory is refused at once."""
    monkeypatch.setattr(memory, "_WAIT_SECONDS", 0)


def test_work_that_runs_together_never_holds_more_than_the_budget():
    budget, lock, held, peaks = MemoryBudget(1000), threading.Lock(), [], []

    def work(size):
        with budget.reserve(size):
            with lock:
                held.append(size)
                peaks.append(sum(held))
            threading.Event().wait(0.001)
            with lock:
                held.remove(size)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [800, 400, 400, 60, 300, 5] * 10))
    assert len(peaks) == 60
    assert max(peaks) <= 1000


def test_only_so_many_large_requests_wait(monkeypatch):
    monkeypatch.setattr(memory, "_MOST_WAITING", 0)
    budget = MemoryBudget(1000)
    with budget.reserve(10**9), pytest.raises(BusyError, match="memory"), budget.reserve(100):
        pass
    with budget.reserve(100):
        pass


def test_a_file_that_unpacks_to_many_values_is_read_again_with_more_room():
    budget, limits = MemoryBudget(GIB), []

    def read(values, max_values):
        def within(limit):
            limits.append(limit)
            if values > limit:
                raise LimitError("Too many values.")
            return values

        with budget.reading(within, file_bytes=10**6, max_values=max_values) as content:
            return content

    assert read(10**6, 10**7) == 10**6
    assert read(10**7, 10**7) == 10**7
    assert limits == [10**6, 10**6, 10**7]
    with pytest.raises(LimitError, match=r"values\.$"):
        read(10**8, 10**7)
    with pytest.raises(LimitError, match="GENEJURY_MEMORY_BUDGET_BYTES"):
        read(GIB // BYTES_PER_VALUE, 10**9)


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"memory_budget_bytes": 2**28}])
def test_small_work_passes_while_large_work_of_every_kind_waits(client, context, auth, active, samples, no_waiting):
    client.headers.update(auth("admin"))
    table = samples[0].T.to_csv().encode()
    large = synthetic_cohort(per_class=300)[0].T.to_csv()
    inflating = gzip.compress(b"gene,a,b\n" + b"G,0,0\n" * 2**19)
    cohort = cohort_files(*synthetic_cohort())
    with context.memory.reserve(GIB):
        assert client.post(PREDICT, json=body_of(samples[0])).status_code == 200
        for path, status in ((PREDICT, 200), ("/v1/profiles", 201)):
            assert client.post(path, files={"file": ("a.csv", table)}).status_code == status
        assert client.post("/v1/cohorts", files=cohort).status_code == 201
        for response in (
            client.post(PREDICT, files={"file": ("a.csv", large)}),
            client.post(PREDICT, files={"file": ("a.csv.gz", inflating)}),
            client.post(PREDICT, content=b" " * 2**21),
            client.post("/v2/models/tumours/infer", content=b" " * 2**21),
            client.post("/v1/profiles", files={"file": ("a.csv", large)}),
            client.post("/v1/cohorts", files=cohort | {"file": ("a.csv", large)}),
            client.post("/v1/models/tumours/versions", files={"file": ("m.gjb", b"PK")}),
        ):
            assert "memory" in refusal(response, 429)
            assert response.headers["Retry-After"]
    assert client.post(PREDICT, files={"file": ("a.csv", large)}).status_code == 200
