"""From dropped files to a table of results."""

from collections import Counter
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from genejury_app.console import uploads
from genejury_app.console.access import Predictor, ResultReader
from genejury_app.console.forms import Options
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.predictions.inputs import align, read_files
from genejury_app.predictions.service import classify
from genejury_app.registry.service import find_versions, get_served
from genejury_app.registry.tables import versions
from genejury_app.reports.stored import standings_of
from genejury_app.web.routing import Config, Db
from genejury_app.web.uploads import saved

router = console_router("/classify")

_RECENT_UPLOADS = Paging(limit=8)


@router.get("")
def show_classify(_: Predictor, request: Request, database: Db, model: str | None = None) -> Response:
    with database.read() as connection:
        usable = find_versions(connection, versions.c.state != "retired")
        recent = uploads.list_uploads(connection, _RECENT_UPLOADS).items
    return page(request, "classify.html", versions=usable, chosen=model, recent=recent)


@router.post("")
def classify_files(
    caller: Predictor,
    request: Request,
    database: Db,
    settings: Config,
    *,
    model: Annotated[
        str, Form(pattern=r"^[^/]+(/[0-9]{1,9})?$", description="NAME for the active version, or NAME/N.")
    ],
    file: list[UploadFile],
    options: Options,
) -> Response:
    name, _, number = model.partition("/")
    with database.read() as connection:
        served = get_served(connection, name, int(number) if number else None)
    with saved(file) as paths:
        reading = read_files(paths, served, settings, options)
    profiles = align(reading, served, settings)
    with database.write() as connection:
        results = classify(connection, served, profiles, by=caller.account)
        upload = uploads.add_upload(connection, [path.name for path in paths], reading, results)
    return redirect(request, f"/classify/{upload.id}")


@router.get("/{upload_id}")
def show_upload(_: ResultReader, request: Request, database: Db, upload_id: str) -> Response:
    with database.read() as connection:
        upload, results = uploads.get_upload(connection, upload_id)
        standings = standings_of(connection, results)
    outcomes = Counter(result.outcome for result in results)
    return page(request, "upload.html", upload=upload, results=results, standings=standings, outcomes=outcomes)
