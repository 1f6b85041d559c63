import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

# Triggers refuse every DELETE, and every UPDATE but the erasure of a reason.
audit_entries = sa.Table(
    "audit_entries",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("at", Timestamp, nullable=False),
    sa.Column("account", Text, nullable=False),
    sa.Column("action", Text, nullable=False),
    sa.Column("subject", Text, nullable=False),
    sa.Column("reason", Text),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("hash", Text, nullable=False),
    sa.Column("reason_salt", Text),
    sa.Column("reason_digest", Text),
    sa.Index(None, "account", "number"),
    sa.Index(None, "account", "action", "number"),
    sa.Index(None, "action", "number"),
    sa.Index(None, "subject", "number"),
)

# One row, for the last entry. Entries that are cut off the end leave a gap before it, which later ones do not close.
audit_head = sa.Table(
    "audit_head",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("hash", Text, nullable=False),
)
