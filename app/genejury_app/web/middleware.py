"""What happens around every request: an ID, a limit on the body, a line in the log and its metrics."""

import logging
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from prometheus_client import REGISTRY, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from genejury.errors import LimitError
from genejury_app.db.columns import new_id
from genejury_app.runtime import logs
from genejury_app.runtime.settings import Settings
from genejury_app.web.bodies import is_upload
from genejury_app.web.problems import respond_with_problem

logger = logging.getLogger(__name__)

_CALLERS_ID = re.compile(rb"[0-9a-fA-F-]{32,36}")  # A UUID or a trace ID. Free text could name a sample.
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

REQUEST_SECONDS = Histogram(
    "genejury_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
)
SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""It names the folder in which a server's processes keep their counts. prometheus_client reads it on import."""


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, headers = time.perf_counter(), 0, dict(scope["headers"])
        offered_id = headers.get(b"x-request-id", b"")
        request_id = offered_id.decode() if _CALLERS_ID.fullmatch(offered_id) else new_id()
        logs.request_id.set(request_id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await self.app(scope, self._limited(receive, headers), send_marked)
        except Exception as error:
            if status:
                raise
            response = await respond_with_problem(Request(scope), error)
            await response(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _limited(self, receive: Receive, headers: dict[bytes, bytes]) -> Receive:
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        setting = "max_upload_bytes" if is_upload(content_type) else "max_body_bytes"
        limit: int = getattr(self.settings, setting)
        declared, received = int(headers.get(b"content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise LimitError(f"The body is over the limit of {limit:,} bytes (GENEJURY_{setting.upper()}).")

        return receive_within_limit

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the path or the query: those can hold a sample ID.
        route = getattr(scope.get("route"), "path", "unmatched")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        caller = scope.get("state", {}).get("caller")
        REQUEST_SECONDS.labels(method, route, status).observe(seconds)
        account, ms = caller and caller.account, round(seconds * 1000, 2)
        logger.info("request", extra={"method": method, "route": route, "status": status, "ms": ms, "account": account})


def request_metrics() -> bytes:
    """In Prometheus' format, summed over all of the server's processes."""
    if not (folder := os.environ.get(SHARED_METRICS_VARIABLE)):
        return generate_latest(REGISTRY)
    # Gauges are left out: each is set anew from the database by the process that answers.
    histograms = [str(file) for file in Path(folder).glob("histogram_*.db")]
    return generate_latest(_Collected(MultiProcessCollector.merge(histograms)))  # type: ignore[no-untyped-call]


class _Collected(NamedTuple):
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics
