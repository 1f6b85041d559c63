"""What waits for a person: results to sign, orders, profiles with no order, and messages that did not arrive."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sa
from fastapi import Depends, Request, Response

from genejury.errors import InputError
from genejury_app.accounts.roles import Role
from genejury_app.audit import service as audit
from genejury_app.cases import inbox, orders, profiles, worklist
from genejury_app.cases.access import owner_of
from genejury_app.cases.case import open_case
from genejury_app.cases.catalogue import list_test_codes
from genejury_app.cases.decisions import cancel_order
from genejury_app.cases.schemas import NewOrder
from genejury_app.cases.standing import visible_part
from genejury_app.console.access import Predictor, ResultReader, Submitter
from genejury_app.console.forms import Remark, Seen, Statement, Text
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Page, Paging
from genejury_app.lims import outbox
from genejury_app.lims.destinations import list_failed_polls
from genejury_app.monitoring.drift import find_drifting
from genejury_app.runtime.revisions import UNCHECKED
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Db

router = console_router("/worklist")

_LISTED = 25
_OFFERED = Paging(limit=500)
_Lists = dict[str, Callable[..., Page[Any]]]
_RESULT_LISTS: _Lists = {
    "double_finals": worklist.list_double_finals,
    "results_to_sign": partial(worklist.list_results_to_sign, oldest_first=True),
    "results_with_no_order": partial(worklist.list_results_to_sign, ordered=False, oldest_first=True),
}
_LISTS_BY_OWNER: _Lists = {
    **_RESULT_LISTS,
    "orders": partial(orders.list_orders, state="waiting"),
    "profiles": partial(profiles.list_profiles, state="waiting"),
}
_LISTS_OF_NO_OWNER: _Lists = {
    "unreadable_files": inbox.list_unreadable_files,
    "deliveries": partial(outbox.list_deliveries, troubled=True),
    "failed_polls": list_failed_polls,
}
_PROFILE_CHOICES = {
    "use": (profiles.use_profile, "will be used"),
    "discard": (profiles.discard_profile, "is discarded"),
}


@router.get("")
def show_worklist(caller: ResultReader, request: Request, database: Db) -> Response:
    """Each list's cursor is in the query, under the list's name."""
    owner = owner_of(caller)
    fetchers: _Lists = {name: partial(fetch, owner=owner) for name, fetch in _LISTS_BY_OWNER.items()}
    fetchers |= {} if owner else _LISTS_OF_NO_OWNER
    with database.read() as connection:
        lists = {
            name: fetch(connection, Paging(_LISTED, request.query_params.get(name))) for name, fetch in fetchers.items()
        }
        counts = worklist.count_waiting(connection, owner=owner)
        counts["deliveries"] = 0 if owner else outbox.count_troubled(connection)
        counts["failed_polls"] = 0 if owner else len(lists["failed_polls"].items)
        listed = (result.prediction for name in _RESULT_LISTS for result in lists[name].items)
        remarks = {prediction_id: _remark_on(connection, prediction_id, owner) for prediction_id in listed}
        next_id = worklist.next_to_sign(connection) if caller.may(Role.APPROVE) else None
        drifting = find_drifting(connection)
    audit.record_results_read(database, "results.listed", list(remarks), by=caller.account)
    for kind in get_args(audit.ListedKind):
        if kind in lists:
            audit.record_listed(database, kind, [each.id for each in lists[kind].items], by=caller.account)
    return page(
        request, "worklist.html", drifting=drifting, lists=lists, counts=counts, remarks=remarks, next_id=next_id
    )


def _remark_on(connection: sa.Connection, prediction_id: str, owner: str | None) -> str:
    case = visible_part(connection, open_case(connection, prediction_id), owner)
    correction = ["The case was signed out before. This would be a correction."] if case.was_signed else []
    return case.obstacle or " ".join([*case.concerns, *correction])


@router.get("/orders/new")
def show_new_order(_: Predictor, request: Request, database: Db, accession: str = "") -> Response:
    with database.read() as connection:
        tests = [test for test in list_test_codes(connection, _OFFERED).items if test.enabled]
    return page(request, "new_order.html", tests=tests, accession=accession)


async def _new_order(request: Request) -> NewOrder:
    typed = {name: str(value).strip() for name, value in (await request.form()).items() if name != "token"}
    fields = {name: text for name, text in typed.items() if text}
    if time := fields.pop("collected_time", None):
        if "collected_at" not in fields:
            raise InputError("Give the day of collection too, or leave out its time.")
        fields["collected_at"] += f"T{time}"
    return validated(NewOrder, fields)


@router.post("/orders")
def place_order(
    caller: Predictor, request: Request, database: Db, new: Annotated[NewOrder, Depends(_new_order)]
) -> Response:
    with database.write() as connection:
        order = orders.place_order(connection, new, by=caller.account, owner=owner_of(caller))
    return redirect(request, "/worklist", f"{order.test_code} is ordered for {order.accession}.")


@router.post("/orders/{order_id}/cancel")
def cancel_waiting_order(
    caller: Submitter,
    request: Request,
    database: Db,
    order_id: str,
    *,
    reason: Remark = None,
    replaces: Seen = UNCHECKED,
) -> Response:
    with database.write() as connection:
        cancel_order(connection, order_id, by=caller.account, reason=reason, replaces=replaces, owner=owner_of(caller))
    return redirect(request, "/worklist", "The order is cancelled.")


@router.get("/profiles/{profile_id}/attach")
def show_attachment(caller: Submitter, request: Request, database: Db, profile_id: str) -> Response:
    with database.read() as connection:
        profile = profiles.get_profile(connection, profile_id, owner=owner_of(caller))
        waiting = orders.list_orders(connection, _OFFERED, state="waiting", owner=owner_of(caller)).items
    audit.record_listed(database, "profiles", [profile.id], by=caller.account)
    audit.record_listed(database, "orders", [order.id for order in waiting], by=caller.account)
    waiting.sort(key=lambda order: -SequenceMatcher(None, order.accession.lower(), profile.accession.lower()).ratio())
    return page(request, "attach_profile.html", profile=profile, orders=waiting)


@router.post("/profiles/{profile_id}/attach")
def attach_profile(
    caller: Submitter,
    request: Request,
    database: Db,
    profile_id: str,
    *,
    order: Text,
    reason: Statement,
    replaces: Seen,
) -> Response:
    by, owner = caller.account, owner_of(caller)
    with database.write() as connection:
        attached = profiles.attach_profile(
            connection, profile_id, order=order, reason=reason, replaces=replaces, by=by, owner=owner
        )
    return redirect(request, "/worklist", f"The profile is attached to {attached.accession}.")


@router.post("/profiles/{profile_id}/{choice}")
def settle_profile(
    caller: Submitter,
    request: Request,
    database: Db,
    *,
    profile_id: str,
    choice: Literal["use", "discard"],
    reason: Remark = None,
    replaces: Seen = UNCHECKED,
) -> Response:
    settle, done = _PROFILE_CHOICES[choice]
    with database.write() as connection:
        settle(connection, profile_id, by=caller.account, reason=reason, replaces=replaces, owner=owner_of(caller))
    return redirect(request, "/worklist", f"The profile {done}.")


@router.post("/files/{file_id}/dismiss")
def dismiss_file(caller: Submitter, request: Request, database: Db, file_id: str, reason: Remark = None) -> Response:
    caller.require(Role.READ, Role.APPROVE)
    with database.write() as connection:
        inbox.dismiss_file(connection, file_id, by=caller.account, reason=reason)
    return redirect(request, "/worklist", "The file is dismissed.")
