"""Work on the blocks of a large batch in several threads. Unlike `parallel`, this is quick to import."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

_T = TypeVar("_T")

_MOST_THREADS = 3  # about a third of the work is in Python, which runs in one thread at a time


def map_blocks(work: Callable[[slice], _T], blocks: Sequence[slice]) -> list[_T]:
    """Return each block's result, in order."""
    _keep_freed_memory()
    if len(blocks) < 2:
        return list(map(work, blocks))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return list(threads.map(work, blocks))


@cache
def _keep_freed_memory() -> None:
    """Spare each block the page faults of new arrays, which take up to a third of its time.

    glibc returns freed memory to the system once it exceeds twice the largest allocation that was freed so far.
    """
    np.empty(2**24, np.uint8)
