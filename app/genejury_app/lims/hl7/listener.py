"""The MLLP port on which `genejury serve` takes orders."""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from ipaddress import ip_address

from anyio import to_thread

from genejury.errors import InputError
from genejury_app.lims.hl7.encoding import FramingError, await_frame, frame, read_rest, tls_fault
from genejury_app.lims.hl7.orders import HEADER_BYTES, answer, refuse_as_too_large
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import MIB, Settings

logger = logging.getLogger(__name__)

LARGEST_MESSAGE = 8 * MIB
MOST_CONNECTIONS = 64
_MESSAGE_SECONDS = 120


@asynccontextmanager
async def listening(context: Context) -> AsyncIterator[int | None]:
    """Listen for the length of the block, if a port is set, and give the port."""
    settings = context.settings
    if settings.mllp_port is None:
        yield None
        return
    connections = _Connections(context)
    server = await asyncio.start_server(
        connections.accept, settings.mllp_host, settings.mllp_port, ssl=_tls(settings), limit=LARGEST_MESSAGE
    )
    host, port, *_ = server.sockets[0].getsockname()
    logger.info("listening for orders", extra={"host": host, "port": port})
    if not ip_address(host).is_loopback and not settings.mllp_client_ca:
        logger.warning("anyone who can reach the MLLP port can place and cancel orders: set GENEJURY_MLLP_CLIENT_CA")
    try:
        with closing(server):
            yield port
    finally:
        await connections.close()


def check_listener(settings: Settings) -> None:
    """Name a fault in the settings now. Once the web server is starting, it could only show as a traceback."""
    if settings.mllp_port is None:
        return
    address = (settings.mllp_host, settings.mllp_port)
    try:
        _tls(settings)
        socket.create_server(address, family=socket.getaddrinfo(*address)[0][0]).close()
    except ssl.SSLError:
        raise InputError(
            "GENEJURY_MLLP_CERTIFICATE must be a PEM file with a private key and its certificate, "
            "and GENEJURY_MLLP_CLIENT_CA one with certificates."
        ) from None
    except OSError as error:
        raise InputError(f"The MLLP listener cannot start: {error}. Check the GENEJURY_MLLP_* settings.") from None


class _LoggedHandshake(ssl.SSLObject):
    """The event loop drops a connection whose handshake fails without a word."""

    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise
        except ssl.SSLError as error:
            logger.warning("MLLP handshake failed", extra={"cause": tls_fault(error)})
            raise


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if not settings.mllp_certificate:
        return None
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.sslobject_class = _LoggedHandshake
    tls.load_cert_chain(settings.mllp_certificate)
    if settings.mllp_client_ca:
        tls.load_verify_locations(settings.mllp_client_ca)
        tls.verify_mode = ssl.CERT_REQUIRED
    return tls


class _Connections:
    """The open connections. A LIMS keeps a quiet one for months, so none is closed until a new one needs its place."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tasks: set[asyncio.Task[None]] = set()
        self._last_used: dict[asyncio.StreamWriter, float] = {}

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._last_used) >= MOST_CONNECTIONS:
            idlest = min(self._last_used, key=self._last_used.__getitem__)
            del self._last_used[idlest]
            _log_ending(idlest, f"It had been idle longest of {MOST_CONNECTIONS} connections, and another one came.")
            idlest.transport.abort()
        self._last_used[writer] = time.monotonic()
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            while True:
                await await_frame(reader)
                if writer not in self._last_used:
                    return  # Its place has gone to another.
                self._last_used[writer] = time.monotonic()
                await _exchange(reader, writer, self._context)
        except FramingError as error:
            _log_ending(writer, str(error))
        except (asyncio.IncompleteReadError, OSError):
            pass  # Between messages, a sender may just leave.
        finally:
            self._last_used.pop(writer, None)
            writer.close()


async def _exchange(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, context: Context) -> None:
    try:
        async with asyncio.timeout(_MESSAGE_SECONDS):
            writer.write(b"".join(map(frame, await _replies(reader, context))))
            await writer.drain()
    except (asyncio.IncompleteReadError, OSError):
        raise FramingError("A message went unanswered: its frame did not end, or its sender left.") from None


def _log_ending(writer: asyncio.StreamWriter, cause: str) -> None:
    logger.warning("MLLP connection closed", extra={"cause": cause, "peer": writer.get_extra_info("peername")})


async def _replies(reader: asyncio.StreamReader, context: Context) -> list[str]:
    try:
        return await to_thread.run_sync(answer, await read_rest(reader), context)
    except asyncio.LimitOverrunError:
        refusal = refuse_as_too_large(await reader.read(HEADER_BYTES), LARGEST_MESSAGE)
    # A sender reads no reply until it has written all, and a connection that is closed on it only makes it try again.
    while True:
        try:
            await read_rest(reader)
        except asyncio.LimitOverrunError as overrun:
            await reader.readexactly(overrun.consumed)
        else:
            return refusal
