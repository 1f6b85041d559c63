"""Cohorts and their checks, and trainings with their progress."""

from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

import genejury
from genejury.data.labels import parse_families
from genejury.recipes import BUILT_IN
from genejury_app.cohorts.contents import Source
from genejury_app.cohorts.service import get_cohort, list_cohorts
from genejury_app.cohorts.upload import upload_cohort
from genejury_app.console.access import CohortReader, Trainer
from genejury_app.console.forms import OptionalText, Options, Remark, Text, Ticked
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.registry.service import list_models
from genejury_app.training import service
from genejury_app.training.schemas import KEEPS_ITS_COHORTS, TrainingRequest
from genejury_app.web.bodies import saved, saved_samples, validated
from genejury_app.web.routing import AppContext, Config, Db

router = console_router("/train")

_LISTED = 15
_MODELS_OFFERED = Paging(limit=500)


@router.get("")
def show_train(
    _: CohortReader, request: Request, database: Db, cohorts: str | None = None, trainings: str | None = None
) -> Response:
    """Each list has a cursor of its own."""
    with database.read() as connection:
        lists = {
            "cohorts": list_cohorts(connection, Paging(_LISTED, cohorts)),
            "trainings": service.list_trainings(connection, Paging(_LISTED, trainings)),
        }
    return page(request, "train.html", lists=lists)


@router.post("/cohorts")
def add_cohort(
    caller: Trainer,
    request: Request,
    context: AppContext,
    *,
    file: list[UploadFile],
    labels: UploadFile | None = None,
    options: Options,
    name: OptionalText = None,
    label_column: OptionalText = None,
    batch: OptionalText = None,
    drop_unlabelled: Ticked = False,
    keep_unlabelled: Ticked = False,
) -> Response:
    with saved_samples(file) as (paths, notes), saved([labels] if labels and labels.filename else []) as sheets:
        source = Source(
            files=paths,
            notes=notes,
            labels=next(iter(sheets), None),
            options=options,
            label_column=label_column,
            batch=batch,
            drop_unlabelled=drop_unlabelled,
            keep_unlabelled=keep_unlabelled,
        )
        cohort = upload_cohort(context, source, name=name, by=caller.account)
    return redirect(request, f"/train/{cohort.subject}")


@router.get("/cohorts/{cohort_id}")
def show_cohort(_: CohortReader, request: Request, database: Db, settings: Config, cohort_id: str) -> Response:
    with database.read() as connection:
        cohort, models = get_cohort(connection, cohort_id), list_models(connection, _MODELS_OFFERED).items
        trainings = service.list_trainings(connection, Paging(_LISTED), cohort=cohort_id)
        in_use = service.find_training_on(connection, cohort_id, *KEEPS_ITS_COHORTS) is not None
    return page(
        request,
        "cohort.html",
        cohort=cohort,
        models=models,
        recipes=BUILT_IN,
        trainings=trainings.items,
        in_use=in_use,
        obstacle=cohort.obstacle or service.find_memory_shortage([cohort], settings),
    )


@router.post("/cohorts/{cohort_id}/delete")
def delete_cohort(caller: Trainer, request: Request, database: Db, cohort_id: str, reason: Remark = None) -> Response:
    service.delete_cohort(database, cohort_id, by=caller, reason=reason)
    return redirect(request, "/train", "The cohort is deleted.")


@router.post("/cohorts/{cohort_id}/trainings")
def start_training(
    caller: Trainer,
    request: Request,
    database: Db,
    settings: Config,
    *,
    cohort_id: str,
    model: Text,
    recipe: Text,
    own_recipe: Annotated[str | None, Form()] = None,
    seed: OptionalText = None,
    sureness: OptionalText = None,
    families: Annotated[str, Form()] = "",
    background: Annotated[list[str] | None, Form()] = None,
    sites: OptionalText = None,
    gene_names: UploadFile | None = None,
    shuffled_control: Ticked = False,
    studies: Ticked = False,
    exploration: Ticked = False,
    reason: Remark = None,
) -> Response:
    with saved([gene_names] if gene_names and gene_names.filename else []) as tables:
        names = genejury.read_gene_names(tables[0]) if tables else {}
    asked = {
        "gene_names": names,
        "model": model.strip(),
        "cohort": cohort_id,
        "recipe": (own_recipe or "").strip() or recipe,
        "seed": seed,
        "sureness": sureness,
        "families": parse_families(families.splitlines()),
        "background": background or [],
        "sites": sites,
        "shuffled_control": shuffled_control,
        "studies": studies,
        "exploration": exploration,
        "reason": reason,
    }
    training = service.start_training(database, validated(TrainingRequest, asked), settings, by=caller.account)
    return redirect(request, f"/train/{training.subject}")


@router.get("/trainings/{training_id}")
def show_training(_: CohortReader, request: Request, database: Db, training_id: str) -> Response:
    with database.read() as connection:
        training = service.get_training(connection, training_id)
        cohort = get_cohort(connection, training.cohort)
    return page(request, "training.html", training=training, cohort=cohort)


@router.post("/trainings/{training_id}/cancel")
def cancel_training(
    caller: Trainer, request: Request, database: Db, training_id: str, reason: Remark = None
) -> Response:
    with database.write() as connection:
        training = service.cancel_training(connection, training_id, by=caller.account, reason=reason)
    return redirect(request, f"/train/{training.subject}")
