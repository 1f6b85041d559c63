from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from fastapi.testclient import TestClient

from genejury_app.app import create_app
from genejury_app.db.columns import now
from genejury_app.db.database import Database
from genejury_app.predictions.tables import predictions
from genejury_app.registry.tables import versions
from genejury_app.web.idempotency import KEPT_FOR, attempts, forget_old_attempts
from tests.service.helpers import body_of, count_rows, on_sqlite_only, refusal

KEY = {"Idempotency-Key": "order-17"}
PREDICT = "/v1/models/tumours/predict"


def test_a_retry_gets_the_first_reply_even_after_the_version_is_retired(client, auth, database, active, samples):
    def send(expression, account=None):
        return client.post(PREDICT, json=body_of(expression), headers=auth("predict", account=account) | KEY)

    first = send(samples[0])
    assert send(samples[0], account="other").json() != first.json()
    assert "different request" in refusal(send(samples[0].iloc[:1]), 422)
    client.post("/v1/models/tumours/versions/1/retire", headers=auth("approve"))
    assert send(samples[0]).content == first.content
    assert count_rows(database, predictions) == 12


def test_racing_retries_on_two_replicas_create_once(client, context, auth, database, active, model, samples):
    headers = auth("admin")

    def send(replica, round_number):
        keyed = headers | {"Idempotency-Key": f"{round_number}"}
        if round_number % 2:
            return replica.post(PREDICT, json=body_of(samples[0]), headers=keyed)
        return replica.post("/v1/models/tumours/versions", files={"file": ("m.gjb", model.to_bytes())}, headers=keyed)

    replica = replace(context, database=Database(context.settings.database_url))
    with TestClient(create_app(replica)) as other, ThreadPoolExecutor(4) as pool:
        for round_number in range(6):
            replies = pool.map(send, [client, other] * 2, [round_number] * 4)
            assert len({reply.raise_for_status().content for reply in replies}) == 1
    assert (count_rows(database, predictions), count_rows(database, versions)) == (3 * 6, 1 + 3)


@on_sqlite_only
def test_an_upload_counts_by_its_content_name_and_options(client, auth, active, samples):
    table = samples[0].T.to_csv(index_label="gene")

    def send(name, content, **options):
        return client.post(PREDICT, files={"file": (name, content)}, data=options, headers=auth("predict") | KEY)

    assert send("a.csv", table).raise_for_status().content == send("a.csv", table).content
    for other in (send("b.csv", table), send("a.csv", table.replace("S1", "S2")), send("a.csv", table, unit="tpm")):
        refusal(other, 422)


def test_a_refused_request_does_not_use_up_its_key_and_an_old_key_is_forgotten(client, auth, context, database):
    def create(name):
        return client.post("/v1/accounts", json={"name": name, "roles": []}, headers=auth("admin") | KEY)

    refusal(create("admin"), 409)
    assert create("alice").status_code == 201
    assert not forget_old_attempts(context)
    refusal(create("bob"), 422)
    with database.write() as connection:
        connection.execute(attempts.update().values(created_at=now() - KEPT_FOR - timedelta(minutes=1)))
    assert forget_old_attempts(context)
    assert create("bob").status_code == 201
