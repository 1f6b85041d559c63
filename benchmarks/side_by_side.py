"""Time our work and a peer's in turns, so that a busy spell of the machine slows both."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

Work = Callable[[], object]


class Row(NamedTuple):
    work: str
    peer: str
    our_seconds: float
    peer_seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds


def race(work: str, peer: str, ours: Work, theirs: Work, *, rounds: int) -> Row:
    """The median wall time of each side."""
    times = [(_seconds(ours), _seconds(theirs)) for _ in range(rounds)]
    return Row(work, peer, *map(statistics.median, zip(*times, strict=True)))


def print_rows(rows: Iterable[Row]) -> None:
    print("| Work | Peer | Ours (s) | Peer (s) | Ratio |\n|---|---|---|---|---|")
    for row in rows:
        print(
            f"| {row.work} | {row.peer} | {row.our_seconds:.4f} | {row.peer_seconds:.4f} | {row.ratio:.2f} x |",
            flush=True,
        )


def _seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
