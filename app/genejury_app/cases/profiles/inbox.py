"""The watched folder.

Nothing in it is moved or changed. The database notes each file's size and time along with its profiles, in one
transaction. So a crash loses nothing, workers can share the folder, and a file that grows later is read again.
"""

import logging
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from genejury.errors import InputError
from genejury.io.folders import files_in
from genejury.io.options import ReadOptions
from genejury_app.cases.profiles.file_states import ends_in_mid_line, fingerprint_of, is_open_for_writing
from genejury_app.cases.profiles.inbox_files import record_file, was_read
from genejury_app.cases.profiles.parcels import Arrival, Parcel, unwrap
from genejury_app.cases.profiles.service import receive_profiles
from genejury_app.db.database import DatabaseUnavailableError
from genejury_app.runtime.context import Context

logger = logging.getLogger(__name__)

_ACCOUNT = "(inbox)"
_UNFINISHED_ENDINGS = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", "~")
_LONGEST_PAUSE_SECONDS = 5
_QUIET_TIMES_IN_MID_LINE = 10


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
        return unwrap(Parcel.of_file(path, settings, ReadOptions(unit=settings.inbox_unit)), name, self.context)

    def _store(self, name: str, fingerprint: str, arrival: Arrival | None, problem: str | None) -> None:
        try:
            with self.context.database.write() as connection:
                if was_read(connection, name, fingerprint):  # By another worker, in the meantime.
                    return
                if arrival:
                    receive_profiles(connection, arrival, by=_ACCOUNT)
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
