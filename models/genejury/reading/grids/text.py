"""A grid that streams through chunks of lines."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np

from genejury.reading.grids.chunks import Chunk, parse_chunk
from genejury.reading.grids.grid import Body, Layout, Row, is_blank
from genejury.reading.limits import MAX_TEXT, MAX_VALUES, check_limit
from genejury.reading.options import DecimalMark

_THREADS = min(4, os.cpu_count() or 1)


@dataclass(kw_only=True)
class TextGrid:
    chunks: Iterator[Chunk]
    container: str
    usual_decimal: DecimalMark | None
    notes: tuple[str, ...] = ()
    _seen: list[Chunk] = field(default_factory=list, init=False)

    def rows(self) -> Iterator[Row]:
        for chunk in self._from_the_top():
            for line, text in enumerate(chunk.text.split("\n"), chunk.first_line):
                if not is_blank(text) and any(cells := chunk.cells(text)):
                    yield Row(line, cells)

    def body(self, layout: Layout) -> Body:
        texts: dict[int, list[str]] = {column: [] for column in layout.texts}
        remarks: list[str] = []
        # A bytearray grows in place, where joining the parts at the end would hold the matrix twice.
        values = bytearray()
        for part in _parse_all(chain(self._seen, self.chunks), layout):
            values += part.values.data
            check_limit(len(values) // part.values.itemsize, MAX_VALUES, "values")
            remarks += part.remarks
            for column, cells in part.texts.items():
                texts[column] += cells
        return Body(texts=texts, values=np.frombuffer(values).reshape(-1, len(layout.numbers)), remarks=remarks)

    def _from_the_top(self) -> Iterator[Chunk]:
        held = 0
        for position in count():
            if position == len(self._seen):
                if (chunk := next(self.chunks, None)) is None:
                    return
                self._seen.append(chunk)
            held += len(self._seen[position].text)
            check_limit(held, MAX_TEXT, "characters of text, apart from expression values")
            yield self._seen[position]


def _parse_all(chunks: Iterable[Chunk], layout: Layout) -> Iterator[Body]:
    """Parse in threads and in order, reading only a few chunks ahead."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Body]] = deque()
        for chunk in chunks:
            pending.append(pool.submit(parse_chunk, chunk, layout))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
