import socket

import pytest

from genejury_app.context import Context
from tests.service.helpers import on_sqlite_only
from tests.service.laboratory import work_in_process
from tests.synthetic import synthetic_cohort

distributed = pytest.importorskip("distributed")

pytestmark = on_sqlite_only


def on_dask(context, address):
    return Context(context.settings.model_copy(update={"dask_scheduler": address}), context.database)


def test_folds_run_on_the_cluster_and_give_the_very_same_bundle(lab, context):
    cohort = lab.upload(*synthetic_cohort(effect=1.0))
    for _ in range(2):
        lab.start(cohort, exploration=False)
    work_in_process(context)
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        work_in_process(on_dask(context, cluster.scheduler_address))
        tasks = cluster.scheduler.n_tasks

    on_cluster, here = lab.get("models/tumours")["versions"]
    assert on_cluster["digest"] == here["digest"]
    assert tasks >= 6, "the five folds and the whole cohort"


def test_a_training_waits_for_a_scheduler_that_is_away(lab, context):
    import dask

    training = lab.start(lab.upload(*synthetic_cohort()))
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "100ms"}):
        closed.bind(("127.0.0.1", 0))
        work_in_process(on_dask(context, f"tcp://127.0.0.1:{closed.getsockname()[1]}"))
    assert (lab.training(training)["state"], lab.training(training)["interruptions"]) == ("queued", 1)
