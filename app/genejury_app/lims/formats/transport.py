"""What all formats share: the message to send, the ways in which sending fails, and connections."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import httpx

from genejury.errors import InputError
from genejury_app.cases.schemas import Release
from genejury_app.lims.hl7.encoding import FramingError, tls_fault
from genejury_app.lims.schemas import NewDestination
from genejury_app.runtime.settings import MIB, Settings

T = TypeVar("T")

_TEMPORARY_STATUSES = {408, 409, 425, 429}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_LONGEST_REPLY = 32 * MIB


@dataclass(frozen=True)
class OutboundMessage:
    release: Release
    earlier: list[Release]
    """The releases of its series that the destination may have, newest first."""
    destination: NewDestination
    settings: Settings


class DeliveryFailure(Exception):  # noqa: N818
    """Why a message did not arrive, in words for the worklist. They never hold a secret."""

    def __init__(
        self,
        problem: str,
        *,
        permanent: bool = False,
        retry_after_seconds: float = 0,
        disables_destination: bool = False,
    ) -> None:
        """A `permanent` failure would only be met again, until a person changes something."""
        super().__init__(problem)
        self.permanent = permanent
        self.retry_after_seconds = retry_after_seconds
        self.disables_destination = disables_destination


async def within_timeout(exchange: Awaitable[T], settings: Settings) -> T:
    """Await an exchange with a destination, and turn whatever the network does to it into a `DeliveryFailure`.

    A library's own message is never quoted, as it can hold the address.
    """
    try:
        return await asyncio.wait_for(exchange, settings.delivery_timeout_seconds)
    except InputError as error:
        raise DeliveryFailure(str(error), permanent=True) from None
    except (TimeoutError, httpx.TimeoutException):
        raise DeliveryFailure(f"No answer came within {settings.delivery_timeout_seconds:g} seconds.") from None
    except (asyncio.IncompleteReadError, httpx.RemoteProtocolError):
        raise DeliveryFailure("The receiver closed the connection without a proper answer.") from None
    except (FramingError, asyncio.LimitOverrunError):
        raise DeliveryFailure("The receiver's answer is not an MLLP frame.") from None
    except (OSError, httpx.HTTPError) as error:
        raise DeliveryFailure(f"The destination could not be reached: {_root_cause(error)}.") from None


def _root_cause(error: BaseException) -> str:
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({tls_fault(error)})"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else "the host's name is not known"
    deeper = error.__cause__ or error.__context__
    return _root_cause(deeper) if deeper else "the connection failed"


@asynccontextmanager
async def connect(
    destination: NewDestination, settings: Settings
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """A TCP connection to the destination, with TLS if its scheme has that."""
    url = httpx.URL(destination.address or "")
    tls = _tls(settings.delivery_ca, settings.delivery_certificate) if url.scheme in {"mllps", "https"} else None
    reader, writer = await asyncio.open_connection(url.host, url.port or _DEFAULT_PORTS[url.scheme], ssl=tls, limit=MIB)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()  # A polite close would wait for a receiver that hangs.


async def check_port(destination: NewDestination, settings: Settings) -> str:
    async with connect(destination, settings):
        return "It accepts connections. Nothing was sent, so it may still refuse a message."


class HttpClient(httpx.AsyncClient):
    """A client for one destination. It follows no redirect, uses no proxy, and reads no endless reply."""

    def __init__(self, destination: NewDestination, settings: Settings) -> None:
        super().__init__(
            auth=(destination.username, destination.plain_secret) if destination.username else None,
            verify=_tls(settings.delivery_ca, settings.delivery_certificate),
            trust_env=False,
            timeout=settings.delivery_timeout_seconds,
        )
        self.address = httpx.URL(destination.address or "")

    def url_of(self, path: str, query: httpx.QueryParams | None = None) -> httpx.URL:
        """The URL of a path under the destination's address, which keeps any query of its own."""
        return self.address.copy_with(path=f"{self.address.path.rstrip('/')}/{path}").copy_merge_params(query or {})

    async def exchange(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        """The response and its body."""
        response, body = await self.send(request, stream=True), bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _LONGEST_REPLY:
                    raise DeliveryFailure(f"The receiver's answer is longer than {_LONGEST_REPLY // MIB} MiB.")
        finally:
            await response.aclose()
        return response, bytes(body)


def failure_of(response: httpx.Response, *, always_retry: bool = False) -> DeliveryFailure:
    """For a response that is not a success. Only its status is quoted: a body can echo a header, and so the secret."""
    status = response.status_code
    problem = f"The receiver answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + "."
    if response.is_redirect:
        problem += " Redirects are not followed: change the destination's address."
    is_server_fault = response.is_server_error and status != HTTPStatus.NOT_IMPLEMENTED
    temporary = always_retry or is_server_fault or status in _TEMPORARY_STATUSES
    wait = response.headers.get("retry-after", "")
    return DeliveryFailure(problem, permanent=not temporary, retry_after_seconds=float(wait) if wait.isdecimal() else 0)


@cache
def _tls(authorities: Path | None, certificate: Path | None) -> ssl.SSLContext:
    tls = ssl.create_default_context()
    if authorities:
        tls.load_verify_locations(authorities)
    if certificate:
        tls.load_cert_chain(certificate)
    return tls
