from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Body
from pydantic import BaseModel

from genejury_app.accounts.access import Approver
from genejury_app.cases.access import WorklistReader
from genejury_app.cases.releases import cases, service, signout, worklist
from genejury_app.cases.releases.schemas import Correction, Feed, Release, ResultToSign, SignOut, Standing, Withdrawal
from genejury_app.db.database import Database
from genejury_app.db.paging import Page
from genejury_app.web.idempotency import Attempt, Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Sign-out and results")


def _release(database: Database, attempt: Attempt | None, act: Callable[..., Release], body: BaseModel) -> Release:
    with database.write() as connection:
        return once(connection, attempt, Release, lambda: act(connection, **dict(body)))


@router.post("/predictions/{prediction_id}/sign-out")
def sign_out_result(
    caller: Approver,
    database: Db,
    attempt: Idempotent,
    prediction_id: str,
    body: Annotated[SignOut, Body(default_factory=SignOut)],
) -> Release:
    """Make a clinical result final, and send it to the LIMS. With no order, its sample ID is the accession."""
    return _release(database, attempt, partial(signout.sign_out, prediction_id=prediction_id, by=caller.account), body)


@router.post("/predictions/{prediction_id}/correct")
def correct_result(
    caller: Approver, database: Db, attempt: Idempotent, prediction_id: str, body: Correction
) -> Release:
    """Supersede the signed result with this one: itself with a new comment, or another result for the sample."""
    return _release(database, attempt, partial(signout.correct, prediction_id=prediction_id, by=caller.account), body)


@router.post("/predictions/{prediction_id}/withdraw")
def withdraw_result(
    caller: Approver, database: Db, attempt: Idempotent, prediction_id: str, body: Withdrawal
) -> Release:
    """Tell the LIMS that a signed result is wrong and has no replacement."""
    return _release(database, attempt, partial(signout.withdraw, prediction_id=prediction_id, by=caller.account), body)


@router.get("/predictions/{prediction_id}/standing")
def get_standing(_: WorklistReader, database: Db, prediction_id: str) -> Standing:
    """What the LIMS has been told of this result's accession and test, and what can be done next."""
    with database.read() as connection:
        return cases.standing(connection, prediction_id)


@router.get("/results-to-sign")
def list_results_to_sign(_: WorklistReader, database: Db, paging: Paged, *, ordered: bool = True) -> Page[ResultToSign]:
    """The results that orders wait for or, with `ordered=false`, the unsigned clinical results that have no order."""
    with database.read() as connection:
        return worklist.list_results_to_sign(connection, paging, ordered=ordered)


@router.get("/releases")
def poll_releases(
    _: WorklistReader, database: Db, paging: Paged, *, preliminary: bool = False, test_code: str | None = None
) -> Feed:
    """What has been released since the cursor, oldest first. Following the cursor misses nothing."""
    with database.read() as connection:
        return service.poll(connection, paging, preliminary=preliminary, test_code=test_code)


@router.get("/releases/{release_id}")
def get_release(_: WorklistReader, database: Db, release_id: str) -> Release:
    with database.read() as connection:
        return service.get_release(connection, release_id)
