"""Signing in to the console: passwords, the limit on guessing them, and sessions.

Passwords are hashed by Argon2id, which is slow on purpose, so it is never done inside a transaction. Wrong guesses are
counted in the database, so that more replicas allow no more guesses. A browser holds its session's random secret, and
the database only the hash of it.
"""

import secrets
import threading
import unicodedata
from contextlib import suppress
from datetime import timedelta
from functools import cache
from math import ceil

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from genejury.errors import InputError
from genejury_app.accounts.keys import hash_secret
from genejury_app.accounts.roles import Caller, Role
from genejury_app.accounts.service import get_account
from genejury_app.accounts.tables import accounts, password_attempts, passwords, sessions
from genejury_app.audit import service as audit
from genejury_app.db.columns import now
from genejury_app.db.database import Database
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import BusyError, ConflictError, ForbiddenError

SHORTEST, LONGEST = 12, 256
FREE_ATTEMPTS = 5
SESSION_LIFETIME = timedelta(hours=12)

_LONGEST_WAIT_MINUTES = 15
_REMEMBERED = timedelta(days=1)
_USE_NOTED_EVERY = timedelta(seconds=30)
_HASHER = PasswordHasher()
_CHECKS_AT_ONCE = threading.BoundedSemaphore(4)  # Each takes 64 MiB, and anyone can ask for one.


def hash_password(password: str) -> str:
    """Check a new password's length, and hash it. It is slow, so call it outside any transaction."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(
            f"A password needs {SHORTEST} to {LONGEST} characters. Several unrelated words make a good one."
        )
    return _HASHER.hash(_normalised(password))


def set_password(connection: sa.Connection, name: str, hashed: str, *, by: str, reason: str | None = None) -> None:
    """Store what `hash_password` gave. That ends the account's sessions, and any wait after wrong passwords."""
    account = get_account(connection, name).name
    for table in (passwords, sessions):
        connection.execute(table.delete().where(table.c.account == account))
    connection.execute(passwords.insert().values(account=account, hash=hashed))
    forget_attempts(connection, account)
    audit.record(connection, "password.set", f"accounts/{account}", by=by, reason=reason)


def stored_hash(connection: sa.Connection, name: str) -> str | None:
    """None unless the account exists, is enabled and has a password."""
    query = sa.select(passwords.c.hash).join(accounts).where(accounts.c.name == name.lower(), ~accounts.c.disabled)
    hashed: str | None = connection.scalar(query)
    return hashed


def check_password(database: Database, name: str, password: str) -> str:
    """Return the hash that matched. The refusal, and the time that it takes, do not tell which accounts exist."""
    if not _CHECKS_AT_ONCE.acquire(blocking=False):
        raise BusyError("Many people are signing in just now. Try again.")
    try:
        with database.write() as connection:
            failures, hashed = count_attempt(connection, name), stored_hash(connection, name)
        with suppress(VerifyMismatchError):
            if _HASHER.verify(hashed or _decoy(), _normalised(password)) and hashed:
                return hashed
    finally:
        _CHECKS_AT_ONCE.release()
    if hashed and failures == FREE_ATTEMPTS:
        with database.write() as connection:
            audit.record(connection, "sign_in.throttled", f"accounts/{name.lower()}", by="anonymous")
    raise ForbiddenError("The account name or the password is wrong.")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _normalised(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)


def count_attempt(connection: sa.Connection, name: str) -> int:
    """Count the attempt as a failure before it is checked, so that guesses sent at once cannot pass the limit.

    Returns how many have now failed in a row.
    """
    connection.execute(password_attempts.delete().where(password_attempts.c.tried_at < now() - _REMEMBERED))
    earlier = connection.execute(
        password_attempts.select().where(password_attempts.c.name_hash == hash_secret(name.lower()))
    ).first()
    if earlier and earlier.failures >= FREE_ATTEMPTS:
        wait = min(2 ** (earlier.failures - FREE_ATTEMPTS), _LONGEST_WAIT_MINUTES)
        if (minutes := ceil(wait - (now() - earlier.tried_at) / timedelta(minutes=1))) > 0:
            raise BusyError(f"Too many wrong passwords. Try again in {minutes} min, or ask an admin to set a new one.")
    failures = earlier.failures + 1 if earlier else 1
    forget_attempts(connection, name)
    connection.execute(
        password_attempts.insert().values(name_hash=hash_secret(name.lower()), failures=failures, tried_at=now())
    )
    return failures


def forget_attempts(connection: sa.Connection, name: str) -> None:
    connection.execute(password_attempts.delete().where(password_attempts.c.name_hash == hash_secret(name.lower())))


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
    """Return the secret of a new session, for an account whose password has been checked."""
    secret = new_secret()
    connection.execute(sessions.delete().where(sessions.c.opened_at < now() - SESSION_LIFETIME))
    connection.execute(
        sessions.insert().values(hash=hash_secret(secret), account=account, opened_at=now(), used_at=now())
    )
    audit.record(connection, "session.opened", f"accounts/{account}", by=account)
    return secret


def close_session(connection: sa.Connection, secret: str) -> None:
    """It does no harm if the session has ended already."""
    removal = sessions.delete().where(sessions.c.hash == hash_secret(secret))
    if account := connection.scalar(removal.returning(sessions.c.account)):
        audit.record(connection, "session.closed", f"accounts/{account}", by=account)


def resume_session(context: Context, secret: str) -> Caller | None:
    """Who holds the session, with the roles that their account has now. None once it has ended."""
    this_one = sessions.c.hash == hash_secret(secret)
    idle = timedelta(minutes=context.settings.session_idle_minutes)
    alive = [sessions.c.opened_at > now() - SESSION_LIFETIME, sessions.c.used_at > now() - idle, ~accounts.c.disabled]
    with context.database.read() as connection:
        query = sa.select(accounts.c.name, accounts.c.roles, sessions.c.used_at).join(sessions).where(this_one, *alive)
        session = connection.execute(query).first()
    if not session:
        return None
    if now() - session.used_at > _USE_NOTED_EVERY:
        with context.database.write() as connection:
            connection.execute(sessions.update().where(this_one).values(used_at=now()))
    return Caller(session.name, frozenset(map(Role, session.roles)))
