"""The entry point. Commands import what is slow inside their bodies, so each pays only for what it uses."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

import genejury
from genejury.errors import InputError
from genejury_app.cli import adapt, administration, explore, inspect, panels, predict, report, service, train, validate

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:  # noqa: FBT001
    if wanted:
        typer.echo(f"genejury {genejury.__version__}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    *,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Tell tumour types apart from gene expression."""
    if sys.platform == "win32" and context.invoked_subcommand in {"serve", "worker", "demo"}:
        raise InputError("The service does not run on Windows itself. Run it in WSL or Docker.")


app.command()(service.demo)
app.command()(inspect.inspect)
app.command()(train.train)
app.command()(predict.predict)
app.command()(validate.validate)
app.command()(adapt.adapt)
app.command()(adapt.update)
app.command()(explore.rules)
app.command()(panels.panels)
app.command()(explore.explore)
app.command()(report.report)
app.command()(service.serve)
app.command()(service.worker)
app.command()(service.migrate)
app.command()(service.backup)
app.command()(service.compact)
app.command()(administration.erase)
app.add_typer(administration.models_app, name="models")
app.add_typer(administration.keys_app, name="keys")
app.add_typer(administration.passwords_app, name="passwords")
app.add_typer(administration.audit_app, name="audit")


def main() -> None:
    atexit.register(gc.freeze)  # Collecting every object on the way out takes an eighth of a short command.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ID may have letters that the locale lacks.
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
