import sqlalchemy as sa

from genejury_app.cases.orders.tables import orders
from genejury_app.db.columns import Text, metadata
from genejury_app.predictions.tables import predictions

# Only `superseded_by` ever changes. `document` is the release as it was issued; the other columns are for finding it.
releases = sa.Table(
    "releases",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("id", Text, nullable=False, unique=True),
    sa.Column("series", Text, nullable=False),
    sa.Column("accession", Text, nullable=False),
    sa.Column("test_code", Text, nullable=False),
    sa.Column("order_id", Text, sa.ForeignKey(orders.c.id)),
    sa.Column("prediction", Text, sa.ForeignKey(predictions.c.id), nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("superseded_by", Text),
    sa.Column("document", Text, nullable=False),
    sa.Index(None, "accession", "test_code"),
    sa.Index(None, "prediction"),
    sa.Index(None, "series"),
    sa.Index(None, "test_code", "number"),
)

# The clinical results that have had no release. Only triggers write it, after inserts into predictions and releases.
unreleased_results = sa.Table(
    "unreleased_results", metadata, sa.Column("prediction", Text, primary_key=True), sqlite_with_rowid=False
)
