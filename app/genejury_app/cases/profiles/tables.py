import sqlalchemy as sa

from genejury_app.db.columns import Text, Timestamp, metadata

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
    sa.UniqueConstraint("accession", "digest"),
    sa.Index(None, "accession", "id"),
    sa.Index(None, "state", "id"),
)

IN_PLAY = profiles.c.state != "discarded"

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
