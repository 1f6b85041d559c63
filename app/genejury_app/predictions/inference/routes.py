from fastapi import Request, Response

from genejury_app.accounts.access import AnyRole
from genejury_app.monitoring.routes import check_readiness
from genejury_app.predictions.flow import classify_request, classifying_router, sparing_the_loop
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
from genejury_app.web.routing import Db, api_router

_TAG = "Open Inference Protocol"
_EXAMPLE = {
    "inputs": [
        {"name": "values", "datatype": "FP32", "shape": [1, 3], "data": [2947, 1358, 261]},
        {"name": "genes", "datatype": "BYTES", "shape": [3], "data": ["X95735_at", "M27891_at", "M23197_at"]},
        {"name": "sample", "datatype": "BYTES", "shape": [1], "data": ["S1"]},
    ]
}


async def infer(request: Request) -> Response:
    """Classify and store, as the predict routes do. Tensors may be binary."""
    body, json_length = await request.body(), request.headers.get(messages.JSON_LENGTH_HEADER)
    inference = await sparing_the_loop(request, body, lambda: messages.Inference.parse(body, json_length))
    return inference.respond(*await classify_request(request, inference, body=body))


def _body(content: InferenceRequest) -> None: ...


infer_router = classifying_router(
    "/v2/models",
    infer,
    tag=_TAG,
    body=_body,
    reply=InferenceResponse,
    forms={"application/json": {"examples": {"with a list of genes": {"value": _EXAMPLE}}}},
)
router = api_router("/v2", tag=_TAG)


@router.get("")
def get_server_metadata(_: AnyRole, request: Request) -> ServerMetadata:
    return ServerMetadata(name="genejury", version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def check_server_live() -> Live:
    return Live()


@router.get("/health/ready")
def check_server_ready(database: Db) -> Ready:
    check_readiness(database)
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
