"""The watched folder.

Nothing in it is moved or changed. The database notes each file's size and time along with its profiles, in one
transaction. So a crash loses nothing, workers can share the folder, and a file that grows later is read again.
"""

import hashlib
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from genejury.errors import InputError
from genejury.io.folders import files_in
from genejury.io.options import ReadOptions
from genejury_app.audit import service as audit
from genejury_app.cases.intake import Arrival, ProfileFile, examine, receive_profiles
from genejury_app.cases.schemas import InboxFile
from genejury_app.cases.tables import inbox_files
from genejury_app.db.columns import new_id, now
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.predictions.runs import Run, find_folder_run
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import NotFoundError

logger = logging.getLogger(__name__)

_ACCOUNT = "(inbox)"
_UNFINISHED_ENDINGS = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", "~")
_LONGEST_PAUSE_SECONDS = 5
_QUIET_TIMES_IN_MID_LINE = 10
# Cut short, each of these fails to be read. A text table just has fewer rows.
_SELF_CHECKING = {".gz", ".xls", ".xlsx", ".parquet", ".h5ad", ".rcc"}


def watch_inbox(context: Context) -> bool:
    """Scan the folder, if there is one, until the process stops."""
    if folder := context.settings.inbox_folder:
        inbox = Inbox(context, folder.resolve())
        while not context.stopping.wait(min(context.settings.inbox_quiet_seconds / 2, _LONGEST_PAUSE_SECONDS)):
            inbox.scan(time.monotonic())
    return False


@dataclass
class _Sighting:
    fingerprint: str
    since: float
    """By this machine's clock. A file server's can differ, and a copy can keep its original's time."""
    done: bool = False


@dataclass
class Inbox:
    context: Context
    folder: Path
    _sightings: dict[Path, _Sighting] = field(default_factory=dict)

    def scan(self, moment: float) -> None:
        """Take in each file that has stayed as it is for long enough."""
        earlier, self._sightings = self._sightings, {}
        for path in self._candidates():
            sighting = _Sighting(fingerprint_of(path), moment)
            unchanged = path in earlier and earlier[path].fingerprint == sighting.fingerprint
            self._sightings[path] = earlier[path] if unchanged else sighting
        for path, sighting in self._sightings.items():
            wanted = not (sighting.done or self.context.stopping.is_set())
            if wanted and self._has_settled(path, moment - sighting.since):
                sighting.done = self._take_in(path, sighting.fingerprint)

    def _has_settled(self, path: Path, quiet_seconds: float) -> bool:
        quiet_times = quiet_seconds / self.context.settings.inbox_quiet_seconds
        if quiet_times < 1:
            return False
        return quiet_times >= _QUIET_TIMES_IN_MID_LINE or not (self._holds(path) and ends_in_mid_line(path))

    def _candidates(self) -> Iterator[Path]:
        for entry in sorted(self.folder.iterdir()):
            if _is_unfinished(entry.name):
                continue
            for path in _contents(entry) if os.path.isdir(entry) and self._holds(entry) else [entry]:  # noqa: PTH112
                if not any(map(_is_unfinished, path.relative_to(entry).parts)):
                    yield path

    def _take_in(self, path: Path, fingerprint: str) -> bool:
        """Return whether the file, as it is now, is dealt with."""
        name, database = _printable(path.relative_to(self.folder).as_posix()), self.context.database
        with database.read() as connection:
            if was_read(connection, name, fingerprint):
                return True
        if is_open_for_writing(path):
            return False
        arrival, problem = self._try_reading(path, name)
        if unchanged := fingerprint_of(path) == fingerprint:
            self._store(name, fingerprint, arrival, problem)
        return unchanged

    def _try_reading(self, path: Path, name: str) -> tuple[Arrival | None, str | None]:
        try:
            return self._read(path, name), None
        except DatabaseUnavailableError:
            raise
        except InputError as error:
            return None, _printable(str(error))
        except OSError as error:
            return None, f"It could not be opened: {error.strerror}. It is read again once it changes."
        except Exception:  # One file must not keep the others out.
            logger.exception("reading a file in the inbox failed")
            return None, "The service failed to read it. Its log has the cause."

    def _read(self, path: Path, name: str) -> Arrival:
        if not self._holds(path):
            raise InputError("It is a link that leads out of the watched folder. Copy the file itself in.")
        if path.is_dir():
            os.scandir(path).close()  # One of these two says why the folder gave no file.
            files_in(path)
        if not path.is_file() or _printable(str(path)) != str(path):
            raise InputError("It is not a plain file, or its name is not printable UTF-8.")
        settings = self.context.settings
        with path.open("rb") as stream:
            file = ProfileFile.of_stream(stream, name, settings, ReadOptions(unit=settings.inbox_unit))
        return examine(file, name, self.context)

    def _store(self, name: str, fingerprint: str, arrival: Arrival | None, problem: str | None) -> None:
        try:
            with self.context.database.write() as connection:
                if was_read(connection, name, fingerprint):  # By another worker, in the meantime.
                    return
                if arrival:
                    receive_profiles(connection, [arrival], _run_of(connection, name))
                record_file(connection, name, fingerprint, problem=problem, by=_ACCOUNT)
        except InputError as error:  # A sample's ID that no database can hold.
            self._store(name, fingerprint, None, str(error))

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.folder)


def _contents(folder: Path) -> list[Path]:
    """The expression files in it, and the folders that someone must look at. Reading one of those gives the cause."""
    errors: list[OSError] = []
    file_count = sum(len(names) for _, _, names in os.walk(folder, onerror=errors.append))
    closed = [Path(error.filename) for error in errors]
    try:
        return files_in(folder, on_closed=lambda _error: None)[0] + closed
    except (InputError, OSError):
        return closed or ([folder] if file_count else [])  # It is bare before a run, and after clearing up.


def _is_unfinished(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower().endswith(_UNFINISHED_ENDINGS)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _run_of(connection: sa.Connection, file_name: str) -> Run:
    """The files in one subfolder are one run. A file beside the subfolders is a run of its own."""
    name, *below = PurePosixPath(file_name).parts
    known = find_folder_run(connection, name) if below else None
    return known or Run(name=name, source="folder", created_by=_ACCOUNT)


def fingerprint_of(path: Path) -> str:
    """Text that changes when the file does or is made readable, and is the same on every machine that mounts it."""
    try:
        status = path.stat()
    except OSError:  # A broken link, or a folder that may not be entered: reading the file will say which.
        return "unknown"
    return f"{status.st_size} {status.st_mtime_ns}" + ("" if os.access(path, os.R_OK) else " closed")


def ends_in_mid_line(path: Path) -> bool:
    """As nearly every text file does whose writer has paused, since writers fill whole blocks."""
    try:
        if path.suffix.lower() in _SELF_CHECKING or not path.is_file():
            return False
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 1, 0))
            return file.read(1) not in {b"\n", b"\r"}
    except OSError:
        return False


def is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. It tells only the file's owner, and only of this machine's writers."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        if path.is_file():
            with path.open("rb") as file:
                # A writer that comes during the lease raises a signal, and the usual one would end this process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def was_read(connection: sa.Connection, name: str, fingerprint: str) -> bool:
    same = sa.exists().where(inbox_files.c.name == name, inbox_files.c.fingerprint == fingerprint)
    forgotten = sa.exists().where(inbox_files.c.name == _digest_name(name, fingerprint))
    return bool(connection.scalar(sa.select(same | forgotten)))


def forget_file_name(connection: sa.Connection, name: str) -> None:
    """Keep only a digest, so that an erased patient's file that is still in the folder is not taken in again."""
    if (fingerprint := connection.scalar(sa.select(inbox_files.c.fingerprint).filter_by(name=name))) is not None:
        row = {"name": _digest_name(name, fingerprint), "fingerprint": "", "state": "forgotten", "problem": None}
        connection.execute(inbox_files.update().filter_by(name=name).values(row))


def _digest_name(name: str, fingerprint: str) -> str:
    return hashlib.sha256(f"{name} {fingerprint}".encode()).hexdigest()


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
