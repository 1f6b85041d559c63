from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, computed_field

from genejury_app.accounts.roles import Role
from genejury_app.audit.schemas import Reason
from genejury_app.db.columns import now
from genejury_app.runtime.revisions import UNCHECKED, Replaces, revision_of

ACCOUNT_NAME = r"^[a-zA-Z0-9_][a-zA-Z0-9._@-]{0,99}$"


class NewAccount(BaseModel, extra="forbid"):
    name: str = Field(pattern=ACCOUNT_NAME, description="Kept in lower case.", examples=["alice"])
    roles: set[Role] = Field(examples=[["read", "approve"]])
    reason: Reason = None


class AccountChange(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    roles: set[Role] | None = None
    disabled: bool | None = None
    replaces: Replaces = UNCHECKED
    reason: Reason = None


class Account(BaseModel):
    name: str
    roles: list[Role]
    disabled: bool
    created_at: datetime

    @computed_field(description="Send it as `replaces` with a change.")  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.roles, self.disabled)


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
    purpose: str | None = Field(default=None, description="The reason that was given when it was made.")
    account_disabled: bool = False

    @computed_field(description="Only a `valid` key works.")  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["valid", "revoked", "expired", "disabled"]:
        if self.revoked_at:
            return "revoked"
        if self.expires_at and self.expires_at <= now():
            return "expired"
        return "disabled" if self.account_disabled else "valid"


class IssuedKey(Key):
    key: str | None = Field(None, description="Shown once and never stored, so null in the reply to a retry.")
