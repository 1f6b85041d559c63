"""The formats in which a destination can get results. To add one, write its module and give it a row here."""

import re
from collections.abc import Callable, Coroutine
from dataclasses import dataclass

from genejury.errors import InputError
from genejury_app.lims.formats import fhir_server, files, oru, senaite, webhook
from genejury_app.lims.formats.transport import OutboundMessage, check_port
from genejury_app.lims.schemas import Destination, NewDestination
from genejury_app.runtime.settings import Settings


def _takes_no_secret(destination: NewDestination) -> None:
    if destination.plain_secret:
        raise InputError(f"A destination of the format {destination.format} takes no `secret`.")


def _needs_password(destination: NewDestination) -> None:
    if not (destination.username and destination.plain_secret):
        raise InputError("Give a `username`, and that user's password as the `secret`.")


def _needs_password_and_tests(destination: NewDestination) -> None:
    _needs_password(destination)
    if not destination.test_codes:
        raise InputError("Give the `test_codes` that SENAITE orders. Each is the keyword of an analysis service there.")


def _takes_password_or_token(destination: NewDestination) -> None:
    if destination.username:
        _needs_password(destination)
    elif not re.fullmatch("[!-~]*", destination.plain_secret):
        raise InputError("Without a `username`, the `secret` must be a bearer token alone, in ASCII with no space.")


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str
    send: Callable[[OutboundMessage], Coroutine[None, None, None]]
    """Returns once the receiver has the message, or raises `DeliveryFailure`. It may be repeated for one message."""
    check_connection: Callable[[NewDestination, Settings], Coroutine[None, None, str]]
    """Says what it found to work, or raises `DeliveryFailure`. It sends no result."""
    schemes: tuple[str, ...] = ()
    """Those of its addresses. A format without any writes files."""
    options: frozenset[str] = frozenset()
    """The fields of `FormatOptions` that it reads."""
    check_settings: Callable[[NewDestination], None] = _takes_no_secret
    has_status: bool = True
    """Whether a receiver can tell a preliminary result from a signed one."""


_HTTP = ("https", "http")

FORMATS = {
    "hl7": Format(
        title="HL7 v2 over MLLP",
        send=oru.send,
        check_connection=check_port,
        schemes=("mllp", "mllps"),
        options=frozenset({"preset", "acknowledgement", "ascii_only"}),
    ),
    "fhir": Format(
        title="FHIR R4",
        send=fhir_server.send,
        check_connection=fhir_server.check_connection,
        schemes=_HTTP,
        options=frozenset({"preset", "username", "patient_system", "order_system", "specimen_system"}),
        check_settings=_takes_password_or_token,
    ),
    "senaite-api": Format(
        title="SENAITE, through its API",
        send=senaite.send,
        check_connection=senaite.check_connection,
        schemes=_HTTP,
        options=frozenset({"username", "result_options"}),
        check_settings=_needs_password_and_tests,
        has_status=False,
    ),
    "webhook": Format(
        title="Signed webhook",
        send=webhook.send,
        check_connection=check_port,
        schemes=_HTTP,
        check_settings=webhook.check_settings,
    ),
    "csv": Format(title="CSV files", send=files.send_csv, check_connection=files.check_folder),
    "senaite": Format(
        title="CSV files for SENAITE", send=files.send_senaite, check_connection=files.check_folder, has_status=False
    ),
}


def reads_status(destination: Destination | NewDestination) -> bool:
    """A receiver that does not takes whatever it is sent for a signed result that still stands."""
    return get_format(destination.format).has_status and not destination.preset


def get_format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    return FORMATS[name]
