"""`genejury models`"""

from typing import Annotated

import typer

import genejury
from genejury_app.cli.changes import By, Reason
from genejury_app.cli.files import ModelFile
from genejury_app.cli.terminal import note, say, show_table

app = typer.Typer(no_args_is_help=True, help="The service's registry of models.")


@app.command()
def add(
    model_file: ModelFile,
    *,
    name: Annotated[str, typer.Option(help="The model's name in the service.")],
    by: By,
    reason: Reason = None,
) -> None:
    """Register a bundle as the model's next version, a candidate."""
    from genejury_app.registry.service import add_version
    from genejury_app.runtime.context import open_context

    model = genejury.load(model_file)
    with open_context() as context, context.database.write() as connection:
        version = add_version(connection, name, model, by=by, reason=reason)
    say(f"Added {version}, a candidate. For research use, POST samples to /v1/{version.subject}/predict.")
    if version.validated:
        note([f"For clinical use, an account other than {by} must approve it, and then activate it."])
    else:
        note(["It has no validation report, so it cannot be approved for clinical use."])


@app.command("list")
def list_versions() -> None:
    """Show every version of every model."""
    from genejury_app.registry.service import find_versions
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.read() as connection:
        versions = find_versions(connection)
    show_table(
        ["Model", "Version", "State", "Classes", "Added by", "Added on"],
        ([v.name, v.version, v.state, ", ".join(v.classes), v.created_by, v.created_at.date()] for v in versions),
    )
