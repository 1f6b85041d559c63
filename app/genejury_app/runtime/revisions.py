"""Refuse a change whose author was looking at an older state of the record.

A record shows its `revision`, and a request that changes it sends that back as `replaces`. The function that makes the
change calls `check_unchanged` inside its write transaction, so nothing can come between the check and the change.
"""

import hashlib
from typing import Annotated

from pydantic import Field
from pydantic_core import to_json

from genejury_app.runtime.errors import ConflictError

UNCHECKED = "*"
"""The `replaces` of a request that does not say what its author saw. As in HTTP's `If-Match`, it matches any state."""

Replaces = Annotated[
    str | None,
    Field(max_length=100, description="The `revision` that you saw. If the record has changed, the reply is 409."),
]


class StaleError(ConflictError):
    """The record has changed since the request's author saw it."""


def revision_of(*state: object) -> str:
    """A short digest of everything that a person must have seen before changing a record."""
    return hashlib.sha256(to_json(state)).hexdigest()[:20]


def check_unchanged(replaces: str | None, *current: str | None, what: str) -> None:
    """Raise `StaleError` unless `replaces` is `UNCHECKED` or one of the names of the record's `current` state."""
    if replaces != UNCHECKED and replaces not in current:
        raise StaleError(f"{what} has changed since you saw it, so nothing was done. Reload it and look again.")
