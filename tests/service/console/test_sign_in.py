from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from genejury import InputError
from genejury_app.accounts import signin, tables
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import change_account, grant_roles
from genejury_app.accounts.signin import FREE_ATTEMPTS, count_attempt
from genejury_app.audit.tables import audit_entries
from genejury_app.console.access import SESSION
from genejury_app.db.columns import now
from genejury_app.runtime.errors import ConflictError, ForbiddenError
from tests.service.console.visitor import PASSWORD, text_of
from tests.service.helpers import count_rows, on_sqlite_only


@pytest.fixture(scope="module")
def hashed():
    return signin.hash_password(PASSWORD)


@pytest.fixture(autouse=True)
def _ada(database, hashed):
    with database.write() as connection:
        grant_roles(connection, "ada", [Role.READ], by="tests")
        signin.set_password(connection, "ada", hashed, by="tests")


def is_signed_in(visitor):
    return visitor.client.get("/account", follow_redirects=False).status_code == 200


def set_back(database, column, **age):
    with database.write() as connection:
        connection.execute(column.table.update().values({column: now() - timedelta(**age)}))


def fail(database, name, times):
    with database.write() as connection:
        for _ in range(times):
            count_attempt(connection, name)


def test_signing_in_gives_a_new_secret_that_is_stored_only_as_a_hash(visitor, database):
    visitor.client.get("/sign-in")
    before = visitor.client.cookies[SESSION]
    response = visitor.sign_in(" Ada ", then="/results?outcome=called")
    assert response.headers["location"] == "/results?outcome=called"
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert is_signed_in(visitor)
    secret = visitor.client.cookies[SESSION].partition(".")[2]
    with database.read() as connection:
        stored = str([connection.execute(table.select()).all() for table in (tables.sessions, tables.passwords)])
    assert secret not in before
    assert "$argon2id$" in stored
    assert secret not in stored
    assert PASSWORD not in stored


@on_sqlite_only
def test_the_cookie_is_secure_behind_a_proxy_that_ends_tls(visitor):
    assert "Secure" in visitor.sign_in("ada", headers={"Origin": "https://testserver"}).headers["set-cookie"]


@on_sqlite_only
def test_signing_in_never_leads_to_another_site(visitor):
    for then in "//example.org", "/\\example.org", "https://example.org", "/\t/example.org":
        assert visitor.sign_in("ada", then=then).headers["location"] == "/"


@on_sqlite_only
def test_refusals_do_not_tell_which_accounts_exist(visitor, database):
    wrong, unknown = visitor.sign_in("ada", "not the password"), visitor.sign_in("nobody")
    with database.write() as connection:
        change_account(connection, "ada", disabled=True, by="tests")
    refusals = {(each.status_code, text_of(each.text)) for each in (wrong, unknown, visitor.sign_in("ada"))}
    [(status, text)] = refusals
    assert status == 403
    assert "name or the password is wrong" in text
    assert visitor.sign_in("a\0b").status_code == 422


def test_guessing_is_throttled_until_the_wait_is_over(visitor, database):
    fail(database, "ada", FREE_ATTEMPTS - 1)
    assert visitor.sign_in("ADA", "not the password").status_code == 403
    assert "Try again in 1 min" in visitor.sign_in("ada").text
    set_back(database, tables.password_attempts.c.tried_at, seconds=61)
    assert visitor.sign_in("ada", "not the password").status_code == 403
    assert "Try again in 2 min" in visitor.sign_in("ada").text
    set_back(database, tables.password_attempts.c.tried_at, seconds=121)
    assert visitor.sign_in("ada").status_code == 303
    with database.read() as connection:
        assert not connection.execute(tables.password_attempts.select()).all()
        actions = list(connection.scalars(sa.select(audit_entries.c.action).order_by(audit_entries.c.number)))
    assert actions[-2:] == ["sign_in.throttled", "session.opened"]


def test_guesses_sent_at_once_do_not_pass_the_limit(database):
    def guess(number):
        with pytest.raises(InputError) as refused:
            signin.sign_in(database, "ada", f"guess {number}")
        return refused.type

    fail(database, "ada", FREE_ATTEMPTS - 2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(guess, range(8))).count(ForbiddenError) == 2


@pytest.mark.parametrize(("column", "age"), [("used_at", {"minutes": 31}), ("opened_at", {"hours": 12})])
def test_a_session_expires(visitor, database, column, age):
    visitor.become("read")
    set_back(database, tables.sessions.c[column], **age)
    assert not is_signed_in(visitor)


def test_use_keeps_a_session_alive(visitor, database):
    visitor.become("read")
    set_back(database, tables.sessions.c.used_at, minutes=29)
    assert is_signed_in(visitor)
    with database.read() as connection:
        assert connection.scalar(sa.select(tables.sessions.c.used_at)) > now() - timedelta(minutes=20)


def test_logging_out_ends_the_session_on_the_server(visitor, context):
    secret = visitor.become("read").client.cookies[SESSION]
    assert "You have logged out." in visitor.submit("/log-out")
    assert signin.resume_session(context, secret) is None


@on_sqlite_only
def test_a_session_follows_its_account(visitor, database):
    visitor.become("read", account="ada")
    with database.write() as connection:
        change_account(connection, "ada", roles=[Role.TRAIN], by="tests")
    assert visitor.client.get("/results").status_code == 403
    with database.write() as connection:
        change_account(connection, "ada", disabled=True, by="tests")
    assert not is_signed_in(visitor)
    with database.write() as connection:
        change_account(connection, "ada", disabled=False, by="tests")
    assert not is_signed_in(visitor)


@on_sqlite_only
def test_a_password_that_an_admin_replaces_while_it_is_checked_opens_nothing(database, monkeypatch):
    check_password = signin.check_password

    def check_then_lose_it(*arguments):
        matched, hashed = check_password(*arguments), signin.hash_password(PASSWORD)
        with database.write() as connection:
            signin.set_password(connection, "ada", hashed, by="tests")
        return matched

    monkeypatch.setattr(signin, "check_password", check_then_lose_it)
    with pytest.raises(ConflictError):
        signin.sign_in(database, "ada", PASSWORD)
    with pytest.raises(ConflictError):
        signin.change_password(database, "ada", current=PASSWORD, new="one that the admin never knew")
    assert count_rows(database, tables.sessions) == 0


@on_sqlite_only
def test_changing_ones_password_needs_the_old_one_and_ends_other_sessions(visitor, context):
    elsewhere = visitor.become("read", account="ada").client.cookies[SESSION]
    new = {"password": "caf\u00e9 au lait, chaud", "again": "caf\u00e9 au lait, chaud"}
    visitor.become("read", account="ada")
    assert visitor.attempt("/account/password", current="not the password", **new).status_code == 403
    assert "differ" in visitor.attempt("/account/password", current=PASSWORD, **new | {"again": "other"}).text
    assert "12 to 256" in visitor.attempt("/account/password", current=PASSWORD, password="a", again="a").text
    assert "Your password is changed" in visitor.submit("/account/password", current=PASSWORD, **new)
    assert signin.resume_session(context, elsewhere) is None
    assert visitor.sign_in("ada", "cafe\u0301 au lait, chaud").status_code == 303


@on_sqlite_only
def test_an_old_tab_can_still_sign_in_and_log_out(visitor, database):
    second_tab = visitor.token
    visitor.sign_in("ada")
    assert visitor.sign_in("ada", token=second_tab).status_code == 303
    assert count_rows(database, tables.sessions) == 1
    assert visitor.attempt("/account/password", token=second_tab).status_code == 403
    old_page = visitor.token
    for _ in range(2):
        assert "You have logged out." in visitor.submit("/log-out", token=old_page)
    assert not is_signed_in(visitor)
