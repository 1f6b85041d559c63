import re
from collections.abc import Collection

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.accounts.roles import Role
from genejury_app.accounts.schemas import ACCOUNT_NAME, Account
from genejury_app.accounts.tables import accounts, sessions
from genejury_app.audit import service as audit
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged


def find_account(connection: sa.Connection, name: str) -> Account | None:
    row = connection.execute(accounts.select().where(accounts.c.name == name.lower())).mappings().first()
    return Account.model_validate(row) if row else None


def get_account(connection: sa.Connection, name: str) -> Account:
    if account := find_account(connection, name):
        return account
    raise NotFoundError(f"There is no account named {name!r}.")


def list_accounts(connection: sa.Connection, paging: Paging) -> Page[Account]:
    query = accounts.select()
    return fetch_page(connection, query, paging, key=accounts.c.name, item=Account.model_validate, descending=False)


def create_account(
    connection: sa.Connection, name: str, roles: Collection[Role], *, by: str, reason: str | None = None
) -> Account:
    """Make an account, with its name in lower case. It has no key or password yet."""
    if not re.fullmatch(ACCOUNT_NAME, name):
        raise InputError(f"{name!r} cannot name an account. Use up to 100 letters, digits and . _ @ -")
    if find_account(connection, name):
        raise ConflictError(f"There is an account named {name!r} already.")
    account = Account(name=name.lower(), roles=sorted(set(roles)), disabled=False, created_at=now())
    connection.execute(accounts.insert().values(account.model_dump(exclude_computed_fields=True)))
    audit.record(connection, "account.created", f"accounts/{account.name}", by=by, reason=reason, roles=account.roles)
    return account


def change_account(
    connection: sa.Connection,
    name: str,
    *,
    roles: Collection[Role] | None = None,
    disabled: bool | None = None,
    replaces: str | None = UNCHECKED,
    by: str,
    reason: str | None = None,
) -> Account:
    """Set what is not None. `replaces` is the account's `revision` as the author saw it."""
    account = get_account(connection, name)
    check_unchanged(replaces, account.revision, what=f"The account {account.name}")
    wanted = {"roles": None if roles is None else sorted(set(roles)), "disabled": disabled}
    if changes := {field: value for field, value in wanted.items() if value not in (None, getattr(account, field))}:
        connection.execute(accounts.update().where(accounts.c.name == account.name).values(changes))
        if disabled:  # Or they would work again once the account is enabled.
            connection.execute(sessions.delete().where(sessions.c.account == account.name))
        audit.record(connection, "account.changed", f"accounts/{account.name}", by=by, reason=reason, **changes)
    return account.model_copy(update=changes)


def grant_roles(
    connection: sa.Connection, name: str, roles: Collection[Role], *, by: str, reason: str | None = None
) -> Account:
    """Add roles to an account, and make the account if it is new."""
    if account := find_account(connection, name):
        return change_account(connection, name, roles=[*account.roles, *roles], by=by, reason=reason)
    return create_account(connection, name, roles, by=by, reason=reason)
