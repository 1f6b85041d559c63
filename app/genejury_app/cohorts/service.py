"""Cohorts and their files in the database.

A file is stored a piece to a transaction, so that memory stays flat and no other writer waits for long.
"""

import hashlib
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cohorts.schemas import Cohort, CohortDetail, CohortFile, FileRole
from genejury_app.cohorts.tables import chunks, cohorts
from genejury_app.db.columns import now
from genejury_app.db.database import Database
from genejury_app.db.paging import Page, Paging, fetch_page, matching
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.web.idempotency import attempts

CHUNK_BYTES = 2**20
ABANDONED_AFTER = timedelta(days=1)
_REMOVED_AT_ONCE = 16


def add_cohort(connection: sa.Connection, cohort: CohortDetail, *, reason: str | None = None) -> CohortDetail:
    """Make a cohort visible, once its files are stored."""
    check_stored(connection, cohort)
    connection.execute(cohorts.insert(), {**cohort.model_dump(mode="json"), "created_at": (added_at := now())})
    details = cohort.model_dump(include={"digest", "samples", "genes"})
    audit.record(connection, "cohort.added", cohort.subject, by=cohort.created_by, reason=reason, **details)
    return cohort.model_copy(update={"created_at": added_at})


def remove_cohort(connection: sa.Connection, cohort: Cohort, *, by: str, reason: str | None = None) -> None:
    """After the commit, `discard_unless_added` removes its files."""
    connection.execute(cohorts.delete().where(cohorts.c.id == cohort.id))
    connection.execute(attempts.delete().where(attempts.c.reply.contains(cohort.id)))  # Its findings name samples.
    audit.record(connection, "cohort.deleted", cohort.subject, by=by, reason=reason, digest=cohort.digest)


def get_cohort(connection: sa.Connection, cohort_id: str) -> CohortDetail:
    row = connection.execute(cohorts.select().where(cohorts.c.id == cohort_id)).mappings().first()
    if not row:
        raise NotFoundError(f"There is no cohort with the ID {cohort_id!r}.")
    return CohortDetail.model_validate(row)


def list_cohorts(connection: sa.Connection, paging: Paging, *, digest: str | None = None) -> Page[Cohort]:
    query = sa.select(*(cohorts.c[field] for field in Cohort.model_fields)).where(*matching(cohorts, digest=digest))
    return fetch_page(connection, query, paging, key=cohorts.c.id, item=Cohort.model_validate)


def store_file(database: Database, cohort_id: str, file: int, path: Path, role: FileRole) -> CohortFile:
    """Store a file as the cohort's file of that number. Nothing shows it until `add_cohort`."""
    digest = hashlib.sha256()
    with path.open("rb") as source:
        for number, content in enumerate(iter(lambda: source.read(CHUNK_BYTES), b"")):
            digest.update(content)
            started = time.monotonic()
            row = {"cohort": cohort_id, "file": file, "number": number, "stored_at": now(), "content": content}
            with database.append() as connection:
                connection.execute(chunks.insert(), row)
            _make_way(database, since=started)
        size = source.tell()
    return CohortFile(role=role, folder=path.parent.name, name=path.name, size=size, sha256=digest.hexdigest())


def check_stored(connection: sa.Connection, cohort: CohortDetail) -> None:
    """Raise unless every byte of the cohort's files is in the database."""
    stored = sa.select(sa.func.sum(sa.func.length(chunks.c.content))).where(chunks.c.cohort == cohort.id)
    if connection.scalar(stored) != sum(file.size for file in cohort.files):
        raise ConflictError("The upload took so long that it was taken for abandoned. Send it again.")


def read_file(database: Database, cohort: CohortDetail, file: int) -> Iterator[bytes]:
    """The file's pieces. The last is held back if the whole is not what was uploaded."""
    expected, digest, size, number = cohort.files[file], hashlib.sha256(), 0, 0
    pieces = sa.select(chunks.c.content).where(chunks.c.cohort == cohort.id, chunks.c.file == file)
    while size < expected.size:
        with database.read() as connection:
            content = connection.scalar(pieces.where(chunks.c.number == number)) or b""
        digest.update(content)
        size, number = size + len(content), number + 1
        if not content or (size >= expected.size and digest.hexdigest() != expected.sha256):
            raise ConflictError(f"The stored {cohort} is not what was uploaded. Upload it again, or restore a backup.")
        yield content


def discard_unless_added(database: Database, cohort_id: str) -> None:
    """Remove an upload's pieces if it did not become a cohort."""
    is_added = sa.exists().where(cohorts.c.id == cohort_id)
    place = (chunks.c.file, chunks.c.number)
    some = sa.select(*place).where(chunks.c.cohort == cohort_id, ~is_added).limit(_REMOVED_AT_ONCE)
    while True:
        started = time.monotonic()
        with database.write() as connection:
            removal = chunks.delete().where(chunks.c.cohort == cohort_id, sa.tuple_(*place).in_(some))
            if not connection.execute(removal).rowcount:
                return
        _make_way(database, since=started)


def discard_abandoned_uploads(context: Context) -> bool:
    """Clear up after a server that was killed in mid-upload."""
    abandoned = sa.select(chunks.c.cohort).where(
        chunks.c.cohort.not_in(sa.select(cohorts.c.id)), chunks.c.stored_at < now() - ABANDONED_AFTER
    )
    with context.database.read() as connection:
        cohort_id = connection.scalar(abandoned.limit(1))
    if cohort_id:
        discard_unless_added(context.database, cohort_id)
    return bool(cohort_id)


def _make_way(database: Database, *, since: float) -> None:
    """SQLite's waiting writers poll, and form no queue. Writing without a pause would starve them."""
    if database.engine.dialect.name == "sqlite":
        time.sleep(time.monotonic() - since)
