import asyncio
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from genejury import InputError
from genejury_app.accounts.service import create_account
from genejury_app.accounts.tables import accounts
from genejury_app.audit.tables import audit_entries
from genejury_app.compliance.verification import verify_trail
from genejury_app.db.columns import metadata
from genejury_app.db.database import Database, DatabaseUnavailableError
from tests.service.helpers import count_rows, on_sqlite_only
from tests.service.processes import GENEJURY, environment


def test_the_migrations_make_the_tables_that_the_code_defines(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_several_processes_can_migrate_a_new_database_at_once(empty_database_url):
    def migrate(_):
        variables = environment(database_url=empty_database_url)
        return subprocess.run([GENEJURY, "migrate"], env=variables, capture_output=True, text=True, check=False)

    with ThreadPoolExecutor(3) as pool:
        assert {run.stderr for run in pool.map(migrate, range(3))} == {"The database is up to date.\n"}
    with closing(Database(empty_database_url)) as database:
        assert count_rows(database, accounts) == 0


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer GeneJury"):
        database.migrate()


@pytest.mark.parametrize("url", ["sqlite://", "sqlite:///:memory:", "mysql://user:secret@host/db", "secret"])
def test_an_unusable_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="GENEJURY_DATABASE_URL") as refused:
        Database(url)
    assert "secret" not in str(refused.value)


def test_a_file_that_is_no_database_is_refused_and_left_as_it_is(tmp_path):
    (path := tmp_path / "samples.tsv").write_text("gene\tS1\n" * 100)
    with closing(Database(f"sqlite:///{path}")) as database, pytest.raises(OSError, match="not a database"):
        database.migrate()
    assert path.read_text() == "gene\tS1\n" * 100


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_wrong_option_or_another_programs_table_is_named(empty_database_url):
    with closing(Database(f"{empty_database_url}?sslmod=off")) as database, pytest.raises(InputError, match="sslmod"):
        database.migrate()
    with closing(Database(empty_database_url)) as database:
        with database.write() as connection:
            connection.exec_driver_sql("CREATE TABLE accounts (owner text)")
        with pytest.raises(InputError, match='"accounts" already exists'):
            database.migrate()


def test_a_read_sees_one_moment_and_the_next_write_sees_the_present(database):
    with database.read() as reader:
        assert not reader.execute(accounts.select()).all()
        with database.write() as writer:
            create_account(writer, "alice", [], by="tests")
        assert not reader.execute(accounts.select()).all()
    with database.engine.connect() as first, database.engine.connect() as second:
        assert "REPEATABLE READ" not in {first.get_isolation_level(), second.get_isolation_level()}


def test_a_failed_write_leaves_neither_the_change_nor_its_audit_entry(database):
    def create_twice():
        with database.write() as connection:
            for _ in range(2):
                create_account(connection, "alice", [], by="tests")

    with pytest.raises(InputError, match="already"):
        create_twice()
    assert count_rows(database, accounts) == count_rows(database, audit_entries) == 0


def test_writers_take_turns(database):
    def create(number):
        with database.write() as connection:
            create_account(connection, f"account-{number}", [], by="tests")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(40)))
    with database.read() as connection:
        verification = verify_trail(connection)
    assert (verification.intact, verification.entries) == (True, 40)


@on_sqlite_only
def test_requests_that_miss_the_cache_together_share_one_look_up_and_a_failure_is_not_kept(database):
    answers = [InputError("not yet"), "found"]

    def look_up(_connection):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    async def ask_twice():
        return [
            await asyncio.gather(*(database.cached(look_up) for _ in range(5)), return_exceptions=True) for _ in "12"
        ]

    failed, found = asyncio.run(ask_twice())
    assert [str(each) for each in (*failed, *found)] == ["not yet"] * 5 + ["found"] * 5


@on_sqlite_only
def test_no_writer_starts_while_another_connection_may_be_checkpointing(database, database_url, monkeypatch):
    """SQLite checkpoints inside the call that commits, after it has let other writers in. That is the WAL-reset bug."""
    commit, entered = database.engine.dialect.do_commit, threading.Event()

    def write_elsewhere():
        with closing(Database(database_url)) as other, other.write():
            entered.set()

    def commit_slowly(connection):
        commit(connection)
        writer.start()
        overlaps.append(entered.wait(0.3))

    writer, overlaps = threading.Thread(target=write_elsewhere), []
    monkeypatch.setattr(database.engine.dialect, "do_commit", commit_slowly)
    with database.write() as connection:
        create_account(connection, "alice", [], by="tests")
    writer.join()
    assert overlaps == [False]
    assert entered.is_set()


@on_sqlite_only
def test_a_writer_that_waits_too_long_is_told_so_and_leaves_no_lock_behind(database, database_url, monkeypatch):
    monkeypatch.setattr("genejury_app.db.database.LOCK_WAIT_SECONDS", 0.05)
    with closing(Database(database_url)) as other:
        for holder in (database, other):
            with holder.write(), pytest.raises(DatabaseUnavailableError, match="locked"), database.write():
                pass
    with database.write() as connection:
        create_account(connection, "alice", [], by="tests")
    assert count_rows(database, accounts) == 1
