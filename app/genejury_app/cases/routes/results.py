"""Stored results: finding them, deciding about them, and what has been released."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Body, Depends, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from genejury_app.accounts.access import Approver
from genejury_app.audit import service as audit
from genejury_app.cases import decisions, matching, releases, search, worklist
from genejury_app.cases.access import ResultReader, Submitter, admit_reader, owner_of
from genejury_app.cases.case import open_case
from genejury_app.cases.schemas import (
    Correction,
    Dismissal,
    Feed,
    Reclassification,
    Release,
    ResultToSign,
    SignOut,
    Standing,
    Withdrawal,
)
from genejury_app.cases.standing import standing
from genejury_app.db.database import Database
from genejury_app.db.paging import Page
from genejury_app.predictions import review, service
from genejury_app.predictions.schemas import Prediction, Replay
from genejury_app.web.idempotency import Attempt, Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Predictions")
sign_out_router = api_router("/v1", tag="Sign-out and results")

Filtered = Annotated[search.Filters, Depends()]
_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


@router.get("/predictions")
def list_predictions(caller: ResultReader, database: Db, paging: Paged, filters: Filtered) -> search.Found:
    """Stored results, newest first."""
    with database.read() as connection:
        found = search.search_results(connection, filters, paging, owner=owner_of(caller))
    audit.record_results_read(database, "results.listed", [each.id for each in found.items], by=caller.account)
    return found


@router.get("/predictions.csv", response_class=StreamingResponse, responses=_CSV)
def export_predictions(caller: ResultReader, database: Db, filters: Filtered) -> StreamingResponse:
    """All the results that match, as a table with one row for each."""
    return search.download_results(database, filters, caller)


@router.get("/predictions/{prediction_id}")
def get_prediction(caller: ResultReader, database: Db, prediction_id: str) -> Prediction:
    admit_reader(database, caller, prediction_id)
    with database.read() as connection:
        return service.get_prediction(connection, prediction_id)


@router.get("/predictions/{prediction_id}/replay")
def replay_prediction(caller: ResultReader, database: Db, prediction_id: str) -> Replay:
    """Judge the stored input again with the stored bundle, and compare. Nothing is stored."""
    admit_reader(database, caller, prediction_id)
    with database.read() as connection:
        return review.replay(connection, prediction_id)


@sign_out_router.get("/predictions/{prediction_id}/standing")
def get_standing(caller: ResultReader, database: Db, prediction_id: str) -> Standing:
    """The result's case: its order, its other results, what the LIMS has been told, and what can be done next."""
    admit_reader(database, caller, prediction_id)
    with database.read() as connection:
        return standing(connection, open_case(connection, prediction_id), owner=owner_of(caller))


def _release(database: Database, attempt: Attempt | None, act: Callable[..., Release], body: BaseModel) -> Release:
    with database.write() as connection:
        return once(connection, attempt, Release, lambda: act(connection, **dict(body)))


@sign_out_router.post("/predictions/{prediction_id}/sign-out")
def sign_out_result(
    caller: Approver,
    database: Db,
    attempt: Idempotent,
    prediction_id: str,
    body: Annotated[SignOut, Body(default_factory=SignOut)],
) -> Release:
    """Make a clinical result final, and send it to the LIMS. With no order, its sample ID is the accession."""
    return _release(
        database, attempt, partial(decisions.sign_out, prediction_id=prediction_id, by=caller.account), body
    )


@sign_out_router.post("/predictions/{prediction_id}/correct")
def correct_result(
    caller: Approver, database: Db, attempt: Idempotent, prediction_id: str, body: Correction
) -> Release:
    """Supersede the signed result with this one: itself with a new comment, or another result for the sample."""
    return _release(database, attempt, partial(decisions.correct, prediction_id=prediction_id, by=caller.account), body)


@sign_out_router.post("/predictions/{prediction_id}/withdraw")
def withdraw_result(
    caller: Approver, database: Db, attempt: Idempotent, prediction_id: str, body: Withdrawal
) -> Release:
    """Tell the LIMS that a signed result is wrong and has no replacement."""
    return _release(
        database, attempt, partial(decisions.withdraw, prediction_id=prediction_id, by=caller.account), body
    )


@sign_out_router.post("/predictions/{prediction_id}/dismiss")
def dismiss_result(caller: Submitter, database: Db, prediction_id: str, body: Dismissal) -> Standing:
    """Set an unsigned result aside for good, such as a rerun that is turned down."""
    with database.write() as connection:
        decisions.dismiss(connection, prediction_id, **dict(body), by=caller.account, owner=owner_of(caller))
    return get_standing(caller, database, prediction_id)


@sign_out_router.post("/predictions/{prediction_id}/choose")
def choose_result(caller: Approver, database: Db, prediction_id: str, body: Dismissal) -> Standing:
    """Keep this result, and dismiss the case's unsigned results that give another answer."""
    with database.write() as connection:
        decisions.choose(connection, prediction_id, **dict(body), by=caller.account)
    return get_standing(caller, database, prediction_id)


@sign_out_router.post("/predictions/{prediction_id}/reclassify", status_code=201)
def reclassify_result(
    caller: Submitter,
    request: Request,
    attempt: Idempotent,
    prediction_id: str,
    body: Annotated[Reclassification, Body(default_factory=Reclassification)],
) -> Prediction:
    """Classify the stored input again with the active version, and give the new result."""
    context = request.app.state.context
    return matching.reclassify(
        context, prediction_id, **dict(body), by=caller.account, owner=owner_of(caller), attempt=attempt
    )


@sign_out_router.get("/results-to-sign")
def list_results_to_sign(
    caller: ResultReader, database: Db, paging: Paged, *, ordered: bool = True, oldest_first: bool = False
) -> Page[ResultToSign]:
    """The unsigned clinical results whose sample has an order or, with `ordered=false`, has none."""
    with database.read() as connection:
        owner = owner_of(caller)
        found = worklist.list_results_to_sign(
            connection, paging, ordered=ordered, oldest_first=oldest_first, owner=owner
        )
    audit.record_results_read(database, "results.listed", [each.prediction for each in found.items], by=caller.account)
    return found


@sign_out_router.get("/double-finals")
def list_double_finals(caller: ResultReader, database: Db, paging: Paged) -> Page[ResultToSign]:
    """Signed results that share their case with another, which earlier releases allowed. Withdraw all but one."""
    with database.read() as connection:
        found = worklist.list_double_finals(connection, paging, owner=owner_of(caller))
    audit.record_results_read(database, "results.listed", [each.prediction for each in found.items], by=caller.account)
    return found


@sign_out_router.get("/worklist")
def count_what_waits(caller: ResultReader, database: Db) -> dict[str, int]:
    """The whole length of each of the worklist's lists of results, orders, profiles and files."""
    with database.read() as connection:
        return worklist.count_waiting(connection, owner=owner_of(caller))


@sign_out_router.get("/releases")
def poll_releases(
    caller: ResultReader, database: Db, paging: Paged, *, preliminary: bool = False, test_code: str | None = None
) -> Feed:
    """What has been released since the cursor, oldest first. Following the cursor misses nothing."""
    with database.read() as connection:
        feed = releases.poll(connection, paging, preliminary=preliminary, test_code=test_code, owner=owner_of(caller))
    audit.record_results_read(
        database, "results.listed", [each.prediction for each in feed.releases], by=caller.account
    )
    return feed


@sign_out_router.get("/releases/{release_id}")
def get_release(caller: ResultReader, database: Db, release_id: str) -> Release:
    with database.read() as connection:
        release = releases.get_release(connection, release_id, owner=owner_of(caller))
    audit.record_read(database, "result.read", f"predictions/{release.prediction}", by=caller.account)
    return release
