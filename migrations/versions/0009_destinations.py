"""Destinations' options and encrypted secrets, and what became of a message."""

import sqlalchemy as sa
from alembic import op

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
    op.add_column("deliveries", sa.Column("leased_until", MOMENT))
    op.add_column("deliveries", sa.Column("dropped_by", sa.Text))
    op.add_column("deliveries", sa.Column("reason", sa.Text))
    op.drop_index("deliveries_troubled_ix", "deliveries")
    owed = sa.text("(state IN ('pending', 'failed')) IS TRUE")
    op.create_index("deliveries_owed_ix", "deliveries", ["id"], sqlite_where=owed, postgresql_where=owed)
    _encrypt_secrets()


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
