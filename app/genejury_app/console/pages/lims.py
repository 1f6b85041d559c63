"""The LIMS link's set-up: destinations."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from genejury_app.console.access import Admin
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.lims import destinations
from genejury_app.lims.schemas import DestinationChange, NewDestination
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Db, Paged

router = console_router("/admin")


async def _destination_fields(request: Request) -> dict[str, Any]:
    """An empty address or secret is left out, and so stays as it is: neither is ever shown in full."""
    form = {name: str(value).strip() for name, value in (await request.form()).items() if name != "token"}
    return {name: value for name, value in form.items() if value} | {
        "preliminary": "preliminary" in form,
        "test_codes": form.get("test_codes", "").replace(",", " ").split(),
        "application": form.get("application") or None,
        "facility": form.get("facility") or None,
    }


Fields = Annotated[dict[str, Any], Depends(_destination_fields)]


@router.get("/destinations")
def show_destinations(_: Admin, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        return page(request, "destinations.html", found=destinations.list_destinations(connection, paging))


@router.post("/destinations")
def add_destination(caller: Admin, request: Request, database: Db, fields: Fields) -> Response:
    with database.write() as connection:
        added = destinations.create_destination(connection, validated(NewDestination, fields), by=caller.account)
    return redirect(request, "/admin/destinations", f"{added.name} gets the results that are issued from now on.")


@router.get("/destinations/{name}")
def show_destination(_: Admin, request: Request, database: Db, name: str) -> Response:
    with database.read() as connection:
        return page(request, "destination.html", destination=destinations.get_destination(connection, name))


@router.post("/destinations/{name}")
def change_destination(caller: Admin, request: Request, database: Db, name: str, fields: Fields) -> Response:
    with database.write() as connection:
        destinations.change_destination(connection, name, validated(DestinationChange, fields), by=caller.account)
    return redirect(request, "/admin/destinations", "The destination is saved.")
