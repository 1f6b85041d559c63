import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("format", Text, nullable=False),
    sa.Column("genes", sa.Integer, nullable=False),
    sa.Column("unit", Text),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("model", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("predictions", sa.JSON, nullable=False),
)
