from datetime import datetime

from pydantic import AwareDatetime, BaseModel, Field

from genejury_app.accounts.roles import Role
from genejury_app.audit.schemas import Reason

ACCOUNT_NAME = r"^[a-zA-Z0-9_][a-zA-Z0-9._@-]{0,99}$"


class NewAccount(BaseModel, extra="forbid"):
    name: str = Field(pattern=ACCOUNT_NAME, description="Kept in lower case.", examples=["alice"])
    roles: set[Role] = Field(examples=[["read", "approve"]])
    reason: Reason = None


class AccountChange(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    roles: set[Role] | None = None
    disabled: bool | None = None
    reason: Reason = None


class Account(BaseModel):
    name: str
    roles: list[Role]
    disabled: bool
    created_at: datetime


class NewKey(BaseModel, extra="forbid"):
    roles: set[Role] | None = Field(None, min_length=1, description="Some of the account's roles. By default, all.")
    expires_at: AwareDatetime | None = None
    reason: Reason = None


class Key(BaseModel):
    id: str
    account: str
    roles: list[Role]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class IssuedKey(Key):
    key: str | None = Field(None, description="Shown once and never stored, so null in the reply to a retry.")
