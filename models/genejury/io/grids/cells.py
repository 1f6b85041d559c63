"""Cells as places in a text, so that millions become numbers without ever being Python objects.

Arrays pass between Arrow and numpy as buffers, because Arrow's own conversions import pandas.
"""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from genejury.data.arrays import Bools, Floats, Ints
from genejury.errors import InputError
from genejury.io.numbers import Notation

# With the marks swapped, Arrow parses a decimal comma, and stumbles over a point as it should.
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_WIDEST_PADDING = 20


class NotANumberError(Exception):
    def __init__(self, position: int, cell: str) -> None:
        self.position = position
        self.cell = cell.strip()

    def at(self, place: str, column: str) -> InputError:
        cure = "Correct it, or leave it empty or write NA if the value is missing."
        if re.fullmatch(r"-?\d+[.,][\d.,]+", self.cell):
            cure += " Write all numbers one way, and state their decimal mark (--decimal)."
        return InputError(f"{place}, column {column!r}: {self.cell[:50]!r} is not a number. {cure}")


@dataclass(frozen=True)
class Cells:
    text: bytes
    starts: Ints
    ends: Ints

    @classmethod
    def split(cls, text: str, separator: str) -> Self:
        """The cells of lines that each end in a line feed, one after another."""
        encoded = text.encode()
        data = np.frombuffer(encoded, np.uint8)
        ends = np.flatnonzero((data == ord(separator)) | (data == ord("\n"))).astype(np.int32)
        starts = np.zeros_like(ends)
        np.add(ends[:-1], 1, out=starts[1:])
        return cls(encoded, starts, ends)

    @property
    def data(self) -> Ints:
        return np.frombuffer(self.text, np.uint8)

    def columns(self, width: int, columns: Ints) -> Self:
        """Some columns of a table of this width, row after row. They must be in ascending order."""
        adjoining = columns[-1] - columns[0] == len(columns) - 1
        wanted = slice(columns[0], columns[-1] + 1) if adjoining else columns
        starts, ends = (edges.reshape(-1, width)[:, wanted].ravel() for edges in (self.starts, self.ends))
        return replace(self, starts=starts, ends=ends)

    def lines(self) -> str:
        """The cells of one column, each on a line."""
        if not len(self.ends):
            return ""
        # Each cell is taken with the character that closes it, which is the same all down a column.
        closed = replace(self, ends=self.ends + 1)
        _validity, _offsets, packed = closed._to_arrow(np.ones(len(self.ends), np.bool_)).drop_null().buffers()
        joined: str = packed[: (closed.ends - closed.starts).sum()].to_pybytes().decode()
        return joined.replace(joined[-1], "\n")

    def numbers(self, notation: Notation) -> Floats:
        """Arrow parses the plain numbers. The other spellings, such as those of 'missing', are parsed once each."""
        cells = self._unpadded() if b" " in self.text else self
        plain = cells.data.take(cells.ends - 1) - ord("0") < 10
        swapped = replace(cells, text=cells.text.translate(_SWAP_MARKS)) if notation.decimal == "comma" else cells
        try:
            parsed = swapped._to_arrow(plain).cast(pa.float64())
            values = np.frombuffer(parsed.buffers()[1], np.float64, len(parsed))[::2]
        except pa.ArrowInvalid:
            values, plain = np.empty(len(plain)), np.zeros_like(plain)
        if not plain.all():
            values = values.copy()
            values[~plain] = cells._parse_spellings(np.flatnonzero(~plain), notation)
        return values

    def _unpadded(self) -> Self:
        data, starts, ends = self.data, self.starts.copy(), self.ends.copy()
        for edges, inward, step in ((starts, 0, 1), (ends, -1, -1)):
            for _ in range(_WIDEST_PADDING):
                if not (padded := (data.take(edges + inward) == ord(" ")) & (starts < ends)).any():
                    break
                edges[padded] += step
        return replace(self, starts=starts, ends=ends)

    def _parse_spellings(self, positions: Ints, notation: Notation) -> Floats:
        some = replace(self, starts=self.starts[positions], ends=self.ends[positions])
        encoded = some._to_arrow(np.ones(len(positions), np.bool_)).dictionary_encode()
        spellings = encoded.dictionary.to_pylist()
        codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))[::2]
        values = [notation.parse(spelling) for spelling in spellings]
        if None in values:
            faulty = values.index(None)
            raise NotANumberError(int(positions[np.argmax(codes == faulty)]), spellings[faulty])
        return np.array(values, dtype=np.float64).take(codes)

    def _to_arrow(self, valid: Bools) -> pa.StringArray:
        """A view of the text in which the cells are at the even places, and what lies between them is null."""
        offsets = np.full(2 * len(valid) + 1, len(self.text), np.int32)
        offsets[:-1:2], offsets[1::2] = self.starts, self.ends
        validity = np.packbits(valid.astype("<u2").view(np.uint8), bitorder="little")
        return pa.StringArray.from_buffers(2 * len(valid), *map(pa.py_buffer, (offsets, self.text, validity)))
