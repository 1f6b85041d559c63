from typing import Annotated

from fastapi import Body

from genejury_app.accounts import keys, service
from genejury_app.accounts.access import Admin
from genejury_app.accounts.schemas import Account, AccountChange, IssuedKey, Key, NewAccount, NewKey
from genejury_app.audit.parameters import OptionalReason
from genejury_app.db.paging import Page
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="Accounts")


@router.post("/accounts", status_code=201)
def create_account(caller: Admin, database: Db, attempt: Idempotent, new: NewAccount) -> Account:
    with database.write() as connection:
        return once(
            connection,
            attempt,
            Account,
            lambda: service.create_account(connection, new.name, new.roles, by=caller.account, reason=new.reason),
        )


@router.get("/accounts")
def list_accounts(_: Admin, database: Db, paging: Paged) -> Page[Account]:
    with database.read() as connection:
        return service.list_accounts(connection, paging)


@router.get("/accounts/{name}")
def get_account(_: Admin, database: Db, name: str) -> Account:
    with database.read() as connection:
        return service.get_account(connection, name)


@router.patch("/accounts/{name}")
def change_account(caller: Admin, database: Db, name: str, change: AccountChange) -> Account:
    """Set an account's roles, or disable it. Its keys lose what it loses."""
    with database.write() as connection:
        return service.change_account(connection, name, **dict(change), by=caller.account)


@router.post("/accounts/{name}/keys", status_code=201)
def create_key(
    caller: Admin, database: Db, attempt: Idempotent, name: str, new: Annotated[NewKey, Body(default_factory=NewKey)]
) -> IssuedKey:
    with database.write() as connection:
        return once(
            connection,
            attempt,
            IssuedKey,
            lambda: keys.create_key(connection, name, **dict(new), by=caller.account),
            secrets={"key"},
        )


@router.get("/keys")
def list_keys(_: Admin, database: Db, paging: Paged, account: str | None = None) -> Page[Key]:
    with database.read() as connection:
        return keys.list_keys(connection, paging, account=account)


@router.post("/keys/{key_id}/revoke")
def revoke_key(caller: Admin, database: Db, key_id: str, why: OptionalReason) -> Key:
    with database.write() as connection:
        return keys.revoke_key(connection, key_id, by=caller.account, reason=why.reason)
