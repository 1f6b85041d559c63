import hashlib
import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from genejury_app.audit.schemas import AuditEntry, Verification
from genejury_app.audit.tables import audit_entries
from genejury_app.columns import now
from genejury_app.paging import Page, Paging, fetch_page, matching


def record(
    connection: sa.Connection, action: str, subject: str, *, by: str, reason: str | None = None, **details: object
) -> None:
    """Add an entry, inside the `Database.write` that makes the change. `subject` is the record's path under /v1."""
    newest = sa.select(audit_entries.c.number, audit_entries.c.hash).order_by(audit_entries.c.number.desc()).limit(1)
    number, previous_hash = connection.execute(newest).first() or (0, None)
    entry = {"number": number + 1, "at": now(), "account": by, "action": action, "subject": subject, "reason": reason}
    entry["details"] = to_jsonable_python(details, inf_nan_mode="null")
    connection.execute(audit_entries.insert().values(**entry, hash=_hash(entry, previous_hash)))


def list_entries(
    connection: sa.Connection,
    paging: Paging,
    *,
    account: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> Page[AuditEntry]:
    query = audit_entries.select().where(*matching(audit_entries, account=account, action=action, subject=subject))
    return fetch_page(connection, query, paging, key=audit_entries.c.number, item=AuditEntry.model_validate)


def verify(connection: sa.Connection, *, known_head: str | None = None) -> Verification:
    """Recompute the chain. Only a head noted earlier can show that its end was cut off, or all of it rewritten."""
    sound, head, fault, has_known_head = 0, None, None, known_head is None
    query = audit_entries.select().order_by(audit_entries.c.number).execution_options(yield_per=1000)
    with connection.execute(query) as rows:
        for row in rows:
            if row.hash != _hash(row._asdict(), head):
                fault = f"Entry {sound + 1} was {'changed' if row.number == sound + 1 else 'removed'}."
                break
            sound, head = sound + 1, row.hash
            has_known_head |= head == known_head
    if not fault and not has_known_head:
        fault = "No entry has the hash that was noted earlier: the trail was cut short or rewritten."
    return Verification(intact=not fault, entries=sound, head=head, fault=fault)


def _hash(entry: Mapping[str, Any], previous_hash: str | None) -> str:
    """Stored trails depend on this exact form."""
    at = entry["at"].isoformat(timespec="microseconds")
    fields = [entry[name] for name in ("number", "account", "action", "subject", "reason", "details")]
    canonical = json.dumps([previous_hash, at, *fields], sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
