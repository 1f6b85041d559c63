"""Stored results in the formats of a LIMS, for one that fetches them."""

from typing import Annotated, Any, Literal

from fastapi import Query, Response

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.access import ResultReader, admit_reader, owner_of
from genejury_app.cases.releases import poll
from genejury_app.cases.schemas import TEST_CODE
from genejury_app.cases.standing import as_release
from genejury_app.lims.formats.fhir import write_fhir
from genejury_app.lims.formats.files import write_csv, write_senaite
from genejury_app.lims.formats.findings import marked_if_superseded
from genejury_app.lims.formats.oru import write_oru
from genejury_app.web.routing import Config, Db, Paged, api_router

router = api_router("/v1", tag="Sign-out and results")

_HL7, _FHIR, _CSV = "x-application/hl7-v2+er7; charset=utf-8", "application/fhir+json", "text/csv"


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/predictions/{prediction_id}/hl7", **_gives(_HL7))
def get_prediction_as_hl7(caller: ResultReader, database: Db, settings: Config, prediction_id: str) -> Response:
    """Any stored result as an ORU^R01, with its status and any research use marked."""
    admit_reader(database, caller, prediction_id)
    with database.read() as connection:
        release = marked_if_superseded(as_release(connection, prediction_id, owner=owner_of(caller)))
    return Response(write_oru(release, processing_id=settings.hl7_processing_id), media_type=_HL7)


@router.get("/predictions/{prediction_id}/fhir", **_gives(_FHIR))
def get_prediction_as_fhir(caller: ResultReader, database: Db, prediction_id: str) -> Response:
    """Any stored result as a FHIR R4 Bundle, with its status and any research use marked."""
    admit_reader(database, caller, prediction_id)
    with database.read() as connection:
        release = marked_if_superseded(as_release(connection, prediction_id, owner=owner_of(caller)))
    return Response(write_fhir(release), media_type=_FHIR)


@router.get("/releases.csv", **_gives(_CSV))
def poll_releases_as_csv(
    caller: ResultReader,
    database: Db,
    paging: Paged,
    *,
    layout: Literal["plain", "senaite"] = "plain",
    preliminary: bool = False,
    test_code: Annotated[str | None, Query(pattern=TEST_CODE)] = None,
) -> Response:
    """Like /v1/releases. The cursor comes in the header `Next-Cursor`."""
    with database.read() as connection:
        feed = poll(connection, paging, preliminary=preliminary, test_code=test_code, owner=owner_of(caller))
    if layout == "plain":
        table = write_csv(feed.releases)
    elif preliminary or not test_code:
        raise InputError(
            "SENAITE's layout holds the signed results of one test. Give `test_code`, and no `preliminary`."
        )
    else:
        table = write_senaite(feed.releases, test_code)
    audit.record_results_read(
        database, "results.exported", [each.prediction for each in feed.releases], by=caller.account
    )
    return Response(table, headers={"Next-Cursor": feed.cursor}, media_type=_CSV)
