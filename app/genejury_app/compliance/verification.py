"""Checks the audit trail's chain of hashes, and the accounts, keys and versions against what the trail says of them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from genejury_app.accounts.tables import accounts, api_keys
from genejury_app.audit.schemas import Verification
from genejury_app.audit.service import REASONS_ERASED, digest_erased, is_sound
from genejury_app.audit.tables import audit_entries, audit_head
from genejury_app.registry.tables import versions

Facts = dict[str, Any]

# SQLite lets any value into any column, so a changed entry may not even be readable.
_UNREADABLE = (KeyError, TypeError, ValueError)


def verify_trail(connection: sa.Connection, *, known_head: str | None = None) -> Verification:
    """Recompute the chain, and hold the records against it. Only a head noted earlier shows that all was rewritten."""
    sound, head, has_known_head, expected = 0, None, known_head is None, _ExpectedRecords()
    for entry in _sound_entries(connection):
        sound, head = entry["number"], entry["hash"]
        has_known_head |= head == known_head
        expected.apply(entry["action"], entry["subject"], entry["account"], entry["details"])
    fault = _find_break(connection, sound, head) or expected.find_fault(connection)
    if not fault and not has_known_head:
        fault = "No entry has the hash that was noted earlier: the trail was cut short or rewritten."
    return Verification(intact=not fault, entries=sound, head=head, fault=fault)


def _sound_entries(connection: sa.Connection) -> Iterator[Facts]:
    """From the first, for as long as each matches its hash or, with its reason erased, the record of that erasure."""
    erased, previous_hash = _recorded_erasures(connection), None
    query = audit_entries.select().order_by(audit_entries.c.number).execution_options(yield_per=1000)
    with connection.execute(query) as rows, suppress(*_UNREADABLE):
        while row := rows.fetchone():
            entry = row._asdict()
            if (
                not is_sound(entry, previous_hash)
                and (str(row.number), digest_erased(entry, previous_hash)) not in erased
            ):
                return
            previous_hash = row.hash
            yield entry


def _recorded_erasures(connection: sa.Connection) -> set[tuple[str, str]]:
    """Each erased entry's number and digest. The entries that say so are verified in their own turn."""
    erased: set[tuple[str, str]] = set()
    with suppress(*_UNREADABLE):
        for details in connection.scalars(sa.select(audit_entries.c.details).filter_by(action=REASONS_ERASED)):
            erased.update(dict(details["entries"]).items())
    return erased


def _find_break(connection: sa.Connection, sound: int, head: str | None) -> str | None:
    numbers = audit_entries.c.number
    stray = connection.scalar(sa.select(sa.func.min(numbers)).where(~numbers.between(1, sound)))
    last = connection.execute(audit_head.select()).first() or (0, None)
    if stray is not None:
        return f"Entry {stray} was changed." if stray <= sound + 1 else f"Entry {sound + 1} was removed."
    if last[0] > sound:
        return f"The trail was cut short: it ends at entry {sound}, and had {last[0]}."
    return None if tuple(last) == (sound, head) else "The trail's end was added to or rewritten."


class _ExpectedRecords:
    """The accounts, keys and versions as they would be if the entries were all that had happened."""

    def __init__(self) -> None:
        self._expected: defaultdict[str, Facts] = defaultdict(dict)

    def apply(self, action: str, subject: str, account: str, details: Facts) -> None:
        if facts := _facts_set_by(action, account, details):
            self._expected[subject] |= facts

    def find_fault(self, connection: sa.Connection) -> str | None:
        stored = dict(_stored_facts(connection))
        for subject, facts in stored.items():
            if not (expected := self._expected.get(subject)):
                return f"No entry made {subject}."
            if differing := [name for name, value in facts.items() if expected.get(name) != value]:
                return f"{subject} was changed without an entry: {', '.join(differing)}."
        return next((f"{subject} was removed." for subject in self._expected if subject not in stored), None)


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
