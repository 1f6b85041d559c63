"""Test codes, orders, profiles, releases and their delivery."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_orders()
    _create_profiles()
    _create_releases()
    _create_outbox()


def _create_orders() -> None:
    op.create_table(
        "test_codes",
        sa.Column("code", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    live = sa.text("state <> 'cancelled'")
    op.create_table(
        "orders",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("accession", sa.Text, nullable=False),
        sa.Column("test_code", sa.Text, sa.ForeignKey("test_codes.code"), nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("placer_order", sa.Text),
        sa.Column("placer_issuer", sa.Text),
        sa.Column("patient_id", sa.Text),
        sa.Column("patient_issuer", sa.Text),
        sa.Column("collected_at", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("prediction", sa.Text, sa.ForeignKey("predictions.id")),
        sa.Column("problem", sa.Text),
        sa.Column("tried_profile", sa.Text),
        sa.Column("tried_version", sa.Integer),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Index("orders_live_ix", "accession", "test_code", unique=True, sqlite_where=live, postgresql_where=live),
        sa.Index("orders_accession_ix", "accession"),
        sa.Index("orders_placer_order_ix", "placer_order"),
        sa.Index("orders_prediction_ix", "prediction"),
        sa.Index("orders_state_id_ix", "state", "id"),
    )


def _create_profiles() -> None:
    op.create_table(
        "parcels",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "profiles",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("accession", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("parcel", sa.Text, sa.ForeignKey("parcels.id"), nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.UniqueConstraint("accession", "digest", name="profiles_accession_digest_uq"),
        sa.Index("profiles_state_id_ix", "state", "id"),
    )
    op.create_table(
        "inbox_files",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("read_at", MOMENT, nullable=False),
        sa.Index("inbox_files_state_id_ix", "state", "id"),
    )


def _create_releases() -> None:
    op.create_table(
        "releases",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("accession", sa.Text, nullable=False),
        sa.Column("test_code", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, sa.ForeignKey("orders.id")),
        sa.Column("prediction", sa.Text, sa.ForeignKey("predictions.id"), nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("superseded_by", sa.Text),
        sa.Column("document", sa.Text, nullable=False),
        sa.Index("releases_accession_test_code_ix", "accession", "test_code"),
        sa.Index("releases_prediction_ix", "prediction"),
        sa.Index("releases_series_ix", "series"),
    )


def _create_outbox() -> None:
    op.create_table(
        "destinations",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("address", sa.Text),
        sa.Column("secret", sa.Text),
        sa.Column("preliminary", sa.Boolean, nullable=False),
        sa.Column("test_codes", sa.JSON, nullable=False),
        sa.Column("application", sa.Text),
        sa.Column("facility", sa.Text),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("destination", sa.Text, sa.ForeignKey("destinations.name"), nullable=False),
        sa.Column("release", sa.Text, sa.ForeignKey("releases.id"), nullable=False),
        sa.Column("release_number", sa.BigInteger, nullable=False),
        sa.Column("accession", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("problem", sa.Text),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("delivered_at", MOMENT),
        sa.UniqueConstraint("release", "destination", name="deliveries_release_destination_uq"),
        sa.Index("deliveries_accession_destination_release_number_ix", "accession", "destination", "release_number"),
        sa.Index("deliveries_state_destination_due_at_ix", "state", "destination", "due_at"),
    )
