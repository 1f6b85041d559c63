"""A sign of a mix-up must be acknowledged before signing. Nothing else must be."""

import pytest

from genejury_app.cases import copies
from tests.service.cases.test_case import WHY, refused, standing
from tests.service.helpers import on_sqlite_only


def test_whoever_signs_is_told_that_the_profile_is_also_another_patients(lab, visitor):
    lab.sign(first := lab.result("S1", patient_id="P1"))
    second = lab.result("S2", patient_id="P2")
    assert standing(lab, first)["cautions"] == ["Its profile is also that of 'S2', which is another patient's."]
    assert "also that of 'S1', which is another patient's" in visitor.become("approve").read(f"/results/{second}")


def test_an_acknowledgement_in_the_console_is_recorded(lab, visitor):
    lab.order("S1")
    result = lab.predict("s1")
    assert "I have checked that nothing was mixed up" in visitor.become("approve").read(f"/results/{result}")
    assert "Signed out by" in visitor.press(f"/results/{result}", "sign-out", acknowledge="true")
    [entry] = lab.items("audit", action="result.acknowledged")
    assert (entry["subject"], "'S1'" in entry["reason"]) == (f"predictions/{result}", True)
    lab.post(f"predictions/{result}/correct", {**WHY, "comment": "A new comment files nothing new."})


@on_sqlite_only
def test_a_copy_that_may_be_the_same_patients_is_flagged_and_signed_like_any_result(lab):
    lab.sign(swapped := lab.result("S0", patient_id="P0"))
    lab.post(f"predictions/{swapped}/withdraw", WHY)
    same_patient = [lab.result(sample, patient_id="P1") for sample in ("S1", "S2")]
    for result in *same_patient, lab.result("S3"), lab.predict("S4"):
        assert len(standing(lab, result)["copies"]) == 4
        lab.sign(result)
    assert lab.items("audit", action="result.acknowledged") == []


@on_sqlite_only
def test_a_copy_is_found_however_many_results_lie_between(lab, monkeypatch):
    monkeypatch.setattr(copies, "NEIGHBOURS", 1)
    first, _, _, last = (lab.predict(f"S{number}", label) for number, label in enumerate("ABCA"))
    assert [each["prediction"] for each in standing(lab, last)["copies"]] == [first]


@on_sqlite_only
@pytest.mark.parametrize("other", [{"patient_id": "P2"}, {"patient_id": "P1", "patient_issuer": "SOUTH"}])
def test_a_profile_that_came_for_one_patient_answers_anothers_order_only_with_an_acknowledgement(lab, other):
    patient = {"patient_id": "P1", "patient_issuer": "NORTH"}
    lab.result("S1", **patient)
    for order in lab.order("S1", **patient), lab.order("S2", **patient):
        lab.post(f"orders/{order['id']}/cancel")
    again = lab.prediction_of(lab.order("S1", **other))
    assert "ordered for another patient" in refused(lab, again, "sign-out")
    lab.sign(again, acknowledge=True)
    lab.order("S2", **other)
    lab.sign(lab.result("S2", "B"))  # Its order was put right before any profile came.


def test_an_id_that_misses_an_order_by_its_letter_case_or_a_space_needs_an_acknowledgement(lab):
    lab.order("BM 1a")
    assert "'BM 1a', which differs" in refused(lab, lab.predict("bm1A"), "sign-out")
    with_own_order = lab.result("BM 1A", "B")
    assert "'BM 1a', which differs" in standing(lab, with_own_order)["cautions"][0]
    lab.sign(with_own_order)


@on_sqlite_only
def test_a_page_that_was_opened_before_a_concern_arose_signs_nothing(lab):
    seen = standing(lab, result := lab.predict("s1"))["revision"]
    lab.order("S1")
    assert "has changed" in refused(lab, result, "sign-out", acknowledge=True, replaces=seen)
