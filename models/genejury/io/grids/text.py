"""A grid that streams through chunks of lines."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np

from genejury.data.genes.memory import lines_of
from genejury.io.grids.chunks import Chunk, Part, parse_chunk
from genejury.io.grids.grid import Body, Layout, Row, is_blank
from genejury.io.limits import MAX_GENES, check_limit, check_text
from genejury.io.options import DecimalMark

_LINE = re.compile(r"(.*)\n")  # most of a chunk's lines are never looked at, so it is not split
_THREADS = min(4, os.cpu_count() or 1)


@dataclass(kw_only=True)
class TextGrid:
    chunks: Iterator[Chunk]
    container: str
    usual_decimal: DecimalMark | None
    notes: tuple[str, ...] = ()
    length: int = 0
    """About how many characters all the chunks have, where that is known."""
    _seen: list[Chunk] = field(default_factory=list, init=False)

    def rows(self) -> Iterator[Row]:
        for chunk in self._from_the_top():
            for line, found in enumerate(_LINE.finditer(chunk.text), chunk.first_line):
                if not is_blank(text := found[1]) and any(cells := chunk.cells(text)):
                    yield Row(line, cells)

    def body(self, layout: Layout) -> Body:
        texts: dict[int, list[str]] = {column: [] for column in layout.texts}
        remarks: list[str] = []
        values, height = np.empty((self._expected_height(layout), len(layout.numbers))), 0
        text_length = 0
        for part in _parse_all(chain(self._seen, self.chunks), layout):
            start, height = height, height + len(part.values)
            check_limit(height * len(layout.numbers), layout.max_values, "values")
            text_length += len(part.remarks) + sum(map(len, (*part.remarks, *part.texts.values())))
            check_text(text_length)
            # Only a long table, with its one column of values, has more rows than genes.
            check_limit(height * (len(layout.numbers) > 1), MAX_GENES, "genes")
            if height > len(values):
                # Growing in place, where joining the parts at the end would hold the matrix twice.
                values.resize((height + height // 8, len(layout.numbers)), refcheck=False)
            values[start:height] = part.values
            remarks += part.remarks
            for column, lines in part.texts.items():
                texts[column].append(lines)
        cells = {column: lines_of("".join(parts)) for column, parts in texts.items()}
        return Body(texts=cells, values=values[:height], remarks=remarks)

    def _expected_height(self, layout: Layout) -> int:
        """A little more than is likely. Memory that is never written to costs nothing."""
        text, width = self._seen[-1].text, len(layout.numbers)
        likely = self.length * text.count("\n") / len(text)
        return min(int(1.1 * likely), self.length // width, layout.max_values // width, MAX_GENES)

    def _from_the_top(self) -> Iterator[Chunk]:
        held = 0
        for position in count():
            if position == len(self._seen):
                if (chunk := next(self.chunks, None)) is None:
                    return
                self._seen.append(chunk)
            held += len(self._seen[position].text)
            check_text(held)
            yield self._seen[position]


def _parse_all(chunks: Iterable[Chunk], layout: Layout) -> Iterator[Part]:
    """Parse in threads and in order, reading only a few chunks ahead."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Part]] = deque()
        for chunk in chunks:
            pending.append(pool.submit(parse_chunk, chunk, layout))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
