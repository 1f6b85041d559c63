"""The entry point. Commands import what is slow inside their bodies, so each pays only for what it uses."""

import sys

import typer

from genejury.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def genejury() -> None:
    """Tell tumour types apart from gene expression."""


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
