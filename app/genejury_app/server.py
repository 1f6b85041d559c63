"""The application behind an HTTP server, in one process or several."""

import asyncio
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from genejury.errors import InputError
from genejury_app.app import create_app
from genejury_app.background import beside_requests
from genejury_app.db.database import Database
from genejury_app.lims.hl7.listener import check_listener
from genejury_app.runtime.context import Context
from genejury_app.runtime.logs import configure_logs
from genejury_app.runtime.scratch import scratch_folder
from genejury_app.runtime.settings import Settings, gene_lengths_of, hgnc_of, tx2gene_of
from genejury_app.web.connections import TimedConnection, connection_limit
from genejury_app.web.middleware import SHARED_METRICS_VARIABLE

_SHUTDOWN_SECONDS = 30
_HUNG_PROCESS_SECONDS = 60
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def run_server(context: Context, *, host: str, port: int, processes: int = 1) -> None:
    """Serve until a signal says to stop."""
    settings, port = context.settings, free_port(host, port)
    check_listener(settings)
    hgnc_of(settings)  # Now, or a wrong table would be blamed on each caller's input.
    gene_lengths_of(settings)
    tx2gene_of(settings)
    configure_logs()
    if processes == 1:
        uvicorn.run(partial(_tuned_app, context), **_options(settings, host, port))
    else:
        share = settings.model_copy(update={"memory_budget_bytes": settings.memory_budget_bytes // processes})
        config = uvicorn.Config(partial(_child_app, share), workers=processes, **_options(settings, host, port))
        with threadpool_limits(1):
            _supervise(context, config)


def _tuned_app(context: Context, *, requests_only: bool = False) -> FastAPI:
    """The application, in a process that is set up for many small requests."""
    app = create_app(context, requests_only=requests_only)
    threadpool_limits(1)  # One sample's matrices are too small to share out, and BLAS threads spin while they wait.
    # The garbage collector would take a fifth of the time, mostly to search the modules and routes over and over.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return app


def _options(settings: Settings, host: str, port: int) -> dict[str, Any]:
    connection = partial(TimedConnection, timeout=settings.client_timeout_seconds, most_connections=connection_limit())
    return {
        "factory": True,
        "host": host,
        "port": port,
        "http": connection,
        "ws": "none",
        "log_config": None,
        "access_log": False,  # It would write paths and queries, which can hold sample IDs.
        "server_header": False,
        "timeout_graceful_shutdown": _SHUTDOWN_SECONDS,
        "timeout_worker_healthcheck": _HUNG_PROCESS_SECONDS,
    }


def _supervise(context: Context, config: uvicorn.Config) -> None:
    """The children answer requests, and one that dies is replaced. All that must run only once runs here."""

    async def run(supervise: Callable[[], None]) -> None:
        async with beside_requests(context):
            await asyncio.to_thread(supervise)

    with scratch_folder() as metrics, config.bind_socket() as listener:
        listener.listen(config.backlog)  # Clients that come while the children start wait for them.
        os.environ[SHARED_METRICS_VARIABLE] = str(metrics)
        asyncio.run(run(Multiprocess(config, [listener]).run))


def _child_app(settings: Settings) -> FastAPI:
    configure_logs()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return _tuned_app(Context(settings, Database(settings.database_url)), requests_only=True)


def _stop_with_parent() -> None:
    """After `kill -9` of the parent, a child that lived on would keep the port from the next server."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def free_port(host: str, port: int) -> int:
    """The port, or one that the system picks for 0. uvicorn would find it taken only after starting the workers."""
    return asyncio.run(_bind(host, port))


async def _bind(host: str, port: int) -> int:
    try:
        async with await asyncio.start_server(lambda *_: None, host, port, start_serving=False) as probe:
            return int(probe.sockets[0].getsockname()[1])
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None) or 0  # It is negative for a name that cannot be resolved.
        cause = os.strerror(code) if code > 0 else "this machine has no such address"
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another address or --port.") from None
