import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

_IS_ACTIVE = sa.text("state = 'active'")

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("digest", Text, nullable=False),
    sa.Column("classes", sa.JSON, nullable=False),
    sa.Column("families", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("gene_order", Text, nullable=False),
    sa.Column("unit", Text),
    sa.Column("validated", sa.Boolean, nullable=False),
    sa.Column("lineage", sa.JSON, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("approved_by", Text),
    sa.Column("approved_at", Timestamp),
    sa.Column("activated_at", Timestamp),
    sa.Column("bundle", sa.LargeBinary, nullable=False),  # Last, so that SQLite reads the rest without it.
    sa.Index("versions_one_active_ix", "name", unique=True, sqlite_where=_IS_ACTIVE, postgresql_where=_IS_ACTIVE),
)
