"""`genejury passwords`"""

import sys
from typing import Annotated

import typer

from genejury_app.accounts.roles import Role
from genejury_app.cli.changes import By, Reason
from genejury_app.cli.terminal import say

app = typer.Typer(no_args_is_help=True, help="Passwords, for the console.")


@app.command("set")
def set_password(
    account: Annotated[str, typer.Argument(help="Who signs in. With --role, the account is made if it is new.")],
    more_roles: Annotated[list[Role] | None, typer.Argument(hidden=True, metavar="")] = None,
    *,
    roles: Annotated[list[Role] | None, typer.Option("--role", help="Roles to add. Name one or several.")] = None,
    by: By,
    reason: Reason = None,
) -> None:
    """Ask for a password, or read it from a pipe, and end the account's sessions."""
    from genejury_app.accounts import signin
    from genejury_app.accounts.service import grant_roles
    from genejury_app.runtime.context import open_context

    hashed = signin.hash_password(_ask())
    with open_context() as context, context.database.write() as connection:
        if added := [*(roles or ()), *(more_roles or ())]:
            grant_roles(connection, account, added, by=by, reason=reason)
        signin.set_password(connection, account, hashed, by=by, reason=reason)
    say(f"{account} can now sign in to the console.")


def _ask() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
