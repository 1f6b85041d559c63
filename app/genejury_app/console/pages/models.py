"""The registry: models, their versions side by side, and all that is known of one version."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import Depends, Request, Response

from genejury_app.accounts.roles import COHORT_READERS, Caller, Role
from genejury_app.audit import service as audit
from genejury_app.console.access import AnyRole, Approver, SignedIn
from genejury_app.console.forms import Remark, Seen, Ticked
from genejury_app.console.rendering import figure, page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.monitoring.drift import find_drifting, measure_drift
from genejury_app.predictions.review import compare
from genejury_app.registry import lifecycle, service
from genejury_app.registry.schemas import Version
from genejury_app.reports.routes import Wanted, get_dossier
from genejury_app.reports.stored import load_dossier
from genejury_app.runtime.errors import ConflictError, ForbiddenError
from genejury_app.web.routing import Config, Db, Paged

router = console_router("/models")

_SIDE_BY_SIDE = 4
_COMPARED_AT_ONCE = 500


@router.get("")
def show_models(_: AnyRole, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        found = service.list_models(connection, paging)
        details = [service.get_model(connection, summary.name) for summary in found.items]
        drifting = {drift.model: drift for drift in find_drifting(connection)}
    return page(request, "models.html", found=found, models=details, drifting=drifting)


@router.get("/{name}")
def show_model(_: AnyRole, request: Request, database: Db, name: str) -> Response:
    with database.read() as connection:
        model = service.get_model(connection, name)
        foremost = sorted(model.versions, key=lambda version: version.state != "active")[:_SIDE_BY_SIDE]
        beside = [service.get_served(connection, name, each.version) for each in model.versions if each in foremost]
        retirements = {each.version: service.find_retirement(connection, each) for each in model.versions}
    return page(request, "model.html", model=model, beside=beside, retirements=retirements)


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
    with database.read() as connection:
        return page(request, "version.html", **version_frame(connection, caller, name, number, tab))


def version_frame(connection: sa.Connection, caller: Caller, name: str, number: int, tab: str) -> dict[str, Any]:
    """What every tab of a version's page shows, and what its buttons need."""
    served, obstacle = service.get_served(connection, name, number), None
    try:
        lifecycle.check_approvable(connection, served.version, by=caller.account)
    except (ConflictError, ForbiddenError) as error:
        obstacle = str(error)
    return {
        "report": load_dossier(
            connection,
            name,
            number,
            reads_cohorts=caller.may(*COHORT_READERS),
            with_samples=tab in {"cohort", "panels"},
        ),
        "model": service.get_model(connection, name),
        "concerns": service.find_concerns(connection, served),
        "obstacle": obstacle,
        "tab": tab,
    }


@router.get("/{name}/versions/{number}/drift")
def show_drift(caller: AnyRole, request: Request, database: Db, name: str, number: int) -> Response:
    with database.read() as connection:
        frame = version_frame(connection, caller, name, number, "drift")
        drift = measure_drift(connection, service.get_served(connection, name, number))
    return page(request, "drift.html", drift=drift, **frame)


@router.get("/{name}/versions/{number}/changes")
def show_changes(
    caller: Annotated[Caller, Depends(SignedIn(Role.APPROVE, Role.READ))],
    request: Request,
    database: Db,
    settings: Config,
    *,
    name: str,
    number: int,
    cursor: str | None = None,
) -> Response:
    with database.read() as connection:
        frame = version_frame(connection, caller, name, number, "changes")
        comparison = compare(connection, name, number, Paging(_COMPARED_AT_ONCE, cursor), settings)
    changed = [change.prediction for change in comparison.changes]
    audit.record_results_read(database, "results.listed", changed, by=caller.account)
    return page(request, "changes.html", comparison=comparison, **frame)


@router.get("/{name}/versions/{number}/figures/{drawing}")
def draw_version(caller: AnyRole, database: Db, name: str, number: int, drawing: str) -> Response:
    with database.read() as connection:
        report = load_dossier(connection, name, number, reads_cohorts=caller.may(*COHORT_READERS))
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
    replaces: Seen,
    acknowledge: Ticked = False,
    reason: Remark = None,
) -> Response:
    changes: dict[str, tuple[Callable[..., Version], str]] = {
        "approve": (partial(lifecycle.approve, acknowledge=acknowledge), "is approved"),
        "activate": (lifecycle.activate, "is now in clinical use"),
        "rollback": (lifecycle.roll_back, "is in clinical use again"),
        "retire": (lifecycle.retire, "is retired"),
    }
    change, done = changes[move]
    with database.write() as connection:
        version = change(connection, name, number, by=caller.account, reason=reason, replaces=replaces)
    return redirect(request, f"/{version.subject}", f"{version} {done}.")
