"""Closes the connections whose clients have gone quiet. uvicorn does so only between a reply and the next request."""

import asyncio
import logging
import resource
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

logger = logging.getLogger(__name__)

_MOST_CONNECTIONS = 10_000
_SHUTDOWN_TIMEOUT_SECONDS = 1.0


def connection_limit() -> int:
    """Allow this process as many open files as the system will, and return how many of them may be connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, _MOST_CONNECTIONS):  # macOS refuses its own hard limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
            break
    return min(soft // 2, _MOST_CONNECTIONS)


class TimedConnection(HttpToolsProtocol):
    """A client has `timeout` seconds to send all of a request's headers, more of its body, or take more of its reply.

    When there are `most_connections`, a new one takes the place of the one whose client has been quiet for longest.
    """

    def __init__(self, *, timeout: float, most_connections: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._timeout = timeout
        self._most_connections = most_connections
        self._last_progress = self.loop.time()
        self._unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._timeout, self._check)
        if len(self.connections) > self._most_connections:
            quiet = [each for each in self.connections if isinstance(each, TimedConnection) and each._awaited()]
            min(quiet, key=lambda each: each._last_progress)._drop("too many connections")

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        self._last_progress = self.loop.time()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self.cycle.response_complete:  # What follows a refusal is thrown away.
            self._last_progress = self.loop.time()
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._last_progress = self.loop.time()
        super().on_response_complete()

    def shutdown(self) -> None:
        """Requests that are under way may finish, but a stalled one gets little more time."""
        super().shutdown()
        self._timeout = min(self._timeout, _SHUTDOWN_TIMEOUT_SECONDS)
        self._timer.cancel()
        self._check()

    def _awaited(self) -> str | None:
        """What the client is expected to do. None if it is the server's turn."""
        if self.transport.get_write_buffer_size():
            return "take the reply"
        if self.transport.is_closing():
            return None
        if not self.cycle or self.cycle.response_complete:
            return "send a request"
        if self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue):
            return "send the body"
        return None

    def _check(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if unsent != self._unsent_bytes or not self._awaited():
            self._last_progress, self._unsent_bytes = now, unsent
        if (left := self._last_progress + self._timeout - now) > 0:
            self._timer = self.loop.call_later(left, self._check)
        else:
            self._drop("timeout")

    def _drop(self, cause: str) -> None:
        facts = {"cause": cause, "client": self.client and self.client[0], "client_did_not": self._awaited()}
        logger.warning("connection closed", extra=facts)
        self.connections.discard(self)
        self.transport.abort()
