"""What the readers promise, through the service."""

import numpy as np

import genejury
from genejury_app.registry.service import add_version
from tests.service.helpers import on_sqlite_only, refusal
from tests.service.laboratory import cohort_files, expect
from tests.synthetic import synthetic_cohort

EXPRESSION, LABELS = synthetic_cohort()
pytestmark = on_sqlite_only


def test_a_lone_counts_file_is_stored_only_under_a_stated_id(client, auth, active):
    request = {"files": {"file": ("counts.txt", EXPRESSION.iloc[0].to_csv(header=False))}, "headers": auth("predict")}
    assert "State the sample's ID" in refusal(client.post("/v1/models/tumours/predict", **request), 422)
    reply = client.post("/v1/models/tumours/predict", data={"sample_id": "A40"}, **request)
    assert [result["sample"] for result in reply.json()["results"]] == ["A40"]


def test_a_cohort_with_missing_labels_is_taken_only_without_those_samples(lab):
    files = cohort_files(EXPRESSION, LABELS.mask(LABELS == "C", "NA"))
    assert "label of these samples is missing" in refusal(lab.post("cohorts", files=files), 422)
    cohort = expect(lab.post("cohorts", files=files, data={"drop_unlabelled": "true"}), 201)
    assert cohort["classes"] == {"A": 12, "B": 12}


def test_a_model_of_zscores_cannot_be_approved(client, auth, database, model):
    scaled = np.log2(EXPRESSION).apply(lambda gene: (gene - gene.mean()) / gene.std())
    trained = genejury.train(scaled, LABELS, unit="zscore", validate=False).with_validation(model.validation)
    with database.write() as connection:
        add_version(connection, "scaled", trained, by="Trainer")
    assert "z-scores" in refusal(client.post("/v1/models/scaled/versions/1/approve", headers=auth("approve")), 409)
