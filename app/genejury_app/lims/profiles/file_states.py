"""What the file system can tell of whether a file is finished."""

import signal
import sys
from pathlib import Path


def fingerprint_of(path: Path) -> str:
    """Text that changes when the file does, and is the same on every machine that mounts it."""
    try:
        status = path.stat()
    except OSError:  # A broken link, or a folder that may not be entered: reading the file will say which.
        return "unknown"
    return f"{status.st_size} {status.st_mtime_ns}"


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
