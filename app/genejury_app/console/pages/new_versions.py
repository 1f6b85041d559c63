"""New versions that need no training from scratch: another site's bundle, an adaptation, a validation, an update."""

from typing import Literal

from fastapi import Request, Response, UploadFile

from genejury.training.updating import can_update
from genejury_app.cohorts.service import list_cohorts
from genejury_app.console.access import Trainer
from genejury_app.console.forms import OptionalText, Remark, Text, Ticked
from genejury_app.console.pages.models import version_frame
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.registry.service import add_version
from genejury_app.registry.uploads import load_upload
from genejury_app.training.schemas import TrainingRequest
from genejury_app.training.service import start_training
from genejury_app.web.bodies import validated
from genejury_app.web.routing import AppContext, Config, Db

router = console_router("/models")

_COHORTS_OFFERED = Paging(limit=500)


@router.post("")
def add_bundle(
    caller: Trainer, request: Request, context: AppContext, *, model: Text, file: UploadFile, reason: Remark = None
) -> Response:
    loaded = load_upload(file, context)
    with context.database.write() as connection:
        version = add_version(connection, model.strip(), loaded, by=caller.account, reason=reason)
    return redirect(request, f"/{version.subject}", f"{version} is added.")


@router.get("/{name}/versions/{number}/next")
def show_next_steps(caller: Trainer, request: Request, database: Db, name: str, number: int) -> Response:
    with database.read() as connection:
        frame = version_frame(connection, caller, name, number, "next")
        cohorts = list_cohorts(connection, _COHORTS_OFFERED).items
    return page(request, "next_version.html", **frame, cohorts=cohorts, incremental=can_update(frame["report"].model))


@router.post("/{name}/versions/{number}/next/{kind}")
def start_next_version(
    caller: Trainer,
    request: Request,
    database: Db,
    settings: Config,
    *,
    name: str,
    number: int,
    kind: Literal["adapt", "validate", "update"],
    cohort: Text,
    validation_cohort: OptionalText = None,
    incremental: Ticked = False,
    studies: Ticked = False,
    reason: Remark = None,
) -> Response:
    asked = {
        "kind": kind,
        "model": name,
        "parent": number,
        "cohort": cohort,
        "validation_cohort": validation_cohort,
        "validation": bool(validation_cohort) or not (kind == "adapt" or incremental),
        "incremental": incremental,
        "studies": studies,
        "reason": reason,
    }
    training = start_training(database, validated(TrainingRequest, asked), settings, by=caller.account)
    return redirect(request, f"/train/{training.subject}")
