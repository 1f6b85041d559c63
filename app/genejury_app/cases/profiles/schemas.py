from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

ProfileState = Literal["waiting", "used", "discarded"]


class Profile(BaseModel):
    id: str
    accession: str = Field(description="The sample's ID.")
    source: str = Field(description="The file that it came in.")
    state: ProfileState
    waits_for: str | None = Field(description="Why it has not been used.")
    created_by: str
    created_at: datetime

    @property
    def subject(self) -> str:
        return f"profiles/{self.id}"


class ReceivedProfiles(BaseModel):
    profiles: list[Profile] = Field(description="One for each sample. A sample that came before gives the stored one.")


class InboxFile(BaseModel):
    """A file or a folder in the watched folder."""

    id: str
    name: str
    state: Literal["read", "unreadable", "dismissed"]
    problem: str | None
    read_at: datetime
