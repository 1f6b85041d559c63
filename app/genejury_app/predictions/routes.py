from typing import Annotated

from fastapi import Query, Request, Response
from pydantic_core import to_json

from genejury.results import Outcome
from genejury_app.accounts.access import AnyRole, ResultReader, requires
from genejury_app.accounts.roles import Caller, Role
from genejury_app.db.paging import Page, Paging
from genejury_app.predictions import review, service
from genejury_app.predictions.flow import classify_request, classifying_router, sparing_the_loop
from genejury_app.predictions.requests import DESCRIBED_FORMS, PredictRequest, Upload
from genejury_app.predictions.schemas import Comparison, Prediction, Predictions, Replay
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.service import get_served
from genejury_app.web.routing import Config, Db, Paged, api_router
from genejury_app.web.uploads import is_upload


async def predict(request: Request) -> Response:
    """The reply is sent once the results and their inputs are stored. A sample that gets no class is still a 200."""
    if is_upload(request.headers.get("content-type", "")):
        async with request.form() as form:
            _, results = await classify_request(request, Upload.parse(form), body=None)
    else:
        body = await request.body()
        samples = await sparing_the_loop(request, body, lambda: PredictRequest.parse(body))
        _, results = await classify_request(request, samples, body=body)
    documents = ",".join([result.document for result in results])
    return Response(f'{{"results":[{documents}]}}', media_type="application/json")


def _body(content: PredictRequest) -> None: ...


predict_router = classifying_router(
    "/v1/models", predict, tag="Predictions", body=_body, reply=Predictions, forms=DESCRIBED_FORMS
)
router = api_router("/v1", tag="Predictions")


@router.get("/models/{name}/versions/{number}/example", response_model=PredictRequest)
def get_example_request(_: AnyRole, database: Db, name: Name, number: Number) -> Response:
    """A whole request for this version to classify. Its sample is nobody's: it is a mean of training samples."""
    with database.read() as connection:
        model = get_served(connection, name, number).model
    example = {"gene_order": model.gene_order, "samples": [{"id": "example", "values": model.probes[0].tolist()}]}
    return Response(to_json(example, inf_nan_mode="null"), media_type="application/json")


@router.get("/predictions")
def list_predictions(
    _: ResultReader,
    database: Db,
    paging: Paged,
    *,
    model: str | None = None,
    version: int | None = None,
    sample: str | None = None,
    outcome: Outcome | None = None,
) -> Page[Prediction]:
    """Stored results, newest first."""
    with database.read() as connection:
        return service.list_predictions(
            connection, paging, model=model, version=version, sample=sample, outcome=outcome
        )


@router.get("/predictions/{prediction_id}")
def get_prediction(_: ResultReader, database: Db, prediction_id: str) -> Prediction:
    with database.read() as connection:
        return service.get_prediction(connection, prediction_id)


@router.get("/predictions/{prediction_id}/replay")
def replay_prediction(_: ResultReader, database: Db, prediction_id: str) -> Replay:
    """Judge the stored input again with the stored bundle, and compare. Nothing is stored."""
    with database.read() as connection:
        return review.replay(connection, prediction_id)


@router.get("/models/{name}/versions/{number}/comparison")
def compare_with_the_active_version(
    _: Annotated[Caller, requires(Role.APPROVE, Role.READ)],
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
        return review.compare(connection, name, number, Paging(limit, cursor), settings)
