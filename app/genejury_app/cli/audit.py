"""`genejury audit`"""

from typing import Annotated

import typer

from genejury_app.cli.terminal import say

app = typer.Typer(no_args_is_help=True, help="The audit trail.")


@app.command()
def verify(
    head: Annotated[str | None, typer.Option(help="A head noted earlier, which the trail must still hold.")] = None,
) -> None:
    """Recompute the chain of hashes. Exits with status 1 if it is broken."""
    from genejury_app.audit import service
    from genejury_app.context import open_context

    with open_context() as context, context.database.read() as connection:
        found = service.verify(connection, known_head=head)
    if not found.intact:
        say(f"The audit trail is broken. {found.fault}", style="red", err=True)
        raise typer.Exit(1)
    say(f"The audit trail is intact. Entries: {found.entries:,}. Head: {found.head or 'none'}")
