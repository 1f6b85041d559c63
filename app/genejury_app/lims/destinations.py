import re
from collections.abc import Mapping
from typing import Any

import httpx
import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.lims.schemas import Destination, DestinationChange, Format, NewDestination
from genejury_app.lims.tables import destinations
from genejury_app.runtime.errors import ConflictError, NotFoundError

_SCHEMES = {"hl7": ("mllp", "mllps"), "fhir": ("https", "http"), "webhook": ("https", "http")}
_WEBHOOK_KEY_FORM = r"whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"  # 24 to 64 bytes.
_BEARER_FORM = r"[!-~]+"


def create_destination(connection: sa.Connection, new: NewDestination, *, by: str) -> Destination:
    """It gets the releases that are issued from now on."""
    if connection.scalar(sa.select(destinations.c.name).where(destinations.c.name == new.name)):
        raise ConflictError(f"There is a destination named {new.name} already.")
    connection.execute(destinations.insert(), _checked(dict(new)))
    return _audited(connection, "destination.created", new.name, new, by=by)


def change_destination(connection: sa.Connection, name: str, change: DestinationChange, *, by: str) -> Destination:
    """Messages that wait go out under the new settings."""
    changes = {field: getattr(change, field) for field in change.model_fields_set}
    row = _checked({**dict(get_target(connection, name)), **changes})
    connection.execute(destinations.update().where(destinations.c.name == name).values(row))
    return _audited(connection, "destination.changed", name, change, by=by)


def list_destinations(connection: sa.Connection, paging: Paging) -> Page[Destination]:
    return fetch_page(connection, destinations.select(), paging, key=destinations.c.name, item=_shown, descending=False)


def get_destination(connection: sa.Connection, name: str) -> Destination:
    return _shown(_get_row(connection, name))


def get_target(connection: sa.Connection, name: str) -> NewDestination:
    """The destination with its secrets, for sending only."""
    return NewDestination.model_validate(_get_row(connection, name))


def _get_row(connection: sa.Connection, name: str) -> sa.RowMapping:
    if row := connection.execute(destinations.select().where(destinations.c.name == name)).mappings().first():
        return row
    raise NotFoundError(f"There is no destination named {name!r}.")


def _shown(row: sa.RowMapping) -> Destination:
    address = row["address"] and row["address"].partition("?")[0]  # Some receivers put their key in the query.
    return Destination.model_validate({**row, "address": address, "has_secret": row["secret"] is not None})


def _audited(connection: sa.Connection, action: str, name: str, change: DestinationChange, *, by: str) -> Destination:
    shown = get_destination(connection, name)
    details = {**shown.model_dump(), "secret_changed": change.secret is not None}
    audit.record(connection, action, f"destinations/{name}", by=by, reason=change.reason, **details)
    return shown


def _checked(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The row to store."""
    row = {column.name: fields[column.name] for column in destinations.c}
    row["secret"] = row["secret"].get_secret_value() if row["secret"] else None
    _check_address(row["format"], row["address"])
    _check_secret(row["format"], row["secret"])
    if row["preliminary"] and row["format"] == "senaite":
        raise InputError("SENAITE's layout has no status, so a preliminary result would pass for a signed one.")
    return row


def _check_address(format_: Format, address: str | None) -> None:
    if format_ not in _SCHEMES:
        if address:
            raise InputError("Files take no address. They go to the destination's folder in GENEJURY_EXPORT_FOLDER.")
        return
    wrong = InputError(f"The address must be {' or '.join(f'{scheme}://HOST:PORT' for scheme in _SCHEMES[format_])}.")
    try:
        url = httpx.URL(address or "")
        ports = range(1, 2**16) if url.port is not None or format_ == "hl7" else [None]
        if url.scheme not in _SCHEMES[format_] or not url.host or url.port not in ports:
            raise wrong
    except (httpx.InvalidURL, UnicodeError):
        raise wrong from None
    if url.userinfo:
        raise InputError("The address may hold no user name or password. Give a token as the `secret`.")


def _check_secret(format_: Format, secret: str | None) -> None:
    if format_ == "webhook":
        if not re.fullmatch(_WEBHOOK_KEY_FORM, secret or ""):
            raise InputError("A webhook needs a `secret`: whsec_ and then what `openssl rand -base64 32` prints.")
    elif secret and format_ != "fhir":
        raise InputError("Only a webhook or a FHIR destination takes a `secret`.")
    elif secret and not re.fullmatch(_BEARER_FORM, secret):
        raise InputError("The `secret` must be the bearer token alone, in ASCII and with no space.")
