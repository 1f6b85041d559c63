"""From dropped files to a run of results."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError, listed
from genejury_app.cases.access import owner_of
from genejury_app.cases.runs import list_runs
from genejury_app.console.access import Predictor
from genejury_app.console.forms import OptionalText, Options
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.predictions.inputs import align_all, read_files
from genejury_app.predictions.runs import Run, RunNaming
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import judge, store
from genejury_app.registry.service import find_versions, get_served, get_version
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ConflictError
from genejury_app.web.bodies import named_files, size_of, validated
from genejury_app.web.routing import AppContext, Db

router = console_router("/classify")

_RECENT_UPLOADS = Paging(limit=8)
_MOST_COLUMNS_OF_A_SAMPLE_SHEET = 20


@router.get("")
def show_classify(caller: Predictor, request: Request, database: Db, model: str | None = None) -> Response:
    with database.read() as connection:
        usable = find_versions(connection, versions.c.state != "retired")
        recent = list_runs(connection, _RECENT_UPLOADS, source="upload", owner=owner_of(caller)).items
    return page(request, "classify.html", versions=usable, chosen=model, recent=recent)


@router.post("")
def classify_files(
    caller: Predictor,
    request: Request,
    context: AppContext,
    *,
    model: Annotated[
        str, Form(pattern=r"^[^/]+(/[0-9]{1,9})?$", description="NAME for the active version, or NAME/N.")
    ],
    file: list[UploadFile],
    options: Options,
    run: OptionalText = None,
) -> Response:
    run_name = validated(RunNaming, {"run": run}).run
    name, _, number = model.partition("/")
    settings = context.settings
    with context.database.read() as connection:
        served = get_served(connection, name, int(number) if number else None)

    def read(max_values: int) -> tuple[Reading, Profiles]:
        reading = read_files(named_files(file), served, settings, options, max_values)
        return reading, align_all([reading], served, settings, max_values)[0]

    with context.memory.reading(read, file_bytes=size_of(file), max_values=settings.max_values) as (reading, profiles):
        new_run = Run.of_readings([reading], by=caller.account, name=run_name, source="upload")
        judged = judge(served, profiles, by=caller.account, runs=[new_run] * len(profiles.samples))
        _refuse_the_wrong_file([each.prediction for each in judged], reading)
        with context.database.write() as connection:
            # Reading a large file takes long enough for the version to be replaced meanwhile.
            if get_version(connection, name, served.version.version).state != served.version.state:
                raise ConflictError(
                    f"{served.version} changed its state while the files were read. Nothing was stored."
                )
            store(connection, judged)
    return redirect(request, f"/runs/{new_run.id}")


def _refuse_the_wrong_file(results: Sequence[Prediction], reading: Reading) -> None:
    """Where no sample can be judged, the file or the choice of model is at fault, and no patient has a result."""
    if any(result.outcome != "qc_failed" for result in results):
        return
    [(commonest, _)] = Counter(result.reasons[0].code for result in results).most_common(1)
    example = next(result for result in results if result.reasons[0].code == commonest)
    causes = [example.reasons[0].message, *example.input.notes]
    if not example.input.genes_matched and len(reading.genes) <= _MOST_COLUMNS_OF_A_SAMPLE_SHEET:
        causes = [f"It may be a sample sheet. All that it has in the place of genes is {listed(reading.genes)}."]
    raise InputError(f"No sample in the upload can be judged, so nothing was stored. {' '.join(causes)}")
