from typing import Annotated

from fastapi import Body, Form, Query, Response, UploadFile

from genejury.methods.rules import MAX_CONDITIONS, MIN_DEGREE
from genejury_app.accounts.access import AnyRole, Approver, Trainer
from genejury_app.audit.schemas import Reason
from genejury_app.db.paging import Page
from genejury_app.registry import lifecycle, service
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.schemas import Approval, ModelDetail, ModelSummary, Rules, Step, Version, VersionDetail
from genejury_app.registry.uploads import load_upload
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import AppContext, Db, Paged, api_router

router = api_router("/v1/models", tag="Models")

StepBody = Annotated[Step, Body(default_factory=Step)]


@router.get("")
def list_models(_: AnyRole, database: Db, paging: Paged) -> Page[ModelSummary]:
    with database.read() as connection:
        return service.list_models(connection, paging)


@router.get("/{name}")
def get_model(_: AnyRole, database: Db, name: Name) -> ModelDetail:
    with database.read() as connection:
        return service.get_model(connection, name)


@router.post("/{name}/versions", status_code=201)
def add_version(
    caller: Trainer,
    context: AppContext,
    attempt: Idempotent,
    *,
    name: Name,
    file: UploadFile,
    reason: Annotated[Reason, Form()] = None,
) -> Version:
    """Register a bundle as the model's next version, a candidate."""
    model = load_upload(file, context)
    with context.database.write() as connection:
        return once(
            connection,
            attempt,
            Version,
            lambda: service.add_version(connection, name, model, by=caller.account, reason=reason),
        )


@router.get("/{name}/versions/{number}")
def get_version(_: AnyRole, database: Db, name: Name, number: Number) -> VersionDetail:
    with database.read() as connection:
        return service.describe(connection, service.get_served(connection, name, number))


@router.get("/{name}/versions/{number}/rules")
def get_rules(
    _: AnyRole,
    database: Db,
    *,
    name: Name,
    number: Number,
    min_degree: Annotated[float, Query(ge=0, le=1, description="Leave out weaker conditions.")] = MIN_DEGREE,
    max_conditions: Annotated[int, Query(ge=1, le=100_000)] = MAX_CONDITIONS,
) -> Rules:
    """The fuzzy rules of the version's EFuNN."""
    with database.read() as connection:
        model = service.get_served(connection, name, number).model
    return Rules(rules=model.rules(min_degree=min_degree, max_conditions=max_conditions))


@router.get(
    "/{name}/versions/{number}/bundle", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def get_bundle(_: AnyRole, database: Db, name: Name, number: Number) -> Response:
    with database.read() as connection:
        bundle = service.get_bundle(connection, service.get_version(connection, name, number))
    disposition = f'attachment; filename="{name}-{number}.gjb"'
    return Response(bundle, media_type="application/zip", headers={"Content-Disposition": disposition})


@router.post("/{name}/versions/{number}/approve")
def approve_version(
    caller: Approver,
    database: Db,
    name: Name,
    number: Number,
    step: Annotated[Approval, Body(default_factory=Approval)],
) -> Version:
    """It needs a validation report, and another account than the one that trained or added it."""
    with database.write() as connection:
        return lifecycle.approve(connection, name, number, by=caller.account, **dict(step))


@router.post("/{name}/versions/{number}/activate")
def activate_version(caller: Approver, database: Db, name: Name, number: Number, step: StepBody) -> Version:
    """Put an approved version into clinical use. The one that it replaces stays approved."""
    with database.write() as connection:
        return lifecycle.activate(connection, name, number, by=caller.account, **dict(step))


@router.post("/{name}/versions/{number}/rollback")
def roll_back_version(caller: Approver, database: Db, name: Name, number: Number, step: StepBody) -> Version:
    """Retire this active version, and return to the one that was active before it. The reply is that one."""
    with database.write() as connection:
        return lifecycle.roll_back(connection, name, number, by=caller.account, **dict(step))


@router.post("/{name}/versions/{number}/retire")
def retire_version(caller: Approver, database: Db, name: Name, number: Number, step: StepBody) -> Version:
    """Withdraw a version. Retiring the active one stops the model's clinical use."""
    with database.write() as connection:
        return lifecycle.retire(connection, name, number, by=caller.account, **dict(step))
