from datetime import timedelta

import pytest

from genejury_app.compliance import retention
from genejury_app.db.columns import now
from tests.service.helpers import on_sqlite_only, refusal


@pytest.fixture
def wait(lab, monkeypatch):
    """Let that many days pass for the retention, and apply it."""

    def days(count):
        monkeypatch.setattr(retention, "now", lambda: now() + timedelta(count))
        while retention.apply_retention(lab.context):
            pass

    return days


def test_nothing_expires_until_it_is_set_and_then_each_kind_in_its_time(lab, wait):
    lab.sign(result := lab.result("A-1", patient_id="P-1"))
    lab.profile("UNORDERED")
    wait(10_000)
    lab.post("retention", {"inputs_days": 30, "identifiers_days": 365}, method="PUT")
    wait(29)
    assert lab.get(f"predictions/{result}/replay")["same"]

    wait(31)
    assert "no longer kept" in refusal(lab.attempt(f"predictions/{result}/replay", method="GET"), 409)
    assert "P-1" in lab.attempt(f"predictions/{result}/report", method="GET").text
    assert lab.get("models/tumours/versions/1/comparison")["not_comparable"] == 1
    assert lab.get(f"predictions/{lab.result('UNORDERED')}")["call"] == "A"

    wait(366)
    assert lab.items("predictions") == lab.items("orders") == lab.items("profiles") == lab.items("runs") == []
    assert lab.get("audit/verification")["intact"]


@on_sqlite_only
def test_a_specimen_stays_until_the_lims_has_its_result(lab, wait):
    lab.destination(format_="csv")
    lab.sign(lab.predict("OWED"))
    lab.post("retention", {"identifiers_days": 1}, method="PUT")
    wait(2)
    assert [each["sample"] for each in lab.items("predictions")] == ["OWED"]


@on_sqlite_only
def test_a_stale_change_of_the_periods_is_refused(lab):
    seen = lab.get("retention")["revision"]
    lab.post("retention", {"inputs_days": 3650, "replaces": seen}, method="PUT")
    refusal(lab.attempt("retention", {"inputs_days": 1, "replaces": seen}, method="PUT"), 409)
    assert lab.get("retention")["inputs_days"] == 3650


@on_sqlite_only
def test_a_control_outlives_its_expired_results(lab, wait):
    lab.post("controls", {"model": "tumours", "sample": "BLANK", "expected_outcome": "qc_failed"})
    lab.predict("BLANK")
    lab.post("retention", {"identifiers_days": 1}, method="PUT")
    wait(2)
    assert (lab.items("predictions"), lab.items("controls")[0]["sample"]) == ([], "BLANK")
