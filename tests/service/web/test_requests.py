import json
import logging
import re
import tempfile
import uuid

import pytest
import sqlalchemy as sa
from fastapi import Depends, HTTPException
from fastapi.testclient import TestClient

from genejury_app.app import create_app
from genejury_app.predictions import routes as prediction_routes
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.logs import JsonFormatter
from tests.service.helpers import body_of, count_rows, eventually, on_sqlite_only, refusal

PREDICT = "/v1/models/tumours/predict"


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"max_body_bytes": 12_000, "max_upload_bytes": 30_000, "max_samples": 2}])
def test_each_limit_is_refused_by_name(client, auth, active, samples):
    client.headers.update(auth("admin"))
    for path in (PREDICT, "/v1/accounts"):
        assert "MAX_BODY_BYTES" in refusal(client.post(path, json="x" * 12_000), 413)
        assert "MAX_BODY_BYTES" in refusal(client.post(path, content=iter([b" " * 7000] * 2)), 413)
    for path in (PREDICT, "/v1/models/tumours/versions"):
        assert "MAX_UPLOAD_BYTES" in refusal(client.post(path, files={"file": ("a", "x" * 30_000)}), 413)
    for path in ("/v2/models/tumours/infer", "/v1/accounts"):
        assert "takes no form" in refusal(client.post(path, files={"file": ("a", "x" * 20_000)}), 422)
    assert "MAX_SAMPLES" in refusal(client.post(PREDICT, json=body_of(samples[0].iloc[:3])), 413)
    assert "MAX_SAMPLES" in refusal(client.post(PREDICT, files={"file": ("a.csv", samples[0].T.to_csv())}), 413)
    assert client.post(PREDICT, json=body_of(samples[0].iloc[:2])).status_code == 200


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"max_values": 1000}])
def test_an_upload_is_held_to_the_limit_on_values(client, auth, active, samples):
    def upload(count):
        table = samples[0].iloc[:count].T.to_csv()
        return client.post(PREDICT, files={"file": ("a.csv", table)}, headers=auth("admin"))

    assert "1,000 values" in refusal(upload(4), 413)
    assert upload(3).status_code == 200


@on_sqlite_only
def test_a_misspelt_filter_or_the_wrong_kind_of_body_is_refused_by_name(client, auth):
    client.headers.update(auth("admin") | {"Idempotency-Key": "k"})
    detail = refusal(client.get("/v1/predictions", params={"sample_id": "S1", "limit": 1}), 422)
    assert "takes no 'sample_id'" in detail
    assert "'sample'" in detail
    assert "in the body" in refusal(client.post("/v1/keys/1/revoke", params={"reason": "lost"}), 422)
    for path in ("/v1/cohorts", "/v1/models/tumours/versions"):
        assert "takes files" in refusal(client.post(path, data={"file": "a.tsv"}), 422)
    assert "application/json" in refusal(client.post("/v1/accounts", data={"name": "bob"}), 422)


def test_what_no_database_can_store_is_refused_on_any_route(client, auth):
    client.headers.update(auth("admin") | {"Content-Type": "application/json"})
    for reason in (r'"\u0000"', r'"\udc00"', "NaN", "[" * 5000):
        refusal(client.patch("/v1/accounts/admin", content=f'{{"roles": ["read"], "reason": {reason}}}'), 422)
    refusal(client.get("/v1/predictions", params={"sample": "\0"}), 422)
    refusal(client.post("/v1/accounts/admin/keys", json={"expires_at": "9999-12-31T23:59:59-23:00"}), 422)
    refusal(client.get("/v1/nothing"), 404)
    refusal(client.delete("/v1/audit"), 405)


@on_sqlite_only
def test_an_upload_that_the_disk_cannot_take_gives_503(client, auth, active, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    for path in (PREDICT, "/v1/models/tumours/versions"):
        refusal(client.post(path, files={"file": ("a.csv", bytes(2**23))}, headers=auth("admin")), 503)


@on_sqlite_only
def test_a_small_upload_needs_no_disk_and_a_large_one_gives_the_same(client, auth, active, samples, monkeypatch):
    def probabilities(comment_bytes):
        text = f"# {'-' * comment_bytes}\n{samples[0].T.to_csv(index_label='gene')}"
        reply = client.post(PREDICT, files={"file": ("a.csv", text)}, headers=auth("predict"))
        return [result["probabilities"] for result in reply.json()["results"]]

    large = probabilities(2**23)
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    assert probabilities(2**21) == large


@on_sqlite_only
def test_a_callers_request_id_is_kept_only_if_it_is_opaque(client):
    offered = str(uuid.uuid4())
    assert client.get("/v1/audit", headers={"X-Request-ID": offered}).json()["request_id"] == offered
    assert uuid.UUID(client.get("/healthz", headers={"X-Request-ID": "Jane Doe"}).headers["X-Request-ID"])


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_lost_database_gives_503_until_it_is_back(client, auth, database, active, samples):
    client.headers.update(auth("predict"))
    url = database.engine.url
    server = sa.create_engine(url.set(database="postgres"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with server.connect() as connection:
        assert client.post(PREDICT, json=body_of(samples[0])).status_code == 200
        connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        sessions = f"pg_stat_activity WHERE datname = '{url.database}'"
        connection.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 60000) FROM {sessions}")
        for response in (client.post(PREDICT, json=body_of(samples[0])), client.get("/readyz")):
            assert url.database not in refusal(response, 503)
            assert response.headers["Retry-After"]
        assert client.get("/healthz").status_code == 200
        connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
    assert client.post(PREDICT, json=body_of(samples[0])).status_code == 200
    assert count_rows(database, predictions) == 12


def test_a_servers_log_holds_no_key_sample_or_value_even_when_it_fails(start_server, auth, database, active):
    server, key = start_server(), auth("predict")
    body = {"samples": [{"id": "Jane-Doe", "values": {"G0000": 98765.25}}]}
    server.client.headers.update(key)
    first = server.client.post(PREDICT, json=body)
    assert first.status_code == 200, first.text
    server.client.get("/v1/predictions", params={"sample": "Jane-Doe"})
    server.client.get("/Jane-Doe")
    with database.write() as connection:  # PostgreSQL quotes the value that breaks a constraint.
        connection.exec_driver_sql("CREATE UNIQUE INDEX unforeseen ON predictions (sample)")
    failed = server.client.post(PREDICT, json=body)
    assert "Jane-Doe" not in refusal(failed, 500)

    eventually(lambda: '"status":500' in server.log)
    lines = [json.loads(line) for line in server.log.splitlines()]
    error, request = (line for line in lines if line["request_id"] == failed.json()["request_id"])
    assert error["error"]["type"] == "IntegrityError"
    assert request.items() >= {"route": "/v1/models/{name}/predict", "account": "predict", "status": 500}.items()
    assert not [secret for secret in ("Jane", "98765", key["Authorization"][7:]) if secret in server.log]


def test_a_log_line_stays_one_line_of_json():
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "two\nlines", "thing": object}))
    assert "\n" not in line
    assert json.loads(line)["message"] == "two\nlines"


@on_sqlite_only
def test_a_dependency_added_to_the_predict_routes_runs(context, auth):
    def closed():
        raise HTTPException(418)

    app = create_app(context)
    app.include_router(prediction_routes.router, prefix="/closed", dependencies=[Depends(closed)])
    with TestClient(app) as client:
        refusal(client.post(f"/closed{PREDICT}", json={}, headers=auth("predict")), 418)


@on_sqlite_only
def test_the_docs_page_loads_nothing_from_elsewhere(client):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(addresses) == 3
    for address in addresses:
        assert re.match("/[^/]", address)
        assert client.get(address).status_code == 200
