"""Writing and listing the audit trail.

An entry's hash covers a salted digest of its reason and not the reason itself, so a reason can be erased while the
rest stays verifiable. Nothing else in an entry can be erased, so it must hold no identifier and no free text.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import takewhile
from typing import Any, Literal

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from genejury_app.audit.schemas import AuditEntry
from genejury_app.audit.tables import audit_entries, audit_head
from genejury_app.db.columns import now
from genejury_app.db.database import Database
from genejury_app.db.paging import Page, Paging, along_index, fetch_page

ERASED = "[erased]"
REASONS_ERASED = "reasons.erased"
RESULTS = "predictions"
"""The subject of an entry about many results at once."""
ListedKind = Literal["orders", "profiles", "deliveries"]

_ONE_READ_FOR = timedelta(minutes=10)
_READS_REMEMBERED = 100
_RECORDS_NAMED = 1000


def record(
    connection: sa.Connection, action: str, subject: str, *, by: str, reason: str | None = None, **details: object
) -> None:
    """Add an entry, inside the `Database.write` that makes the change. `subject` is the record's path under /v1."""
    number, previous_hash = connection.execute(audit_head.delete().returning(*audit_head.c)).first() or (0, None)
    salt = None if reason is None else secrets.token_hex(16)
    entry = {
        "number": number + 1,
        "at": now(),
        "account": by,
        "action": action,
        "subject": subject,
        "reason": reason,
        "reason_salt": salt,
        "reason_digest": _digest_reason(salt, reason),
        "details": to_jsonable_python(details, inf_nan_mode="null"),
    }
    head = {"number": number + 1, "hash": _hash_entry(entry, previous_hash)}
    connection.execute(audit_entries.insert(), entry | head)
    connection.execute(audit_head.insert(), head)


def record_read(database: Database, action: str, subject: str, *, by: str, **details: object) -> None:
    """Record that patients' data is about to be shown. It makes its own transactions, so call it outside any other.

    The same read by the same account is recorded once in ten minutes, or a LIMS that polls would flood the trail.
    """
    filters, same = {"subject": subject, "account": by, "action": action}, to_jsonable_python(details)
    with database.read() as connection:
        query = sa.select(*audit_entries.c["at", "details"])
        newest_first = along_index(connection, query, audit_entries.c.number, filters, descending=True)
        with connection.execute(newest_first.limit(_READS_REMEMBERED)) as entries:
            recent = takewhile(lambda entry: entry.at >= now() - _ONE_READ_FOR, entries)
            is_recorded = any(entry.details == same for entry in recent)
    if not is_recorded:
        with database.write() as connection:
            record(connection, action, subject, by=by, reason=None, **details)


def record_results_read(database: Database, action: str, result_ids: Sequence[str], *, by: str) -> None:
    """Like `record_read`, for a list or an export. A long export is recorded by its length alone."""
    _record_list_read(database, action, RESULTS, "results", result_ids, by=by)


def record_listed(database: Database, kind: ListedKind, ids: Sequence[str], *, by: str) -> None:
    """Like `record_results_read`, for the other records that name a specimen or a patient."""
    _record_list_read(database, f"{kind}.listed", kind, "records", ids, by=by)


def _record_list_read(database: Database, action: str, subject: str, key: str, ids: Sequence[str], *, by: str) -> None:
    if ids:
        named = list(ids) if len(ids) <= _RECORDS_NAMED else None
        record_read(database, action, subject, by=by, count=len(ids), **{key: named})


def list_entries(
    connection: sa.Connection,
    paging: Paging,
    *conditions: sa.ColumnElement[bool],
    account: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> Page[AuditEntry]:
    query, filters = (
        audit_entries.select().where(*conditions),
        {"subject": subject, "account": account, "action": action},
    )
    return fetch_page(
        connection, query, paging, key=audit_entries.c.number, item=AuditEntry.model_validate, filters=filters
    )


def find_last_entry(connection: sa.Connection, action: str, subject: str) -> AuditEntry | None:
    return next(iter(list_entries(connection, Paging(1), action=action, subject=subject).items), None)


def erase_reasons(connection: sa.Connection, condition: sa.ColumnElement[bool], *, by: str) -> int:
    """Erase the reasons of the entries that meet the condition, and return how many there were.

    A new entry holds a digest of what is left of each, which is what lets it verify. An entry that had been tampered
    with gets none, so that an erasure cannot hide tampering.
    """
    before = audit_entries.alias()
    previous_hash = sa.select(before.c.hash).where(before.c.number == audit_entries.c.number - 1).scalar_subquery()
    query = sa.select(audit_entries, previous_hash.label("previous_hash"))
    entries = connection.execute(query.where(condition, audit_entries.c.reason != ERASED)).mappings().all()
    erased, remains = {"reason": ERASED, "reason_salt": None}, {}
    for entry in entries:
        connection.execute(audit_entries.update().where(audit_entries.c.number == entry["number"]), erased)
        if is_sound(entry, entry["previous_hash"]):
            remains[str(entry["number"])] = digest_erased({**entry, **erased}, entry["previous_hash"])
    if entries:
        record(connection, REASONS_ERASED, "audit", by=by, entries=remains)
    return len(entries)


def is_sound(entry: Mapping[Any, Any], previous_hash: str | None) -> bool:
    """Whether the entry, with its reason, is as it was written."""
    reason_matches = entry["reason_digest"] == _digest_reason(entry["reason_salt"], entry["reason"])
    return bool(reason_matches and entry["hash"] == _hash_entry(entry, previous_hash))


def digest_erased(entry: Mapping[Any, Any], previous_hash: str | None) -> str | None:
    """A digest of an entry whose reason is erased. None if it is no such entry, or if what is left was changed."""
    recomputed = _hash_entry(entry, previous_hash)
    if entry["reason"] != ERASED or (entry["reason_digest"] and recomputed != entry["hash"]):
        return None
    return _sha256([recomputed, entry["hash"]])


def _hash_entry(entry: Mapping[Any, Any], previous_hash: str | None) -> str:
    """Stored trails depend on this exact form. Entries from before 0.3 have no digest, and hash the reason itself."""
    at = entry["at"].isoformat(timespec="microseconds")
    reason = [entry["reason_digest"]] if entry["reason_digest"] else entry["reason"]
    fields = [previous_hash, at, *(entry[name] for name in ("number", "account", "action", "subject")), reason]
    return _sha256([*fields, entry["details"]])


def _digest_reason(salt: str | None, reason: str | None) -> str | None:
    return None if salt is None or reason is None else _sha256([salt, reason])


def _sha256(fields: list[Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
