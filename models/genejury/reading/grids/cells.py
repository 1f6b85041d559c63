"""Turn Arrow's text cells into numbers.

Arrays pass between Arrow and numpy as buffers, because Arrow's own conversions import pandas.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from genejury.arrays import Bools, Floats, Ints
from genejury.errors import InputError
from genejury.reading.numbers import Notation, is_numberish

# With the marks swapped, Arrow parses a decimal comma, and stumbles over a point as it should.
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


class NotANumberError(Exception):
    def __init__(self, position: int, cell: str) -> None:
        self.position = position
        self.cell = cell.strip()

    def at(self, place: str, column: str) -> InputError:
        cure = "Correct it, or leave it empty or write NA if the value is missing."
        if is_numberish(self.cell) and {",", "."} & set(self.cell):
            cure += " Write all numbers one way, and state their decimal mark (--decimal)."
        return InputError(f"{place}, column {column!r}: {self.cell[:50]!r} is not a number. {cure}")


def to_numbers(cells: pa.StringArray, wanted: Bools, notation: Notation) -> Floats:
    """The wanted cells' values, with NaN for a missing one. The others' places hold anything."""
    try:
        values, parsed = _cast_plain(cells, wanted, notation)
    except pa.ArrowInvalid:
        try:
            values, parsed = _cast_plain(pc.ascii_trim_whitespace(cells), wanted, notation)
        except pa.ArrowInvalid:
            values, parsed = np.empty(len(cells)), np.zeros_like(wanted)
    if len(others := np.flatnonzero(wanted & ~parsed)):
        values[others] = _parse_each(take(cells, others), others, notation)
    return values


def take(cells: pa.Array, positions: Ints) -> pa.Array:
    indices = pa.py_buffer(np.ascontiguousarray(positions, dtype=np.int64))
    return cells.take(pa.Array.from_buffers(pa.int64(), len(positions), [None, indices]))


def view(array: pa.Array, dtype: DTypeLike, *, extra: int = 0) -> NDArray[Any]:
    """An array's numbers or, with `extra=1`, the offsets of its texts or lists."""
    return np.frombuffer(array.buffers()[1], dtype)[array.offset : array.offset + len(array) + extra]


def _cast_plain(cells: pa.StringArray, wanted: Bools, notation: Notation) -> tuple[Floats, Bools]:
    """Let Arrow parse the cells that end in a digit. That leaves out every way to write 'missing'."""
    offsets, text = view(cells, np.int32, extra=1), cells.buffers()[2]
    if not text or not text.size:
        return np.empty(len(cells)), np.zeros_like(wanted)
    last = np.frombuffer(text, np.uint8).take(offsets[1:] - 1, mode="clip")
    plain = wanted & (last - ord("0") < 10) & (offsets[1:] > offsets[:-1])
    if notation.decimal == "comma":
        text = pa.py_buffer(text.to_pybytes().translate(_SWAP_MARKS))
    validity = pa.py_buffer(np.packbits(plain, bitorder="little"))
    numbers = pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), text, validity).cast(pa.float64())
    return np.require(view(numbers, np.float64), requirements="W"), plain


def _parse_each(cells: pa.StringArray, positions: Ints, notation: Notation) -> Floats:
    encoded = cells.dictionary_encode()
    spellings, codes = encoded.dictionary.to_pylist(), view(encoded.indices, np.int32)
    values = [notation.parse(spelling) for spelling in spellings]
    if None in values:
        faulty = values.index(None)
        raise NotANumberError(int(positions[np.argmax(codes == faulty)]), spellings[faulty])
    return np.array(values, dtype=np.float64)[codes]
