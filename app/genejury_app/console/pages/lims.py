"""Destinations, and the actions on their messages."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Request, Response

from genejury.errors import InputError
from genejury_app.console.access import Admin, Approver
from genejury_app.console.forms import Remark, Seen
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.lims import destinations, outbox
from genejury_app.lims.formats.table import FORMATS
from genejury_app.lims.schemas import DestinationChange, NewDestination
from genejury_app.runtime.errors import ConflictError
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Config, Db, Paged

router = console_router("/admin")
message_router = console_router("/worklist/deliveries")

_MESSAGE_CHOICES = {"resend": (outbox.resend, "is being sent"), "drop": (outbox.drop, "is given up")}


async def _destination_fields(request: Request) -> dict[str, Any]:
    """An empty address or secret is left out, and so stays as it is: neither is ever shown in full."""
    form = {name: str(value).strip() for name, value in (await request.form()).items() if name != "token"}
    options = [line.partition("=") for line in form.get("result_options", "").splitlines() if line.strip()]
    if not all(equals for _, equals, _ in options):
        raise InputError("Write each result option on a line of its own, as: class = option.")
    return {name: value or None for name, value in form.items() if value or name not in {"address", "secret"}} | {
        "preliminary": "preliminary" in form,
        "ascii_only": "ascii_only" in form,
        "test_codes": [code.strip() for code in form.get("test_codes", "").split(",") if code.strip()],
        "result_options": {name.strip(): text.strip() for name, _, text in options},
    }


Fields = Annotated[dict[str, Any], Depends(_destination_fields)]


@router.get("/destinations")
def show_destinations(_: Admin, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        found = destinations.list_destinations(connection, paging)
    titles = {name: format_.title for name, format_ in FORMATS.items()}
    return page(request, "destinations.html", found=found, formats=FORMATS, titles=titles)


@router.post("/destinations")
def add_destination(caller: Admin, request: Request, database: Db, settings: Config, fields: Fields) -> Response:
    new = validated(NewDestination, fields)
    with database.write() as connection:
        destinations.create_destination(connection, new, settings, by=caller.account)
    return redirect(request, "/admin/destinations", f"{new.name} gets the results that are issued from now on.")


@router.get("/destinations/{name}")
def show_destination(_: Admin, request: Request, database: Db, name: str) -> Response:
    with database.read() as connection:
        destination = destinations.get_destination(connection, name)
    return page(request, "destination.html", destination=destination, formats=FORMATS)


@router.post("/destinations/{name}")
def change_destination(
    caller: Admin, request: Request, database: Db, *, settings: Config, name: str, fields: Fields, replaces: Seen
) -> Response:
    change = validated(DestinationChange, {**fields, "replaces": replaces})
    with database.write() as connection:
        destinations.change_destination(connection, name, change, settings, by=caller.account)
    return redirect(request, "/admin/destinations", "The destination is saved.")


@router.post("/destinations/{name}/test")
def check_connection(_: Admin, request: Request, database: Db, settings: Config, name: str) -> Response:
    found = destinations.check_connection(database, settings, name)
    if not found.ok:
        raise ConflictError(found.detail)
    return redirect(request, f"/admin/destinations/{name}", found.detail)


@message_router.post("/{delivery_id}/{choice}")
def settle_delivery(
    caller: Approver,
    request: Request,
    database: Db,
    *,
    delivery_id: str,
    choice: Literal["resend", "drop"],
    replaces: Seen,
    reason: Remark = None,
) -> Response:
    settle, done = _MESSAGE_CHOICES[choice]
    with database.write() as connection:
        settle(connection, delivery_id, by=caller.account, reason=reason, replaces=replaces)
    return redirect(request, "/worklist", f"The message {done}.")
