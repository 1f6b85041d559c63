import sqlalchemy as sa

from genejury_app.accounts.tables import accounts
from genejury_app.db.columns import Text, Timestamp, metadata

passwords = sa.Table(
    "passwords",
    metadata,
    sa.Column("account", Text, sa.ForeignKey(accounts.c.name), primary_key=True),
    sa.Column("hash", Text, nullable=False),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("hash", Text, primary_key=True),
    sa.Column("account", Text, sa.ForeignKey(accounts.c.name), nullable=False),
    sa.Column("opened_at", Timestamp, nullable=False),
    sa.Column("used_at", Timestamp, nullable=False),
)

# By whatever name was typed, so that an account that does not exist acts like one that does.
password_attempts = sa.Table(
    "password_attempts",
    metadata,
    sa.Column("name_hash", Text, primary_key=True),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("tried_at", Timestamp, nullable=False, index=True),
)
