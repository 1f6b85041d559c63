"""Every test that asks for a database runs twice: on SQLite, and on the server in GENEJURY_TEST_POSTGRES_URL."""

import shutil
from contextlib import ExitStack, closing
from functools import cache

import numpy as np
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import genejury
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.app import create_app
from genejury_app.db.database import Database
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from tests.postgres import postgres_database
from tests.service.laboratory import Laboratory
from tests.service.processes import Server
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="session", autouse=True)
def _secret_key_file(tmp_path_factory):
    """Keeps the tests, and the processes that they start, away from the developer's own key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GENEJURY_SECRET_KEY_FILE", str(tmp_path_factory.mktemp("key") / "secret.key"))
        yield


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    """The name of a migrated database to copy, made once for each backend."""
    with ExitStack() as cleanup:

        @cache
        def template(backend):
            path = tmp_path_factory.mktemp("template") / "genejury.db"
            url = f"sqlite:///{path}" if backend == "sqlite" else cleanup.enter_context(postgres_database())
            with closing(Database(url)) as database:
                database.migrate()
            return sa.make_url(url).database

        yield template


@pytest.fixture
def empty_database_url(backend, tmp_path):
    if backend == "sqlite":
        yield f"sqlite:///{tmp_path / 'empty.db'}"
    else:
        with postgres_database() as url:
            yield url


@pytest.fixture
def database_url(backend, _migrated, tmp_path):
    """A new database with all the tables and no rows."""
    if backend == "sqlite":
        yield f"sqlite:///{shutil.copy(_migrated(backend), tmp_path / 'genejury.db')}"
    else:
        with postgres_database(_migrated(backend)) as url:
            yield url


@pytest.fixture
def settings_changes():
    """Override or parametrize this to change settings."""
    return {}


@pytest.fixture
def settings(database_url, settings_changes):
    return Settings(**{"database_url": database_url, "embedded_worker": False, **settings_changes})


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


@pytest.fixture
def context(settings, database):
    return Context(settings, database)


@pytest.fixture
def auth(database):
    """`auth("predict")` gives the headers for a key with those roles. Its account is named after them unless given."""

    @cache
    def headers(*roles, account=None):
        account, roles = account or "-".join(roles), [Role(role) for role in roles]
        with database.write() as connection:
            grant_roles(connection, account, roles, by="tests")
            return {"Authorization": f"Bearer {create_key(connection, account, roles=roles, by='tests').key}"}

    return headers


@pytest.fixture
def client(context):
    """The application in this process, with no background loops. It sends no key unless you give it one."""
    with TestClient(create_app(context)) as client:
        yield client


@pytest.fixture
def start_server(database_url, tmp_path):
    """`start_server(max_samples=5)` runs a real `genejury serve` on the test's database, until the test ends."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(Server(tmp_path, **{"database_url": database_url, **settings}))


@pytest.fixture(scope="session")
def model():
    """A validated model of the classes A, B and C, on the 300 genes of `synthetic_cohort`."""
    return genejury.train(*synthetic_cohort())


@pytest.fixture(scope="session")
def samples():
    """Six new samples for `model`, two of each class, as (expression, labels). Each is a mean, and so clear-cut."""
    expression, labels = synthetic_cohort(per_class=2, seed=1)
    draws = [synthetic_cohort(per_class=2, seed=seed)[0].to_numpy() for seed in range(1, 5)]
    expression[:] = np.exp(np.log(draws).mean(axis=0)).round(1)
    return expression, labels


@pytest.fixture
def candidate(database, model):
    """`model` as version 1 of `tumours`, added by the account `train`."""
    with database.write() as connection:
        return add_version(connection, "tumours", model, by="train")


@pytest.fixture
def active(database, candidate):
    """The same version, approved and active."""
    with database.write() as connection:
        lifecycle.approve(connection, candidate.name, candidate.version, by="approve")
        return lifecycle.activate(connection, candidate.name, candidate.version, by="approve")


@pytest.fixture
def lab(client, auth):
    """Uploads cohorts and starts trainings, as the account `train`."""
    return Laboratory(client, auth("train"))
