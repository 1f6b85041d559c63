"""`genejury worker`"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from genejury_app.runtime.context import Context

_ALIVE_SECONDS = 10


def worker(
    alive_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a health check: touched every 10 seconds while the database answers."),
    ] = None,
) -> None:
    """Run trainings and deliveries. Any number of workers, on any machines, can share one database."""
    import logging

    from genejury_app.background import running
    from genejury_app.runtime.context import open_context
    from genejury_app.runtime.logs import configure_logs
    from genejury_app.runtime.settings import hgnc_of, load_settings

    settings = load_settings()
    hgnc_of(settings)  # Now, or a wrong table would fail each job that this worker takes.
    configure_logs()
    # Like Ctrl-C: a training in hand goes back to the queue at once, without waiting for its lease to lapse.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_context(settings) as context, running(context):
        logging.getLogger(__name__).info("worker started")
        while True:
            if alive_file:
                _touch_if_connected(alive_file, context)
            context.stopping.wait(_ALIVE_SECONDS)


def _touch_if_connected(file: Path, context: "Context") -> None:
    from genejury_app.db.database import DatabaseUnavailableError

    with suppress(DatabaseUnavailableError), context.database.read():
        file.touch()
