"""The entry point. Commands import what is slow inside their bodies, so each pays only for what it uses."""

import atexit
import gc
import sys

import typer

from genejury.errors import InputError
from genejury_app.cli import (
    adapt,
    audit,
    backup,
    demo,
    explore,
    inspect,
    keys,
    migrate,
    models,
    panels,
    passwords,
    predict,
    report,
    rules,
    serve,
    train,
    validate,
    worker,
)

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def genejury() -> None:
    """Tell tumour types apart from gene expression."""


app.command()(demo.demo)
app.command()(inspect.inspect)
app.command()(train.train)
app.command()(predict.predict)
app.command()(validate.validate)
app.command()(adapt.adapt)
app.command()(adapt.update)
app.command()(rules.rules)
app.command()(panels.panels)
app.command()(explore.explore)
app.command()(report.report)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(migrate.migrate)
app.command()(backup.backup)
app.add_typer(models.app, name="models")
app.add_typer(keys.app, name="keys")
app.add_typer(passwords.app, name="passwords")
app.add_typer(audit.app, name="audit")


def main() -> None:
    # Most of a command's objects are its libraries', and never become garbage. Searching them for it, again and again
    # while they load and once more at the exit, would take a good part of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
