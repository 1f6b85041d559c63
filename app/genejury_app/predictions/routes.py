from genejury.results import Outcome
from genejury_app.accounts.access import ResultReader
from genejury_app.paging import Page
from genejury_app.predictions import service
from genejury_app.predictions.schemas import Prediction
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Predictions")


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
