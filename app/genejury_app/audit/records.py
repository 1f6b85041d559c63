"""The records that decide who may do what, and which model is in use, held against what the trail says of them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from genejury_app.accounts.tables import accounts, api_keys
from genejury_app.registry.tables import versions

Facts = dict[str, Any]


class Retelling:
    """The accounts, keys and versions as they would be if the entries were all that had happened."""

    def __init__(self) -> None:
        self._told: defaultdict[str, Facts] = defaultdict(dict)

    def follow(self, action: str, subject: str, account: str, details: Facts) -> None:
        if facts := _facts_set_by(action, account, details):
            self._told[subject] |= facts

    def find_fault(self, connection: sa.Connection) -> str | None:
        stored = dict(_stored_facts(connection))
        for subject, facts in stored.items():
            if not (told := self._told.get(subject)):
                return f"No entry made {subject}."
            if differing := [name for name, value in facts.items() if told.get(name) != value]:
                return f"{subject} was changed without an entry: {', '.join(differing)}."
        return next((f"{subject} was removed." for subject in self._told if subject not in stored), None)


def _facts_set_by(action: str, account: str, details: Facts) -> Facts:
    match action:
        case "account.created":
            return {"disabled": False, **details}
        case "account.changed":
            return details
        case "key.created":
            expiry = details["expires_at"]
            return {**details, "expires_at": expiry and datetime.fromisoformat(expiry), "revoked": False}
        case "version.added":
            return {"state": "candidate", "digest": details["digest"], "created_by": account}
        case "version.approved":
            return {"state": "approved", "approved_by": account}
        case _:
            return _PLAIN_STEPS.get(action, {})


_PLAIN_STEPS: dict[str, Facts] = {
    "key.revoked": {"revoked": True},
    "version.activated": {"state": "active"},
    "version.deactivated": {"state": "approved"},
    "version.retired": {"state": "retired"},
}


def _stored_facts(connection: sa.Connection) -> Iterator[tuple[str, Facts]]:
    revoked = api_keys.c.revoked_at.is_not(None).label("revoked")
    version_path = "models/" + versions.c.name + "/versions/" + sa.cast(versions.c.version, sa.Text)
    for subject, *columns in (
        ("accounts/" + accounts.c.name, *accounts.c["roles", "disabled"]),
        ("keys/" + api_keys.c.id, *api_keys.c["account", "roles", "expires_at"], revoked),
        (version_path, *versions.c["state", "digest", "created_by", "approved_by"]),
    ):
        for row in connection.execute(sa.select(subject.label("subject"), *columns)):
            facts = row._asdict()
            yield facts.pop("subject"), facts
