"""`genejury keys`"""

from datetime import timedelta
from typing import Annotated

import typer

from genejury_app.accounts.roles import Role
from genejury_app.cli.changes import By, Reason
from genejury_app.cli.terminal import say, show_table

app = typer.Typer(no_args_is_help=True, help="API keys.")

_KEYS_LISTED = 10_000


@app.command()
def create(
    account: Annotated[str, typer.Argument(help="Who holds the key. The account is made if it is new.")],
    more_roles: Annotated[list[Role] | None, typer.Argument(hidden=True, metavar="ROLE")] = None,
    *,
    roles: Annotated[list[Role], typer.Option("--role", help="What the key may do. Name one or several.")],
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many days.")] = None,
    by: By,
    reason: Reason = None,
) -> None:
    """Print a new key. It is not stored, and cannot be shown again."""
    from genejury_app.accounts.keys import create_key
    from genejury_app.accounts.service import grant_roles
    from genejury_app.db.columns import now
    from genejury_app.runtime.context import open_context

    roles += more_roles or []  # `--role read predict` leaves the second as an argument.
    expires_at = now() + timedelta(days) if days else None
    with open_context() as context, context.database.write() as connection:
        grant_roles(connection, account, roles, by=by, reason=reason)
        issued = create_key(connection, account, roles=roles, expires_at=expires_at, by=by, reason=reason)
    typer.echo(issued.key)


@app.command("list")
def list_keys(account: Annotated[str | None, typer.Argument(help="Show this account's alone.")] = None) -> None:
    """Show the keys' IDs and roles, newest first."""
    from genejury_app.accounts import keys
    from genejury_app.db.paging import Paging
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.read() as connection:
        page = keys.list_keys(connection, Paging(_KEYS_LISTED), account=account)
    rows = (
        [key.id, key.account, ", ".join(key.roles)]
        + [f"{moment:%Y-%m-%d}" if moment else "" for moment in (key.created_at, key.expires_at, key.revoked_at)]
        for key in page.items
    )
    show_table(["ID", "Account", "Roles", "Created", "Expires", "Revoked"], rows)


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], *, by: By, reason: Reason = None) -> None:
    """End a key. Running servers refuse it within a second."""
    from genejury_app.accounts.keys import revoke_key
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.write() as connection:
        key = revoke_key(connection, key_id, by=by, reason=reason)
    say(f"Revoked that key of {key.account}.")
