import sqlalchemy as sa

from genejury_app.cohorts.tables import cohorts
from genejury_app.db.columns import Text, Timestamp, metadata

trainings = sa.Table(
    "trainings",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("model", Text, nullable=False),
    sa.Column("parent", sa.Integer),
    sa.Column("cohort", Text, sa.ForeignKey(cohorts.c.id), nullable=False),
    sa.Column("validation_cohort", Text, sa.ForeignKey(cohorts.c.id)),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("stage", Text),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("interruptions", sa.Integer, nullable=False),
    sa.Column("lease", Text),
    sa.Column("lease_ends_at", Timestamp),
    sa.Column("error", Text),
    sa.Column("version", sa.Integer),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("started_at", Timestamp),
    sa.Column("finished_at", Timestamp),
    sa.Column("findings", Text),  # These two are JSON. Last, so that SQLite reads the rest without them.
    sa.Column("exploration", Text),
    sa.UniqueConstraint("model", "version"),
    sa.Index(None, "state", "id"),
)
