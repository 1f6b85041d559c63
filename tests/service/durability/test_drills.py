"""Each drill once, on the database where it matters most. benchmarks/durability.py runs them in full, on both."""

import pytest

from genejury_app.predictions.tables import predictions
from tests.service.durability import drills
from tests.service.durability.postgres import own_postgres
from tests.service.helpers import on_sqlite_only


@pytest.fixture
def site(database_url, tmp_path, model):
    with drills.Site(database_url, tmp_path, model) as site:
        yield site


def faults(counts):
    return {fault: counts[fault] for fault in drills.FAULTS if counts[fault]}


def test_no_acknowledged_result_is_lost_when_the_server_is_killed(site):
    counts = drills.kill_the_server(site, 1, keys="half")
    assert counts["acknowledged"] >= 200
    assert not faults(counts)


@on_sqlite_only
def test_a_killed_workers_training_runs_again_and_registers_once(site):
    counts = drills.kill_a_worker(site, 1)
    assert counts["run_again"] == 1
    assert not faults(counts)


@pytest.mark.parametrize("backend", ["postgresql"])
def test_two_replicas_and_two_workers_double_nothing(site):
    counts = drills.share_the_database(site, 1)
    assert counts["trainings"] == counts["started"] == 1
    assert counts["acknowledged"] >= 100
    assert not faults(counts)


def test_the_service_recovers_from_a_crash_of_postgresql(tmp_path, model, postgres_program):
    postgres_program("initdb")
    with own_postgres() as postgres, drills.Site(postgres.url, tmp_path, model) as site:
        counts = drills.crash_postgres(site, 1, postgres, keys="half")
    assert counts["unavailable"] > 0
    assert not faults(counts)


@on_sqlite_only
def test_the_tally_notices_results_that_are_lost_changed_or_doubled(site):
    with site.load(site.server()) as load:
        load.wait_for(10)
    first, second, third = (predictions.c.id == result["id"] for _, result in load.acknowledged[:3])
    with site.database.write() as connection:
        connection.execute(predictions.delete().where(first))
        connection.execute(predictions.update().where(second).values(input_values=bytes(1200)))
        connection.execute(
            predictions.insert(),
            {**connection.execute(predictions.select().where(third)).one()._asdict(), "id": "twin"},
        )
    assert faults(site.tally(load)) == {"lost": 2, "doubled": 1}
