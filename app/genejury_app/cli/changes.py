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


By = Annotated[
    str,
    typer.Option(metavar="NAME", default_factory=_login_name, show_default="your login name", help="Who does this."),
]
Reason = Annotated[str | None, typer.Option(help="Why. It goes into the audit trail.")]
