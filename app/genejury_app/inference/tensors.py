"""Tensors on the wire: as JSON, or as bytes after the JSON."""

import io
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, SkipValidation, ValidationError

from genejury.errors import InputError
from genejury_app.web.bodies import as_floats

Datatype = Literal["FP32", "FP64", "INT32", "INT64", "BOOL", "BYTES"]

_DTYPES = {"FP32": "<f4", "FP64": "<f8", "INT32": "<i4", "INT64": "<i8", "BOOL": "?"}
_LENGTH_BYTES = 4


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class TensorParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = Field(None, description="Its bytes follow the JSON, in place of `data`.")


class Tensor(BaseModel):
    name: str
    datatype: Datatype
    shape: list[NonNegativeInt] = Field(min_length=1, max_length=2)
    parameters: TensorParameters | None = None
    data: SkipValidation[list[Any] | None] = None

    def decode(self, binary: io.BytesIO) -> NDArray[Any]:
        """The elements, flat: from `data`, or else from the next bytes of `binary`."""
        size = self.parameters.binary_data_size if self.parameters else None
        try:
            elements = self._from_json() if size is None else self._from_bytes(binary.read(size), size)
        except (ValueError, TypeError, OverflowError, ValidationError):
            raise InputError(f"The data of the input {self.name!r} is missing, or is not {self.datatype}.") from None
        if len(elements) != prod(self.shape):
            raise InputError(f"The input {self.name!r} has {len(elements):,} elements, but the shape {self.shape}.")
        return elements

    def _from_json(self) -> NDArray[Any]:
        data = self.data
        if not isinstance(data, list):
            raise TypeError
        if data and isinstance(data[0], list):
            if any(not isinstance(row, list) or len(row) != self.shape[-1] for row in data):
                raise ValueError
            data = [element for row in data for element in row]
        if self.datatype != "BYTES":
            return as_floats(data)
        if not all(isinstance(element, str) for element in data):
            raise TypeError
        return np.array(data, object)

    def _from_bytes(self, content: bytes, size: int) -> NDArray[Any]:
        if len(content) != size:
            raise ValueError
        if self.datatype != "BYTES":
            return np.frombuffer(content, _DTYPES[self.datatype])
        texts, end = [], 0
        while end < size:
            start = end + _LENGTH_BYTES
            end = start + int.from_bytes(content[end:start], "little")
            texts.append(content[start:end].decode())
        if end != size:
            raise ValueError
        return np.array(texts, object)


def encode(datatype: Datatype, elements: list[Any]) -> bytes:
    if datatype != "BYTES":
        return np.array(elements, _DTYPES[datatype]).tobytes()
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in map(str.encode, elements)])
