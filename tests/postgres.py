"""Scratch databases on the server in GENEJURY_TEST_POSTGRES_URL."""

import os
import uuid
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from genejury_app.db.database import Database


@contextmanager
def postgres_database(template="template0", *, server_url=None):
    server_url = server_url or os.environ.get("GENEJURY_TEST_POSTGRES_URL")
    if not server_url:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GENEJURY_TEST_POSTGRES_URL is not set")
    name = f"genejury_test_{uuid.uuid4().hex}"
    with closing(Database(server_url)) as server, server.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield sa.make_url(server_url).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
