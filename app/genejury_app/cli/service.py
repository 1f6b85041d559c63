"""The commands that run the service and look after its database."""

import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from genejury.errors import InputError
from genejury_app.cli.arguments import check_output
from genejury_app.cli.terminal import note, say

if TYPE_CHECKING:
    from genejury_app.runtime.context import Context


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 is every address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    processes: Annotated[int, typer.Option(min=1, help="How many answer requests. Each can use one core.")] = 1,
) -> None:
    """Run the API, the console and a worker, on the database that GENEJURY_DATABASE_URL names."""
    from genejury_app.runtime.context import open_context
    from genejury_app.server import run_server

    with open_context() as context:
        run_server(context, host=host, port=port, processes=processes)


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


def migrate() -> None:
    """Make the database's tables, or bring them up to date. Every command that uses them does so too."""
    from genejury_app.runtime.context import open_context

    with open_context():
        say("The database is up to date.", err=True)


def backup(out: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to write. It must be new.")]) -> None:
    """Copy an SQLite database as it is at one moment. The service can go on running."""
    from contextlib import closing

    import sqlalchemy as sa

    from genejury_app.db.database import Database
    from genejury_app.runtime.settings import load_settings

    check_output(out, inputs=[])
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file.")
    # Not `open_context`, which migrates: a backup before an upgrade must be of the database as it was.
    settings = load_settings()
    with closing(Database(settings.database_url)) as database:
        if database.engine.dialect.name != "sqlite":
            raise InputError("Back PostgreSQL up with its own tool: pg_dump --format=custom --file=FILE DATABASE_URL")
        with database.read() as connection, TemporaryDirectory(dir=out.parent) as scratch:
            if not sa.inspect(connection).has_table("alembic_version"):
                raise InputError(f"{database.engine.url.database} is empty. Check GENEJURY_DATABASE_URL.")
            connection.rollback()  # SQLite vacuums outside transactions only.
            copy = Path(scratch, "copy")
            copy.touch(mode=0o600)
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
            copy.rename(out)
    say(f"Wrote {out}.", err=True)
    if settings.secret_key_file.exists():
        note([f"Destinations' secrets need the key in {settings.secret_key_file}. Back it up too, in another place."])


def compact() -> None:
    """Rewrite the database's files, so that they keep no bytes of what was erased or has expired. Writers wait."""
    from genejury_app.runtime.context import open_context

    with open_context() as context:
        if not context.database.compact():
            raise InputError("A long transaction can still see the deleted rows. Run this again when it has ended.")


def demo(
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    files: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Only write the demo's samples there.")] = None,
) -> None:
    """Train on real leukaemia samples, and serve the model from a scratch database."""
    from genejury_app.cli.demo import load_demo_data, run_demo

    if files:
        say(f"Wrote {', '.join(map(str, load_demo_data().write(files)))}.", err=True)
        return
    run_demo(port)
