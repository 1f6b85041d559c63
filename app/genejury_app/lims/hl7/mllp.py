"""The frames in which HL7 messages travel over TCP."""

import asyncio
import ssl

START, END = b"\x0b", b"\x1c\r"


class FramingError(OSError):
    """The other side does not speak MLLP."""


def frame(message: str) -> bytes:
    return START + message.encode() + END


async def await_frame(reader: asyncio.StreamReader) -> None:
    """Wait until a frame starts. Only line breaks and padding may come first, which keeps other protocols out."""
    while (byte := await reader.readexactly(1)) != START:
        if byte not in b"\r\n \0":
            raise FramingError("What was sent is not an MLLP frame.")


async def read_rest(reader: asyncio.StreamReader) -> bytes:
    """The message in the frame that has started. One longer than the reader's limit is a `LimitOverrunError`."""
    return (await reader.readuntil(END)).removesuffix(END)


def tls_fault(error: ssl.SSLError) -> str:
    """OpenSSL's own words, which name no address."""
    return getattr(error, "verify_message", None) or error.reason
