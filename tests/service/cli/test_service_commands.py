import pytest
from typer.testing import CliRunner

from genejury import InputError
from genejury_app.cli.main import app
from genejury_app.predictions.tables import predictions
from genejury_app.settings import load_settings
from tests.service.helpers import body_of, eventually, on_sqlite_only, refusal


@pytest.fixture
def run(database_url):
    def invoke(*arguments):
        variables = {"GENEJURY_DATABASE_URL": database_url, "LOGNAME": "Alice"}
        return CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)

    return invoke


def bearer(created):
    [key] = created.stdout.splitlines()
    return {"Authorization": f"Bearer {key}"}


def test_who_adds_a_model_cannot_approve_it(run, client, model, tmp_path):
    model.save(tmp_path / "m.gjb")
    assert (
        "/v1/models/tumours/versions/1/predict" in run("models", "add", tmp_path / "m.gjb", "--name", "tumours").stdout
    )
    assert run("models", "list").stdout.splitlines()[-1].split()[:3] == ["tumours", "1", "candidate"]
    alice, bob = (bearer(run("keys", "create", name, "--role", "approve")) for name in ("alice", "bob"))
    refusal(client.post("/v1/models/tumours/versions/1/approve", headers=alice), 403)
    assert client.post("/v1/models/tumours/versions/1/approve", headers=bob).status_code == 200
    assert "intact. Entries: 6." in run("audit", "verify").stdout
    assert run("audit", "verify", "--head", "0" * 64).exit_code == 1


@on_sqlite_only
def test_a_key_has_the_roles_that_were_asked_for_and_can_be_revoked(run, client):
    run("keys", "create", "lab", "--role", "admin")
    key = bearer(run("keys", "create", "lab", "--role", "read", "train", "--role", "monitor", "--days", 30))
    refusal(client.get("/v1/audit", headers=key), 403)
    [line] = [line for line in run("keys", "list", "LAB").stdout.splitlines() if "monitor, read, train" in line]
    run("keys", "revoke", line.split()[0])
    eventually(lambda: client.get("/v1/models", headers=key).status_code == 401)


@on_sqlite_only
def test_a_replay_exits_with_1_where_the_result_differs(run, client, auth, database, active, samples):
    reply = client.post("/v1/models/tumours/predict", json=body_of(samples[0]), headers=auth("predict"))
    first = reply.json()["results"][0]["id"]
    assert run("audit", "replay", first).stdout == "The result is the same: A.\n"
    with database.write() as connection:
        connection.execute(predictions.update().values(input_values=bytes(1200)))
    assert run("audit", "replay", first).exit_code == 1


def test_a_wrong_setting_is_named(monkeypatch):
    monkeypatch.setenv("GENEJURY_MAX_SAMPLES", "many")
    with pytest.raises(InputError, match="GENEJURY_MAX_SAMPLES"):
        load_settings()
