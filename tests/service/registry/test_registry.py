from dataclasses import replace

import genejury
from genejury_app.registry.tables import versions
from tests.service.helpers import count_rows, on_sqlite_only, refusal


def upload(client, auth, content, name="tumours"):
    return client.post(f"/v1/models/{name}/versions", files={"file": ("m.gjb", content)}, headers=auth("train"))


def test_an_uploaded_bundle_is_the_next_candidate_and_comes_back_unchanged(client, auth, candidate, model):
    added = upload(client, auth, model.to_bytes())
    assert added.status_code == 201
    assert added.json().items() >= {"version": 2, "state": "candidate", "created_by": "train"}.items()

    client.headers.update(auth("read"))
    assert client.get("/v1/models").json()["items"] == [
        {"name": "tumours", "active_version": None, "latest_version": 2}
    ]
    assert [each["version"] for each in client.get("/v1/models/tumours").json()["versions"]] == [2, 1]
    detail = client.get("/v1/models/tumours/versions/2").json()
    assert (detail["classes"], detail["genes"], detail["gene_order"]) == (
        ["A", "B", "C"],
        [*model.genes],
        model.gene_order,
    )
    assert detail["validation"]["samples"] == 36
    assert genejury.load(client.get("/v1/models/tumours/versions/2/bundle").content).digest == detail["digest"]
    rules = client.get("/v1/models/tumours/versions/2/rules", params={"max_conditions": 2}).json()["rules"]
    assert [rule["text"] for rule in rules] == [rule.text for rule in model.rules(max_conditions=2)]


@on_sqlite_only
def test_a_damaged_bundle_or_an_unusable_name_is_refused(client, auth, database, model):
    detail = refusal(upload(client, auth, model.to_bytes()[:-100]), 422)
    assert detail.startswith("The bundle is damaged")
    assert "cannot name a model" in refusal(upload(client, auth, model.to_bytes(), name="a b"), 422)
    assert count_rows(database, versions) == 0


@on_sqlite_only
def test_a_bundle_that_was_swapped_or_damaged_in_the_table_is_not_served(client, auth, database, model):
    upload(client, auth, replace(model, seed=41).to_bytes())
    for bundle, cause in [(model.to_bytes(), "not the one"), (b"PK", "damaged")]:
        with database.write() as connection:
            connection.execute(versions.update().values(bundle=bundle))
        assert cause in refusal(client.get("/v1/models/tumours/versions/1", headers=auth("read")), 409)
