"""Accounts, their passwords and their API keys."""

from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Form, Request, Response

from genejury.errors import InputError
from genejury_app.accounts import keys, service, signin
from genejury_app.accounts.roles import Role
from genejury_app.accounts.schemas import IssuedKey
from genejury_app.console.access import Admin
from genejury_app.console.forms import OptionalText, Remark, Seen, Text, Ticked
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.db.columns import new_id, now
from genejury_app.runtime.errors import ConflictError
from genejury_app.web.idempotency import Attempt, once
from genejury_app.web.routing import Db, Paged

router = console_router("/admin")

Roles = Annotated[list[Role], Form(default_factory=list)]


@router.get("/accounts")
def show_accounts(_: Admin, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        found = service.list_accounts(connection, paging)
    return page(request, "accounts.html", found=found, shortest=signin.SHORTEST)


@router.post("/accounts")
def add_account(
    caller: Admin, request: Request, database: Db, *, name: Text, roles: Roles, password: OptionalText = None
) -> Response:
    hashed = password and signin.hash_password(password)
    with database.write() as connection:
        account = service.create_account(connection, name.strip(), roles, by=caller.account)
        if hashed:
            signin.set_password(connection, account.name, hashed, by=caller.account)
    return redirect(request, f"/admin/accounts/{account.name}", f"The account {account.name} is made.")


@router.get("/accounts/{name}")
def show_account(_: Admin, request: Request, database: Db, paging: Paged, name: str) -> Response:
    with database.read() as connection:
        account, found = service.get_account(connection, name), keys.list_keys(connection, paging, account=name)
    return page(request, "account.html", account=account, found=found, shortest=signin.SHORTEST, form_id=new_id())


@router.post("/accounts/{name}")
def change_account(
    caller: Admin,
    request: Request,
    database: Db,
    *,
    name: str,
    roles: Roles,
    replaces: Seen,
    disabled: Ticked = False,
    reason: Remark = None,
) -> Response:
    if name.lower() == caller.account and (disabled or Role.ADMIN not in roles):
        raise ConflictError("That would lock you out. Have another admin make this change.")
    with database.write() as connection:
        service.change_account(
            connection, name, roles=roles, disabled=disabled, replaces=replaces, by=caller.account, reason=reason
        )
    return redirect(request, f"/admin/accounts/{name}", "The account is saved.")


@router.post("/accounts/{name}/password")
def set_password(caller: Admin, request: Request, database: Db, name: str, password: Text) -> Response:
    hashed = signin.hash_password(password)
    with database.write() as connection:
        signin.set_password(connection, name, hashed, by=caller.account)
    return redirect(request, f"/admin/accounts/{name}", "The password is set, and the account's sessions have ended.")


@router.post("/accounts/{name}/keys")
def add_key(
    caller: Admin,
    request: Request,
    database: Db,
    *,
    name: str,
    roles: Roles,
    form_id: Text,
    days: Annotated[int | None, Form(ge=1, le=36_500)] = None,
    reason: Remark = None,
) -> Response:
    """The key is in this reply alone, so there is no redirect. The form's ID keeps a reload from making another."""
    if not roles:
        raise InputError("Tick at least one role for the key.")
    expires_at = now() + timedelta(days) if days else None
    with database.write() as connection:
        create = partial(
            keys.create_key, connection, name, roles=roles, expires_at=expires_at, by=caller.account, reason=reason
        )
        key = once(
            connection, Attempt(caller.account, form_id, f"a key for {name}"), IssuedKey, create, secrets={"key"}
        )
    return page(request, "new_key.html", key=key)


@router.get("/keys")
def show_keys(_: Admin, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        return page(request, "keys.html", found=keys.list_keys(connection, paging))


@router.post("/keys/{key_id}/revoke")
def revoke_key(caller: Admin, request: Request, database: Db, key_id: str, reason: Remark = None) -> Response:
    with database.write() as connection:
        key = keys.revoke_key(connection, key_id, by=caller.account, reason=reason)
    return redirect(request, f"/admin/accounts/{key.account}", "The key is revoked.")
