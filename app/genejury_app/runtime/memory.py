"""One memory budget for all the files and request bodies that a process reads at the same time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from genejury.errors import LimitError
from genejury_app.runtime.errors import BusyError, TooManySamplesError

T = TypeVar("T")

BYTES_PER_VALUE = 16
"""The most that one value takes at once: as it was read, aligned with a model's genes, and on its way to be stored."""

_FEWEST_VALUES = 2**19  # Enough for one sample's transcripts, however well its file was compressed.
# A request that waits holds one of the 40 threads that all other requests need too.
_MOST_WAITING = 8
_WAIT_SECONDS = 120
_CGROUP_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def memory_limit() -> int:
    """The bytes that this process can have: the machine's memory, or less in a container or under `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # With no limit the file is absent, or says "max".
            limits.append(int(file.read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


class MemoryBudget:
    """Work reserves its memory before it starts, and waits while there is none.

    An eighth of the budget is kept for small work, which therefore never waits for large work.
    """

    def __init__(self, total_bytes: int) -> None:
        self._free = total_bytes
        self._kept_for_small = total_bytes // 8
        self._largest = total_bytes - self._kept_for_small
        self._large_waiting = 0
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        """Hold `size` bytes for the length of the block. It blocks the thread. Never nest two.

        Work that is larger than the budget runs when no other large work does.
        """
        size = min(size, self._largest)
        with self._changed:
            self._wait_for_room(size)
            self._free -= size
        try:
            yield
        finally:
            with self._changed:
                self._free += size
                self._changed.notify_all()

    @contextmanager
    def reading(self, read: Callable[[int], T], *, file_bytes: int, max_values: int) -> Iterator[T]:
        """Yield `read(most_values)`, and hold the memory for that many values for the length of the block.

        `read` must raise `LimitError` if there are more. The first try allows one value for each byte of the files.
        Only files that unpack to more than that are read again, with room for `max_values`.
        """
        most = min(max_values, self._largest // BYTES_PER_VALUE)
        for allowed in sorted({min(max(file_bytes, _FEWEST_VALUES), most), most}):
            with self.reserve(allowed * BYTES_PER_VALUE):
                try:
                    content = read(allowed)
                except LimitError as error:
                    if allowed == max_values or isinstance(error, TooManySamplesError):
                        raise
                    refusal = str(error)
                else:
                    yield content
                    return
        raise LimitError(f"{refusal} The server's memory allows no more (GENEJURY_MEMORY_BUDGET_BYTES).")

    def _wait_for_room(self, size: int) -> None:
        is_large = size > self._kept_for_small // 2
        needed = size + self._kept_for_small if is_large else size
        if self._free >= needed:
            return
        if not is_large or self._large_waiting < _MOST_WAITING:
            self._large_waiting += is_large
            found_room = self._changed.wait_for(lambda: self._free >= needed, _WAIT_SECONDS)
            self._large_waiting -= is_large
            if found_room:
                return
        raise BusyError("The server's memory is taken up by other large uploads. Send this again shortly.")
