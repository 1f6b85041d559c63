"""Binary tensors of the Open Inference Protocol, as far as the client and the server both need them."""

from collections.abc import Iterable

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"
"""The header that says where a body's JSON ends and its tensors begin."""

_LENGTH_BYTES = 4


def encode_texts(texts: Iterable[str]) -> bytes:
    """A tensor of the type BYTES: each text in UTF-8, after its length."""
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in map(str.encode, texts)])


def decode_texts(content: bytes) -> list[str]:
    """The texts of a tensor of the type BYTES. Raises `ValueError` if it is cut short or is not UTF-8."""
    texts, end = [], 0
    while end < len(content):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(content[end:start], "little")
        texts.append(content[start:end].decode())
    if end != len(content):
        raise ValueError("The tensor is cut short.")
    return texts
