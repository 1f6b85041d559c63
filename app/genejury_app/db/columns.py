"""What tables are made of: column types that act alike on SQLite and PostgreSQL, IDs and the clock."""

import re
from datetime import UTC, datetime

import sqlalchemy as sa
from uuid_utils import uuid7

from genejury.errors import InputError

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_N_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)

_SURROGATE = re.compile("[\ud800-\udfff]")


def new_id() -> str:
    """A UUID that sorts by time, so that the newest rows are at the end of every index on it."""
    return str(uuid7())


def now() -> datetime:
    return datetime.now(UTC)


class _UnstorableError(InputError, sa.exc.DontWrapMixin):
    """SQLAlchemy passes it on as it is."""


class Text(sa.TypeDecorator[str]):
    """Text that refuses, as bad input, what one of the databases cannot hold."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value and ("\0" in value or (not value.isascii() and _SURROGATE.search(value))):
            raise _UnstorableError("Text must be valid Unicode, with no NUL character.")
        return value


class Timestamp(sa.TypeDecorator[datetime]):
    """A moment in UTC. SQLite keeps no time zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        try:
            return value and value.astimezone(UTC)
        except OverflowError:
            raise _UnstorableError("A time must lie in the years 1 to 9999, in UTC.") from None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))
