import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.runtime.context import Context
from tests.service.helpers import eventually, on_sqlite_only
from tests.service.laboratory import ENDLESS, work_in_process
from tests.synthetic import synthetic_cohort

distributed = pytest.importorskip("distributed")

pytestmark = on_sqlite_only


def local_cluster():
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback)


def on_dask(context, address):
    return Context(context.settings.model_copy(update={"dask_scheduler": address}), context.database)


def test_folds_run_on_the_cluster_and_give_the_very_same_bundle(lab, context):
    cohort = lab.upload(*synthetic_cohort(effect=1.0))
    for _ in range(2):
        lab.start(cohort, exploration=False)
    work_in_process(context)
    with local_cluster() as cluster:
        work_in_process(on_dask(context, cluster.scheduler_address))
        tasks = cluster.scheduler.n_tasks

    on_cluster, here = lab.get("models/tumours")["versions"]
    assert on_cluster["digest"] == here["digest"]
    assert tasks >= 6, "the five folds and the whole cohort"


def test_a_training_that_loses_its_cluster_is_queued_again(lab, context):
    training = lab.start(lab.upload(*synthetic_cohort()), recipe=ENDLESS)
    with ThreadPoolExecutor(1) as pool, local_cluster() as cluster:
        pool.submit(work_in_process, on_dask(context, cluster.scheduler_address))
        eventually(lambda: cluster.scheduler.n_tasks >= 4)
    assert (lab.training(training)["state"], lab.training(training)["interruptions"]) == ("queued", 1)


def test_so_is_one_whose_scheduler_does_not_answer(lab, context):
    import dask

    training = lab.start(lab.upload(*synthetic_cohort()))
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "100ms"}):
        closed.bind(("127.0.0.1", 0))
        work_in_process(on_dask(context, f"tcp://127.0.0.1:{closed.getsockname()[1]}"))
    assert (lab.training(training)["state"], lab.training(training)["interruptions"]) == ("queued", 1)
