import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata
from genejury_app.registry.tables import versions

IS_FOLDER = sa.text("source = 'folder'")
_SEARCHED = ("id", "created_at", "model", "version", "outcome", "call", "created_by", "sample", "sketch")

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("source", Text, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Index("runs_folder_ix", "name", sqlite_where=IS_FOLDER, postgresql_where=IS_FOLDER),
)

# `document` is the result as it was returned; the columns around it are for finding and counting.
# A trigger gives each new row its state in `result_states`.
predictions = sa.Table(
    "predictions",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("sample", Text, nullable=False),
    sa.Column("outcome", Text, nullable=False),
    sa.Column("call", Text),
    sa.Column("family", Text),
    sa.Column("research_use", sa.Boolean, nullable=False),
    sa.Column("novelty", sa.Double),
    sa.Column("genes_missing", sa.Integer, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("document", Text, nullable=False),
    sa.Column("input_unit", Text),
    sa.Column("input_notes", sa.JSON, nullable=False),
    sa.Column("input_values", sa.LargeBinary, nullable=False),  # Little-endian float32, in the version's gene order.
    sa.Column("run", Text),  # Null for a request that was stored before there were runs.
    sa.Column("sketch", Text),
    sa.ForeignKeyConstraint(["model", "version"], [versions.c.name, versions.c.version]),
    sa.Index(None, "model", "version", "id"),
    sa.Index(None, "sample", "id"),
    sa.Index(None, "run", "id"),
    sa.Index(None, "sketch", "id"),
    # All that a search or the check for copies reads, as a row of the table holds a whole profile.
    sa.Index("predictions_search_ix", *_SEARCHED),
)
