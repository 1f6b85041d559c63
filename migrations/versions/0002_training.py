"""Cohorts and training jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_cohorts()
    _create_trainings()


def _create_cohorts() -> None:
    op.create_table(
        "cohorts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, index=True),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("genes", sa.Integer, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("classes", sa.JSON, nullable=False),
        sa.Column("obstacle", sa.Text),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("label_column", sa.Text),
        sa.Column("batch", sa.Text),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("findings", sa.JSON, nullable=False),
    )
    op.create_table(
        "cohort_chunks",
        sa.Column("cohort", sa.Text, primary_key=True),
        sa.Column("file", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("stored_at", MOMENT, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


def _create_trainings() -> None:
    op.create_table(
        "trainings",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("parent", sa.Integer),
        sa.Column("cohort", sa.Text, sa.ForeignKey("cohorts.id"), nullable=False),
        sa.Column("validation_cohort", sa.Text, sa.ForeignKey("cohorts.id")),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("interruptions", sa.Integer, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("lease_ends_at", MOMENT),
        sa.Column("error", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("started_at", MOMENT),
        sa.Column("finished_at", MOMENT),
        sa.Column("findings", sa.Text),
        sa.Column("exploration", sa.Text),
        sa.UniqueConstraint("model", "version"),
    )
    op.create_index(None, "trainings", ["state", "id"])
