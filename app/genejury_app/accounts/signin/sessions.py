"""Sessions. The browser holds a random secret, and the database only its hash."""

import hashlib
import secrets
from datetime import timedelta

import sqlalchemy as sa

from genejury_app.accounts.roles import Caller, Role
from genejury_app.accounts.signin.passwords import check_password, hash_password, set_password, stored_hash
from genejury_app.accounts.signin.tables import sessions
from genejury_app.accounts.signin.throttle import forget_attempts
from genejury_app.accounts.tables import accounts
from genejury_app.audit import service as audit
from genejury_app.db.columns import now
from genejury_app.db.database import Database
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError

LIFETIME = timedelta(hours=12)

_USE_NOTED_EVERY = timedelta(seconds=30)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def sign_in(database: Database, name: str, password: str) -> str:
    """Return the new session's secret."""
    name = name.strip().lower()
    matched = check_password(database, name, password)
    with database.write() as connection:
        _check_unchanged(connection, name, matched)
        forget_attempts(connection, name)
        return open_session(connection, name)


def change_password(database: Database, account: str, *, current: str, new: str) -> str:
    """End the account's sessions, and return the secret of a new one."""
    hashed, matched = hash_password(new), check_password(database, account, current)
    with database.write() as connection:
        _check_unchanged(connection, account, matched)
        set_password(connection, account, hashed, by=account)
        return open_session(connection, account)


def _check_unchanged(connection: sa.Connection, account: str, matched: str) -> None:
    """While a password was being checked, an admin may have replaced it or disabled the account."""
    if stored_hash(connection, account) != matched:
        raise ConflictError("The account was changed a moment ago. Sign in again.")


def open_session(connection: sa.Connection, account: str) -> str:
    secret = new_secret()
    connection.execute(sessions.delete().where(sessions.c.opened_at < now() - LIFETIME))
    connection.execute(sessions.insert().values(hash=_hash(secret), account=account, opened_at=now(), used_at=now()))
    audit.record(connection, "session.opened", f"accounts/{account}", by=account)
    return secret


def close_session(connection: sa.Connection, secret: str, *, by: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.hash == _hash(secret)))
    audit.record(connection, "session.closed", f"accounts/{by}", by=by)


def resume_session(context: Context, secret: str) -> Caller | None:
    """Who holds the session, with the roles that their account has now. None once it has ended."""
    this_one = sessions.c.hash == _hash(secret)
    idle = timedelta(minutes=context.settings.session_idle_minutes)
    alive = [sessions.c.opened_at > now() - LIFETIME, sessions.c.used_at > now() - idle, ~accounts.c.disabled]
    with context.database.read() as connection:
        query = sa.select(accounts.c.name, accounts.c.roles, sessions.c.used_at).join(sessions).where(this_one, *alive)
        session = connection.execute(query).first()
    if not session:
        return None
    if now() - session.used_at > _USE_NOTED_EVERY:
        with context.database.write() as connection:
            connection.execute(sessions.update().where(this_one).values(used_at=now()))
    return Caller(session.name, frozenset(map(Role, session.roles)))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
