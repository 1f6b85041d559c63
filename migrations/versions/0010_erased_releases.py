"""The numbers of erased releases, which are never given out again."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table("erased_releases", sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False))
