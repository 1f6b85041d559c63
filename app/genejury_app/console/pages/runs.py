"""Runs, and the controls that show whether they worked."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response

from genejury_app.audit import service as audit
from genejury_app.cases import controls, runs
from genejury_app.cases.access import owner_of
from genejury_app.cases.catalogue import get_result_codes
from genejury_app.cases.search import rows_of
from genejury_app.console.access import Approver, CaseReader, ResultReader, Submitter
from genejury_app.console.forms import Remark, Seen, Statement, Text, model_choices
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.predictions.runs import Source
from genejury_app.predictions.service import get_predictions
from genejury_app.reports.routes import get_run_reports
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Db, Paged

router = console_router("/runs")

_CHARTED_RESULTS = 100


@router.get("")
def show_runs(
    caller: ResultReader,
    request: Request,
    database: Db,
    paging: Paged,
    *,
    search: Annotated[str, Query(max_length=255)] = "",
    source: Source | Literal[""] = "",
) -> Response:
    with database.read() as connection:
        found = runs.list_runs(connection, paging, search=search.strip(), source=source or None, owner=owner_of(caller))
    return page(request, "runs.html", found=found, search=search, source=source)


@router.get("/controls")
def show_controls(_: CaseReader, request: Request, database: Db) -> Response:
    with database.read() as connection:
        defined = sorted(controls.find_controls(connection), key=lambda control: control.retired_at is not None)
        charts = [(each, controls.results_of_control(connection, each.id, limit=_CHARTED_RESULTS)) for each in defined]
        classes = {model: list(get_result_codes(connection, model).classes) for model, _ in model_choices(connection)}
    return page(request, "run_controls.html", charts=charts, classes=classes)


@router.post("/controls")
def add_control(caller: Approver, request: Request, database: Db, *, sample: Text, expected: Text) -> Response:
    """`expected` is MODEL/OUTCOME/CLASS, with no class for an outcome that has none."""
    fields = dict(zip(("model", "expected_outcome", "expected_call"), expected.split("/", 2), strict=False))
    new = validated(controls.NewControl, {**fields, "sample": sample.strip()})
    with database.write() as connection:
        controls.add_control(connection, new, by=caller.account)
    return redirect(request, "/runs/controls", "The control is added.")


@router.post("/controls/{control_id}/retire")
def retire_control(
    caller: Approver, request: Request, database: Db, control_id: str, reason: Remark = None
) -> Response:
    with database.write() as connection:
        controls.retire_control(connection, control_id, by=caller.account, reason=reason)
    return redirect(request, "/runs/controls", "The control is retired.")


@router.get("/{run_id}")
def show_run(caller: ResultReader, request: Request, database: Db, run_id: str) -> Response:
    owner = owner_of(caller)
    with database.read() as connection:
        run = runs.describe_run(connection, run_id, owner=owner)
        rows = rows_of(
            connection, get_predictions(connection, runs.results_in(connection, run_id, owner=owner)), owner=owner
        )
    audit.record_results_read(database, "results.listed", [row.result.id for row in rows], by=caller.account)
    return page(request, "run.html", run=run, rows=rows)


@router.get("/{run_id}/reports")
def download_reports(caller: ResultReader, database: Db, run_id: str, *, signed_only: bool = False) -> Response:
    return get_run_reports(caller, database, run_id, signed_only=signed_only)


@router.post("/{run_id}/accept-controls")
def accept_failed_controls(
    caller: Approver, request: Request, database: Db, run_id: str, *, reason: Statement, replaces: Seen
) -> Response:
    with database.write() as connection:
        controls.accept_failed_controls(connection, run_id, reason=reason, replaces=replaces, by=caller.account)
    return redirect(request, f"/runs/{run_id}", "The run's results can now be signed out.")


@router.post("/{run_id}/dismiss")
def dismiss_run(
    caller: Submitter, request: Request, database: Db, run_id: str, *, reason: Statement, replaces: Seen
) -> Response:
    with database.write() as connection:
        runs.dismiss_run(
            connection, run_id, reason=reason, replaces=replaces, by=caller.account, owner=owner_of(caller)
        )
    return redirect(request, f"/runs/{run_id}", "The run's unsigned results are dismissed.")
