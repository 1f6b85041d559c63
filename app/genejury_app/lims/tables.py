import sqlalchemy as sa

from genejury_app.cases.tables import releases
from genejury_app.db.columns import Text, Timestamp, metadata

destinations = sa.Table(
    "destinations",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("format", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("address", Text),
    sa.Column("query", Text),  # The address's, encrypted.
    sa.Column("secret", Text),  # Encrypted.
    sa.Column("preliminary", sa.Boolean, nullable=False),
    sa.Column("test_codes", sa.JSON, nullable=False),
    sa.Column("application", Text),
    sa.Column("facility", Text),
    sa.Column("options", sa.JSON),  # The fields of `FormatOptions` that are set.
    sa.Column("polled_at", Timestamp),
    sa.Column("poll_problem", Text),
)

IS_POLL_FAILING = destinations.c.poll_problem.is_not(None) & (destinations.c.state == "active")

# Spelt out, as an index's condition must be. IS TRUE keeps a query off the indexes on `state`.
IS_OWED = sa.text("(state IN ('pending', 'failed')) IS TRUE")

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
    sa.Column("due_at", Timestamp),
    sa.Column("problem", Text),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("delivered_at", Timestamp),
    sa.Column("tried_at", Timestamp),  # Once it is set the receiver may have the message, whatever its state.
    sa.Column("leased_until", Timestamp),  # Set while a worker is sending it.
    sa.Column("dropped_by", Text),
    sa.Column("reason", Text),
    sa.UniqueConstraint("release", "destination"),
    sa.Index(None, "accession", "destination", "release_number"),
    sa.Index(None, "state", "destination", "due_at"),
    sa.Index(None, "accession", "id"),
    sa.Index(None, "state", "id"),
    sa.Index(None, "destination", "id"),
    sa.Index(None, "destination", "state", "id"),
    sa.Index("deliveries_owed_ix", "id", sqlite_where=IS_OWED, postgresql_where=IS_OWED),
)
