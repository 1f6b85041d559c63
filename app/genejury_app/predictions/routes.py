from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic_core import to_json

from genejury_app.accounts.access import AnyRole, Predictor, requires
from genejury_app.accounts.roles import Caller, Role
from genejury_app.audit import service as audit
from genejury_app.db.paging import Paging
from genejury_app.predictions import review
from genejury_app.predictions.flow import classify_request
from genejury_app.predictions.inputs import DESCRIBED_FORMS, PredictRequest, parse_samples
from genejury_app.predictions.schemas import Comparison, Predictions
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.service import get_served
from genejury_app.web.bodies import receive_body
from genejury_app.web.idempotency import DESCRIBED_KEY
from genejury_app.web.routing import Config, Db, api_router

router = api_router("/v1", tag="Predictions")

_DESCRIBED: dict[str, Any] = {
    "response_model": Predictions,
    "description": "The reply is sent once the results and their inputs are stored. "
    "A sample that gets no class is still a 200.",
    "openapi_extra": {"parameters": [DESCRIBED_KEY], "requestBody": {"required": True, "content": DESCRIBED_FORMS}},
}


@router.post("/models/{name}/predict", **_DESCRIBED)
async def predict_with_the_active_version(_: Predictor, request: Request, name: Name) -> Response:
    return await _predict(request, name, None)


@router.post("/models/{name}/versions/{number}/predict", **_DESCRIBED)
async def predict_with_a_version(_: Predictor, request: Request, name: Name, number: Number) -> Response:
    return await _predict(request, name, number)


async def _predict(request: Request, name: str, number: int | None) -> Response:
    async with receive_body(request) as body:
        *_, results = await classify_request(request, body, partial(parse_samples, body), name, number)
    documents = ",".join([result.document for result in results])
    return Response(f'{{"results":[{documents}]}}', media_type="application/json")


@router.get("/models/{name}/versions/{number}/example", response_model=PredictRequest)
def get_example_request(_: AnyRole, database: Db, name: Name, number: Number) -> Response:
    """A whole request for this version to classify. Its sample is nobody's: it is a mean of training samples."""
    with database.read() as connection:
        model = get_served(connection, name, number).model
    example = {"gene_order": model.gene_order, "samples": [{"id": "example", "values": model.probes[0].tolist()}]}
    return Response(to_json(example, inf_nan_mode="null"), media_type="application/json")


@router.get("/models/{name}/versions/{number}/comparison")
def compare_with_the_active_version(
    caller: Annotated[Caller, requires(Role.APPROVE, Role.READ)],
    database: Db,
    settings: Config,
    *,
    name: Name,
    number: Number,
    limit: Annotated[int, Query(ge=1, le=5000, description="How many stored samples, newest first.")] = 1000,
    cursor: str | None = None,
) -> Comparison:
    """List each call on the model's stored samples that activating this version would change. Nothing is stored."""
    with database.read() as connection:
        comparison = review.compare(connection, name, number, Paging(limit, cursor), settings)
    changed = [change.prediction for change in comparison.changes]
    audit.record_results_read(database, "results.listed", changed, by=caller.account)
    return comparison
