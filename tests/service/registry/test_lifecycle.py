from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

import genejury
from genejury_app.app import create_app
from genejury_app.db.database import Database
from genejury_app.registry.service import add_version
from genejury_app.registry.tables import versions
from genejury_app.runtime.context import Context
from tests.service.helpers import body_of, eventually, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort


@pytest.fixture
def change(client, auth, database, model):
    """Takes a step with one of three candidates, as the account `approve`."""
    with database.write() as connection:
        for _ in range(3):
            add_version(connection, "tumours", model, by="Trainer")
    client.headers.update(auth("approve"))
    return lambda step, number, **request: client.post(f"/v1/models/tumours/versions/{number}/{step}", **request)


@pytest.fixture
def replica(settings):
    """With connections and a cache of its own."""
    with closing(Database(settings.database_url)) as own, TestClient(create_app(Context(settings, own))) as client:
        yield client


def states(client):
    return [version["state"] for version in reversed(client.get("/v1/models/tumours").json()["versions"])]


@on_sqlite_only
def test_approval_needs_another_account_and_a_validation(change, client, auth, database, model):
    assert "another account" in refusal(change("approve", 1, headers=auth("admin", account="trainer")), 403)
    with database.write() as connection:
        add_version(connection, "tumours", replace(model, validation=None), by="trainer")
    assert "no validation" in refusal(change("approve", 4), 409)
    assert change("approve", 1).json()["approved_by"] == "approve"
    assert states(client) == ["approved", "candidate", "candidate", "candidate"]


@on_sqlite_only
def test_a_trainer_cannot_approve_their_bundle_after_another_account_has_added_it_again(change, auth, database, model):
    with database.write() as connection:
        add_version(connection, "tumours", model, by="colleague")
    assert "has the bundle of" in refusal(change("approve", 4, headers=auth("approve", account="trainer")), 403)
    assert change("approve", 4).status_code == 200


@on_sqlite_only
def test_a_damaged_bundle_replaces_no_active_version_and_breaks_no_scrape(change, client, database, model):
    with database.write() as connection:
        add_version(connection, "tumours", replace(model, seed=42), by="trainer")
        add_version(connection, "other", replace(model, seed=42), by="trainer")
        connection.execute(versions.update().where(versions.c.digest != model.digest).values(bundle=b"PK"))
        connection.execute(versions.update().where(versions.c.version == 4).values(state="approved"))
        connection.execute(versions.update().where(versions.c.name == "other").values(state="active"))
    for step, number in [("approve", 1), ("activate", 1)]:
        change(step, number)
    assert "damaged" in refusal(change("activate", 4), 409)
    assert states(client)[0] == "active"
    metrics = client.get("/metrics").text
    assert 'genejury_version_usable{model="other",version="1"} 0.0' in metrics
    assert 'genejury_version_usable{model="tumours",version="1"} 1.0' in metrics


@on_sqlite_only
def test_only_an_approved_version_can_be_activated(change):
    assert "Approve it first" in refusal(change("activate", 1), 409)
    for step in ("approve", "activate", "retire"):
        assert change(step, 1).status_code == 200
    refusal(change("activate", 1), 409)
    change("approve", 1)
    assert change("activate", 1).json()["state"] == "active"


def test_a_rollback_returns_to_the_version_that_was_active_before(change, client):
    for number in (2, 1, 3):
        change("approve", number)
        change("activate", number)
    assert states(client) == ["approved", "approved", "active"]
    assert change("rollback", 3).json()["version"] == 1
    refusal(change("rollback", 3), 409)
    assert change("rollback", 1).json()["version"] == 2
    assert "was active before" in refusal(change("rollback", 2), 409)
    assert states(client) == ["retired", "active", "retired"]


def test_each_step_is_audited_once_with_who_and_why(change, client, auth):
    for step in ("approve", "approve", "activate", "activate", "retire", "retire"):
        assert change(step, 1, json={"reason": f"To {step}."}).status_code == 200
    trail = client.get("/v1/audit", params={"subject": "models/tumours/versions/1"}, headers=auth("admin")).json()
    assert [(entry["action"], entry["account"], entry["reason"]) for entry in reversed(trail["items"])] == [
        ("version.added", "Trainer", None),
        ("version.approved", "approve", "To approve."),
        ("version.activated", "approve", "To activate."),
        ("version.retired", "approve", "To retire."),
    ]


@on_sqlite_only
def test_a_version_that_is_replaced_while_a_file_is_read_gives_no_result(change, client, auth, samples, monkeypatch):
    def read_during_a_change(*arguments, **options):
        change("activate", 2)
        return read(*arguments, **options)

    for step, number in [("approve", 1), ("approve", 2), ("activate", 1)]:
        change(step, number)
    read = genejury.read
    monkeypatch.setattr(genejury, "read", read_during_a_change)
    upload = {"file": ("samples.csv", samples[0].T.to_csv())}
    results = client.post("/v1/models/tumours/predict", files=upload, headers=auth("predict")).json()["results"]
    assert {(result["model"]["version"], result["research_use"]) for result in results} == {(2, False)}


def test_racing_activations_leave_one_active_version(change, client):
    for number in (1, 2, 3):
        change("approve", number)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda number: change("activate", number).status_code, [1, 2, 3] * 4)) == {200}
    assert sorted(states(client)) == ["active", "approved", "approved"]


def test_a_change_reaches_this_replica_at_once_and_another_with_no_failed_request(
    change, client, auth, replica, samples
):
    key = auth("predict")

    def served_by(client):
        response = client.post("/v1/models/tumours/predict", json=body_of(samples[0].iloc[:1]), headers=key)
        [result] = response.raise_for_status().json()["results"]
        assert not result["research_use"]
        return result["model"]["version"]

    change("approve", 1)
    change("approve", 2)
    for step, number, expected in [("activate", 1, 1), ("activate", 2, 2), ("rollback", 2, 1)]:
        change(step, number)
        assert served_by(client) == expected
        eventually(lambda expected=expected: served_by(replica) == expected)


@pytest.mark.parametrize(
    ("before", "meanwhile", "stale"),
    [
        ([], ("retire", 1), ("approve", 1)),
        ([("approve", 1)], ("activate", 1), ("retire", 1)),
        ([("approve", 1), ("approve", 2)], ("activate", 2), ("activate", 1)),
        ([(step, number) for number in (1, 2, 3) for step in ("approve", "activate")], ("retire", 2), ("rollback", 3)),
    ],
)
def test_a_step_from_a_stale_view_is_refused_and_changes_nothing(change, client, before, meanwhile, stale):
    def seen():
        return {"replaces": client.get("/v1/models/tumours/versions/1").json()["revision"]}

    for step in before:
        change(*step)
    earlier = seen()
    change(*meanwhile)
    expected = states(client)
    assert "has changed since you saw it" in refusal(change(*stale, json=earlier), 409)
    assert states(client) == expected
    assert change(*stale, json=seen()).status_code == 200


@on_sqlite_only
def test_a_new_candidate_makes_no_view_stale(change, client, database, model):
    revision = client.get("/v1/models/tumours").json()["revision"]
    with database.write() as connection:
        add_version(connection, "tumours", model, by="trainer")
    assert change("approve", 1, json={"replaces": revision}).status_code == 200


@on_sqlite_only
def test_a_model_of_chance_or_of_other_classes_is_approved_only_with_an_acknowledgement(change, client, auth, database):
    expression, labels = synthetic_cohort(classes=("X", "Y"), per_class=10, genes=40)
    labels[:] = np.tile(["X", "Y"], 10)
    with database.write() as connection:
        add_version(connection, "tumours", genejury.train(expression, labels, recipe="efunn"), by="trainer")
    assert "no better than chance" in refusal(change("approve", 4), 409)
    change("approve", 1)
    change("activate", 1)
    assert "is one of the active version 1's" in refusal(change("approve", 4), 409)
    assert client.get("/v1/models/tumours/versions/2").json()["concerns"] == []
    assert change("approve", 4, json={"acknowledge": True}).json()["state"] == "approved"
    [entry, *_] = client.get("/v1/audit", params={"action": "version.approved"}, headers=auth("admin")).json()["items"]
    assert entry["details"]["acknowledged"] == ["no_better_than_chance", "different_classes"]


def test_a_retired_version_says_who_retired_it_and_why(change, client):
    change("retire", 1, json={"reason": "Wrong labels."})
    retirement = client.get("/v1/models/tumours/versions/1").json()["retirement"]
    assert (retirement["by"], retirement["reason"]) == ("approve", "Wrong labels.")
    change("approve", 1)
    assert client.get("/v1/models/tumours/versions/1").json()["retirement"] is None


def test_a_name_in_other_letter_case_makes_no_second_model(client, auth, candidate, model):
    upload = {"file": ("model.gjb", model.to_bytes())}
    assert "named 'tumours'" in refusal(
        client.post("/v1/models/Tumours/versions", files=upload, headers=auth("train")), 409
    )
