import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata
from genejury_app.registry.tables import versions

# A row never changes. `document` is the result as it was returned; the columns before it are for finding and counting.
# A trigger notes each clinical one in `unreleased_results`.
predictions = sa.Table(
    "predictions",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("sample", Text, nullable=False),
    sa.Column("outcome", Text, nullable=False),
    sa.Column("call", Text),
    sa.Column("research_use", sa.Boolean, nullable=False),
    sa.Column("novelty", sa.Double),
    sa.Column("genes_missing", sa.Integer, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("document", Text, nullable=False),
    sa.Column("input_unit", Text),
    sa.Column("input_notes", sa.JSON, nullable=False),
    sa.Column("input_values", sa.LargeBinary, nullable=False),  # Little-endian float32, in the version's gene order.
    sa.ForeignKeyConstraint(["model", "version"], [versions.c.name, versions.c.version]),
    sa.Index(None, "model", "id"),
    sa.Index(None, "model", "version", "id"),
    sa.Index(None, "model", "outcome", "id"),
    sa.Index(None, "sample", "id"),
    sa.Index(None, "outcome", "id"),
)
