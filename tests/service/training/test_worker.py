"""Real workers and the processes that they start."""

import os
import signal

import psutil
import pytest

from genejury_app.training.worker import run_next_training
from tests.service.helpers import eventually, on_sqlite_only
from tests.service.laboratory import ENDLESS, expect
from tests.service.processes import Process
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only


@pytest.fixture
def endless(lab):
    return lab.start(lab.upload(*synthetic_cohort()), recipe=ENDLESS)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def worker(tmp_path, database_url, scratch):
    with Process(tmp_path, "worker", "--alive-file", tmp_path / "alive", database_url=database_url) as worker:
        yield worker


def child_of(worker, *, other_than=None):
    children = psutil.Process(worker.popen.pid).children
    return eventually(lambda: next((child for child in children() if child != other_than), None))


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_outlives_its_trainings_process_stops_it_on_cancel_and_hands_back_on_sigterm(
    lab, endless, worker, scratch, tmp_path
):
    killed = child_of(worker)
    killed.kill()
    child = child_of(worker, other_than=killed)
    assert lab.training(endless)["interruptions"] == 1
    eventually(lambda: child.nice() == min(os.nice(0) + 10, 19))

    following = lab.start(lab.training(endless)["cohort"], recipe=ENDLESS)
    expect(lab.post(f"trainings/{endless}/cancel"), 200)
    last = child_of(worker, other_than=child)
    assert has_ended(child)

    worker.popen.send_signal(signal.SIGTERM)
    assert worker.popen.wait(60) == 0
    assert (lab.training(following)["state"], lab.training(following)["interruptions"]) == ("queued", 0)
    assert has_ended(last)
    assert not list(scratch.iterdir())
    assert (tmp_path / "alive").exists()


def test_a_trainings_process_dies_with_its_worker_and_leaves_no_files(lab, endless, worker, scratch):
    eventually(lambda: lab.training(endless)["stage"] == "Training and validating")
    child = child_of(worker)
    worker.popen.kill()
    try:
        eventually(lambda: has_ended(child))
    finally:
        if not has_ended(child):
            child.kill()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("settings_changes", [{"training_hours": 1e-5}])
def test_a_training_that_runs_too_long_is_stopped(lab, endless, context):
    run_next_training(context)
    assert "GENEJURY_TRAINING_HOURS" in lab.training(endless)["error"]
