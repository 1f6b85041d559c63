from typing import Annotated
from urllib.parse import quote

from fastapi import Form, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from genejury.io.options import ReadOptions
from genejury_app.accounts.access import CohortReader, Trainer
from genejury_app.audit import service as audit
from genejury_app.audit.schemas import Reason
from genejury_app.cohorts import service, upload
from genejury_app.cohorts.contents import Source
from genejury_app.cohorts.schemas import Cohort, CohortDetail
from genejury_app.cohorts.service import read_file
from genejury_app.db.paging import Page
from genejury_app.runtime.errors import NotFoundError
from genejury_app.web.bodies import saved, saved_samples
from genejury_app.web.idempotency import Idempotent
from genejury_app.web.routing import AppContext, Db, Paged, api_router

router = api_router("/v1/cohorts", tag="Cohorts")


class CohortForm(ReadOptions):
    file: list[UploadFile] = Field(min_length=1, description="The expression data: one file, or several to pool.")
    labels: list[UploadFile] = Field(
        [], max_length=1, description="A table of `sample`, `label` and maybe `patient`; or CLS. References need none."
    )
    name: str | None = Field(None, description="Left out, it is the first file's name.")
    label_column: str | None = Field(None, description="The labels table's column of classes, if that is not plain.")
    batch: str | None = Field(None, description="The labels table's batch column.")
    drop_unlabelled: bool = Field(default=False, description="Leave out the samples whose label is missing.")
    keep_unlabelled: bool = Field(default=False, description="Keep them, as references for an adaptation.")
    reason: Reason = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, object]) -> dict[str, object]:
        """A form sends its empty fields too."""
        return {name: value for name, value in fields.items() if value not in ("", [""])}


@router.post("", status_code=201)
def upload_cohort(
    caller: Trainer,
    context: AppContext,
    attempt: Idempotent,
    form: Annotated[CohortForm, Form(media_type="multipart/form-data")],
) -> CohortDetail:
    """Read, check and store a cohort. The reply says what the checks found."""
    options = ReadOptions.of(**form.model_dump(include=set(ReadOptions.model_fields)))
    with saved_samples(form.file) as (files, notes), saved(form.labels) as labels:
        source = Source(
            files=files,
            notes=notes,
            labels=next(iter(labels), None),
            options=options,
            label_column=form.label_column,
            batch=form.batch,
            drop_unlabelled=form.drop_unlabelled,
            keep_unlabelled=form.keep_unlabelled,
        )
        return upload.upload_cohort(
            context, source, name=form.name, by=caller.account, reason=form.reason, attempt=attempt
        )


@router.get("")
def list_cohorts(_: CohortReader, database: Db, paging: Paged, digest: str | None = None) -> Page[Cohort]:
    with database.read() as connection:
        return service.list_cohorts(connection, paging, digest=digest)


@router.get("/{cohort_id}")
def get_cohort(_: CohortReader, database: Db, cohort_id: str) -> CohortDetail:
    with database.read() as connection:
        return service.get_cohort(connection, cohort_id)


@router.get(
    "/{cohort_id}/files/{number}",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_cohort_file(caller: Trainer, database: Db, cohort_id: str, number: int) -> StreamingResponse:
    """One of the cohort's `files`, counted from 1, as it was uploaded."""
    with database.read() as connection:
        cohort = service.get_cohort(connection, cohort_id)
    if not 1 <= number <= len(cohort.files):
        raise NotFoundError(f"The {cohort} has the files 1 to {len(cohort.files)}.")
    audit.record_read(database, "cohort.read", cohort.subject, by=caller.account, file=number)
    file = cohort.files[number - 1]
    headers = {
        "Content-Length": str(file.size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
    }
    return StreamingResponse(read_file(database, cohort, number - 1), 200, headers, "application/octet-stream")
