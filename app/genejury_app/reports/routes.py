from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response

from genejury_app.accounts.access import AnyRole, ResultReader
from genejury_app.accounts.roles import COHORT_READERS
from genejury_app.registry.parameters import Name, Number
from genejury_app.reports.documents import Format, Report, write_document
from genejury_app.reports.stored import load_dossier, load_sample_report
from genejury_app.web.routing import Db, api_router

router = api_router("/v1", tag="Reports")

SELF_CONTAINED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
"""The content security policy of a document or a figure."""

_MEDIA_TYPES: dict[Format, str] = {"pdf": "application/pdf", "html": "text/html"}
_DOCUMENT: dict[int | str, dict[str, Any]] = {200: {"content": {media: {} for media in _MEDIA_TYPES.values()}}}


async def _wanted(
    request: Request,
    file_format: Annotated[Format | None, Query(alias="format", description="Left out, `Accept` decides.")] = None,
) -> Format:
    return file_format or ("pdf" if _MEDIA_TYPES["pdf"] in request.headers.get("accept", "") else "html")


Wanted = Annotated[Format, Depends(_wanted)]


@router.get("/predictions/{prediction_id}/report", response_class=Response, responses=_DOCUMENT)
def get_sample_report(_: ResultReader, database: Db, prediction_id: str, file_format: Wanted) -> Response:
    """One page on the result, its evidence and whether it is signed out."""
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id)
    return _respond(report, file_format)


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
