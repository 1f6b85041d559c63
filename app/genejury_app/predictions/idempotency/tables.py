import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

attempts = sa.Table(
    "attempts",
    metadata,
    sa.Column("account", Text, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False, index=True),
    sa.Column("reply", Text, nullable=False),
)
