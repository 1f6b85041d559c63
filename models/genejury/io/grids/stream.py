"""A text file, plain or gzipped, read a stretch of whole lines at a time and held to the limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

import numpy as np

from genejury.data.arrays import Ints
from genejury.errors import InputError
from genejury.io.grids.chunks import UNIT_SEPARATOR
from genejury.io.limits import MAX_BYTES, MAX_LINE_LENGTH, MAX_LINES, MAX_VALUES, check_limit

_STRETCH = 1 << 20


@dataclass(kw_only=True)
class TextStream:
    path: Path
    gzipped: bool
    packed: BinaryIO
    text: TextIOWrapper
    length_read: int = 0
    measured: bool = False

    @property
    def expected_length(self) -> int:
        """The whole text's length, if the rest of the file unpacks as what was read did."""
        return self.length_read * self.path.stat().st_size // max(1, self.packed.tell())

    def lines(self) -> str:
        """The next stretch, or nothing at the end."""
        lines = self.text.read(_STRETCH) + self.line()
        if "\0" in lines or UNIT_SEPARATOR in lines:
            raise InputError(
                "The file is not UTF-8 text: it is UTF-16, binary or damaged. Save the table as CSV (UTF-8) or as xlsx."
            )
        self.length_read += len(lines)
        if self.expected_length > MAX_VALUES and not self.measured:
            self._measure()
        return lines if not lines or lines.endswith("\n") else f"{lines}\n"

    def line(self) -> str:
        line = self.text.readline(MAX_LINE_LENGTH + 1)
        check_limit(len(line), MAX_LINE_LENGTH, "characters in a line")
        return line

    def _measure(self) -> None:
        """Count through a file that may be past the limits, before much memory is spent on its values."""
        self.measured = True
        size = lines = cells = 0
        with (gzip.open if self.gzipped else open)(self.path, "rb") as file:
            while len(data := np.frombuffer(file.read(_STRETCH), np.uint8)):
                size += len(data)
                lines += _commonest(data, "\n\r")
                cells += _commonest(data, "\t,; ")
                check_limit(size, MAX_BYTES, "bytes, unpacked")
                check_limit(lines, MAX_LINES, "lines")
                check_limit(cells, MAX_VALUES, "values")


@contextmanager
def open_text(path: Path, *, gzipped: bool) -> Iterator[TextStream]:
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        # A stray byte in a description does no harm. One in an ID is refused where IDs are checked.
        with (
            path.open("rb") as packed,
            TextIOWrapper(gzip.GzipFile(fileobj=packed) if gzipped else packed, "utf-8-sig", "replace") as text,
        ):
            yield TextStream(path=path, gzipped=gzipped, packed=packed, text=text)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}). Copy or download it again.") from None


def _commonest(data: Ints, characters: str) -> int:
    return max(int(np.count_nonzero(data == ord(character))) for character in characters)
