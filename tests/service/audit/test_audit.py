from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from genejury_app.accounts.keys import create_key, revoke_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import change_account, create_account
from genejury_app.accounts.tables import accounts, api_keys
from genejury_app.audit import service as audit
from genejury_app.audit.tables import audit_entries, audit_head
from genejury_app.compliance.verification import verify_trail
from genejury_app.registry.tables import versions
from tests.service.helpers import on_sqlite_only, refusal


@pytest.fixture
def head(database):
    """The hash at the end of a trail of three entries."""
    with database.write() as connection:
        for number in range(3):
            details = {"when": datetime.now(UTC), "share": 0.1 * number, "nested": {"é": [None, 1e300]}}
            audit.record(connection, "thing.made", f"things/{number}", by="alice", reason="Because.", **details)
        return verify_trail(connection).head


def tamper(database, statement):
    """As someone who owns the database could."""
    with database.write() as connection:
        if connection.dialect.name == "sqlite":
            for change in ("update", "delete", "insert"):
                connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS audit_entries_no_{change}")
        else:
            connection.exec_driver_sql("ALTER TABLE audit_entries DISABLE TRIGGER USER")
        connection.execute(statement)


def verify(database, **options):
    with database.read() as connection:
        return verify_trail(connection, **options)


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


@on_sqlite_only
def test_sqlite_refuses_to_replace_an_entry_and_an_unreadable_one_counts_as_changed(database, head):
    with pytest.raises(sa.exc.IntegrityError, match="append-only"), database.write() as connection:
        connection.exec_driver_sql("INSERT OR REPLACE INTO audit_entries SELECT * FROM audit_entries")
    for number, change in [(3, "details = '{'"), (2, "at = 'noon'"), (1, "reason = x'00'")]:
        tamper(database, sa.text(f"UPDATE audit_entries SET {change} WHERE number = {number}"))
        assert verify(database).fault == f"Entry {number} was changed."


def test_a_cut_end_is_found_and_later_entries_do_not_hide_it(database, head):
    tamper(database, audit_entries.delete().where(audit_entries.c.number == 3))
    assert verify(database).fault == "The trail was cut short: it ends at entry 2, and had 3."
    with database.write() as connection:
        audit.record(connection, "thing.made", "things/4", by="alice")
    assert verify(database).fault == "Entry 3 was removed."
    tamper(database, audit_entries.delete())
    assert "cut short" in verify(database).fault


@on_sqlite_only
def test_a_cut_end_whose_head_was_rewritten_too_is_found_against_a_noted_head(database, head):
    tamper(database, audit_entries.delete().where(audit_entries.c.number == 3))
    tamper(database, audit_head.update().values(number=2))
    found = verify(database)
    assert "rewritten" in found.fault
    tamper(database, audit_head.update().values(hash=found.head))
    assert verify(database).intact
    assert "cut short" in verify(database, known_head=head).fault


def test_a_record_that_was_changed_without_an_entry_is_found(database, candidate):
    with database.write() as connection:
        create_account(connection, "bob", [Role.READ], by="alice")
        change_account(connection, "bob", roles=[Role.READ, Role.TRAIN], by="alice")
        key = create_key(connection, "bob", expires_at=datetime.fromisoformat("2999-01-01T00:00+02:00"), by="alice")
        revoke_key(connection, key.id, by="alice")
    assert verify(database).intact
    for statement, fault in [
        (versions.update().values(state="active"), "models/tumours/versions/1 was changed without an entry: state."),
        (versions.update().values(created_by="other"), "created_by"),
        (versions.delete(), "models/tumours/versions/1 was removed."),
        (api_keys.update().values(revoked_at=None, expires_at=None), "expires_at, revoked"),
        (accounts.update().values(roles=["admin"]), "accounts/bob was changed without an entry: roles."),
        (accounts.insert().values(name="eve", roles=[], disabled=False, created_at=key.created_at), "No entry made"),
    ]:
        with database.write() as connection:
            connection.execute(statement)
            assert fault in verify_trail(connection).fault
            connection.rollback()


def test_the_routes_list_and_verify(client, auth, head):
    client.headers.update(auth("admin"))
    page = client.get("/v1/audit", params={"account": "alice", "limit": 2}).json()
    rest = client.get("/v1/audit", params={"action": "thing.made", "cursor": page["next_cursor"]}).json()
    assert [entry["number"] for entry in page["items"] + rest["items"]] == [3, 2, 1]
    assert client.get("/v1/audit/verification", params={"head": head}).json()["intact"]
    refusal(client.get("/v1/audit", params={"cursor": "x"}), 422)


def erase(database, number):
    with database.write() as connection:
        return audit.erase_reasons(connection, audit_entries.c.number == number, by="alice")


def test_an_erased_reason_leaves_a_trail_that_verifies_and_still_shows_tampering(database, head):
    assert (erase(database, 2), erase(database, 2)) == (1, 0)
    assert verify(database, known_head=head).model_dump(include={"intact", "entries"}) == {"intact": True, "entries": 4}
    tamper(database, audit_entries.update().where(audit_entries.c.number == 2).values(account="mallory"))
    assert verify(database).fault == "Entry 2 was changed."


def test_an_erasure_that_was_not_recorded_or_that_covers_a_forgery_is_found(database, head):
    with database.write() as connection:
        connection.execute(audit_entries.update().filter_by(number=3).values(reason=audit.ERASED, reason_salt=None))
    assert verify(database).fault == "Entry 3 was changed."
    tamper(database, audit_entries.update().filter_by(number=2).values(reason="Forged."))
    erase(database, 2)
    assert verify(database).fault == "Entry 2 was changed."


def test_an_erasure_cannot_change_another_field(database, head):
    statement = audit_entries.update().values(reason=audit.ERASED, reason_salt=None, details={})
    with pytest.raises(sa.exc.IntegrityError, match="append-only"), database.write() as connection:
        connection.execute(statement)
