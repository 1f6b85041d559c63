"""Keep each version's families, and each result's family."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("versions", sa.Column("families", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("predictions", sa.Column("family", sa.Text))
