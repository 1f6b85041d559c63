"""What the file system can tell of whether a file is finished."""

import os
import signal
import sys
from pathlib import Path

# Cut short, each of these fails to be read. A text table just has fewer rows.
_SELF_CHECKING = {".gz", ".xls", ".xlsx", ".parquet", ".h5ad", ".rcc"}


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
