import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("disabled", sa.Boolean, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("account", Text, sa.ForeignKey(accounts.c.name), nullable=False),
    sa.Column("hash", Text, nullable=False, unique=True),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("expires_at", Timestamp),
    sa.Column("revoked_at", Timestamp),
)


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
# It is hashed because people sometimes type their password there.
password_attempts = sa.Table(
    "password_attempts",
    metadata,
    sa.Column("name_hash", Text, primary_key=True),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("tried_at", Timestamp, nullable=False, index=True),
)
