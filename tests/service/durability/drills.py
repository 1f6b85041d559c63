"""Failures, brought about on real processes. The tests run each in small, and benchmarks/durability.py in full.

Each takes a new database, and returns counts of what happened. Those in `FAULTS` must be zero.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
from fastapi.testclient import TestClient

from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.app import create_app
from genejury_app.compliance.verification import verify_trail
from genejury_app.db.database import Database
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from tests.service.durability.load import Load
from tests.service.helpers import eventually
from tests.service.laboratory import Laboratory
from tests.service.processes import Process, Server
from tests.synthetic import synthetic_cohort

FAULTS = ("lost", "doubled", "other_errors", "unfinished", "extra_versions", "broken_audit")

_COHORT = synthetic_cohort()
_RESULTS_BETWEEN_FAILURES = 100


class Site(ExitStack):
    """A database with an active model and a cohort. `lab` reaches it through this process, which nothing kills."""

    def __init__(self, url, folder, model):
        super().__init__()
        self.url, self.folder = url, folder
        self.database = self.enter_context(closing(Database(url)))
        self.database.migrate()
        with self.database.write() as connection:
            grant_roles(connection, "drill", [Role.ADMIN], by="drill")
            key = create_key(connection, "drill", roles=[Role.ADMIN], by="drill").key
            add_version(connection, "tumours", model, by="trainer")
            lifecycle.approve(connection, "tumours", 1, by="drill")
            lifecycle.activate(connection, "tumours", 1, by="drill")
        self.headers = {"Authorization": f"Bearer {key}"}
        app = create_app(Context(Settings(database_url=url, embedded_worker=False), self.database))
        self.lab = Laboratory(self.enter_context(TestClient(app)), self.headers)
        self.cohort = self.lab.upload(*_COHORT)
        self.trainings = set()

    def server(self, **options):
        return self.enter_context(Server(self.folder, database_url=self.url, embedded_worker=False, **options))

    def worker(self, **settings):
        return self.enter_context(Process(self.folder, "worker", database_url=self.url, **settings))

    def load(self, *servers, **options):
        return Load([server.url for server in servers], self.headers, _COHORT[0], **options)

    def train(self, through=None, *, key=None):
        lab = Laboratory(through.client, self.headers) if through else self.lab
        self.trainings.add(training := lab.start(self.cohort, key=key, exploration=False, shuffled_control=True))
        return training

    def wait_until_under_way(self, training):
        """It may be over already, if this process was held up."""

        def is_under_way():
            shown = self.lab.training(training)
            return shown["stage"] == "Training and validating" or shown["finished_at"]

        eventually(is_under_way, seconds=300)

    def tally(self, load=None):
        ended = [self.lab.wait_for(training) for training in self.trainings]
        counts = load.tally(self.database) if load else Counter()
        with self.database.read() as connection:
            counts["broken_audit"] = int(not verify_trail(connection).intact)
        counts.update(
            trainings=len(ended),
            run_again=sum(each["interruptions"] for each in ended),
            unfinished=sum(each["state"] != "succeeded" for each in ended),
            extra_versions=self.lab.get("models/tumours")["latest_version"] - 1 - len(ended),
        )
        return counts


def kill_the_server(site, times, *, keys=True):
    server = site.server()
    with site.load(server, keys=keys) as load:
        for _ in range(times):
            load.wait_for(_RESULTS_BETWEEN_FAILURES)
            load.urls = []  # Once it is dead, its port can be anyone's.
            server.popen.kill()
            server = site.server()
            load.urls = [server.url]
        load.wait_for(_RESULTS_BETWEEN_FAILURES)
    return site.tally(load)


def kill_one_of_two_processes(site, times, *, keys=True):
    """The server is never restarted: it replaces the process by itself."""
    server = site.server(processes=2)
    with site.load(server, keys=keys) as load:
        for killed in range(times):
            eventually(lambda: server.log.count("startup complete") == killed + 2)  # noqa: B023  # it is called at once
            load.wait_for(_RESULTS_BETWEEN_FAILURES)
            psutil.Process(server.answering_processes()[killed]).kill()
        load.wait_for(_RESULTS_BETWEEN_FAILURES)
    return site.tally(load)


def kill_a_worker(site, times):
    """A kill that comes too late to interrupt the training is not counted."""
    worker, kills = site.worker(lease_seconds=2), 0
    for _ in range(times + 10):
        site.wait_until_under_way(training := site.train())
        worker.popen.kill()
        worker = site.worker(lease_seconds=2)
        kills += site.lab.wait_for(training)["interruptions"]
        if kills == times:
            break
    return site.tally()


def crash_postgres(site, times, postgres, *, keys=True):
    """The server and the worker are never restarted."""
    site.worker()
    with site.load(site.server(), keys=keys) as load:
        for _ in range(times):
            site.wait_until_under_way(training := site.train())
            load.wait_for(_RESULTS_BETWEEN_FAILURES)
            refusals = len(load.failures)
            postgres.crash()
            eventually(lambda: len(load.failures) > refusals)  # noqa: B023  # it is called at once
            postgres.start()
            load.wait_for(_RESULTS_BETWEEN_FAILURES)
            site.lab.wait_for(training)
    return site.tally(load)


def share_the_database(site, times, *, keys=True):
    """Two replicas and two workers. With `keys`, every sample goes to both replicas at once, as each training does."""
    workers, replicas = [site.worker(), site.worker()], [site.server(), site.server()]
    eventually(lambda: all("worker started" in worker.log for worker in workers))
    with site.load(*replicas, copies=2 if keys else 1, keys=keys) as load, ThreadPoolExecutor(2) as pool:
        for number in range(times):
            list(pool.map(lambda replica, key: site.train(replica, key=key), replicas, [f"training-{number}"] * 2))
        load.wait_for(_RESULTS_BETWEEN_FAILURES * times)
    counts = site.tally(load)
    starts = [worker.log.count("training started") for worker in workers]
    counts.update(started=sum(starts), busy_workers=sum(map(bool, starts)))
    return counts
