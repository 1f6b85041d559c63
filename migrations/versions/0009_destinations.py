"""Destinations' options and encrypted secrets, and what became of a message."""

import sqlalchemy as sa
from alembic import op

from genejury_app.db.columns import Timestamp, new_id, now
from genejury_app.runtime.encryption import encrypt
from genejury_app.runtime.settings import Settings

revision = "0009"
down_revision = "0008"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("destinations", sa.Column("query", sa.Text))
    op.add_column("destinations", sa.Column("options", sa.JSON))
    op.add_column("destinations", sa.Column("polled_at", MOMENT))
    op.add_column("destinations", sa.Column("poll_problem", sa.Text))
    op.add_column("deliveries", sa.Column("tried_at", MOMENT))
    op.execute("UPDATE deliveries SET tried_at = coalesce(delivered_at, created_at) WHERE attempts > 0")
    op.add_column("deliveries", sa.Column("leased_until", MOMENT))
    op.add_column("deliveries", sa.Column("dropped_by", sa.Text))
    op.add_column("deliveries", sa.Column("reason", sa.Text))
    op.drop_index("deliveries_troubled_ix", "deliveries")
    owed = sa.text("(state IN ('pending', 'failed')) IS TRUE")
    op.create_index("deliveries_owed_ix", "deliveries", ["id"], sqlite_where=owed, postgresql_where=owed)
    _encrypt_secrets()
    _owe_missed_corrections()


def _encrypt_secrets() -> None:
    destinations = sa.table("destinations", *map(sa.column, ["name", "address", "query", "secret"]))
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete=ON")  # The plain text must not stay in a page's free space.
    for row in connection.execute(destinations.select()).all():
        address, _, query = (row.address or "").partition("?")
        secrets = {
            column: encrypt(text, Settings()) for column, text in {"query": query, "secret": row.secret}.items() if text
        }
        connection.execute(
            destinations.update().where(destinations.c.name == row.name).values(address=address or None, **secrets)
        )


def _owe_missed_corrections() -> None:
    """Until now, a disabled destination missed them, and a FHIR server could file one beside the earlier result."""
    destinations = sa.table("destinations", *map(sa.column, ["name", "format", "state"]))
    releases = sa.table("releases", *map(sa.column, ["id", "number", "series", "accession", "status", "superseded_by"]))
    deliveries = sa.table(
        "deliveries",
        *map(sa.column, ["id", "destination", "release", "release_number", "accession", "state", "attempts"]),
        *(sa.column(name, Timestamp) for name in ["due_at", "created_at", "delivered_at"]),
    )
    connection, due = op.get_bind(), {"state": "pending", "due_at": now()}
    is_last_correction = releases.c.superseded_by.is_(None) & releases.c.status.in_(["corrected", "withdrawn"])

    on_fhir = sa.select(destinations.c.name).where(destinations.c.format == "fhir", destinations.c.state != "disabled")
    connection.execute(
        deliveries.update()
        .where(deliveries.c.state == "delivered", deliveries.c.destination.in_(on_fhir))
        .where(deliveries.c.release.in_(sa.select(releases.c.id).where(is_last_correction)))
        .values(**due, delivered_at=None)
    )

    earlier, own = releases.alias("earlier"), deliveries.alias("own")
    missed = (
        sa.select(releases.c.id.label("release"), releases.c.number.label("release_number"), releases.c.accession)
        .add_columns(deliveries.c.destination)
        .join_from(releases, earlier, earlier.c.series == releases.c.series)
        .join(deliveries, deliveries.c.release == earlier.c.id)
        .where(is_last_correction)
        .where(~sa.exists().where(own.c.release == releases.c.id, own.c.destination == deliveries.c.destination))
    )
    for row in connection.execute(missed.distinct()).mappings().all():
        connection.execute(deliveries.insert().values(**row, **due, id=new_id(), attempts=0, created_at=now()))
