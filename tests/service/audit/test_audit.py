from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.audit.tables import audit_entries
from tests.service.helpers import refusal


@pytest.fixture
def head(database):
    """The hash at the end of a trail of three entries."""
    with database.write() as connection:
        for number in range(3):
            details = {"when": datetime.now(UTC), "share": 0.1 * number, "nested": {"é": [None, 1e300]}}
            audit.record(connection, "thing.made", f"things/{number}", by="alice", reason="Because.", **details)
        return audit.verify(connection).head


def tamper(database, statement):
    """As someone who owns the database could."""
    with database.write() as connection:
        if connection.dialect.name == "sqlite":
            for change in ("update", "delete"):
                connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS audit_entries_no_{change}")
        else:
            connection.exec_driver_sql("ALTER TABLE audit_entries DISABLE TRIGGER USER")
        connection.execute(statement)


def verify(database, **options):
    with database.read() as connection:
        return audit.verify(connection, **options)


def test_the_database_refuses_to_change_or_remove_an_entry(database, head):
    for statement in (audit_entries.update().values(account="mallory"), audit_entries.delete()):
        with pytest.raises(sa.exc.IntegrityError, match="append-only"), database.write() as connection:
            connection.execute(statement)
    assert verify(database, known_head=head).model_dump() == {"intact": True, "entries": 3, "head": head, "fault": None}


def test_a_change_to_any_field_is_found(database, head):
    second = audit_entries.update().where(audit_entries.c.number == 2)
    with database.read() as connection:
        original = connection.execute(audit_entries.select().where(audit_entries.c.number == 2)).one()._asdict()
    forged = dict.fromkeys(["account", "action", "subject", "reason", "hash"], "x")
    for field, value in (forged | {"details": {}, "at": datetime(2020, 1, 1, tzinfo=UTC)}).items():
        tamper(database, second.values(original | {field: value}))
        assert verify(database).fault == "Entry 2 was changed."
    tamper(database, second.values(original))
    assert verify(database).intact


def test_a_removed_entry_is_found_and_a_cut_end_against_a_noted_head(database, head):
    tamper(database, audit_entries.delete().where(audit_entries.c.number == 3))
    assert verify(database).intact
    assert "cut short" in verify(database, known_head=head).fault
    tamper(database, audit_entries.delete().where(audit_entries.c.number == 1))
    assert verify(database).fault == "Entry 1 was removed."


def test_the_routes_list_and_verify(client, auth, head):
    client.headers.update(auth("admin"))
    page = client.get("/v1/audit", params={"account": "alice", "limit": 2}).json()
    rest = client.get("/v1/audit", params={"action": "thing.made", "cursor": page["next_cursor"]}).json()
    assert [entry["number"] for entry in page["items"] + rest["items"]] == [3, 2, 1]
    assert client.get("/v1/audit/verification", params={"head": head}).json()["intact"]
    refusal(client.get("/v1/audit", params={"cursor": "x"}), 422)
