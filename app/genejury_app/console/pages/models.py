"""The registry: models, their versions side by side, and all that is known of one version."""

from typing import Annotated, Literal

from fastapi import Depends, Request, Response

from genejury_app.accounts.roles import COHORT_READERS, Caller, Role
from genejury_app.console.access import AnyRole, Approver, SignedIn
from genejury_app.console.forms import Remark
from genejury_app.console.rendering import figure, page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.monitoring.drift import measure_drift
from genejury_app.predictions.review import compare
from genejury_app.registry import lifecycle, service
from genejury_app.reports.routes import Wanted, get_dossier
from genejury_app.reports.stored import load_dossier
from genejury_app.web.routing import Config, Db, Paged

router = console_router("/models")

_SIDE_BY_SIDE = 4
_COMPARED_AT_ONCE = 500
_MOVES = {
    "approve": (lifecycle.approve, "is approved"),
    "activate": (lifecycle.activate, "is now in clinical use"),
    "rollback": (lifecycle.roll_back, "is in clinical use again"),
    "retire": (lifecycle.retire, "is retired"),
}


@router.get("")
def show_models(_: AnyRole, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        found = service.list_models(connection, paging)
        details = [service.get_model(connection, summary.name) for summary in found.items]
    return page(request, "models.html", found=found, models=details)


@router.get("/{name}")
def show_model(_: AnyRole, request: Request, database: Db, name: str) -> Response:
    with database.read() as connection:
        model = service.get_model(connection, name)
        foremost = sorted(model.versions, key=lambda version: version.state != "active")[:_SIDE_BY_SIDE]
        beside = [service.get_served(connection, name, each.version) for each in model.versions if each in foremost]
    return page(request, "model.html", model=model, beside=beside)


@router.get("/{name}/versions/{number}")
def show_version(
    caller: AnyRole,
    request: Request,
    database: Db,
    *,
    name: str,
    number: int,
    tab: Literal["validation", "cohort", "rules", "panels"] = "validation",
) -> Response:
    with_samples = tab in {"cohort", "panels"} and caller.may(*COHORT_READERS)
    with database.read() as connection:
        report = load_dossier(connection, name, number, with_samples=with_samples)
        model = service.get_model(connection, name)
    return page(request, "version.html", report=report, model=model, tab=tab)


@router.get("/{name}/versions/{number}/drift")
def show_drift(_: AnyRole, request: Request, database: Db, name: str, number: int) -> Response:
    with database.read() as connection:
        report, model = load_dossier(connection, name, number, with_samples=False), service.get_model(connection, name)
        drift = measure_drift(connection, service.get_served(connection, name, number))
    return page(request, "drift.html", report=report, model=model, tab="drift", drift=drift)


@router.get("/{name}/versions/{number}/changes")
def show_changes(
    _: Annotated[Caller, Depends(SignedIn(Role.APPROVE, Role.READ))],
    request: Request,
    database: Db,
    settings: Config,
    *,
    name: str,
    number: int,
    cursor: str | None = None,
) -> Response:
    with database.read() as connection:
        report, model = load_dossier(connection, name, number, with_samples=False), service.get_model(connection, name)
        comparison = compare(connection, name, number, Paging(_COMPARED_AT_ONCE, cursor), settings)
    return page(request, "changes.html", report=report, model=model, tab="changes", comparison=comparison)


@router.get("/{name}/versions/{number}/figures/{drawing}")
def draw_version(caller: AnyRole, database: Db, name: str, number: int, drawing: str) -> Response:
    with database.read() as connection:
        report = load_dossier(connection, name, number, with_samples=caller.may(*COHORT_READERS))
    return figure(report.figures(), drawing)


@router.get("/{name}/versions/{number}/report")
def download_dossier(caller: AnyRole, database: Db, name: str, number: int, file_format: Wanted) -> Response:
    return get_dossier(caller, database, name, number, file_format)


@router.post("/{name}/versions/{number}/{move}")
def move_version(
    caller: Approver,
    request: Request,
    database: Db,
    *,
    name: str,
    number: int,
    move: Literal["approve", "activate", "rollback", "retire"],
    reason: Remark = None,
) -> Response:
    change, done = _MOVES[move]
    with database.write() as connection:
        version = change(connection, name, number, by=caller.account, reason=reason)
    return redirect(request, f"/{version.subject}", f"{version} {done}.")
