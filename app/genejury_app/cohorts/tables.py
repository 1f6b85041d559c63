import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

# Only the erasure of one of its samples changes a row.
cohorts = sa.Table(
    "cohorts",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("digest", Text, nullable=False, index=True),
    sa.Column("samples", sa.Integer, nullable=False),
    sa.Column("genes", sa.Integer, nullable=False),
    sa.Column("unit", Text, nullable=False),
    sa.Column("classes", sa.JSON, nullable=False),
    sa.Column("obstacle", Text),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("label_column", Text),
    sa.Column("batch", Text),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("findings", sa.JSON, nullable=False),
)

# Written before their cohort's row, which is what makes them visible. So they cannot refer to it.
chunks = sa.Table(
    "cohort_chunks",
    metadata,
    sa.Column("cohort", Text, primary_key=True),
    sa.Column("file", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("stored_at", Timestamp, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
