import json

import genejury
from genejury_app.predictions.tables import predictions
from genejury_app.registry.service import add_version
from tests.service.helpers import body_of, count_rows
from tests.synthetic import synthetic_cohort


def test_a_replay_gives_the_stored_result_and_notices_a_changed_one(predict, client, database, samples):
    results = predict(json=body_of(samples[0].iloc[:, :-3])).json()["results"]
    results += predict(json=body_of(samples[0]) | {"unit": "log2"}).json()["results"]
    assert all(client.get(f"/v1/predictions/{result['id']}/replay").json()["same"] for result in results)

    forged = results[0] | {"call": "C", "novelty": results[0]["novelty"] + 1e-3}
    with database.write() as connection:
        connection.execute(predictions.update().values(document=json.dumps(forged)))
    replay = client.get(f"/v1/predictions/{forged['id']}/replay").json()
    assert (replay["same"], replay["differences"], replay["replayed"]["call"]) == (False, ["/call", "/novelty"], "A")


def test_a_comparison_lists_each_call_that_would_change(predict, client, auth, database, samples):
    expression, labels = synthetic_cohort()
    swapped = labels.replace({"B": "C", "C": "B"})
    with database.write() as connection:
        add_version(connection, "tumours", genejury.train(expression.iloc[:, ::-1], swapped, validate=False), by="a")
    predict(json=body_of(samples[0]))

    def compare(**query):
        return client.get("/v1/models/tumours/versions/2/comparison", params=query, headers=auth("approve")).json()

    comparison = compare()
    changes = [(each["sample"], each["active"]["call"], each["candidate"]["call"]) for each in comparison["changes"]]
    assert changes == [("S1-005", "C", "B"), ("S1-004", "C", "B"), ("S1-003", "B", "C"), ("S1-002", "B", "C")]
    assert (comparison["compared"], comparison["new_genes"], comparison["next_cursor"]) == (6, 0, None)
    assert compare(cursor=compare(limit=3)["next_cursor"])["changes"] == comparison["changes"][3:]
    assert count_rows(database, predictions) == 6


def test_a_comparison_counts_a_sample_once_and_invents_no_qc_failure(predict, client, auth, database, samples):
    expression, labels = synthetic_cohort(per_class=6, genes=600)
    with database.write() as connection:
        add_version(connection, "tumours", genejury.train(expression, labels, recipe="efunn", validate=False), by="a")
    for _ in range(2):
        predict(json=body_of(samples[0]))
    comparison = client.get("/v1/models/tumours/versions/2/comparison", headers=auth("approve")).json()
    assert (comparison["compared"], comparison["not_comparable"], comparison["changes"]) == (0, 6, [])
