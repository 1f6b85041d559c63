"""A table for the trial write by which the readiness check learns that a full disk has room again."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table("write_probe", sa.Column("filler", sa.LargeBinary, nullable=False))
