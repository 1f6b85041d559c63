from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import genejury
from genejury_app.cases import matching
from genejury_app.cases.intake import ProfileFile
from genejury_app.cases.tables import parcels
from genejury_app.predictions.tables import predictions
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from tests.service.helpers import body_of, count_rows, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort


def test_an_order_and_its_profile_meet_whichever_comes_first(lab):
    early = lab.order("S1")
    assert "No profile" in early["waits_for"]
    assert "No order" in lab.profile("S2", "B")["waits_for"]
    lab.work()
    assert lab.told() == []
    lab.profile("S1", "A")
    lab.order("S2")
    lab.work()
    assert {(each["accession"], each["call"]) for each in lab.items("results-to-sign")} == {("S1", "A"), ("S2", "B")}
    assert lab.items("orders", state="waiting") == lab.items("profiles", state="waiting") == []


@on_sqlite_only
def test_an_ordered_result_is_the_one_that_predict_gives(lab):
    ordered, direct = (lab.get(f"predictions/{each}") for each in (lab.result("S1"), lab.predict("S1")))
    assert ordered["probabilities"] == direct["probabilities"]
    assert not ordered["research_use"]


def test_only_the_exact_accession_matches(lab):
    lab.order("s-007")
    for near in ["S-007", "s-7", "s.007", "s-007 "]:
        lab.profile(near)
    lab.work()
    assert lab.told() == []
    assert len(lab.items("profiles", state="waiting")) == 4


def test_a_repeated_order_is_one_order_and_a_conflicting_one_is_refused(lab):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: lab.order("S1", patient_id="P1")["id"], range(4)))) == 1
    lab.post("test-codes/OTHER", {"model": "tumours"}, method="PUT")
    for test_code in ["TUM", "OTHER"]:
        conflicting = {"accession": "S1", "test_code": test_code, "patient_id": "P2"}
        assert "patient" in refusal(lab.attempt("orders", conflicting), 409)
    assert len(lab.items("orders")) == len(lab.items("audit", action="order.placed")) == 1


@on_sqlite_only
def test_a_late_retry_with_its_key_does_not_bring_back_a_cancelled_order(lab):
    send = {"json": {"accession": "S1", "test_code": "TUM"}, "headers": {"Idempotency-Key": "k"}}
    order = lab.post("orders", **send)
    lab.post(f"orders/{order['id']}/cancel")
    assert lab.post("orders", **send) == order
    assert [each["state"] for each in lab.items("orders")] == ["cancelled"]


@on_sqlite_only
def test_what_cannot_be_ordered_is_refused_with_the_cause(lab):
    lab.post("test-codes/OLD", {"model": "tumours", "enabled": False}, method="PUT")
    for change, cause in [
        ({"test_code": "tum"}, "unknown or disabled"),
        ({"test_code": "OLD"}, "unknown or disabled"),
        ({"accession": "S1 "}, "no space"),
        ({"accession": "S\r1"}, "printable"),
        ({"patient_name": "Name"}, "patient_name"),
    ]:
        assert cause in refusal(lab.attempt("orders", {"accession": "S1", "test_code": "TUM", **change}), 422)


def test_an_order_waits_for_an_active_version(new_lab):
    new_lab.profile("S1")
    order = new_lab.order("S1")
    assert new_lab.prediction_of(order) is None
    assert "no active version" in order["waits_for"]
    new_lab.post("models/tumours/versions/1/approve")
    new_lab.post("models/tumours/versions/1/activate")
    assert new_lab.prediction_of(order)


def test_a_cancelled_order_gets_no_result_and_can_be_placed_anew(lab):
    order = lab.order("S1")
    assert lab.post(f"orders/{order['id']}/cancel") == lab.post(f"orders/{order['id']}/cancel")
    lab.profile("S1")
    assert lab.prediction_of(order) is None
    assert lab.prediction_of(lab.order("S1"))


def test_cancelling_takes_back_a_preliminary_result_but_not_a_signed_one(lab):
    unsigned, signed = lab.result("S1"), lab.result("S2")
    lab.sign(signed)
    second, first = lab.items("orders")
    lab.post(f"orders/{first['id']}/cancel")
    assert "cancelled" in refusal(lab.attempt(f"predictions/{unsigned}/sign-out"), 409)
    assert "signed out" in refusal(lab.attempt(f"orders/{second['id']}/cancel"), 409)
    assert lab.told()[-2:] == [("final", "A"), ("cancelled", None)]
    assert lab.items("results-to-sign") == []


@on_sqlite_only
@pytest.mark.parametrize("event", ["orders/{id}/cancel", "models/tumours/versions/1/retire"])
def test_what_happens_while_a_profile_is_being_read_counts(lab, monkeypatch, event):
    lab.profile("S1")
    order, read = lab.order("S1"), ProfileFile.read
    monkeypatch.setattr(ProfileFile, "read", lambda *arguments: (lab.post(event.format(**order)), read(*arguments))[1])
    assert lab.prediction_of(order) is None
    assert count_rows(lab.context.database, predictions) == 0


def test_the_same_profile_again_changes_nothing_even_among_new_ones(lab):
    lab.result("S1")
    both = lab.post("profiles", body_of(pd.concat([lab.expression("S1"), lab.expression("S2")])))
    assert [each["state"] for each in both["profiles"]] == ["used", "waiting"]
    lab.profile("S2")
    assert len(lab.items("profiles")) == count_rows(lab.context.database, parcels) == 2


def test_two_profiles_for_one_accession_wait_for_a_choice(lab):
    lab.profile("S1", "A")
    second, order = lab.profile("S1", "B"), lab.order("S1")
    assert lab.prediction_of(order) is None
    assert "Several" in order["waits_for"]
    lab.post(f"profiles/{second['id']}/use")
    lab.work()
    assert lab.told() == [("preliminary", "B")]
    assert [each["state"] for each in lab.items("profiles")] == ["used", "discarded"]
    assert "rests on" in refusal(lab.attempt(f"profiles/{second['id']}/discard"), 409)


def test_several_workers_classify_each_order_once(lab):
    expression, _ = synthetic_cohort(per_class=4, seed=5)
    for accession in expression.index:
        lab.order(accession)
    lab.post("profiles", body_of(expression))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: lab.work(), range(3)))
    assert sorted(each["accession"] for each in lab.releases()) == list(expression.index)
    assert count_rows(lab.context.database, predictions) == len(expression)


def test_an_order_that_cannot_be_classified_says_why_and_holds_up_no_other(lab, monkeypatch):
    def align_all_but_the_first(reading, *rest, align=matching.align):
        if reading.samples == ("S1",):
            raise genejury.InputError("It is the wrong shape.")
        return align(reading, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(matching, "align", align_all_but_the_first)
        lab.post("profiles", body_of(pd.concat([lab.expression("S1"), lab.expression("S2")])))
        first, second = lab.order("S1"), lab.order("S2")
        assert lab.prediction_of(first) is None
        assert lab.prediction_of(second)
    [held], [profile] = lab.items("orders", state="waiting"), lab.items("profiles", state="waiting")
    assert "wrong shape" in held["waits_for"]
    lab.post(f"profiles/{profile['id']}/use")
    assert lab.prediction_of(held)


@on_sqlite_only
def test_uploads_are_profiles_and_a_bad_one_keeps_all_out(lab):
    good = ("file", ("run.csv", lab.expression("S1", "C").T.to_csv(index_label="gene")))
    assert "bad.csv" in refusal(lab.attempt("profiles", files=[good, ("file", ("bad.csv", "no table"))]), 422)
    unnamed = {"gene_order": "sha256:0", "samples": [{"id": "S1", "values": [1]}]}
    assert "Name the genes" in refusal(lab.attempt("profiles", unnamed), 422)
    assert lab.items("profiles") == []
    lab.post("profiles", files=[good], headers={"Idempotency-Key": "k"})
    lab.prediction_of(lab.order("S1"))
    assert lab.told() == [("preliminary", "C")]


def test_a_class_keeps_its_code_through_versions_and_no_code_is_reused(lab, database):
    before = lab.get("models/tumours/codes")
    assert before["classes"] == {"A": 101, "B": 102, "C": 103}
    for classes in [("0", "C"), ("A", "D")]:
        model = genejury.train(*synthetic_cohort(classes=classes, per_class=4), validate=False)
        with database.write() as connection:
            lifecycle.retire(connection, "tumours", add_version(connection, "tumours", model, by="a").version, by="b")
    assert lab.get("models/tumours/codes")["classes"] == {**before["classes"], "0": 104, "D": 105}
    assert 0 < min(before["refusals"].values()) <= max(before["refusals"].values()) < 101


@on_sqlite_only
def test_a_test_code_keeps_its_model(lab, database, model):
    with database.write() as connection:
        add_version(connection, "another", model, by="train")
    assert "class codes" in refusal(lab.attempt("test-codes/TUM", {"model": "another"}, method="PUT"), 409)
    assert "no model" in refusal(lab.attempt("test-codes/NEW", {"model": "absent"}, method="PUT"), 404)
    assert [test["code"] for test in lab.items("test-codes")] == ["TUM"]
