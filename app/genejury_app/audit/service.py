import hashlib
import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from genejury_app.audit.schemas import AuditEntry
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
    head = {"number": number + 1, "hash": hash_entry(entry, previous_hash)}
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


def hash_entry(entry: Mapping[str, Any], previous_hash: str | None) -> str:
    """Stored trails depend on this exact form."""
    at = entry["at"].isoformat(timespec="microseconds")
    fields = [entry[name] for name in ("number", "account", "action", "subject", "reason", "details")]
    canonical = json.dumps([previous_hash, at, *fields], sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
