"""The MLLP port on which `genejury serve` takes orders."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from ipaddress import ip_address

from anyio import to_thread

from genejury.errors import InputError
from genejury_app.lims.hl7 import mllp
from genejury_app.lims.hl7.intake import HEADER_BYTES, answer, refuse_as_too_large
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
    conversations: set[asyncio.Task[None]] = set()

    def welcome(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(conversations) >= MOST_CONNECTIONS:
            _log_ending(writer, f"{MOST_CONNECTIONS} connections are open already.")
            writer.close()
            return
        conversations.add(conversation := asyncio.create_task(_converse(reader, writer, context)))
        conversation.add_done_callback(conversations.discard)

    server = await asyncio.start_server(
        welcome, settings.mllp_host, settings.mllp_port, ssl=_tls(settings), limit=LARGEST_MESSAGE
    )
    host, port, *_ = server.sockets[0].getsockname()
    logger.info("listening for orders", extra={"host": host, "port": port})
    if not ip_address(host).is_loopback and not settings.mllp_client_ca:
        logger.warning("anyone who can reach the MLLP port can place and cancel orders: set GENEJURY_MLLP_CLIENT_CA")
    try:
        with closing(server):
            yield port
    finally:
        for conversation in conversations:
            conversation.cancel()
        await asyncio.gather(*conversations, return_exceptions=True)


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
            logger.warning("MLLP handshake failed", extra={"cause": mllp.tls_fault(error)})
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


async def _converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, context: Context) -> None:
    with closing(writer), suppress(asyncio.IncompleteReadError, OSError):  # Between messages, a sender may just leave.
        # A LIMS keeps its connection for months, so only the system can tell a quiet one from a dead one.
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            while True:
                await mllp.await_frame(reader)
                await _exchange(reader, writer, context)
        except mllp.FramingError as error:
            _log_ending(writer, str(error))


async def _exchange(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, context: Context) -> None:
    try:
        async with asyncio.timeout(_MESSAGE_SECONDS):
            writer.write(mllp.frame(await _reply(reader, context)))
            await writer.drain()
    except (asyncio.IncompleteReadError, OSError):
        raise mllp.FramingError("A message went unanswered: its frame did not end, or its sender left.") from None


def _log_ending(writer: asyncio.StreamWriter, cause: str) -> None:
    logger.warning("MLLP connection closed", extra={"cause": cause, "peer": writer.get_extra_info("peername")})


async def _reply(reader: asyncio.StreamReader, context: Context) -> str:
    try:
        return await to_thread.run_sync(answer, await mllp.read_rest(reader), context)
    except asyncio.LimitOverrunError:
        refusal = refuse_as_too_large(await reader.read(HEADER_BYTES), LARGEST_MESSAGE)
    # A sender reads no reply until it has written all, and a connection that is closed on it only makes it try again.
    while True:
        try:
            await mllp.read_rest(reader)
        except asyncio.LimitOverrunError as overrun:
            await reader.readexactly(overrun.consumed)
        else:
            return refusal
