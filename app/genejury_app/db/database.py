"""Connections and transactions that make the same promises on SQLite and PostgreSQL."""

import asyncio
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from anyio import to_thread
from filelock import FileLock, Timeout

from genejury.errors import InputError
from genejury_app.db.columns import metadata

LOCK_WAIT_SECONDS = 20
# The connection that was used last is taken first. SQLite drops a connection's cache when another one writes.
_POOL = {"pool_size": 5, "max_overflow": 15, "pool_timeout": LOCK_WAIT_SECONDS, "pool_use_lifo": True}

# These keep a frozen process or a cut cable from holding up every other writer. An administrator's own values stay.
_SET_TIMEOUTS = f"""
    SELECT set_config(name, value, true)
    FROM (VALUES ('lock_timeout', '{LOCK_WAIT_SECONDS}s'), ('idle_in_transaction_session_timeout', '5min'))
        AS timeouts (name, value)
    WHERE current_setting(name) = '0'
"""  # noqa: S608

_PRAGMAS = """
    PRAGMA page_size=16384;  -- A stored profile takes fewer writes than with the usual 4 KiB.
    PRAGMA journal_mode=WAL;
    PRAGMA journal_size_limit=67108864;  -- The log shrinks again after a large transaction.
    PRAGMA synchronous=FULL;
    PRAGMA foreign_keys=ON;
    PRAGMA secure_delete=ON;  -- What is deleted is overwritten.
    PRAGMA temp_store=MEMORY;  -- A statement that fires a trigger has a journal of its own.
"""

T = TypeVar("T")

CACHE_SECONDS = 0.1
_PROBE_BYTES = 2**20
# PostgreSQL ends the session of a process that freezes during its turn.
_TAKE_TURN = (
    f"SELECT pg_advisory_xact_lock({int.from_bytes(b'genejury')}), "
    "set_config('idle_in_transaction_session_timeout', '30s', true)"
)
# VACUUM FULL sets a table's `relfrozenxid` to the oldest transaction whose deletions it had to keep.
_KEEPS_DELETED_ROWS = sa.text(
    "SELECT age(relfrozenxid) > age(CAST(:marker AS xid)) FROM pg_class WHERE oid = CAST(:table AS regclass)"
)

write_probe = sa.Table("write_probe", metadata, sa.Column("filler", sa.LargeBinary, nullable=False))


def create_engine(database_url: str) -> sa.Engine:
    """Errors leave out a statement's parameters, which can be sample IDs and values."""
    try:
        url = sa.make_url(database_url)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in {"postgresql", "postgres"}:
        with suppress(sa.exc.ArgumentError):
            return _postgresql_engine(url)
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return _sqlite_engine(Path(url.database).expanduser())
    raise InputError("GENEJURY_DATABASE_URL must look like sqlite:///path/to/file or postgresql://user@host/database.")


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    """Nothing is kept in a session, neither a setting nor a prepared statement: PgBouncer shares sessions out."""
    defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000", "client_encoding": "utf8"}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    unprepared = {"prepare_threshold": None}
    engine = sa.create_engine(url, connect_args=unprepared, hide_parameters=True, pool_pre_ping=True, **_POOL)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(_SET_TIMEOUTS))
    return engine


def _sqlite_engine(path: Path) -> sa.Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)

    def connect() -> sqlite3.Connection:
        # The driver begins no transaction. `Database` does, of the kind that each needs.
        connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        connection.executescript(_PRAGMAS)
        return connection

    return sa.create_engine(sa.URL.create("sqlite", database=str(path)), creator=connect, hide_parameters=True, **_POOL)


class DatabaseUnavailableError(OSError):
    """The database cannot be reached, is damaged, is locked for too long, or has no room."""


def wait_for_turn(connection: sa.Connection) -> None:
    """Keep other writers out until this transaction ends. Asking again does no harm."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(_TAKE_TURN)
    elif not connection.connection.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class WriteLock:
    """Lets one connection at a time write to an SQLite file or checkpoint it, across threads and processes.

    SQLite releases its own lock at the commit, and only then runs a checkpoint that is due. Up to version 3.51.2,
    a commit by another connection just as that checkpoint starts can lose committed pages: see "The WAL-Reset Bug"
    in https://sqlite.org/wal.html. This lock is held until the commit has returned, and so over its checkpoint too.
    """

    def __init__(self, database_file: Path) -> None:
        self._threads = threading.Lock()
        self._processes = FileLock(f"{database_file}.lock", thread_local=False)

    def __enter__(self) -> None:
        with ExitStack() as undo, suppress(Timeout):
            if self._threads.acquire(timeout=LOCK_WAIT_SECONDS):
                undo.callback(self._threads.release)
                self._processes.acquire(timeout=LOCK_WAIT_SECONDS, poll_interval=0.001)
                undo.pop_all()
                return
        raise DatabaseUnavailableError("The database is unavailable: another writer has kept it locked.")

    def __exit__(self, *_: object) -> None:
        try:
            self._processes.release()
        finally:
            self._threads.release()


class Database:
    def __init__(self, url: str) -> None:
        self.engine = create_engine(url)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        self._file = Path(str(self.engine.url.database)).resolve() if self._is_sqlite else None
        self._write_lock = WriteLock(self._file) if self._file else None
        self._write_failed = False
        self._probing = threading.Lock()
        self._cache: dict[Hashable, tuple[float, asyncio.Task[Any]]] = {}

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction that sees the database at one moment, waits for no writer, and commits nothing."""
        with self._connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that commits when its block ends without an error.

        Writers take turns, across all processes. So what one has read stays true until it commits, and
        numbers that it hands out appear in order. Do slow work before or after, and never nest two.
        """
        with self.append() as connection:
            wait_for_turn(connection)
            yield connection
        self._cache = {}

    @contextmanager
    def append(self) -> Iterator[sa.Connection]:
        """Like `write`, for new rows that depend on nothing that can change.

        It takes a turn only on SQLite, which has one writer at a time.
        """
        try:
            with self._write_lock or nullcontext(), self._connect() as connection:
                if self._is_sqlite:
                    wait_for_turn(connection)
                yield connection
                connection.commit()
        except DatabaseUnavailableError:
            self._write_failed = True
            raise

    async def cached(self, look_up: Callable[..., T], *arguments: Hashable) -> T:
        """`look_up(connection, *arguments)`, kept for a tenth of a second or until this process next writes.

        Requests that miss together share one look-up. A failed one is not kept.
        """
        kept, key, now = self._cache, (look_up, arguments), time.monotonic()
        if key not in kept or now - kept[key][0] >= CACHE_SECONDS:
            kept[key] = now, asyncio.create_task(self.fetch(look_up, *arguments))
        answer: asyncio.Task[T] = kept[key][1]
        try:
            return await asyncio.shield(answer)
        except Exception:
            kept.pop(key, None)
            raise

    async def fetch(self, look_up: Callable[..., T], *arguments: object) -> T:
        """`look_up(connection, *arguments)`, read off the event loop."""

        def read() -> T:
            with self.read() as connection:
                return look_up(connection, *arguments)

        return await to_thread.run_sync(read)

    def check_ready(self) -> None:
        """Raise `DatabaseUnavailableError` unless the database answers and has room for results.

        After a write has failed, only a trial write as large as a few results shows that there is room again.
        """
        with self.read() as connection:
            connection.execute(sa.select(sa.func.count()).select_from(write_probe))
        if self._file and shutil.disk_usage(self._file.parent).free < _PROBE_BYTES:
            raise DatabaseUnavailableError("The database's disk is full.")
        if self._write_failed:
            self._probe()

    def _probe(self) -> None:
        if not self._probing.acquire(blocking=False):  # Checks that wait for a locked database must not pile up.
            raise DatabaseUnavailableError("The last write to the database failed.")
        try:
            with self.append() as connection:
                connection.execute(write_probe.insert(), {"filler": os.urandom(_PROBE_BYTES)})
            with self.append() as connection:
                connection.execute(write_probe.delete())
            self._write_failed = False
        finally:
            self._probing.release()

    def compact(self) -> bool:
        """Rewrite the tables, so that the files keep no bytes of what was deleted. Writers wait until it is done.

        Returns False if an older transaction could still see the deleted rows, which keeps their bytes.
        """
        with self._write_lock or nullcontext(), self._connect() as connection:
            if self._is_sqlite:
                connection.detach()  # Its copy must not be made in memory, and other work must not inherit that.
                connection.exec_driver_sql("PRAGMA temp_store=FILE")
                connection.exec_driver_sql("VACUUM")
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            connection.execution_options(isolation_level="AUTOCOMMIT")
            return _compact_postgresql(connection)

    def migrate(self) -> None:
        """Bring the tables up to date. Several processes may do so at once."""
        from alembic import command, config, util

        try:
            with self.write() as connection:
                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", "genejury_migrations:.")
                command.upgrade(alembic, "head")
        except util.CommandError as error:
            raise InputError(f"The database was written by a newer GeneJury. Upgrade this one. ({error})") from None
        except sa.exc.ProgrammingError as error:  # A wrong option, a missing right, or another program's tables.
            raise InputError(f"The database in GENEJURY_DATABASE_URL cannot be set up: {_cause_of(error)}") from None

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        with _explaining_errors(), self.engine.connect() as connection:
            yield connection


def _compact_postgresql(connection: sa.Connection) -> bool:
    """Deleted rows are kept for an older reader or standby, and for an older writer in any of the server's databases.

    So an empty table is rewritten until PostgreSQL shows that they have gone, and only then are the others locked.
    """
    connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")  # The planner's statistics quote values.
    marker = connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar_one()

    def rewrite(table: str, options: str = "FULL") -> bool:
        connection.exec_driver_sql(f"VACUUM ({options}) {table}")
        return not connection.scalar(_KEEPS_DELETED_ROWS, {"marker": marker, "table": table})

    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not rewrite(write_probe.name, "FULL, SKIP_LOCKED"):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    rewrite("pg_statistic")  # PostgreSQL skips this unless the service's role owns the database.
    return all(map(rewrite, metadata.tables))


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DataError, OverflowError) as error:
        raise InputError("A number is outside the range that can be stored.") from error
    except (sa.exc.IntegrityError, sa.exc.ProgrammingError):
        raise  # A fault of the code, which waiting would not cure.
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        raise DatabaseUnavailableError(f"The database is unavailable: {_cause_of(error)}") from error


def _cause_of(error: Exception) -> str:
    """The driver's first line. The others can quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]
