"""API keys. Each is 256 random bits, too many to guess, so a fast hash is enough to store it."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from genejury.errors import InputError, listed
from genejury_app.accounts.roles import Caller, Role
from genejury_app.accounts.schemas import IssuedKey, Key
from genejury_app.accounts.service import get_account
from genejury_app.accounts.tables import accounts, api_keys
from genejury_app.audit import service as audit
from genejury_app.audit.tables import audit_entries
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page, matching
from genejury_app.runtime.errors import ConflictError, NotFoundError, UnauthenticatedError

_PURPOSE = sa.select(audit_entries.c.reason).where(audit_entries.c.subject == "keys/" + api_keys.c.id)
_KEYS = sa.select(
    api_keys,
    accounts.c.disabled.label("account_disabled"),
    _PURPOSE.order_by(audit_entries.c.number).limit(1).scalar_subquery().label("purpose"),
).join_from(api_keys, accounts)
_REFUSALS = {
    "revoked": "The API key was revoked.",
    "expired": "The API key has expired.",
    "disabled": "The API key's account is disabled.",
}


def create_key(
    connection: sa.Connection,
    account: str,
    *,
    roles: Collection[Role] | None = None,
    expires_at: datetime | None = None,
    by: str,
    reason: str | None = None,
) -> IssuedKey:
    """Issue a key with those of the account's roles, or with all of them. Only the reply holds its secret."""
    owner = get_account(connection, account)
    if owner.disabled:
        raise ConflictError(f"The account {owner.name} is disabled, so a key of its own would not work.")
    holder = Caller(owner.name, frozenset(owner.roles))
    if lacking := sorted(role for role in roles or () if not holder.may(role)):
        raise InputError(f"The account {owner.name} lacks the role {listed(lacking)}. Give it to the account first.")
    if expires_at and expires_at <= now():
        raise InputError("The key would have expired already. Choose a time in the future.")
    secret = f"gj_{secrets.token_urlsafe(32)}"
    granted = sorted(set(roles or owner.roles))
    key_id, details = new_id(), {"account": owner.name, "roles": granted, "expires_at": expires_at}
    connection.execute(api_keys.insert().values(id=key_id, hash=hash_secret(secret), created_at=now(), **details))
    audit.record(connection, "key.created", f"keys/{key_id}", by=by, reason=reason, **details)
    return IssuedKey(**dict(get_key(connection, key_id)), key=secret)


def get_key(connection: sa.Connection, key_id: str) -> Key:
    if row := connection.execute(_KEYS.where(api_keys.c.id == key_id)).mappings().first():
        return Key.model_validate(row)
    raise NotFoundError("There is no key with that ID. The list of keys shows their IDs.")


def list_keys(connection: sa.Connection, paging: Paging, *, account: str | None = None) -> Page[Key]:
    query = _KEYS.where(*matching(api_keys, account=account and account.lower()))
    return fetch_page(connection, query, paging, key=api_keys.c.id, item=Key.model_validate)


def revoke_key(connection: sa.Connection, key_id: str, *, by: str, reason: str | None = None) -> Key:
    """End a key for good. Revoking it again changes nothing."""
    key = get_key(connection, key_id)
    if not key.revoked_at:
        key.revoked_at = now()
        connection.execute(api_keys.update().where(api_keys.c.id == key_id).values(revoked_at=key.revoked_at))
        audit.record(connection, "key.revoked", f"keys/{key_id}", by=by, reason=reason, account=key.account)
    return key


def authenticate(connection: sa.Connection, secret: str) -> Caller:
    """The caller that a key stands for, with those of its roles that its account still has."""
    query = _KEYS.add_columns(accounts.c.roles.label("account_roles")).where(api_keys.c.hash == hash_secret(secret))
    if not (row := connection.execute(query).mappings().first()):
        raise UnauthenticatedError("The API key is not known. `genejury keys create` makes one.")
    key = Key.model_validate(row)
    if key.state != "valid":
        raise UnauthenticatedError(_REFUSALS[key.state])
    holder = Caller(key.account, frozenset(map(Role, row["account_roles"])))
    return Caller(key.account, frozenset(filter(holder.may, key.roles)))


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
