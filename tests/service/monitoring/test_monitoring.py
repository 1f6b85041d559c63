import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.helpers import body_of, on_sqlite_only
from tests.synthetic import synthetic_cohort

DRIFT = "/v1/models/tumours/versions/1/drift"


@pytest.fixture
def classify(client, auth, active):
    client.headers.update(auth("monitor"))
    key = auth("predict")
    return lambda expression: client.post("/v1/models/tumours/predict", json=body_of(expression), headers=key)


def test_drift_is_quiet_on_the_training_population_and_alerts_on_another(client, classify):
    assert client.get(DRIFT).json().items() >= {"samples": 0, "median_novelty": None, "alerts": []}.items()
    classify(synthetic_cohort(seed=2)[0])
    quiet = client.get(DRIFT).json()
    assert (quiet["samples"], quiet["alerts"], quiet["missing_genes"]["count"]) == (36, [], 0)
    assert quiet["calls"]["A"]["recent"]["value"] == pytest.approx(1 / 3, abs=0.1)

    classify(synthetic_cohort(tissue=1)[0].iloc[:, :-2])
    drifted = client.get(DRIFT, params={"window": 36}).json()
    assert drifted["outcomes"]["unfamiliar"]["recent"]["count"] == drifted["missing_genes"]["count"] == 36
    assert drifted["median_novelty"] > 1 > drifted["validation_median_novelty"]
    assert drifted["mean_genes_missing"] == 2
    assert ["unfamiliar" in alert for alert in drifted["alerts"]] == [True, False]
    assert [drift["model"] for drift in client.get("/v1/drift-alerts").json()] == ["tumours"]


@on_sqlite_only
def test_metrics_show_requests_and_outcomes_but_no_sample(client, classify, samples):
    def scrape():
        text = client.get("/metrics").text
        assert "S1-" not in text
        families = text_string_to_metric_families(text)
        return {
            (each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples
        }

    requests = ("genejury_request_seconds_count", "/v1/models/{name}/predict", "200", "POST")
    before = scrape().get(requests, 0)
    classify(samples[0])
    classify(samples[0].iloc[:2, :5])
    client.get("/v1/predictions/S1-000", params={"sample": "S1-000"})
    client.get("/S1-000")
    after = scrape()
    assert after[requests] == before + 2
    assert after["genejury_outcome_ratio", "1", "qc_failed", "recent", "tumours"] == 2 / 6
    assert after["genejury_outcome_ratio", "1", "qc_failed", "tumours", "validation"] == 0
    assert after["genejury_drift_alerts", "1", "tumours"] == 0


def test_controls_and_dismissed_results_are_no_drift(client, auth, classify, samples):
    control = {"model": "tumours", "sample": "BLANK*", "expected_outcome": "qc_failed"}
    assert client.post("/v1/controls", json=control, headers=auth("admin")).is_success
    classify(samples[0])
    _, wrong = classify((samples[0][:2] * 0).set_axis(["BLANK-1", "WRONG"])).json()["results"]
    assert client.get(DRIFT).json()["samples"] == 7
    client.post(f"/v1/predictions/{wrong['id']}/dismiss", json={"reason": "Wrong file."}, headers=auth("admin"))
    drift = client.get(DRIFT).json()
    assert (drift["samples"], drift["outcomes"]["qc_failed"]["recent"]["count"]) == (6, 0)


def test_a_sample_that_is_sent_again_and_again_counts_once(client, classify, samples):
    classify(samples[0])
    for _ in range(20):
        classify(samples[0].iloc[:1] * 0)
    drift = client.get(DRIFT).json()
    assert (drift["samples"], drift["outcomes"]["qc_failed"]["recent"]["count"], drift["alerts"]) == (6, 1, [])
    assert client.get("/v1/drift-alerts").json() == []
