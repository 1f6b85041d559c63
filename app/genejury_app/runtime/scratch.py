"""Temporary folders for patients' files, which do not outlive a killed process for longer than the next start."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

_PREFIX = "genejury-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for the length of the block. It is locked while in use, and the lock ends with the process."""
    with TemporaryDirectory(prefix=_PREFIX) as folder, _locked(Path(folder), fcntl.LOCK_EX):
        yield Path(folder)


def remove_stale_scratch() -> None:
    """Remove the folders that no living process holds."""
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, another user's, or gone already.
            # An empty folder may be one that was just made and is not locked yet.
            if any(folder.iterdir()):
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
