import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata
from genejury_app.predictions.tables import predictions

test_codes = sa.Table(
    "test_codes",
    metadata,
    sa.Column("code", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
)

_IS_LIVE = sa.text("state <> 'cancelled'")


def folded(accession: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """In lower case and without spaces. An index is used only if its constants are written into the statement."""
    return sa.func.lower(sa.func.replace(accession, sa.literal_column("' '"), sa.literal_column("''")))


orders = sa.Table(
    "orders",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("accession", Text, nullable=False),
    sa.Column("test_code", Text, sa.ForeignKey(test_codes.c.code), nullable=False),
    sa.Column("model", Text, nullable=False),
    sa.Column("placer_order", Text),
    sa.Column("placer_issuer", Text),
    sa.Column("patient_id", Text),
    sa.Column("patient_issuer", Text),
    sa.Column("collected_at", Text),  # ISO 8601, with only the precision and the zone that the LIMS gave.
    sa.Column("state", Text, nullable=False),
    sa.Column("prediction", Text, sa.ForeignKey(predictions.c.id)),
    # Why that version could not take that profile. With another of either, the order is tried again.
    sa.Column("problem", Text),
    sa.Column("tried_profile", Text),
    sa.Column("tried_version", sa.Integer),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("hl7_fields", sa.JSON(none_as_null=True)),
    sa.Index("orders_live_ix", "accession", "test_code", unique=True, sqlite_where=_IS_LIVE, postgresql_where=_IS_LIVE),
    sa.Index(None, "accession", "id"),
    sa.Index(None, "placer_order"),
    sa.Index(None, "prediction"),
    sa.Index(None, "state", "id"),
)
sa.Index("orders_folded_ix", folded(orders.c.accession))

IS_LIVE = orders.c.state != "cancelled"

# The files and request bodies that profiles came in.
parcels = sa.Table(
    "parcels",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("name", Text),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),  # Compressed by zlib.
)

profiles = sa.Table(
    "profiles",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("accession", Text, nullable=False),
    sa.Column("digest", Text, nullable=False),
    sa.Column("parcel", Text, sa.ForeignKey(parcels.c.id), nullable=False),
    sa.Column("source", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("run", Text),
    sa.Column("sent_as", Text),  # The sample's ID in its file, where that is not the accession.
    sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("accession", "digest"),
    sa.Index(None, "accession", "id"),
    sa.Index(None, "state", "id"),
    sa.Index(None, "run", "id"),
)

NOT_DISCARDED = profiles.c.state != "discarded"

inbox_files = sa.Table(
    "inbox_files",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("problem", Text),
    sa.Column("read_at", Timestamp, nullable=False),
    sa.Index(None, "state", "id"),
)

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
sa.Index("releases_folded_ix", folded(releases.c.accession))

controls = sa.Table(
    "controls",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),
    sa.Column("sample", Text, nullable=False),
    sa.Column("is_prefix", sa.Boolean, nullable=False),
    sa.Column("expected_outcome", Text, nullable=False),
    sa.Column("expected_call", Text),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("retired_at", Timestamp),
)

_IS_CONTROL = sa.text("control IS NOT NULL")

# What has become of each stored result. A trigger on `predictions` adds the row, with `status`, `ordered` and
# `control`, so that storing a result takes no further statement and no way of storing one can leave it out.
result_states = sa.Table(
    "result_states",
    metadata,
    sa.Column("prediction", Text, primary_key=True),
    sa.Column("status", Text, nullable=False),
    sa.Column("ordered", sa.Boolean, nullable=False),  # Whether its sample has a live order. It sorts the worklist.
    sa.Column("control", Text),
    sa.Column("order_id", Text),  # The order that it was made for, or that it has answered.
    sa.Column("profile", Text),
    sa.Column("dismissed_by", Text),
    sa.Column("dismissed_at", Timestamp),
    sa.Column("reason", Text),
    sa.Index(None, "status", "ordered", "prediction"),
    sa.Index(
        "result_states_control_ix", "control", "prediction", sqlite_where=_IS_CONTROL, postgresql_where=_IS_CONTROL
    ),
    sqlite_with_rowid=False,
)

STATUS_OF_RESULT = (
    sa.select(result_states.c.status).where(result_states.c.prediction == predictions.c.id).scalar_subquery()
)
"""For a query on `predictions`."""

accepted_controls = sa.Table(
    "accepted_controls",
    metadata,
    sa.Column("prediction", Text, sa.ForeignKey(predictions.c.id), primary_key=True),
    sa.Column("accepted_by", Text, nullable=False),
    sa.Column("accepted_at", Timestamp, nullable=False),
    sa.Column("reason", Text, nullable=False),
)

# Signed results that share their case with another, which releases up to 0.2.0 allowed. Only the migration adds rows.
double_finals = sa.Table(
    "double_finals", metadata, sa.Column("prediction", Text, sa.ForeignKey(predictions.c.id), primary_key=True)
)


# A LIMS's cursor is a release's number, so the number of an erased release is never given out again.
erased_releases = sa.Table(
    "erased_releases", metadata, sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False)
)
