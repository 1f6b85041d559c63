import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from genejury_app.audit.records import Retelling
from genejury_app.audit.schemas import AuditEntry, Verification
from genejury_app.audit.tables import audit_entries, audit_head
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page


def record(
    connection: sa.Connection, action: str, subject: str, *, by: str, reason: str | None = None, **details: object
) -> None:
    """Add an entry, inside the `Database.write` that makes the change. `subject` is the record's path under /v1."""
    number, previous_hash = connection.execute(audit_head.delete().returning(*audit_head.c)).first() or (0, None)
    entry = {"number": number + 1, "at": now(), "account": by, "action": action, "subject": subject, "reason": reason}
    entry["details"] = to_jsonable_python(details, inf_nan_mode="null")
    head = {"number": number + 1, "hash": _hash(entry, previous_hash)}
    connection.execute(audit_entries.insert(), entry | head)
    connection.execute(audit_head.insert(), head)


def list_entries(
    connection: sa.Connection,
    paging: Paging,
    *,
    account: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> Page[AuditEntry]:
    query, filters = audit_entries.select(), {"subject": subject, "account": account, "action": action}
    return fetch_page(
        connection, query, paging, key=audit_entries.c.number, item=AuditEntry.model_validate, filters=filters
    )


def verify(connection: sa.Connection, *, known_head: str | None = None) -> Verification:
    """Recompute the chain, and hold the records against it. Only a head noted earlier shows that all was rewritten."""
    sound, head, has_known_head, retelling = 0, None, known_head is None, Retelling()
    for entry in _sound_entries(connection):
        sound, head = entry["number"], entry["hash"]
        has_known_head |= head == known_head
        retelling.follow(entry["action"], entry["subject"], entry["account"], entry["details"])
    fault = _find_break(connection, sound, head) or retelling.find_fault(connection)
    if not fault and not has_known_head:
        fault = "No entry has the hash that was noted earlier: the trail was cut short or rewritten."
    return Verification(intact=not fault, entries=sound, head=head, fault=fault)


def _sound_entries(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """From the first, for as long as each matches its hash."""
    query = audit_entries.select().order_by(audit_entries.c.number).execution_options(yield_per=1000)
    previous_hash = None
    # SQLite lets any value into any column, so a changed entry may not even be readable.
    with connection.execute(query) as rows, suppress(ValueError, TypeError):
        while (row := rows.fetchone()) and row.hash == _hash(entry := row._asdict(), previous_hash):
            previous_hash = row.hash
            yield entry


def _find_break(connection: sa.Connection, sound: int, head: str | None) -> str | None:
    numbers = audit_entries.c.number
    stray = connection.scalar(sa.select(sa.func.min(numbers)).where(~numbers.between(1, sound)))
    last = connection.execute(audit_head.select()).first() or (0, None)
    if stray is not None:
        return f"Entry {stray} was changed." if stray <= sound + 1 else f"Entry {sound + 1} was removed."
    if last[0] > sound:
        return f"The trail was cut short: it ends at entry {sound}, and had {last[0]}."
    return None if tuple(last) == (sound, head) else "The trail's end was added to or rewritten."


def _hash(entry: Mapping[str, Any], previous_hash: str | None) -> str:
    """Stored trails depend on this exact form."""
    at = entry["at"].isoformat(timespec="microseconds")
    fields = [entry[name] for name in ("number", "account", "action", "subject", "reason", "details")]
    canonical = json.dumps([previous_hash, at, *fields], sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
