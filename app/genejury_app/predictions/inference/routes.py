from typing import Any

from fastapi import Request, Response

from genejury.io.tensors import JSON_LENGTH_HEADER
from genejury_app.accounts.access import AnyRole, Predictor
from genejury_app.predictions.flow import classify_request
from genejury_app.predictions.inference import messages
from genejury_app.predictions.inference.schemas import (
    InferenceRequest,
    InferenceResponse,
    Live,
    ModelMetadata,
    ModelReady,
    Ready,
    ServerMetadata,
)
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.service import get_model, get_served
from genejury_app.web.bodies import receive_body
from genejury_app.web.idempotency import DESCRIBED_KEY
from genejury_app.web.routing import Db, api_router, schema_of

_EXAMPLE = {
    "inputs": [
        {"name": "values", "datatype": "FP32", "shape": [1, 3], "data": [2947, 1358, 261]},
        {"name": "genes", "datatype": "BYTES", "shape": [3], "data": ["X95735_at", "M27891_at", "M23197_at"]},
        {"name": "sample", "datatype": "BYTES", "shape": [1], "data": ["S1"]},
    ]
}
_JSON = {"schema": schema_of(InferenceRequest), "examples": {"with a list of genes": {"value": _EXAMPLE}}}
_DESCRIBED: dict[str, Any] = {
    "response_model": InferenceResponse,
    "description": "Classify and store, as the predict routes do. Tensors may be binary.",
    "openapi_extra": {
        "parameters": [DESCRIBED_KEY],
        "requestBody": {"required": True, "content": {"application/json": _JSON}},
    },
}

router = api_router("/v2", tag="Open Inference Protocol")


@router.post("/models/{name}/infer", **_DESCRIBED)
async def infer_with_the_active_version(_: Predictor, request: Request, name: Name) -> Response:
    return await _infer(request, name, None)


@router.post("/models/{name}/versions/{number}/infer", **_DESCRIBED)
async def infer_with_a_version(_: Predictor, request: Request, name: Name, number: Number) -> Response:
    return await _infer(request, name, number)


async def _infer(request: Request, name: str, number: int | None) -> Response:
    json_length = request.headers.get(JSON_LENGTH_HEADER)
    async with receive_body(request) as body:
        inference, version, results = await classify_request(
            request, body, lambda: messages.Inference.parse(body.read(), json_length), name, number
        )
    return inference.respond(version, results)


@router.get("")
def get_server_metadata(_: AnyRole, request: Request) -> ServerMetadata:
    return ServerMetadata(name="genejury", version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def check_server_live() -> Live:
    return Live()


@router.get("/health/ready")
def check_server_ready(database: Db) -> Ready:
    database.check_ready()
    return Ready()


@router.get("/models/{name}")
def get_model_metadata(_: AnyRole, database: Db, name: Name) -> ModelMetadata:
    """Of the active version."""
    return _metadata(database, name, None)


@router.get("/models/{name}/versions/{number}")
def get_version_metadata(_: AnyRole, database: Db, name: Name, number: Number) -> ModelMetadata:
    return _metadata(database, name, number)


@router.get("/models/{name}/ready")
def check_model_ready(_: AnyRole, database: Db, name: Name) -> ModelReady:
    """Whether the model has an active version that loads."""
    return ModelReady(name=_metadata(database, name, None).name)


@router.get("/models/{name}/versions/{number}/ready")
def check_version_ready(_: AnyRole, database: Db, name: Name, number: Number) -> ModelReady:
    return ModelReady(name=_metadata(database, name, number).name)


def _metadata(database: Db, name: str, number: int | None) -> ModelMetadata:
    with database.read() as connection:
        served, model = get_served(connection, name, number), get_model(connection, name)
    return ModelMetadata(
        name=name,
        versions=[str(version.version) for version in reversed(model.versions)],
        platform="genejury_bundle",
        inputs=messages.input_metadata(served),
        outputs=messages.output_metadata(served.version),
    )
