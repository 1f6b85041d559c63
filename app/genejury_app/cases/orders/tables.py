import sqlalchemy as sa

from genejury_app.cases.catalogue.tables import test_codes
from genejury_app.db.columns import Text, Timestamp, metadata
from genejury_app.predictions.tables import predictions

_IS_LIVE = sa.text("state <> 'cancelled'")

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
    sa.Index("orders_live_ix", "accession", "test_code", unique=True, sqlite_where=_IS_LIVE, postgresql_where=_IS_LIVE),
    sa.Index(None, "accession", "id"),
    sa.Index(None, "placer_order"),
    sa.Index(None, "prediction"),
    sa.Index(None, "state", "id"),
    sa.Index(None, "state", "prediction"),
)
