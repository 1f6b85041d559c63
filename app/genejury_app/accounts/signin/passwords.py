"""Passwords, hashed by Argon2id. That is slow on purpose, so it is never done inside a transaction."""

import secrets
import threading
import unicodedata
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from genejury.errors import InputError
from genejury_app.accounts.service import get_account
from genejury_app.accounts.signin import throttle
from genejury_app.accounts.signin.tables import passwords, sessions
from genejury_app.accounts.tables import accounts
from genejury_app.audit import service as audit
from genejury_app.db.database import Database
from genejury_app.runtime.errors import BusyError, ForbiddenError

SHORTEST, LONGEST = 12, 256

_HASHER = PasswordHasher()
_CHECKS_AT_ONCE = threading.BoundedSemaphore(4)  # Each takes 64 MiB, and anyone can ask for one.


def hash_password(password: str) -> str:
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
    throttle.forget_attempts(connection, account)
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
            failures, hashed = throttle.count_attempt(connection, name), stored_hash(connection, name)
        with suppress(VerifyMismatchError):
            if _HASHER.verify(hashed or _decoy(), _normalised(password)) and hashed:
                return hashed
    finally:
        _CHECKS_AT_ONCE.release()
    if hashed and failures == throttle.FREE_ATTEMPTS:
        with database.write() as connection:
            audit.record(connection, "sign_in.throttled", f"accounts/{name.lower()}", by="anonymous")
    raise ForbiddenError("The account name or the password is wrong.")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _normalised(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)
