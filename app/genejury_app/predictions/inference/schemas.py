from typing import Annotated, Literal

from pydantic import BaseModel, Field

from genejury.data.units import Unit
from genejury_app.predictions.inference.tensors import InputTensor, OutputTensor, TensorMetadata
from genejury_app.predictions.runs import RunName

OutputName = Literal["outcome", "call", "probabilities", "research_use", "result", "family"]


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


class InferenceRequest(BaseModel):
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
