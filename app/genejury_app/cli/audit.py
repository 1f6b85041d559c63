"""`genejury audit`"""

from typing import Annotated

import typer

from genejury_app.cli.terminal import say, warn

app = typer.Typer(no_args_is_help=True, help="The audit trail.")


@app.command()
def verify(
    head: Annotated[str | None, typer.Option(help="A head noted earlier, which the trail must still hold.")] = None,
) -> None:
    """Recompute the chain of hashes, and hold the records against it. Exits with status 1 on a fault."""
    from genejury_app.compliance import verification
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.read() as connection:
        found = verification.verify_trail(connection, known_head=head)
    if not found.intact:
        say(f"The audit trail is broken. {found.fault}", style="red", err=True)
        raise typer.Exit(1)
    say(f"The audit trail is intact. Entries: {found.entries:,}. Head: {found.head or 'none'}")
    if not found.entries:
        warn(["Nothing was ever recorded in this database. Check GENEJURY_DATABASE_URL."])


@app.command()
def replay(prediction_id: Annotated[str, typer.Argument(metavar="ID", help="A stored result's ID.")]) -> None:
    """Judge a stored input again with its stored bundle. Exits with status 1 if the result differs."""
    from genejury_app.predictions import review
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.read() as connection:
        found = review.replay(connection, prediction_id)
    if not found.same:
        say(f"The result differs in {', '.join(found.differences)}.", style="red", err=True)
        raise typer.Exit(1)
    say(f"The result is the same: {found.replayed.call or found.replayed.outcome}.")
