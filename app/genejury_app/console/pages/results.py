"""Stored results: the list, one result with its evidence, and its sign-out."""

from typing import Literal

from fastapi import Request, Response

from genejury.results import Outcome
from genejury_app.accounts.roles import COHORT_READERS
from genejury_app.cases.releases import cases, signout
from genejury_app.console.access import Approver, CohortReader, ResultReader
from genejury_app.console.forms import Remark, Statement
from genejury_app.console.rendering import figure, page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Paging
from genejury_app.predictions.service import list_predictions
from genejury_app.registry.service import list_models
from genejury_app.reports.routes import Wanted, get_sample_report
from genejury_app.reports.stored import find_projection, load_sample_report, standings_of
from genejury_app.reports.wording import OUTCOMES
from genejury_app.web.routing import Db, Paged

router = console_router("/results")

_MODELS_OFFERED = Paging(limit=500)


@router.get("")
def show_results(
    _: ResultReader,
    request: Request,
    database: Db,
    paging: Paged,
    *,
    sample: str = "",
    model: str = "",
    outcome: Outcome | Literal[""] = "",
) -> Response:
    with database.read() as connection:
        found = list_predictions(
            connection, paging, sample=sample.strip() or None, model=model or None, outcome=outcome or None
        )
        standings = standings_of(connection, found.items)
        models = [(each.name, each.name) for each in list_models(connection, _MODELS_OFFERED).items]
    wanted = {"sample": sample, "model": model, "outcome": outcome}
    outcomes = [(code, words.name) for code, words in OUTCOMES.items()]
    return page(
        request, "results.html", found=found, standings=standings, models=models, outcomes=outcomes, wanted=wanted
    )


@router.get("/{prediction_id}")
def show_result(caller: ResultReader, request: Request, database: Db, prediction_id: str) -> Response:
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id)
        signing = cases.standing(connection, prediction_id)
        projected = caller.may(*COHORT_READERS) and find_projection(connection, report) is not None
    return page(request, "result.html", report=report, signing=signing, projected=projected)


@router.get("/{prediction_id}/figures/markers")
def draw_markers(_: ResultReader, database: Db, prediction_id: str) -> Response:
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id)
    return figure(report.figures(), "markers")


@router.get("/{prediction_id}/figures/pca")
def draw_among_the_cohort(_: ResultReader, __: CohortReader, database: Db, prediction_id: str) -> Response:
    with database.read() as connection:
        report = load_sample_report(connection, prediction_id)
        projection = find_projection(connection, report)
    return figure(report.figures(projection), "pca")


@router.get("/{prediction_id}/report")
def download_sample_report(caller: ResultReader, database: Db, prediction_id: str, file_format: Wanted) -> Response:
    return get_sample_report(caller, database, prediction_id, file_format)


@router.post("/{prediction_id}/sign-out")
def sign_out(caller: Approver, request: Request, database: Db, prediction_id: str, comment: Remark = None) -> Response:
    with database.write() as connection:
        signout.sign_out(connection, prediction_id, comment=comment, by=caller.account)
    return redirect(request, f"/results/{prediction_id}", "The result is signed out.")


@router.post("/{prediction_id}/correct")
def correct(
    caller: Approver, request: Request, database: Db, prediction_id: str, *, reason: Statement, comment: Remark = None
) -> Response:
    with database.write() as connection:
        signout.correct(connection, prediction_id, comment=comment, reason=reason, by=caller.account)
    return redirect(request, f"/results/{prediction_id}", "The correction is issued.")


@router.post("/{prediction_id}/withdraw")
def withdraw(caller: Approver, request: Request, database: Db, prediction_id: str, reason: Statement) -> Response:
    with database.write() as connection:
        signout.withdraw(connection, prediction_id, reason=reason, by=caller.account)
    return redirect(request, f"/results/{prediction_id}", "The result is withdrawn.")
