from fastapi import Response

from genejury.training.checks.findings import Findings
from genejury_app.accounts.access import CohortReader, Trainer
from genejury_app.audit.parameters import OptionalReason
from genejury_app.db.paging import Page
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.service import get_version
from genejury_app.runtime.errors import NotFoundError
from genejury_app.training import service
from genejury_app.training.schemas import State, Training, TrainingRequest
from genejury_app.web.idempotency import Idempotent
from genejury_app.web.routing import Config, Db, Paged, api_router

router = api_router("/v1", tag="Trainings")


@router.post("/trainings", status_code=202)
def start_training(
    caller: Trainer, database: Db, settings: Config, attempt: Idempotent, *, body: TrainingRequest, response: Response
) -> Training:
    """Queue a job that trains, updates, adapts or validates a model. Its result is a new version, a candidate."""
    training = service.start_training(database, body, settings, by=caller.account, attempt=attempt)
    response.headers["Location"] = f"/v1/{training.subject}"
    return training


@router.get("/trainings")
def list_trainings(
    _: CohortReader,
    database: Db,
    paging: Paged,
    *,
    model: str | None = None,
    state: State | None = None,
    cohort: str | None = None,
) -> Page[Training]:
    with database.read() as connection:
        return service.list_trainings(connection, paging, model=model, state=state, cohort=cohort)


@router.get("/trainings/{training_id}")
def get_training(_: CohortReader, database: Db, training_id: str) -> Training:
    with database.read() as connection:
        return service.get_training(connection, training_id)


@router.post("/trainings/{training_id}/cancel")
def cancel_training(caller: Trainer, database: Db, training_id: str, why: OptionalReason) -> Training:
    """Once this is answered, the training makes no version."""
    with database.write() as connection:
        return service.cancel_training(connection, training_id, by=caller.account, reason=why.reason)


@router.delete("/cohorts/{cohort_id}", status_code=204)
def delete_cohort(caller: Trainer, database: Db, cohort_id: str, why: OptionalReason) -> None:
    """Delete a cohort that no version or unfinished training uses. Its uploader may, or an admin."""
    service.delete_cohort(database, cohort_id, by=caller, reason=why.reason)


@router.get("/models/{name}/versions/{number}/findings")
def get_findings(_: CohortReader, database: Db, name: Name, number: Number) -> Findings:
    """What the version's training found about single samples: copies, doubtful labels, and each held-out result."""
    with database.read() as connection:
        version = get_version(connection, name, number)
        if findings := service.find_findings(connection, name, number):
            return findings
    raise NotFoundError(f"{version} was added as a bundle, which holds nothing about single samples.")


@router.get("/models/{name}/versions/{number}/exploration")
def get_exploration(_: CohortReader, database: Db, name: Name, number: Number) -> Response:
    """The data behind the training cohort's heat maps, clustering, PCA and minimal panels."""
    with database.read() as connection:
        version = get_version(connection, name, number)
        if exploration := service.find_document(connection, name, number, "exploration"):
            return Response(exploration, media_type="application/json")
    raise NotFoundError(f"{version} has no exploration. Only a training or a retraining on this service makes one.")
