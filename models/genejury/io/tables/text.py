"""A text file as blocks of whole lines, in UTF-8 and with Unix line ends, however it was saved."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from genejury.errors import InputError
from genejury.io.limits import MAX_BYTES, MAX_LINE_LENGTH, check_limit

_LONGEST_CELL = 1 << 17  # The csv module takes no more.


def read_blocks(stream: BinaryIO, length: int) -> Iterator[bytes]:
    """From the top, in blocks of about `length` bytes. They stay bytes, since that is what Arrow parses.

    Excel's Unicode Text is UTF-16, and says so in its first bytes. Any other text is taken as UTF-8.
    """
    stream.seek(0)
    start = stream.read(len(codecs.BOM_UTF8))
    stream.seek(len(start) if start == codecs.BOM_UTF8 else 0)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
    rest, total = b"", 0
    while chunk := stream.read(max(length, len(rest) // 4)):  # More at a time, in a very long line.
        check_limit(total := total + len(chunk), MAX_BYTES, "bytes, unpacked")
        text = rest + _checked(decoder.decode(chunk).encode() if is_utf16 else chunk)
        end = _end_of_rows(text)
        check_limit(text.find(b"\n") if end else len(text), MAX_LINE_LENGTH, "bytes in a line")
        if end:
            yield _normalised(text[:end])
        rest = text[end:]
    if rest := rest + decoder.decode(b"", final=True).encode():
        yield _normalised(rest)


def count_lines(block: bytes) -> int:
    """Several times as quick as `block.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _end_of_rows(text: bytes) -> int:
    """Where the last whole line ends or, if that is inside a quoted cell, the line before that cell's row."""
    end = start = _end_of_lines(text, len(text) - text.endswith(b"\r"))  # A line feed may follow.
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    while quotes % 2:
        start, later = _end_of_lines(text, start - 1 - text.endswith(b"\r\n", 0, start)), start
        quotes -= text.count(b'"', start, later)
        if end - later > _LONGEST_CELL:
            return end  # The quote is a stray one.
    return start


def _end_of_lines(text: bytes, before: int) -> int:
    end = text.rfind(b"\n", 0, before) + 1
    return max(end, text.rfind(b"\r", end, before) + 1)


def _checked(text: bytes) -> bytes:
    if b"\0" in text:
        raise InputError("The file is not UTF-8 text: it is binary or damaged. Save the table as CSV (UTF-8) or xlsx.")
    return text


def _normalised(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # A stray byte in a description does no harm. One in an ID is refused where IDs are checked.
    return block if block.isascii() else block.decode(errors="replace").encode()
