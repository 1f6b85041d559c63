"""The application behind an HTTP server."""

import asyncio
import gc
import os

import uvicorn
from threadpoolctl import threadpool_limits

from genejury.errors import InputError
from genejury_app.app import create_app
from genejury_app.lims.hl7.listener import check_listener
from genejury_app.runtime.context import Context
from genejury_app.runtime.logs import configure_logs
from genejury_app.runtime.settings import gene_lengths_of, hgnc_of

_SHUTDOWN_SECONDS = 30
_WORKING_BYTES = 2**23


def run_server(context: Context, *, host: str, port: int) -> None:
    """Serve until a signal says to stop."""
    port = free_port(host, port)
    check_listener(context.settings)
    hgnc_of(context.settings)  # Now, or a wrong table would be blamed on each caller's input.
    gene_lengths_of(context.settings)
    configure_logs()
    app = create_app(context)
    gc.freeze()  # What is imported lives for ever, and walking it would stall requests at each full collection.
    _keep_working_memory()
    # One sample's matrices are too small to share out, and BLAS threads spin while they wait.
    with threadpool_limits(1):
        uvicorn.run(
            app,
            host=host,
            port=port,
            log_config=None,
            access_log=False,  # It would write paths and queries, which can hold sample IDs.
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )


def _keep_working_memory() -> None:
    """Stop glibc from giving each batch's arrays back to the system, only to fault them in again for the next.

    It keeps twice as much free memory as the largest block that it has seen freed, so free a large one.
    """
    bytes(_WORKING_BYTES)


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
