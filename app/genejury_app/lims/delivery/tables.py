import sqlalchemy as sa

from genejury_app.columns import Text, Timestamp, metadata
from genejury_app.lims.releases.tables import releases

destinations = sa.Table(
    "destinations",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("format", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("address", Text),
    sa.Column("secret", Text),
    sa.Column("preliminary", sa.Boolean, nullable=False),
    sa.Column("test_codes", sa.JSON, nullable=False),
    sa.Column("application", Text),
    sa.Column("facility", Text),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("destination", Text, sa.ForeignKey(destinations.c.name), nullable=False),
    sa.Column("release", Text, sa.ForeignKey(releases.c.id), nullable=False),
    sa.Column("release_number", sa.BigInteger, nullable=False),
    sa.Column("accession", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Timestamp),  # While a worker is sending it, the end of that worker's lease.
    sa.Column("problem", Text),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("delivered_at", Timestamp),
    sa.UniqueConstraint("release", "destination"),
    sa.Index(None, "accession", "destination", "release_number"),
    sa.Index(None, "state", "destination", "due_at"),
)
