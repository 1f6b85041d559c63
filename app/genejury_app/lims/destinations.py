"""Where results are sent: adding, changing and testing destinations."""

import asyncio
from typing import Any

import httpx
import sqlalchemy as sa

from genejury.errors import InputError, listed
from genejury_app.audit import service as audit
from genejury_app.cases.catalogue import find_test
from genejury_app.db.database import Database
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.lims.formats.table import Format, get_format, reads_status
from genejury_app.lims.formats.transport import DeliveryFailure, within_timeout
from genejury_app.lims.schemas import (
    ConnectionTest,
    Destination,
    DestinationChange,
    DestinationSettings,
    FormatOptions,
    NewDestination,
)
from genejury_app.lims.tables import IS_POLL_FAILING, destinations
from genejury_app.registry.tables import versions
from genejury_app.runtime.encryption import decrypt, encrypt
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.runtime.revisions import check_unchanged, revision_of
from genejury_app.runtime.settings import Settings

_SETTING_COLUMNS = {"name", "format", *DestinationSettings.model_fields} - set(FormatOptions.model_fields)
_POLL_COLUMNS = {"polled_at", "poll_problem"}
_ENCRYPTED_COLUMNS = {"secret": "secret", "address": "query"}  # Some receivers put their key in the query.


def create_destination(connection: sa.Connection, new: NewDestination, settings: Settings, *, by: str) -> Destination:
    """It gets the releases that are issued from now on."""
    if connection.scalar(sa.select(destinations.c.name).where(destinations.c.name == new.name)):
        raise ConflictError(f"There is a destination named {new.name} already.")
    _check_settings(new)
    _check_test_codes(connection, new.test_codes)
    connection.execute(destinations.insert(), _to_row(new, settings))
    return _record(connection, "destination.created", new.name, new, by=by)


def change_destination(
    connection: sa.Connection, name: str, change: DestinationChange, settings: Settings, *, by: str
) -> Destination:
    """Messages that wait go out under the new settings."""
    row = _get_row(connection, name)
    check_unchanged(change.replaces, _shown(row).revision, what="This destination")
    changes = {field: getattr(change, field) for field in change.model_fields_set - {"replaces"}}
    # What is entered again need not be decrypted, so a lost key does not lock the destination.
    replaced = {column: None for field, column in _ENCRYPTED_COLUMNS.items() if field in changes}
    changed = _from_row({**row, **replaced}, settings).model_copy(update=changes)
    _check_settings(changed)
    _check_test_codes(connection, [code for code in changed.test_codes if code not in row["test_codes"]])
    values = {**_to_row(changed, settings), "polled_at": None}
    connection.execute(destinations.update().where(destinations.c.name == name).values(values))
    return _record(connection, "destination.changed", name, change, by=by)


def check_connection(database: Database, settings: Settings, name: str) -> ConnectionTest:
    """Reach the destination, and check what can be checked without sending it a result."""
    with database.read() as connection:
        destination = load_destination(connection, name, settings)
        try:
            _check_test_codes(connection, destination.test_codes)
        except InputError as error:
            return ConnectionTest(ok=False, detail=str(error))
    check = get_format(destination.format).check_connection(destination, settings)
    try:
        return ConnectionTest(ok=True, detail=asyncio.run(within_timeout(check, settings)))
    except DeliveryFailure as failure:
        return ConnectionTest(ok=False, detail=str(failure))


def list_destinations(connection: sa.Connection, paging: Paging) -> Page[Destination]:
    return fetch_page(connection, destinations.select(), paging, key=destinations.c.name, item=_shown, descending=False)


def list_failed_polls(connection: sa.Connection, paging: Paging) -> Page[Destination]:
    """The active destinations whose orders could not all be fetched."""
    query = destinations.select().where(IS_POLL_FAILING)
    return fetch_page(connection, query, paging, key=destinations.c.name, item=_shown, descending=False)


def get_destination(connection: sa.Connection, name: str) -> Destination:
    return _shown(_get_row(connection, name))


def load_destination(connection: sa.Connection, name: str, settings: Settings) -> NewDestination:
    """The destination with its secrets, for sending only."""
    return _from_row(dict(_get_row(connection, name)), settings)


def _from_row(row: dict[str, Any], settings: Settings) -> NewDestination:
    fields = {column: row[column] for column in _SETTING_COLUMNS} | (row["options"] or {})
    if row["query"]:
        fields["address"] += f"?{decrypt(row['query'], settings)}"
    return NewDestination(**fields, secret=row["secret"] and decrypt(row["secret"], settings))


def _to_row(destination: NewDestination, settings: Settings) -> dict[str, object]:
    address, _, query = (destination.address or "").partition("?")
    return {
        **destination.model_dump(include=_SETTING_COLUMNS),
        "options": _options_of(destination),
        "address": address or None,
        "query": encrypt(query, settings) if query else None,
        "secret": encrypt(destination.plain_secret, settings) if destination.plain_secret else None,
    }


def _options_of(destination: NewDestination) -> dict[str, object]:
    return destination.model_dump(include=set(FormatOptions.model_fields), exclude_defaults=True)


def _get_row(connection: sa.Connection, name: str) -> sa.RowMapping:
    if row := connection.execute(destinations.select().where(destinations.c.name == name)).mappings().first():
        return row
    raise NotFoundError(f"There is no destination named {name!r}.")


def _shown(row: sa.RowMapping) -> Destination:
    revision = revision_of(*(value for column, value in row.items() if column not in _POLL_COLUMNS))
    return Destination(**{**row, **(row["options"] or {})}, has_secret=row["secret"] is not None, revision=revision)


def _record(
    connection: sa.Connection, action: str, name: str, change: NewDestination | DestinationChange, *, by: str
) -> Destination:
    shown = get_destination(connection, name)
    details = shown.model_dump(exclude={*_POLL_COLUMNS, "revision"})
    details["secret_changed"] = change.secret is not None
    audit.record(connection, action, f"destinations/{name}", by=by, reason=change.reason, **details)
    return shown


def _check_settings(destination: NewDestination) -> None:
    format_ = get_format(destination.format)
    _check_address(format_, destination.address)
    if unused := sorted(set(_options_of(destination)) - format_.options):
        raise InputError(f"A destination of the format {destination.format} takes no `{'` or `'.join(unused)}`.")
    format_.check_settings(destination)
    if destination.preliminary and not reads_status(destination):
        raise InputError("This receiver reads no status, so a preliminary result would pass for a signed one.")


def _check_address(format_: Format, address: str | None) -> None:
    if not format_.schemes:
        if address:
            raise InputError("Files take no address. They go to the destination's own folder in the export folder.")
        return
    wrong = InputError(f"The address must be {' or '.join(f'{scheme}://HOST:PORT' for scheme in format_.schemes)}.")
    try:
        url = httpx.URL(address or "")
        has_port = url.scheme in {"http", "https"} if url.port is None else 0 < url.port < 2**16
        if url.scheme not in format_.schemes or not url.host or not has_port:
            raise wrong
    except (httpx.InvalidURL, UnicodeError):
        raise wrong from None
    if url.userinfo:
        raise InputError("The address may hold no user name or password. Give them as `username` and `secret`.")


def _check_test_codes(connection: sa.Connection, codes: list[str]) -> None:
    """A model's name counts too: it stands for the model's first test code, or for all its results if it has none."""
    models = connection.scalars(sa.select(versions.c.name).where(versions.c.name.in_(codes)).distinct()).all()
    if unknown := [code for code in codes if code not in models and not find_test(connection, code)]:
        raise InputError(f"There is no test code {listed(unknown)}, so this destination would get nothing for it.")
