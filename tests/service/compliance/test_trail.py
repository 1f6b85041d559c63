"""Reads are recorded, and the trail is searched by case."""

import pytest

from tests.service.helpers import on_sqlite_only


@pytest.fixture
def settings_changes(tmp_path):
    return {"export_folder": tmp_path}


def test_the_trail_is_searched_by_accession_patient_or_order(lab, auth):
    result = lab.result("A-1", patient_id="P-1", placer_order="O-1")
    lab.sign(result)
    lab.sign(lab.result("A-2", "B", patient_id="P-2"))
    lab.attempt("predictions", method="GET", params={"sample": "A-1"}, headers=auth("read"))
    entries = lab.items("audit", case="A-1")
    assert entries == lab.items("audit", case="P-1") == lab.items("audit", case="O-1")
    assert {"order.placed", "profile.received", "release.final", "results.listed"} <= {
        each["action"] for each in entries
    }
    assert {each["accession"] for each in entries if not each["action"].endswith(".listed")} == {"A-1"}
    assert lab.items("audit", case="A-1", action="release.final")[0]["prediction"] == result
    assert lab.items("audit", case="nobody") == []


@on_sqlite_only
def test_each_way_of_reading_a_result_is_recorded_and_polling_floods_nothing(lab, auth):
    release = lab.sign(result := lab.result("A-1"))
    own = [f"predictions/{result}{part}" for part in ("", "/report", "/hl7", "/fhir", "/replay", "/standing")]
    lists = ["predictions", "predictions.csv", "releases", "releases.csv"]
    lab.predict("A-2")
    for number, path in enumerate([*own, *lists, f"releases/{release['id']}", "results-to-sign?ordered=false"]):
        for _ in range(2):
            lab.attempt(path, method="GET", headers=auth("read", account=f"reader{number}")).raise_for_status()
        actions = [each["action"] for each in lab.items("audit", account=f"reader{number}")]
        assert len(set(actions)) == len(actions) > 0, path


@on_sqlite_only
def test_reading_orders_profiles_and_messages_is_recorded_and_found_by_patient(lab, auth):
    lab.destination(format_="csv")
    lab.sign(lab.result("A-1", patient_id="P-1"))
    [order] = lab.items("orders")
    lab.order("A-2", patient_id="P-2")
    paths = [f"orders/{order['id']}", "orders", "orders?accession=A-2", "profiles", "deliveries"]
    for path in paths * 2:
        lab.attempt(path, method="GET", headers=auth("read")).raise_for_status()
    assert len(lab.items("audit", account="read")) == len(paths)
    actions = [each["action"] for each in lab.items("audit", account="read", case="P-1")]
    assert sorted(actions) == ["deliveries.listed", "order.read", "orders.listed", "profiles.listed"]
