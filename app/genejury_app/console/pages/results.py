"""Stored results: the list, one result with its evidence and its case, and the decisions about it."""

from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated

from fastapi import Depends, Request, Response

from genejury_app.accounts.roles import COHORT_READERS, Role
from genejury_app.audit import service as audit
from genejury_app.cases import decisions, matching
from genejury_app.cases.access import admit_reader, owner_of
from genejury_app.cases.case import open_case
from genejury_app.cases.catalogue import get_result_codes
from genejury_app.cases.search import Filters, download_results, rows_of, search_results
from genejury_app.cases.standing import standing
from genejury_app.cases.worklist import next_to_sign
from genejury_app.console.access import Approver, CohortReader, ResultReader, Submitter
from genejury_app.console.forms import Remark, Seen, Statement, Ticked, model_choices
from genejury_app.console.rendering import figure, page, redirect
from genejury_app.console.routing import console_router
from genejury_app.lims.outbox import deliveries_of
from genejury_app.reports.routes import Wanted, get_sample_report
from genejury_app.reports.standing import STATUSES
from genejury_app.reports.stored import find_projection, load_sample_report
from genejury_app.reports.wording import OUTCOMES
from genejury_app.runtime.revisions import UNCHECKED
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Db, Paged

router = console_router()


async def _filters(request: Request) -> Filters:
    """A form sends its empty fields too. Its days are in the server's time zone, like the times that pages show."""
    fields = {name: text.strip() for name, text in request.query_params.items() if text.strip()}
    with suppress(KeyError, ValueError):  # A day that is searched for as pages write it.
        day = datetime.strptime(fields["search"], "%d %b %Y").astimezone().date().isoformat()
        fields |= {"search": "", "since": day, "until": day}
    for name, moment in {"since": time.min, "until": time.max}.items():
        with suppress(KeyError, ValueError, OverflowError):
            fields[name] = datetime.combine(date.fromisoformat(fields[name]), moment).astimezone().isoformat()
    return validated(Filters, fields)


_Filtered = Annotated[Filters, Depends(_filters)]


@router.get("/results")
def show_results(caller: ResultReader, request: Request, database: Db, paging: Paged, filters: _Filtered) -> Response:
    with database.read() as connection:
        found = search_results(connection, filters, paging, owner=owner_of(caller))
        rows, models = rows_of(connection, found.items, owner=owner_of(caller)), model_choices(connection)
        classes = sorted({name for model, _ in models for name in get_result_codes(connection, model).classes})
    audit.record_results_read(database, "results.listed", [each.id for each in found.items], by=caller.account)
    choices = {
        "models": models,
        "calls": [(name, name) for name in classes],
        "outcomes": [(code, words.name) for code, words in OUTCOMES.items()],
        "statuses": [(code, title) for code, (title, _) in STATUSES.items()],
    }
    return page(request, "results.html", status=200, found=found, rows=rows, filtered=filters != Filters(), **choices)


@router.get("/results.csv")
def export_results(caller: ResultReader, database: Db, filters: _Filtered) -> Response:
    return download_results(database, filters, caller)


@router.get("/results/{prediction_id}")
def show_result(caller: ResultReader, request: Request, database: Db, prediction_id: str) -> Response:
    admit_reader(database, caller, prediction_id)
    owner = owner_of(caller)
    with database.read() as connection:
        report, case = load_sample_report(connection, prediction_id, owner=owner), open_case(connection, prediction_id)
        shown = standing(connection, case, owner=owner)
        content = {
            "case": shown,
            "deliveries": deliveries_of(connection, [release.id for release in shown.history]),
            "held": case.has_failed_control,
            "run_name": rows_of(connection, [case.prediction], owner=owner)[0].run_name,
            "next_id": next_to_sign(connection, after=prediction_id) if caller.may(Role.APPROVE) else None,
            "projected": caller.may(*COHORT_READERS) and find_projection(connection, report) is not None,
        }
    return page(request, "result.html", status=200, report=report, **content)


@router.get("/results/{prediction_id}/figures/evidence")
def draw_evidence(caller: ResultReader, database: Db, prediction_id: str) -> Response:
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id, owner=owner_of(caller))
    return figure(report.figures(), "evidence")


@router.get("/results/{prediction_id}/figures/pca")
def draw_among_the_cohort(caller: ResultReader, _: CohortReader, database: Db, prediction_id: str) -> Response:
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id, owner=owner_of(caller))
        projection = find_projection(connection, report)
    return figure(report.figures(projection), "pca")


@router.get("/results/{prediction_id}/report")
def download_sample_report(caller: ResultReader, database: Db, prediction_id: str, file_format: Wanted) -> Response:
    return get_sample_report(caller, database, prediction_id, file_format)


@router.post("/results/{prediction_id}/sign-out")
def sign_out(
    caller: Approver,
    request: Request,
    database: Db,
    prediction_id: str,
    *,
    comment: Remark = None,
    acknowledge: Ticked = False,
    replaces: Seen = UNCHECKED,
) -> Response:
    with database.write() as connection:
        decisions.sign_out(
            connection, prediction_id, comment=comment, acknowledge=acknowledge, replaces=replaces, by=caller.account
        )
    return redirect(request, f"/results/{prediction_id}", "The result is signed out.")


@router.post("/results/{prediction_id}/correct")
def correct(
    caller: Approver,
    request: Request,
    database: Db,
    prediction_id: str,
    *,
    reason: Statement,
    comment: Remark = None,
    acknowledge: Ticked = False,
    replaces: Seen = UNCHECKED,
) -> Response:
    with database.write() as connection:
        decisions.correct(
            connection,
            prediction_id,
            comment=comment,
            reason=reason,
            acknowledge=acknowledge,
            replaces=replaces,
            by=caller.account,
        )
    return redirect(request, f"/results/{prediction_id}", "The correction is issued.")


@router.post("/results/{prediction_id}/withdraw")
def withdraw(
    caller: Approver,
    request: Request,
    database: Db,
    prediction_id: str,
    *,
    reason: Statement,
    replaces: Seen = UNCHECKED,
) -> Response:
    with database.write() as connection:
        decisions.withdraw(connection, prediction_id, reason=reason, replaces=replaces, by=caller.account)
    return redirect(request, f"/results/{prediction_id}", "The result is withdrawn.")


@router.post("/results/{prediction_id}/choose")
def choose(
    caller: Approver, request: Request, database: Db, prediction_id: str, *, reason: Statement, replaces: Seen
) -> Response:
    with database.write() as connection:
        decisions.choose(connection, prediction_id, reason=reason, replaces=replaces, by=caller.account)
    return redirect(request, f"/results/{prediction_id}", "This result is kept, and those that differ are dismissed.")


@router.post("/results/{prediction_id}/dismiss")
def dismiss(
    caller: Submitter, request: Request, database: Db, prediction_id: str, *, reason: Statement, replaces: Seen
) -> Response:
    by, owner = caller.account, owner_of(caller)
    with database.write() as connection:
        decisions.dismiss(connection, prediction_id, reason=reason, replaces=replaces, by=by, owner=owner)
    return redirect(request, f"/results/{prediction_id}", "The result is dismissed.")


@router.post("/results/{prediction_id}/reclassify")
def reclassify(caller: Submitter, request: Request, prediction_id: str, replaces: Seen) -> Response:
    context = request.app.state.context
    new = matching.reclassify(context, prediction_id, replaces=replaces, by=caller.account, owner=owner_of(caller))
    return redirect(request, f"/results/{new.id}", f"This is the result of version {new.model.version}.")
