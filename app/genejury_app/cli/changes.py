"""What the commands that change the database tell the audit trail."""

import getpass
import os
from typing import Annotated

import typer


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container can run as a user that has no name.
        return f"uid-{os.getuid()}"


def _as_account(name: str) -> str:
    """Spelled as an account's name is, since the rule of two accounts and the trail's filter compare the two."""
    if not name.strip() or not name.isprintable():
        raise typer.BadParameter("Give the name of your account.")
    return name.strip().lower()


By = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        default_factory=_login_name,
        show_default="your login name",
        callback=_as_account,
        help="Who does this.",
    ),
]
Reason = Annotated[str | None, typer.Option(help="Why. It goes into the audit trail.")]
