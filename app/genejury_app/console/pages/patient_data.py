"""Erasing a specimen or a patient, and setting how long data is kept."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from genejury_app.compliance import erasure, retention
from genejury_app.console.access import Admin
from genejury_app.console.forms import OptionalText, Remark, Seen, Statement, Text
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.web.bodies import validated
from genejury_app.web.routing import AppContext, Db

router = console_router("/admin/patient-data")

Kind = Annotated[Literal["accession", "patient_id"], Form()]


@router.get("")
def show_patient_data(_: Admin, request: Request, database: Db) -> Response:
    with database.read() as connection:
        return page(request, "patient_data.html", retention=retention.get_retention(connection))


@router.post("/retention")
def set_retention(
    caller: Admin,
    request: Request,
    database: Db,
    *,
    replaces: Seen,
    inputs_days: OptionalText = None,
    identifiers_days: OptionalText = None,
    reason: Remark = None,
) -> Response:
    periods = {"inputs_days": inputs_days, "identifiers_days": identifiers_days}
    change = validated(retention.RetentionChange, {**periods, "replaces": replaces, "reason": reason})
    with database.write() as connection:
        retention.set_retention(connection, change, by=caller.account)
    return redirect(request, "/admin/patient-data", "The periods are saved.")


@router.post("/preview")
def preview_erasure(
    _: Admin, request: Request, context: AppContext, *, kind: Kind, identifier: Text, issuer: OptionalText = None
) -> Response:
    """It changes nothing. It is a POST to keep the identifier out of the browser's history and a proxy's log."""
    asked = {"kind": kind, "identifier": identifier, "issuer": issuer or ""}
    target = validated(erasure.ErasureTarget, {kind: identifier, "patient_issuer": issuer})
    return page(request, "erasure.html", erasure=erasure.preview_erasure(context, target), asked=asked)


@router.post("/erase")
def erase(
    caller: Admin,
    request: Request,
    context: AppContext,
    *,
    kind: Kind,
    identifier: Text,
    replaces: Seen,
    reason: Statement,
    issuer: OptionalText = None,
) -> Response:
    asked = {kind: identifier, "patient_issuer": issuer, "reason": reason, "replaces": replaces}
    if not erasure.erase(context, validated(erasure.ErasureRequest, asked), by=caller.account).compacted:
        notice = (
            "It is erased, but the database's files could not be rewritten. Have the server's operator compact them."
        )
        return redirect(request, "/admin/patient-data", notice)
    return redirect(request, "/admin/patient-data", "It is erased.")
