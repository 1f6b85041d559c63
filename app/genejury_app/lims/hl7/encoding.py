r"""Reading and writing HL7 v2 messages, and the MLLP frames in which they travel over TCP.

The `hl7` package (0.4.5) would change accessions: it reads `S\1` as `S`, and `S\Q\1` as `S1` while logging the field.
It also writes a line feed as `\X a\` and other letters than ASCII by code point, and splits segments only at a lone
carriage return. The tests read and send with it, as a second opinion.
"""

import asyncio
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from genejury.errors import InputError

_DELIMITERS = "|^~\\&"
_ESCAPE_LETTERS = "FSRET"
_ESCAPES = dict(zip(_DELIMITERS, _ESCAPE_LETTERS, strict=True))
# Delimiters, whatever could end a line or a frame, and the two quotes that would mean "delete this value".
_UNSAFE = re.compile(r'[|^~\\&\x00-\x1f\x7f-\x9f\u2028\u2029]|\A""\Z')
_HEADER = re.compile(rb"MSH([^\w\s]{5})#?")
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?(?:\.\d+)?(?:([+-]\d\d)(\d\d))?")
_MOST_LINES = 100_000
_MOST_PARTS = 30  # More than any data type has.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_START, _END = b"\x0b", b"\x1c\r"
_CHARACTER_SETS = dict.fromkeys(["", "UNICODE UTF-8", "UTF-8", "UTF8", "UNICODE", "ASCII"], "utf-8") | {
    f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)
}


def escape(text: str) -> str:
    return _UNSAFE.sub(lambda unsafe: f"\\{_ESCAPES.get(unsafe[0]) or 'X' + unsafe[0].encode().hex().upper()}\\", text)


def to_ascii(message: str) -> str:
    """The same message with every other character escaped, as its UTF-8 bytes in hexadecimal."""
    return _NOT_ASCII.sub(lambda found: f"\\X{found[0].encode().hex().upper()}\\", message)


def escape_lines(text: str) -> str:
    """For formatted text (FT), the only type that has line breaks."""
    return "\\.br\\".join(map(escape, text.splitlines()))


def components(*texts: str | None) -> str:
    return "^".join(escape(text or "") for text in texts).rstrip("^")


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y%m%d%H%M%S%z")


def from_iso(moment: str) -> str:
    """An ISO 8601 day or time as HL7 writes it, with the same precision and zone."""
    day, _, time = moment.partition("T")
    return day.replace("-", "") + time.replace(":", "").replace("Z", "+0000")


def to_iso(moment: str) -> str:
    """The reverse, without fractions of a second. What is less exact than a day gives nothing."""
    if not (found := _MOMENT.match(moment)):
        return ""
    year, month, day, hour, minute, second, zone_hours, zone_minutes = found.groups()
    time = "T" + ":".join(filter(None, [hour, minute, second])) if hour else ""
    return f"{year}-{month}-{day}{time}" + (f"{zone_hours}:{zone_minutes}" if time and zone_hours else "")


def segment(name: str, fields: Mapping[int, str]) -> str:
    """A segment from its fields by number, which are escaped already."""
    first = 2 if name == "MSH" else 1  # MSH-1 is the separator itself.
    return "|".join([name, *(fields.get(number, "") for number in range(first, max(fields) + 1))]).rstrip("|") + "\r"


def header(
    kind: str,
    message_id: str,
    moment: datetime,
    *,
    receiver: tuple[str, str],
    processing_id: str,
    acknowledgements: str = "",
) -> str:
    """`acknowledgements` goes in MSH-15 and MSH-16: empty for the original mode, or else AL or NE."""
    fields = {2: _DELIMITERS[1:], 3: "GENEJURY", 5: receiver[0], 6: receiver[1], 7: timestamp(moment), 9: kind}
    fields |= {10: message_id, 11: processing_id, 12: "2.5.1", 15: acknowledgements, 16: acknowledgements}
    return segment("MSH", {**fields, 18: "UNICODE UTF-8"})


@dataclass(frozen=True)
class Segment:
    fields: list[bytes]
    """Its name, then its fields by number."""
    delimiters: bytes
    character_set: str

    @property
    def name(self) -> str:
        return self.fields[0].decode("latin-1")

    def get(self, field: int, component: int = 1, subcomponent: int = 1) -> str:
        """That text of the field's first repetition. Only what is asked for is decoded."""
        try:
            raw = self._components(field)[component - 1][subcomponent - 1]
        except IndexError:
            return ""
        return self._decode(raw, field)

    def copy(self, field: int) -> str:
        """The field's first repetition with all its parts, in our own delimiters, to be sent back.

        A part that cannot be decoded is left empty. A name in an undeclared character set must not stop an order.
        """
        texts = [[self._copy_part(raw, field) for raw in parts] for parts in self._components(field)]
        return "^".join("&".join(parts).rstrip("&") for parts in texts).rstrip("^")

    def _copy_part(self, raw: bytes, field: int) -> str:
        try:
            return escape(self._decode(raw, field))
        except InputError:
            return ""

    def _components(self, field: int) -> list[list[bytes]]:
        _, component, repetition, _, subcomponent = (bytes([mark]) for mark in self.delimiters)
        raw = self.fields[field].partition(repetition)[0] if field < len(self.fields) else b""
        return [part.split(subcomponent, _MOST_PARTS) for part in raw.split(component, _MOST_PARTS)]

    def _decode(self, raw: bytes, field: int) -> str:
        try:
            return "" if raw == b'""' else self._unescape(raw).decode(self.character_set)
        except ValueError:
            place = f"{self.name}-{field}"
            raise InputError(f"{place} has an unknown escape, or is not in the character set of MSH-18.") from None

    def _unescape(self, raw: bytes) -> bytes:
        known = {letter.encode(): bytes([mark]) for letter, mark in zip(_ESCAPE_LETTERS, self.delimiters, strict=True)}
        known |= {b".br": b"\n", b"H": b"", b"N": b""}
        pieces = raw.split(self.delimiters[3:4])
        if len(pieces) % 2 == 0 or any(code not in known and code[:1] != b"X" for code in pieces[1::2]):
            raise ValueError
        pieces[1::2] = [known[code] if code in known else bytes.fromhex(code[1:].decode()) for code in pieces[1::2]]
        return b"".join(pieces)


def parse(message: bytes) -> list[Segment]:
    """The segments, MSH first. They may end in any kind of line break."""
    message = message.lstrip().removeprefix(b"\xef\xbb\xbf")
    start = _HEADER.match(message)
    if not start or len(set(start[1])) < len(_DELIMITERS):
        raise InputError("The message does not begin with MSH and five different delimiters.")
    if message.count(b"\r") + message.count(b"\n") > _MOST_LINES:
        raise InputError(f"The message has more than {_MOST_LINES:,} line breaks.")
    delimiters = start[1]
    rows = [line.split(delimiters[:1]) for line in message.splitlines() if line]
    rows[0].insert(1, delimiters[:1])
    declared = Segment(rows[0], delimiters, "latin-1").get(18).upper()
    # In a set that is not listed, ASCII at least means the same.
    return [Segment(fields, delimiters, _CHARACTER_SETS.get(declared, "ascii")) for fields in rows]


class FramingError(OSError):
    """The other side does not speak MLLP."""


def frame(message: str) -> bytes:
    return _START + message.encode() + _END


async def await_frame(reader: asyncio.StreamReader) -> None:
    """Wait until a frame starts. Only line breaks and padding may come first, which keeps other protocols out."""
    while (byte := await reader.readexactly(1)) != _START:
        if byte not in b"\r\n \0":
            raise FramingError("What was sent is not an MLLP frame.")


async def read_rest(reader: asyncio.StreamReader) -> bytes:
    """The message in the frame that has started. One longer than the reader's limit is a `LimitOverrunError`."""
    return (await reader.readuntil(_END)).removesuffix(_END)


def tls_fault(error: ssl.SSLError) -> str:
    """OpenSSL's own words, which name no address."""
    return getattr(error, "verify_message", None) or error.reason
