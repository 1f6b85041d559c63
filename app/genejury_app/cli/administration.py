"""The commands that manage a service's models, keys, passwords and audit trail."""

import getpass
import os
import sys
from datetime import timedelta
from typing import Annotated

import typer

import genejury
from genejury_app.accounts.roles import Role
from genejury_app.cli.arguments import ModelFile
from genejury_app.cli.terminal import note, say, show_table, warn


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


models_app = typer.Typer(no_args_is_help=True, help="The service's registry of models.")


@models_app.command()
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


@models_app.command("list")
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


keys_app = typer.Typer(no_args_is_help=True, help="API keys.")

_KEYS_LISTED = 10_000


@keys_app.command()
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


@keys_app.command("list")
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
        + [key.state, key.purpose or ""]
        for key in page.items
    )
    show_table(["ID", "Account", "Roles", "Created", "Expires", "Revoked", "State", "For"], rows)


@keys_app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], *, by: By, reason: Reason = None) -> None:
    """End a key. Running servers refuse it within a second."""
    from genejury_app.accounts.keys import revoke_key
    from genejury_app.runtime.context import open_context

    with open_context() as context, context.database.write() as connection:
        key = revoke_key(connection, key_id, by=by, reason=reason)
    say(f"Revoked that key of {key.account}.")


passwords_app = typer.Typer(no_args_is_help=True, help="Passwords, for the console.")


@passwords_app.command("set")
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


audit_app = typer.Typer(no_args_is_help=True, help="The audit trail.")


@audit_app.command()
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


@audit_app.command()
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


def erase(
    *,
    accession: Annotated[str | None, typer.Option(help="The specimen to erase.")] = None,
    patient_id: Annotated[str | None, typer.Option(help="The patient to erase, with all of their specimens.")] = None,
    patient_issuer: Annotated[str | None, typer.Option(help="Needed if several issuers use that ID.")] = None,
    reason: Annotated[str, typer.Option(help="Why. It goes into the audit trail, without the IDs.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    by: By,
) -> None:
    """Show what is stored about a specimen or a patient, ask, and erase it everywhere."""
    from genejury_app.compliance import erasure
    from genejury_app.runtime.context import open_context
    from genejury_app.web.bodies import validated

    target = {"accession": accession, "patient_id": patient_id, "patient_issuer": patient_issuer}
    request = validated(erasure.ErasureRequest, {**target, "reason": reason})
    with open_context() as context:
        preview = erasure.preview_erasure(context, request)
        typer.echo(preview.model_dump_json(indent=2, exclude={"revision", "compacted"}))
        if not yes:
            typer.confirm("Erase this for good?", abort=True)
        done = erasure.erase(context, request.model_copy(update={"replaces": preview.revision}), by=by)
    say("It is erased.", err=True)
    if not done.compacted:
        warn(["The database's files could not be rewritten, so deleted bytes remain. Run `genejury compact`."])
