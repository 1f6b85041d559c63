"""Array types, and the cutting of large matrices into blocks."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def row_blocks(rows: int, columns: int, *, values: int = 2**18, fewest: int = 1) -> Iterator[slice]:
    """Cut a matrix into blocks of about `values`, which stay in the processor's cache and keep temporaries small."""
    step = max(fewest, values // max(columns, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


@cache
def keep_freed_memory() -> None:
    """Spare each block the page faults of new arrays, which take about a sixth of its time.

    glibc returns freed memory to the system once it exceeds twice the largest allocation that was freed so far.
    """
    np.empty(2**24, np.uint8)
