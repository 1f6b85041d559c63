"""candidate -> approved <-> active. Any of them can be retired, and a retired version needs a new approval.

Each step takes `replaces`, the model's `revision` as its author saw it, and is refused if the model has changed since.
"""

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.db.columns import now
from genejury_app.registry.schemas import State, Version
from genejury_app.registry.service import find_concerns, find_versions, get_model, get_served, get_version
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ConflictError, ForbiddenError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged


def approve(
    connection: sa.Connection,
    name: str,
    number: int,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
    acknowledge: bool = False,
) -> Version:
    """A version with concerns (see `find_concerns`) is approved only if they are acknowledged."""
    version = _get_as_seen(connection, name, number, replaces)
    if version.state in {"approved", "active"}:
        return version
    check_approvable(connection, version, by=by)
    concerns = find_concerns(connection, get_served(connection, name, number))
    if concerns and not acknowledge:
        found = " ".join(concern.message for concern in concerns)
        raise ConflictError(f"{found} To approve {version} all the same, acknowledge this.")
    details = {"digest": version.digest, "acknowledged": [concern.code for concern in concerns] or None}
    audit.record(connection, "version.approved", version.subject, by=by, reason=reason, **details)
    return _move(connection, version, "approved", approved_by=by, approved_at=now())


def check_approvable(connection: sa.Connection, version: Version, *, by: str) -> None:
    """Raise unless the version is validated, is not of z-scores, and was made by another account than `by`."""
    _check_other_account(connection, version, by=by)
    if version.unit == "zscore":
        raise ConflictError(f"{version} was trained on z-scores, which depend on their batch. It is for research only.")
    if not version.validated:
        raise ConflictError(f"{version} has no validation report. Validate it on other, labelled samples first.")


def _check_other_account(connection: sa.Connection, version: Version, *, by: str) -> None:
    # By digest, or having someone else upload one's bundle again would be a way to approve it.
    for copy in find_versions(connection, versions.c.digest == version.digest):
        if by.lower() == copy.created_by.lower():
            origin = "was trained or added" if copy == version else f"has the bundle of {copy}, trained or added"
            raise ForbiddenError(f"{version} {origin} by {by}, so another account must approve it.")
    if version.lineage.source == "validation" and version.lineage.parent:
        _check_other_account(connection, get_version(connection, version.name, version.lineage.parent), by=by)


def activate(
    connection: sa.Connection,
    name: str,
    number: int,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
) -> Version:
    """Put an approved version into clinical use. The one that it replaces stays approved."""
    version = _get_as_seen(connection, name, number, replaces)
    if version.state == "active":
        return version
    if version.state != "approved":
        raise ConflictError(f"{version} is not approved ({version.state}). Approve it first.")
    get_served(connection, name, number)  # A bundle that does not load must not replace one that does.
    for replaced in find_versions(connection, versions.c.name == name, versions.c.state == "active"):
        audit.record(connection, "version.deactivated", replaced.subject, by=by, reason=reason, successor=number)
        _move(connection, replaced, "approved")
    audit.record(connection, "version.activated", version.subject, by=by, reason=reason, digest=version.digest)
    return _move(connection, version, "active", activated_at=now())


def retire(
    connection: sa.Connection,
    name: str,
    number: int,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
) -> Version:
    """Withdraw a version. If it was the active one, the model is left with none."""
    version = _get_as_seen(connection, name, number, replaces)
    if version.state == "retired":
        return version
    audit.record(connection, "version.retired", version.subject, by=by, reason=reason, was=version.state)
    return _move(connection, version, "retired")


def roll_back(
    connection: sa.Connection,
    name: str,
    number: int,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
) -> Version:
    """Retire the active version, and return to the one that was active before it.

    The caller names the version to leave, so that a request sent twice cannot go back two steps.
    """
    version = _get_as_seen(connection, name, number, replaces)
    if version.state != "active":
        raise ConflictError(f"{version} is not active ({version.state}), so there is nothing to roll back.")
    if not (previous := get_model(connection, name).previous_version):
        raise ConflictError(f"No approved version of {name} was active before. Activate another, or retire this one.")
    retire(connection, name, number, by=by, reason=reason)
    return activate(connection, name, previous, by=by, reason=reason)


def _get_as_seen(connection: sa.Connection, name: str, number: int, replaces: str | None) -> Version:
    check_unchanged(replaces, get_model(connection, name).revision, what=f"The model {name}")
    return get_version(connection, name, number)


def _move(connection: sa.Connection, version: Version, state: State, **more: object) -> Version:
    changes = {"state": state, **more}
    connection.execute(
        versions.update().where(versions.c.name == version.name, versions.c.version == version.version).values(changes)
    )
    return version.model_copy(update=changes)
