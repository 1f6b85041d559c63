"""An inference request as a reading, and stored results as its response."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple, Self

import numpy as np
from fastapi import Response
from numpy.typing import NDArray
from pydantic_core import to_json

from genejury.data.profiles import Reading, SampleDetails
from genejury.errors import InputError
from genejury.io.tensors import JSON_LENGTH_HEADER
from genejury_app.predictions.inference.schemas import (
    Datatype,
    InferenceRequest,
    InputTensor,
    OutputName,
    TensorMetadata,
    encode,
)
from genejury_app.predictions.inputs import check_sample_count, genes_in_order
from genejury_app.predictions.schemas import Prediction
from genejury_app.registry.schemas import Version
from genejury_app.registry.service import Served
from genejury_app.runtime.logs import request_id
from genejury_app.runtime.settings import Settings

_BYTE_COUNT = re.compile(r"\d{1,18}")
_TEXT_INPUTS = ("sample", "genes")


class _Output(NamedTuple):
    datatype: Datatype
    elements: Callable[[Sequence[Prediction], Sequence[str]], list[Any]]
    """From the results and the version's classes."""


_OUTPUTS: dict[OutputName, _Output] = {
    "outcome": _Output("BYTES", lambda results, _: [each.outcome for each in results]),
    "call": _Output("BYTES", lambda results, _: [each.call or "" for each in results]),
    "probabilities": _Output(
        "FP32", lambda results, classes: [(each.probabilities or {}).get(c, nan) for each in results for c in classes]
    ),
    "research_use": _Output("BOOL", lambda results, _: [each.research_use for each in results]),
    "result": _Output("BYTES", lambda results, _: [each.document for each in results]),
    "family": _Output("BYTES", lambda results, _: [each.family or "" for each in results]),
}


def input_metadata(served: Served) -> list[TensorMetadata]:
    """The values' tensor is named after the gene order, so a client that is built for another order is refused."""
    return [
        TensorMetadata(name=served.version.gene_order, datatype="FP32", shape=[-1, len(served.model.genes)]),
        TensorMetadata(name="sample", datatype="BYTES", shape=[-1]),
    ]


def output_metadata(version: Version) -> list[TensorMetadata]:
    return [TensorMetadata(**_describe(name, -1, version)) for name in _OUTPUTS]


def _describe(name: OutputName, samples: int, version: Version) -> dict[str, Any]:
    shape = [samples, len(version.classes)] if name == "probabilities" else [samples]
    return {"name": name, "datatype": _OUTPUTS[name].datatype, "shape": shape}


@dataclass(frozen=True)
class Inference:
    request: InferenceRequest
    values: InputTensor
    elements: dict[str, NDArray[Any]]

    @property
    def run(self) -> str | None:
        return self.request.parameters.run

    @classmethod
    def parse(cls, body: bytes, json_length: str | None) -> Self:
        if json_length is not None and not _BYTE_COUNT.fullmatch(json_length):
            raise InputError(f"{JSON_LENGTH_HEADER} must be a number of bytes.")
        binary = io.BytesIO(body)
        request = InferenceRequest.parse(binary.read(int(json_length or len(body))))
        elements = {tensor.name: tensor.decode(binary) for tensor in request.inputs}
        if binary.read(1):
            raise InputError("Bytes are left over after the last input. Check each `binary_data_size`.")
        numbers = [tensor for tensor in request.inputs if tensor.name not in _TEXT_INPUTS]
        mistyped = any((tensor.datatype == "BYTES") != (tensor.name in _TEXT_INPUTS) for tensor in request.inputs)
        if len(numbers) != 1 or mistyped or len(elements) < len(request.inputs):
            raise InputError("Send one input of numbers, samples x genes, and at most the BYTES `sample` and `genes`.")
        return cls(request, numbers[0], elements)

    def read(self, served: Served, settings: Settings, max_values: int) -> list[Reading]:
        count, width = [1, *self.values.shape][-2:]
        check_sample_count(count, settings)
        named_order = self.values.name if self.values.name.startswith("sha256:") else None
        genes = genes_in_order(
            served,
            genes=tuple(self.elements["genes"]) if "genes" in self.elements else None,
            gene_order=named_order or self.request.parameters.gene_order,
        )
        values = self.elements[self.values.name].reshape(count, width)
        shares = self.request.parameters.assigned_shares
        if shares and len(shares) != count:
            raise InputError(f"There are {len(shares):,} `assigned_shares` for {count:,} samples.")
        return [
            Reading(
                samples=self._sample_ids(count),
                genes=genes,
                values=values if values.dtype.kind == "f" else values.astype(np.float64),
                unit=self.request.parameters.unit,
                details=tuple(SampleDetails(assigned_share=share) for share in shares),
            )
        ]

    def _sample_ids(self, count: int) -> tuple[str, ...]:
        if "sample" in self.elements:
            return tuple(self.elements["sample"])
        stem = self.request.id or str(request_id.get())
        return (stem,) if count == 1 else tuple(f"{stem}-{number}" for number in range(1, count + 1))

    def respond(self, version: Version, results: Sequence[Prediction]) -> Response:
        wanted = {output.name: output.parameters.binary_data for output in self.request.outputs or ()}
        outputs, binary = [], []
        for name, as_bytes in (wanted or dict.fromkeys(_OUTPUTS)).items():
            output = _describe(name, len(results), version)
            elements = _OUTPUTS[name].elements(results, version.classes)
            if self.request.parameters.binary_data_output if as_bytes is None else as_bytes:
                binary.append(encode(output["datatype"], elements))
                output["parameters"] = {"binary_data_size": len(binary[-1])}
            else:
                output["data"] = elements
            outputs.append(output)
        reply = {"model_name": version.name, "model_version": str(version.version), "outputs": outputs}
        head = to_json(reply | {"id": self.request.id or request_id.get()}, inf_nan_mode="null")
        if not binary:
            return Response(head, media_type="application/json")
        headers = {JSON_LENGTH_HEADER: str(len(head))}
        return Response(b"".join([head, *binary]), headers=headers, media_type="application/octet-stream")
