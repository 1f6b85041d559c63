"""How to connect to each of the two databases so that they make the same promises."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from genejury.errors import InputError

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
