"""The limit on guessing a password. It is kept in the database, so that more replicas allow no more guesses."""

import hashlib
from datetime import timedelta
from math import ceil

import sqlalchemy as sa

from genejury_app.accounts.signin.tables import password_attempts
from genejury_app.db.columns import now
from genejury_app.runtime.errors import BusyError

FREE_ATTEMPTS = 5

_LONGEST_WAIT_MINUTES = 15
_REMEMBERED = timedelta(days=1)


def count_attempt(connection: sa.Connection, name: str) -> int:
    """Count the attempt as a failure before it is checked, so that guesses sent at once cannot pass the limit.

    Returns how many have now failed in a row.
    """
    connection.execute(password_attempts.delete().where(password_attempts.c.tried_at < now() - _REMEMBERED))
    earlier = connection.execute(password_attempts.select().where(password_attempts.c.name_hash == _hash(name))).first()
    if earlier and earlier.failures >= FREE_ATTEMPTS:
        wait = min(2 ** (earlier.failures - FREE_ATTEMPTS), _LONGEST_WAIT_MINUTES)
        if (minutes := ceil(wait - (now() - earlier.tried_at) / timedelta(minutes=1))) > 0:
            raise BusyError(f"Too many wrong passwords. Try again in {minutes} min, or ask an admin to set a new one.")
    failures = earlier.failures + 1 if earlier else 1
    forget_attempts(connection, name)
    connection.execute(password_attempts.insert().values(name_hash=_hash(name), failures=failures, tried_at=now()))
    return failures


def forget_attempts(connection: sa.Connection, name: str) -> None:
    connection.execute(password_attempts.delete().where(password_attempts.c.name_hash == _hash(name)))


def _hash(name: str) -> str:
    """People sometimes type their password where the name goes."""
    return hashlib.sha256(name.lower().encode()).hexdigest()
