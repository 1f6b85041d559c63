import pytest
from typer.testing import CliRunner

from genejury import InputError
from genejury_app.cli.main import app
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.settings import load_settings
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


@on_sqlite_only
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


@on_sqlite_only
def test_the_name_of_who_acts_is_spelled_as_an_accounts(run, client):
    assert "Nothing was ever recorded" in run("audit", "verify").stderr
    assert run("keys", "create", "lab", "--role", "admin", "--by", " ").exit_code == 2
    key = bearer(run("keys", "create", "lab", "--role", "admin", "--by", "Alice "))
    assert {entry["account"] for entry in client.get("/v1/audit", headers=key).json()["items"]} == {"alice"}


@pytest.mark.parametrize(
    ("name", "value"), [("MAX_SAMPLES", "many"), ("TRAINING_HOURS", "inf"), ("LEASE_SECONDS", "1e30")]
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"GENEJURY_{name}", value)
    with pytest.raises(InputError, match=f"GENEJURY_{name}"):
        load_settings()


@on_sqlite_only
@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_wrong_hgnc_table_stops_the_start(run, monkeypatch, tmp_path, command):
    (table := tmp_path / "genes.tsv").write_text("gene\tS1\nTP53\t1\n")
    monkeypatch.setenv("GENEJURY_HGNC", str(table))
    with pytest.raises(InputError, match="HGNC"):
        run(command)
