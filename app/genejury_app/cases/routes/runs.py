"""Runs and their controls."""

from typing import Annotated

from fastapi import Query

from genejury_app.accounts.access import Approver
from genejury_app.audit.parameters import OptionalReason
from genejury_app.cases import controls, runs
from genejury_app.cases.access import CaseReader, ResultReader, Submitter, owner_of
from genejury_app.cases.controls import Control, ControlResult, NewControl
from genejury_app.cases.runs import RunDetail, RunSummary
from genejury_app.cases.schemas import ExplainedChange
from genejury_app.db.paging import Page
from genejury_app.predictions.runs import Source
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Runs and controls")


@router.get("/runs")
def list_runs(
    caller: ResultReader,
    database: Db,
    paging: Paged,
    search: Annotated[str | None, Query(max_length=255, description="Part of a name, in any case.")] = None,
    source: Source | None = None,
) -> Page[RunSummary]:
    """Newest first. A run's results are at /v1/predictions?run=ID, and as a table at /v1/predictions.csv?run=ID."""
    with database.read() as connection:
        return runs.list_runs(connection, paging, search=search, source=source, owner=owner_of(caller))


@router.get("/runs/{run_id}")
def get_run(caller: ResultReader, database: Db, run_id: str) -> RunDetail:
    with database.read() as connection:
        return runs.describe_run(connection, run_id, owner=owner_of(caller))


@router.post("/runs/{run_id}/accept-controls")
def accept_failed_controls(caller: Approver, database: Db, run_id: str, body: ExplainedChange) -> RunSummary:
    """Let the run's results be signed out although a control failed."""
    with database.write() as connection:
        controls.accept_failed_controls(connection, run_id, **dict(body), by=caller.account)
        return runs.get_run(connection, run_id)


@router.post("/runs/{run_id}/dismiss")
def dismiss_run(caller: Submitter, database: Db, run_id: str, body: ExplainedChange) -> RunSummary:
    """Dismiss all of the run's results that wait for a signature."""
    with database.write() as connection:
        return runs.dismiss_run(connection, run_id, **dict(body), by=caller.account, owner=owner_of(caller))


@router.post("/controls", status_code=201)
def add_control(caller: Approver, database: Db, attempt: Idempotent, new: NewControl) -> Control:
    """Say which sample ID is a control, and what it should give. Every run that holds it is then checked."""
    with database.write() as connection:
        return once(connection, attempt, Control, lambda: controls.add_control(connection, new, by=caller.account))


@router.get("/controls")
def list_controls(_: ResultReader, database: Db) -> Page[Control]:
    with database.read() as connection:
        return Page(items=controls.find_controls(connection), next_cursor=None)


@router.get("/controls/{control_id}/results")
def list_control_results(
    _: CaseReader, database: Db, control_id: str, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Page[ControlResult]:
    """Its latest results, oldest first."""
    with database.read() as connection:
        return Page(items=controls.results_of_control(connection, control_id, limit=limit), next_cursor=None)


@router.post("/controls/{control_id}/retire")
def retire_control(caller: Approver, database: Db, control_id: str, why: OptionalReason) -> Control:
    """Stop treating new samples as this control."""
    with database.write() as connection:
        return controls.retire_control(connection, control_id, by=caller.account, reason=why.reason)
