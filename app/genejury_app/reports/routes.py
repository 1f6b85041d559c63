from typing import Annotated, Any, get_args
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from genejury_app.accounts.access import AnyRole
from genejury_app.accounts.roles import COHORT_READERS
from genejury_app.audit import service as audit
from genejury_app.cases.access import ResultReader, owner_of
from genejury_app.cases.runs import get_run, results_in
from genejury_app.cases.schemas import SIGNED, VOID, ResultStatus
from genejury_app.registry.parameters import Name, Number
from genejury_app.reports.documents import Format, Report, write_archive, write_document
from genejury_app.reports.sample import SampleReport
from genejury_app.reports.stored import load_dossier, load_sample_report
from genejury_app.web.routing import Db, api_router

router = api_router("/v1", tag="Reports")

SELF_CONTAINED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
"""The content security policy of a document or a figure."""

_MEDIA_TYPES: dict[Format, str] = {"pdf": "application/pdf", "html": "text/html"}
_DOCUMENT: dict[int | str, dict[str, Any]] = {200: {"content": {media: {} for media in _MEDIA_TYPES.values()}}}
_ARCHIVE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/zip": {}}}}


async def _wanted(
    request: Request,
    file_format: Annotated[Format | None, Query(alias="format", description="Left out, `Accept` decides.")] = None,
) -> Format:
    return file_format or ("pdf" if _MEDIA_TYPES["pdf"] in request.headers.get("accept", "") else "html")


Wanted = Annotated[Format, Depends(_wanted)]


@router.get("/predictions/{prediction_id}/report", response_class=Response, responses=_DOCUMENT)
def get_sample_report(caller: ResultReader, database: Db, prediction_id: str, file_format: Wanted) -> Response:
    """One page on the result, its evidence and whether it is signed out."""
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id, owner=owner_of(caller))
    audit.record_read(database, "report.read", f"predictions/{prediction_id}", by=caller.account)
    return _respond(report, file_format)


@router.get("/runs/{run_id}/reports", response_class=StreamingResponse, responses=_ARCHIVE)
def get_run_reports(caller: ResultReader, database: Db, run_id: str, *, signed_only: bool = False) -> Response:
    """A ZIP file with a PDF report on each of the run's results that still stands, or on each that is signed."""
    owner = owner_of(caller)
    statuses = SIGNED if signed_only else [status for status in get_args(ResultStatus) if status not in VOID]
    with database.read() as connection:
        run = get_run(connection, run_id, owner=owner)
        prediction_ids = results_in(connection, run.id, *statuses, owner=owner)
    audit.record_results_read(database, "results.exported", prediction_ids, by=caller.account)

    def load(prediction_id: str) -> SampleReport:
        with database.read() as connection:
            return load_sample_report(connection, prediction_id, owner=owner)

    name = f"reports-{run.created_at:%Y-%m-%d}-{run.id[-8:]}.zip"
    headers = {"Content-Disposition": f"attachment; filename={name}", "Cache-Control": "no-store"}
    return StreamingResponse(write_archive(map(load, prediction_ids)), headers=headers, media_type="application/zip")


@router.get("/models/{name}/versions/{number}/report", response_class=Response, responses=_DOCUMENT)
def get_dossier(caller: AnyRole, database: Db, name: Name, number: Number, file_format: Wanted) -> Response:
    """The validation dossier. The parts that name training samples need the role read, train or approve."""
    with database.read() as connection:
        report = load_dossier(connection, name, number, reads_cohorts=caller.may(*COHORT_READERS))
    return _respond(report, file_format)


def _respond(report: Report, file_format: Format) -> Response:
    disposition = "attachment" if file_format == "pdf" else "inline"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(report.file_stem)}.{file_format}",
        "Content-Security-Policy": SELF_CONTAINED,
        "Cache-Control": "no-store",
    }
    return Response(write_document(report, file_format), headers=headers, media_type=_MEDIA_TYPES[file_format])
