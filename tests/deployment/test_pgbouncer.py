"""PostgreSQL behind a pooler that gives each transaction whichever session is free."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy as sa

from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.tables import accounts
from genejury_app.db.database import Database
from tests.postgres import postgres_database
from tests.service.durability.postgres import free_port
from tests.service.helpers import eventually

TIMEOUTS = sa.text("SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def pooled_url():
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed")
    with postgres_database() as direct, TemporaryDirectory() as folder:
        url, port, settings = sa.make_url(direct), free_port(), Path(folder, "pgbouncer.ini")
        password = f"password={url.password}" if url.password else ""
        settings.write_text(
            f"[databases]\npooled = host={url.host} port={url.port or 5432} dbname={url.database} user={url.username} "
            f"{password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        Path(folder).chmod(0o755)
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        with subprocess.Popen([program, "--quiet", settings], user=user) as pooler:
            try:
                eventually(lambda: is_listening(port))
                yield f"postgresql://anyone@127.0.0.1:{port}/pooled"
            finally:
                pooler.kill()


def test_migration_and_concurrent_writers_work_behind_pgbouncer(pooled_url):
    with closing(Database(pooled_url)) as database:
        database.migrate()

        def add_account(number):
            with database.write() as connection:
                grant_roles(connection, f"user{number}", [Role("read")], by="tests")
            with database.read() as connection:
                return tuple(connection.execute(TIMEOUTS).one())

        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(add_account, range(40))) == {("20s", "5min")}
        with database.read() as connection:
            assert connection.scalar(sa.select(sa.func.count()).select_from(accounts)) == 40


def test_a_urls_own_options_keep_the_timeouts_that_they_do_not_set():
    with postgres_database() as direct:
        url = sa.make_url(direct).update_query_dict({"options": "-c lock_timeout=7s"})
        with closing(Database(url.render_as_string(hide_password=False))) as database, database.read() as connection:
            assert tuple(connection.execute(TIMEOUTS).one()) == ("7s", "5min")
