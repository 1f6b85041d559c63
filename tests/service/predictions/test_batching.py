import asyncio
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

from genejury import InputError
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.predictions.batching import Batcher, Submission
from genejury_app.predictions.tables import predictions
from genejury_app.registry.service import get_served
from genejury_app.runtime.errors import BusyError
from genejury_app.web.idempotency import Attempt
from tests.service.helpers import count_rows, new_run, on_sqlite_only


@pytest.fixture
def submissions(database, active, model, samples):
    """One for each sample."""
    with database.read() as connection:
        served = get_served(connection, "tumours")
    return [Submission(served, [model.align(samples[0].iloc[[row]])], None, new_run("lab")) for row in range(6)]


@pytest.fixture
def submit_together(context):
    async def gather(submissions):
        with closing(Batcher(context)) as batcher:
            return await asyncio.gather(*map(batcher.submit, submissions), return_exceptions=True)

    return lambda submissions: asyncio.run(gather(submissions))


def test_requests_share_a_commit_and_each_gets_its_own_results(submit_together, submissions, database, model, samples):
    submissions[2] = replace(submissions[2], run=new_run("other"))
    submissions[4] = replace(submissions[4], parts=[replace(submissions[4].parts[0], unit="log2")])
    visits = []
    sa.event.listen(database.engine, "checkout", lambda *_: visits.append(1))
    results = [result for [result] in submit_together(submissions)]
    assert len(visits) == 1
    assert [result.sample for result in results] == list(samples[0].index)
    assert [result.created_by for result in results] == ["lab", "lab", "other", "lab", "lab", "lab"]
    assert [result.call for result in results] == ["A", "A", "B", "B", None, "C"]


@on_sqlite_only
def test_requests_that_come_during_a_commit_share_the_next_and_one_may_give_up(context, submissions, database):
    async def trickle():
        with closing(Batcher(context)) as batcher:
            tasks = []
            with database.write():  # Holds up the first commit.
                for submission in submissions:
                    tasks.append(asyncio.create_task(batcher.submit(submission)))
                    await asyncio.sleep(0.01)
                tasks.pop().cancel()
            return await asyncio.gather(*tasks)

    moments = [result.created_at for [result] in asyncio.run(trickle())]
    assert len(moments) == 5
    assert moments[0] < moments[1] == moments[2] == moments[3] == moments[4]


@on_sqlite_only
def test_requests_that_keep_arriving_join_the_batch(context, submissions):
    async def one_after_another():
        with closing(Batcher(context)) as batcher:
            tasks = []
            for submission in submissions:
                tasks.append(asyncio.create_task(batcher.submit(submission)))
                await asyncio.sleep(0)
            return await asyncio.gather(*tasks)

    assert len({result.created_at for [result] in asyncio.run(one_after_another())}) == 1


def test_a_bad_request_fails_alone(submit_together, submissions, database):
    submissions[1] = replace(submissions[1], parts=[replace(submissions[1].parts[0], samples=("a\0",))])
    answers = submit_together(submissions)
    assert [type(answer) for answer in answers] == [list, type(answers[1]), list, list, list, list]
    assert isinstance(answers[1], InputError)
    assert count_rows(database, predictions) == 5


def test_a_request_that_cannot_be_judged_fails_alone(submit_together, submissions, database):
    [part] = submissions[1].parts
    submissions[1] = replace(submissions[1], parts=[replace(part, values=part.values[:, :9])])
    assert [isinstance(answer, list) for answer in submit_together(submissions)] == [True, False, *[True] * 4]
    assert count_rows(database, predictions) == 5


def test_a_large_request_among_small_ones_gets_its_results_in_order(submit_together, submissions, samples):
    large = replace(submissions[0], parts=[part for each in submissions * 3 for part in each.parts])
    first, many, last = submit_together([submissions[0], large, submissions[5]])
    names = list(samples[0].index)
    assert [result.sample for result in (*first, *many, *last)] == [names[0], *names * 3, names[5]]


def test_a_retry_in_the_same_batch_gets_the_first_result(submit_together, submissions, database):
    first, retry = submit_together([replace(submissions[0], attempt=Attempt("lab", "key", "body")) for _ in range(2)])
    assert first == retry
    assert count_rows(database, predictions) == 1


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"max_waiting_samples": 4}])
def test_a_full_queue_refuses_at_once(submit_together, submissions):
    assert [type(answer) for answer in submit_together(submissions)] == [list] * 4 + [BusyError] * 2


@on_sqlite_only
def test_a_full_disk_acknowledges_only_what_is_stored(submit_together, submissions, database):
    database.engine.dispose()
    sa.event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count=1"))
    many = [replace(submission) for submission in submissions * 30]
    kinds = Counter(type(answer) for answer in submit_together(many))
    assert kinds[DatabaseUnavailableError] == len(many) - kinds[list] > 100
    assert count_rows(database, predictions) == kinds[list]
