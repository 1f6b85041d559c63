from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.registry.tables import versions
from genejury_app.training import leases
from genejury_app.training.leases import LeaseLostError
from genejury_app.training.messages import Done, Failed, Interrupted, Released, Status
from genejury_app.training.worker import record_ending
from tests.service.helpers import count_rows, on_sqlite_only, refusal
from tests.service.laboratory import claim, expect
from tests.synthetic import synthetic_cohort

LAPSED = -1


@pytest.fixture
def training(lab):
    return lab.start(lab.upload(*synthetic_cohort()))


@pytest.fixture
def done(model):
    return Done(bundle=model.to_bytes(), warnings=[], findings="{}", exploration=None)


def renew(context, lease):
    with context.database.write() as connection:
        leases.renew(connection, lease, Status("Training", 0.5), seconds=600)


def test_each_training_goes_to_one_of_many_workers_and_the_oldest_first(lab, context, training):
    later = [lab.start(lab.training(training)["cohort"]) for _ in range(4)]
    assert claim(context).training.id == training
    with ThreadPoolExecutor(8) as pool:
        claimed = [lease.training.id for lease in pool.map(claim, [context] * 8) if lease]
    assert sorted(claimed) == later


def test_a_heartbeat_keeps_the_lease_and_shows_the_progress(lab, context, training):
    renew(context, claim(context, seconds=LAPSED))
    assert claim(context) is None
    shown = lab.training(training)
    assert (shown["state"], shown["stage"], shown["progress"]) == ("running", "Training", 0.5)


def test_a_worker_that_stalled_and_lost_its_training_can_change_nothing(lab, context, training, done, auth):
    stalled, successor = claim(context, seconds=LAPSED), claim(context)
    with pytest.raises(LeaseLostError):
        renew(context, stalled)
    for ending in (done, Failed("no"), Interrupted("no"), Released()):
        with pytest.raises(LeaseLostError):
            record_ending(context, stalled, ending)

    record_ending(context, successor, done)
    with pytest.raises(LeaseLostError):  # As after a commit whose answer was lost.
        record_ending(context, successor, done)
    assert count_rows(context.database, versions) == lab.training(training)["version"] == 1
    trail = lab.client.get(f"/v1/audit?subject=trainings/{training}", headers=auth("admin")).json()["items"]
    actions = [entry["action"].removeprefix("training.") for entry in reversed(trail)]
    assert actions == ["queued", "started", "interrupted", "started", "succeeded"]


def test_a_training_that_keeps_killing_its_worker_fails_and_frees_the_queue(lab, context, training):
    waiting = lab.start(lab.training(training)["cohort"])
    for _ in range(leases.MOST_INTERRUPTIONS):
        assert claim(context, seconds=LAPSED).training.id == training
    assert claim(context).training.id == waiting
    assert "interrupted 3 times" in lab.training(training)["error"]


@on_sqlite_only
def test_handing_a_training_back_does_not_count_against_it(lab, context, training):
    for _ in range(leases.MOST_INTERRUPTIONS):
        record_ending(context, claim(context), Released())
    assert (lab.training(training)["state"], lab.training(training)["interruptions"]) == ("queued", 0)


def test_a_cancelled_training_registers_nothing_even_if_its_work_is_done(lab, context, training, done):
    lease = claim(context)
    cancelled = expect(lab.post(f"trainings/{training}/cancel", json={"reason": "wrong cohort"}), 200)
    with pytest.raises(LeaseLostError):
        record_ending(context, lease, done)
    assert expect(lab.post(f"trainings/{training}/cancel"), 200) == cancelled
    assert (cancelled["state"], count_rows(context.database, versions), claim(context)) == ("cancelled", 0, None)


@on_sqlite_only
def test_a_finished_training_cannot_be_cancelled(lab, context, training, done):
    record_ending(context, claim(context), done)
    assert "already succeeded" in refusal(lab.post(f"trainings/{training}/cancel"), 409)
