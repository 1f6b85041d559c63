import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

test_codes = sa.Table(
    "test_codes",
    metadata,
    sa.Column("code", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
)
