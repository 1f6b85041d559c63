"""The protocol's messages. A tensor's elements are in the JSON, or follow it as bytes."""

import io
from itertools import chain
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, Tag

from genejury.data.units import Unit
from genejury.errors import InputError
from genejury.io.tensors import decode_texts, encode_texts
from genejury_app.predictions.runs import RunName
from genejury_app.web.numeric_json import JsonObject, Numbers

InputDatatype = Literal["FP32", "FP64", "INT32", "INT64", "BYTES"]
Datatype = Literal[InputDatatype, "BOOL"]

_Texts = Annotated[list[str], Field(fail_fast=True)]

_DTYPES = {"FP32": "<f4", "FP64": "<f8", "INT32": "<i4", "INT64": "<i8", "BOOL": "?"}

OutputName = Literal["outcome", "call", "probabilities", "research_use", "result", "family"]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class TensorParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = Field(None, description="Its bytes follow the JSON, in place of `data`.")


class OutputTensor(TensorMetadata):
    parameters: TensorParameters | None = None
    data: list[Any] | None = None


class InputTensor(JsonObject):
    name: str
    datatype: InputDatatype
    shape: list[NonNegativeInt] = Field(min_length=1, max_length=2)
    parameters: TensorParameters | None = None
    data: (
        Annotated[Numbers, Tag("numbers")]
        | Annotated[_Texts, Tag("texts")]
        | Annotated[list[Numbers], Field(fail_fast=True), Tag("rows of numbers")]
        | Annotated[list[_Texts], Field(fail_fast=True), Tag("rows of texts")]
        | None
    ) = Field(None, union_mode="left_to_right")

    def decode(self, binary: io.BytesIO) -> NDArray[Any]:
        """The elements, flat: from `data`, or else from the next bytes of `binary`."""
        size = self.parameters.binary_data_size if self.parameters else None
        try:
            elements = self._from_json() if size is None else self._from_bytes(binary.read(size), size)
        except (ValueError, OverflowError):
            raise InputError(f"The data of the input {self.name!r} is not {self.datatype}, or is cut short.") from None
        if len(elements) != prod(self.shape):
            raise InputError(f"The input {self.name!r} has {len(elements):,} elements, but the shape {self.shape}.")
        return elements

    def _from_json(self) -> NDArray[Any]:
        data: Any = [] if self.data is None else self.data
        if len(data) and isinstance(data[0], list | np.ndarray):
            if any(len(row) != self.shape[-1] for row in data):
                raise ValueError
            data = np.concatenate(data) if isinstance(data[0], np.ndarray) else list(chain.from_iterable(data))
        if len(data) and isinstance(data[0], str) != (self.datatype == "BYTES"):
            raise ValueError
        return np.asarray(data, object if self.datatype == "BYTES" else np.float64)

    def _from_bytes(self, content: bytes, size: int) -> NDArray[Any]:
        if len(content) != size:
            raise ValueError
        if self.datatype != "BYTES":
            return np.frombuffer(content, _DTYPES[self.datatype])
        return np.array(decode_texts(content), object)


def encode(datatype: Datatype, elements: list[Any]) -> bytes:
    return encode_texts(elements) if datatype == "BYTES" else np.array(elements, _DTYPES[datatype]).tobytes()


class RequestParameters(BaseModel):
    gene_order: str | None = Field(None, description="The version's `gene_order`, for an input named `values`.")
    unit: Unit | None = None
    run: RunName | None = None
    assigned_shares: list[Annotated[float, Field(ge=0, le=1)] | None] = Field(
        default_factory=list, description="For each sample, the share of its reads that were assigned to a gene."
    )
    binary_data_output: bool = False


class OutputParameters(BaseModel):
    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    name: OutputName
    parameters: OutputParameters = Field(default_factory=OutputParameters)


class InferenceRequest(JsonObject):
    id: str | None = None
    parameters: RequestParameters = Field(default_factory=RequestParameters)
    inputs: list[InputTensor] = Field(max_length=3)
    outputs: list[RequestedOutput] | None = Field(None, max_length=5)


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str
    outputs: list[OutputTensor]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class Live(BaseModel):
    live: bool = True


class Ready(Live):
    ready: bool = True


class ModelReady(BaseModel):
    name: str
    ready: bool = True
