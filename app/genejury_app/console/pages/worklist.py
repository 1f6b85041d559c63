"""What waits for a person: results to sign, orders, profiles with no order, and messages that did not arrive."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import Request, Response

from genejury_app.cases.orders.cancellation import cancel_order
from genejury_app.cases.orders.service import list_orders
from genejury_app.cases.profiles import inbox_files
from genejury_app.cases.profiles.service import discard_profile, list_profiles, use_profile
from genejury_app.cases.releases.worklist import list_results_to_sign
from genejury_app.console.access import Approver, Bench, WorklistReader
from genejury_app.console.forms import Remark
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.paging import Page, Paging
from genejury_app.lims import outbox
from genejury_app.web.routing import Db

router = console_router("/worklist")

_LISTED = 25
_LISTS: dict[str, Callable[[sa.Connection, Paging], Page[Any]]] = {
    "ordered": list_results_to_sign,
    "unordered": partial(list_results_to_sign, ordered=False),
    "orders": partial(list_orders, state="waiting"),
    "profiles": partial(list_profiles, state="waiting"),
    "files": inbox_files.list_unreadable_files,
    "deliveries": partial(outbox.list_deliveries, troubled=True),
}
_PROFILE_CHOICES = {"use": (use_profile, "will be used"), "discard": (discard_profile, "is discarded")}
_DELIVERY_CHOICES = {"resend": (outbox.resend, "will be sent again"), "drop": (outbox.drop, "is given up")}


@router.get("")
def show_worklist(_: WorklistReader, request: Request, database: Db) -> Response:
    """Each list's cursor is in the query, under the list's name."""
    with database.read() as connection:
        lists = {
            name: fetch(connection, Paging(_LISTED, request.query_params.get(name))) for name, fetch in _LISTS.items()
        }
    return page(request, "worklist.html", lists=lists)


@router.post("/orders/{order_id}/cancel")
def cancel_waiting_order(
    caller: Bench, request: Request, database: Db, order_id: str, reason: Remark = None
) -> Response:
    with database.write() as connection:
        cancel_order(connection, order_id, by=caller.account, reason=reason)
    return redirect(request, "/worklist", "The order is cancelled.")


@router.post("/profiles/{profile_id}/{choice}")
def settle_profile(
    caller: Bench,
    request: Request,
    database: Db,
    *,
    profile_id: str,
    choice: Literal["use", "discard"],
    reason: Remark = None,
) -> Response:
    settle, done = _PROFILE_CHOICES[choice]
    with database.write() as connection:
        settle(connection, profile_id, by=caller.account, reason=reason)
    return redirect(request, "/worklist", f"The profile {done}.")


@router.post("/files/{file_id}/dismiss")
def dismiss_file(caller: Bench, request: Request, database: Db, file_id: str, reason: Remark = None) -> Response:
    with database.write() as connection:
        inbox_files.dismiss_file(connection, file_id, by=caller.account, reason=reason)
    return redirect(request, "/worklist", "The file is dismissed.")


@router.post("/deliveries/{delivery_id}/{choice}")
def settle_delivery(
    caller: Approver,
    request: Request,
    database: Db,
    *,
    delivery_id: str,
    choice: Literal["resend", "drop"],
    reason: Remark = None,
) -> Response:
    settle, done = _DELIVERY_CHOICES[choice]
    with database.write() as connection:
        settle(connection, delivery_id, by=caller.account, reason=reason)
    return redirect(request, "/worklist", f"The message {done}.")
