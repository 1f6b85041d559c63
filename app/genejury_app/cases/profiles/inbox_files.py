"""The record of what has been read from the watched folder."""

from pathlib import PurePosixPath

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.profiles.schemas import InboxFile
from genejury_app.cases.profiles.tables import inbox_files
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.runtime.errors import NotFoundError


def was_read(connection: sa.Connection, name: str, fingerprint: str) -> bool:
    same = sa.exists().where(inbox_files.c.name == name, inbox_files.c.fingerprint == fingerprint)
    return bool(connection.scalar(sa.select(same)))


def record_file(connection: sa.Connection, name: str, fingerprint: str, *, problem: str | None, by: str) -> None:
    """Note how reading went, in place of what was noted for an earlier state of the file or for its folders."""
    file_id, state = new_id(), "unreadable" if problem else "read"
    row = {"id": file_id, "name": name, "fingerprint": fingerprint, "state": state, "problem": problem}
    outdated = [name, *map(str, PurePosixPath(name).parents)]
    connection.execute(inbox_files.delete().where(inbox_files.c.name.in_(outdated)))
    connection.execute(inbox_files.insert(), {**row, "read_at": now()})
    audit.record(connection, f"file.{state}", f"files/{file_id}", by=by)


def list_unreadable_files(connection: sa.Connection, paging: Paging) -> Page[InboxFile]:
    query, filters = inbox_files.select(), {"state": "unreadable"}
    return fetch_page(connection, query, paging, key=inbox_files.c.id, item=InboxFile.model_validate, filters=filters)


def dismiss_file(connection: sa.Connection, file_id: str, *, by: str, reason: str | None = None) -> InboxFile:
    """Take an unreadable file off the list, until it changes."""
    this = inbox_files.c.id == file_id
    dismissal = inbox_files.update().where(this, inbox_files.c.state == "unreadable").values(state="dismissed")
    if connection.execute(dismissal).rowcount:
        audit.record(connection, "file.dismissed", f"files/{file_id}", by=by, reason=reason)
    if row := connection.execute(inbox_files.select().where(this)).mappings().first():
        return InboxFile.model_validate(row)
    raise NotFoundError("There is no file with that ID. One that has changed since has a new ID.")
