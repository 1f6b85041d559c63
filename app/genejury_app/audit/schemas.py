from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

Reason = Annotated[str | None, Field(max_length=2000, description="Why. It goes into the audit trail.")]


class Why(BaseModel, extra="forbid"):
    """The body of a change that needs nothing but its reason."""

    reason: Reason = None


class AuditEntry(BaseModel):
    number: int = Field(description="Counts from 1, with no gaps.")
    at: datetime
    account: str
    action: str = Field(examples=["version.approved"])
    subject: str = Field(examples=["models/leukemia/versions/3"])
    reason: str | None = Field(description="`[erased]` once it is erased.")
    reason_salt: str | None
    reason_digest: str | None = Field(description="SHA-256 of the salt and the reason. The hash covers this.")
    details: dict[str, JsonValue]
    hash: str = Field(description="SHA-256 over this entry and the hash of the one before it.")


class Verification(BaseModel):
    intact: bool
    entries: int = Field(description="How many entries, from the first, are sound.")
    head: str | None = Field(description="The last sound entry's hash. Keep it elsewhere, to verify against later.")
    fault: str | None
