from datetime import timedelta

import pytest

from genejury_app.accounts.tables import api_keys
from genejury_app.db.columns import now
from genejury_app.web.idempotency import attempts
from tests.service.helpers import count_rows, refusal


@pytest.fixture
def admin(client, auth):
    client.headers.update(auth("admin"))
    assert client.post("/v1/accounts", json={"name": "Alice", "roles": ["read", "train"]}).status_code == 201
    return client


def read_with(client, key):
    return client.get("/v1/predictions", headers={"Authorization": f"Bearer {key['key']}"})


def test_a_key_works_until_it_is_revoked(admin):
    key = admin.post("/v1/accounts/alice/keys").json()
    assert read_with(admin, key).status_code == 200
    assert admin.post(f"/v1/keys/{key['id']}/revoke").json()["revoked_at"]
    assert "revoked" in refusal(read_with(admin, key), 401)


def test_a_key_works_until_it_expires(admin, database):
    key = admin.post("/v1/accounts/alice/keys", json={"expires_at": (now() + timedelta(1)).isoformat()}).json()
    assert read_with(admin, key).status_code == 200
    with database.write() as connection:
        connection.execute(api_keys.update().where(api_keys.c.id == key["id"]).values(expires_at=now()))
    assert "expired" in refusal(read_with(admin, key), 401)
    assert "future" in refusal(admin.post("/v1/accounts/alice/keys", json={"expires_at": "2001-01-01T00:00:00Z"}), 422)


def test_a_key_loses_what_its_account_loses(admin):
    key = admin.post("/v1/accounts/alice/keys").json()
    admin.patch("/v1/accounts/alice", json={"roles": ["train"]})
    assert "read or predict" in refusal(read_with(admin, key), 403)
    admin.patch("/v1/accounts/alice", json={"roles": ["read"], "disabled": True})
    assert "disabled" in refusal(read_with(admin, key), 401)
    refusal(admin.post("/v1/accounts/alice/keys"), 409)
    admin.patch("/v1/accounts/alice", json={"disabled": False})
    assert read_with(admin, key).status_code == 200


def test_a_key_can_have_fewer_roles_than_its_account_but_not_more(admin):
    refusal(read_with(admin, admin.post("/v1/accounts/alice/keys", json={"roles": ["train"]}).json()), 403)
    assert "'admin'" in refusal(admin.post("/v1/accounts/alice/keys", json={"roles": ["admin"]}), 422)


def test_a_key_is_stored_nowhere_not_even_for_a_retry(admin, database):
    first, retry = (admin.post("/v1/accounts/alice/keys", headers={"Idempotency-Key": "k"}).json() for _ in range(2))
    assert retry == first | {"key": None}
    with database.read() as connection:
        stored = [connection.execute(table.select()).all() for table in (api_keys, attempts)]
    shown = [admin.get(path).text for path in ("/v1/keys", "/v1/audit")]
    assert first["key"] not in str([[list(row) for row in rows] for rows in stored] + shown)
    assert count_rows(database, api_keys) == 2


def test_account_names_differ_by_more_than_letter_case(admin):
    refusal(admin.post("/v1/accounts", json={"name": "ALICE", "roles": []}), 409)
    assert admin.get("/v1/accounts/ALICE").json()["name"] == "alice"
    refusal(admin.get("/v1/accounts/bob"), 404)


def test_pages_hold_every_account_once(admin):
    for name in "edcb":
        admin.post("/v1/accounts", json={"name": name, "roles": []})
    pages = [admin.get("/v1/accounts", params={"limit": 3}).json()]
    pages.append(admin.get("/v1/accounts", params={"limit": 3, "cursor": pages[0]["next_cursor"]}).json())
    assert [item["name"] for page in pages for item in page["items"]] == ["admin", "alice", "b", "c", "d", "e"]
    assert pages[1]["next_cursor"] is None


def test_a_stale_change_does_not_enable_a_disabled_account(client, auth):
    client.headers.update(auth("admin"))
    seen = client.post("/v1/accounts", json={"name": "ada", "roles": ["read"]}).json()["revision"]
    client.patch("/v1/accounts/ada", json={"disabled": True, "replaces": seen}).raise_for_status()
    refusal(client.patch("/v1/accounts/ada", json={"roles": ["train"], "disabled": False, "replaces": seen}), 409)
    assert client.get("/v1/accounts/ada").json().items() >= {"roles": ["read"], "disabled": True}.items()


def test_a_key_says_what_it_is_for_and_that_its_account_is_disabled(client, auth):
    client.headers.update(auth("admin"))
    client.post("/v1/accounts", json={"name": "ada", "roles": ["read"]})
    assert client.post("/v1/accounts/ada/keys", json={"reason": "The LIMS"}).json()["state"] == "valid"
    client.patch("/v1/accounts/ada", json={"disabled": True})
    [key] = client.get("/v1/keys", params={"account": "ada"}).json()["items"]
    assert (key["purpose"], key["state"]) == ("The LIMS", "disabled")
