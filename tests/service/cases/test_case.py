"""The rules of a case, whichever way its results came."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.console.pages import classify
from tests.service.console.test_results import dropped
from tests.service.console.visitor import pages_of, text_of
from tests.service.helpers import on_sqlite_only, refusal

WHY = {"reason": "As discussed."}


def standing(lab, prediction):
    return lab.get(f"predictions/{prediction}/standing")


def refused(lab, prediction, action, **body):
    return refusal(lab.attempt(f"predictions/{prediction}/{action}", body), 409)


def waiting(lab):
    return {each["prediction"] for ordered in (True, False) for each in lab.items("results-to-sign", ordered=ordered)}


def activate(lab, number):
    lab.post(f"models/tumours/versions/{number}/approve")
    lab.post(f"models/tumours/versions/{number}/activate")


@pytest.mark.parametrize("first_way", ["predict", "result"])
def test_two_calls_for_one_sample_wait_for_a_choice(lab, first_way):
    older, newer = getattr(lab, first_way)("S1", "A"), lab.predict("S1", "B")
    for prediction in older, newer:
        assert "Choose between them" in refused(lab, prediction, "sign-out")
    assert [each["call"] for each in standing(lab, older)["results"]] == ["B", "A"]
    lab.post(f"predictions/{newer}/choose", WHY)
    assert "dismissed" in refused(lab, older, "sign-out")
    assert lab.sign(newer)["call"] == "B"
    assert lab.told() == [("preliminary", "A"), ("preliminary", "B")] * (first_way == "result") + [("final", "B")]
    assert waiting(lab) == set()
    assert lab.items("profiles", state="used") == []


@on_sqlite_only
def test_the_page_of_either_call_shows_the_other_and_offers_the_choice(lab, visitor):
    older, _ = lab.predict("S1", "A"), lab.predict("S1", "B")
    page = visitor.become("approve").read(f"/results/{older}")
    assert "B Preliminary" in page
    assert "Sign out…" not in page
    assert "Sign out…" in visitor.press(f"/results/{older}", "choose", **WHY)


@on_sqlite_only
def test_the_same_profile_again_is_no_conflict(lab):
    first, again = lab.result("S1"), lab.predict("S1")
    lab.sign(first)
    assert (standing(lab, again)["status"], waiting(lab)) == ("superseded", set())


@on_sqlite_only
@pytest.mark.parametrize("by_profile", [False, True])
def test_a_rerun_is_turned_down_without_a_correction(lab, by_profile):
    lab.sign(first := lab.result("S1", "A"))
    [original] = lab.items("profiles")
    if by_profile:
        lab.post(f"profiles/{lab.profile('S1', 'B')['id']}/use")
    rerun = lab.prediction_of(lab.order("S1")) if by_profile else lab.predict("S1", "B")
    assert [each["prediction"] for each in lab.items("results-to-sign")] == [rerun]
    assert "reason" in refusal(lab.attempt(f"predictions/{rerun}/dismiss", {"reason": " "}), 422)
    assert lab.post(f"predictions/{rerun}/dismiss", WHY)["status"] == "dismissed"
    assert (lab.told()[-1], waiting(lab)) == (("final", "A"), set())
    assert [(each["state"], each["prediction"]) for each in lab.items("orders")] == [("signed", first)]
    assert [each["id"] for each in lab.items("profiles", state="used")] == [original["id"]]
    assert "unsigned" in refused(lab, first, "dismiss", **WHY)


@on_sqlite_only
def test_dismissing_an_orders_only_result_takes_back_its_preliminary_and_waits_for_another_profile(lab):
    wrong = lab.result("S1", None)
    lab.post(f"predictions/{wrong}/dismiss", WHY)
    order = lab.order("S1")
    assert lab.prediction_of(order) is None
    lab.profile("S1", "B")
    lab.sign(lab.prediction_of(order))
    assert lab.told() == [("preliminary", None), ("cancelled", None), ("preliminary", "B"), ("final", "B")]
    assert len({each["series"] for each in lab.releases()}) == 1


@on_sqlite_only
def test_a_dismissed_result_cannot_be_fetched_as_a_preliminary_one(lab):
    lab.post(f"predictions/{(result := lab.predict('S1'))}/dismiss", WHY)
    assert "NO CLASS: cancelled" in lab.attempt(f"predictions/{result}/hl7", method="GET").text


def test_a_first_test_code_does_not_open_a_second_case(lab_of, active):
    lab = lab_of("ada", "admin")
    lab.sign(lab.predict("S1", "A"))
    lab.post("test-codes/TUM", {"model": "tumours"}, method="PUT")
    second = lab.predict("S1", "B")
    assert "Issue a correction" in refused(lab, second, "sign-out")
    assert lab.post(f"predictions/{second}/correct", WHY)["test_code"] == "tumours"
    third = lab.result("S1", "C")
    lab.post(f"predictions/{third}/correct", WHY)
    assert [(each["test_code"], each["status"], each["call"]) for each in lab.releases()[2:]] == [
        ("tumours", "withdrawn", None),
        ("TUM", "corrected", "C"),
    ]


@on_sqlite_only
def test_two_tests_of_one_model_are_two_cases_that_know_of_each_other(lab):
    lab.post("test-codes/OTHER", {"model": "tumours"}, method="PUT")
    lab.sign(lab.predict("S1", "A"))
    other = lab.result("S1", "B", test_code="OTHER")
    assert "signed out with a different class" in refused(lab, other, "sign-out")
    assert lab.sign(other, acknowledge=True)["supersedes"] == lab.releases()[1]["id"]


@on_sqlite_only
def test_whoever_signs_an_uploaded_sample_sees_its_patient_and_what_is_replaced(lab, visitor):
    lab.sign(lab.result("S1", "A", patient_id="P-77", placer_order="ORD-5", collected_at="2027-01-01T09:30+01:00"))
    visitor.become("admin").submit("/classify", model="tumours", files=dropped(lab.expression("S1", "B")))
    uploaded = lab.items("predictions")[0]["id"]
    page = visitor.read(f"/results/{uploaded}")
    dialog = page[page.index("Issue this result as a correction?") : page.index("Not now")]
    for words in "Patient P-77", "Order ORD-5", "What the LIMS has now Final: A, by pathologist":
        assert words in dialog
    [report] = pages_of(visitor.client.get(f"/results/{uploaded}/report?format=pdf").content)
    assert report.index("P-77") < report.index("1 Jan 2027, 09:30 UTC+01:00") < report.index("Preliminary.")


def test_the_profile_of_a_withdrawn_result_answers_no_order_until_someone_decides(lab, visitor):
    lab.sign(swapped := lab.result("S1", patient_id="P1"))
    withdrawal = lab.post(f"predictions/{swapped}/withdraw", {"reason": "Tubes were swapped."})
    lab.post(f"orders/{withdrawal['order']['id']}/cancel")
    order = lab.order("S1", patient_id="P1")
    assert lab.prediction_of(order) is None
    discard = f"/worklist/profiles/{lab.items('profiles')[0]['id']}/discard"
    visitor.become("approve").submit(discard, **visitor.form("/worklist", discard))
    assert "taken back" in lab.profile("S1")["waits_for"], "the sequencer may well send it again"
    assert lab.prediction_of(order) is None


@on_sqlite_only
@pytest.mark.parametrize("way", ["predict", "result"])
def test_a_withdrawn_result_does_not_come_back_as_a_new_one(lab, second_version, way):
    lab.sign(swapped := lab.predict("S1"))
    withdrawal = lab.post(f"predictions/{swapped}/withdraw", WHY)
    activate(lab, 2)
    again = getattr(lab, way)("S1")
    assert "bring back" in refused(lab, again, "correct", **WHY)
    assert standing(lab, again)["cautions"] == ["A result of this same profile was withdrawn."]
    assert lab.post(f"predictions/{again}/correct", {**WHY, "replaces": withdrawal["id"]})["call"] == "A"


@pytest.mark.parametrize("way", ["predict", "result"])
def test_a_result_of_a_version_that_was_rolled_back_is_classified_again(lab, second_version, way):
    activate(lab, 2)
    signed, unsigned = getattr(lab, way)("S1"), getattr(lab, way)("S2", "B")
    lab.sign(signed)
    lab.post("models/tumours/versions/2/rollback")
    assert "retired" in refused(lab, unsigned, "sign-out")
    assert [each["id"] for each in lab.items("predictions", model="tumours", version=2, status="signed")] == [signed]
    again = lab.post(f"predictions/{unsigned}/reclassify", headers={"Idempotency-Key": "k"})
    assert lab.post(f"predictions/{unsigned}/reclassify", headers={"Idempotency-Key": "k"}) == again
    assert (again["model"]["version"], again["run"]) == (1, lab.get(f"predictions/{unsigned}")["run"])
    assert waiting(lab) == {again["id"]}
    assert lab.sign(again["id"])["call"] == "B"
    assert "has been retired since" in standing(lab, signed)["cautions"][0]
    assert standing(lab, lab.post(f"predictions/{signed}/reclassify")["id"])["actions"] == ["correct"]


@on_sqlite_only
def test_a_signed_result_of_a_retired_version_answers_no_later_order(lab):
    lab.sign(signed := lab.predict("S1"))
    lab.order("S1", patient_id="P1")
    lab.post("models/tumours/versions/1/retire")
    assert "retired" in refused(lab, signed, "correct", **WHY)
    assert "P1" not in lab.attempt("predictions.csv", method="GET").text, "the LIMS never had it for this patient"


@on_sqlite_only
def test_an_upload_stores_nothing_if_its_version_is_retired_meanwhile(lab, visitor, monkeypatch):
    def retire_first(*arguments, judge=classify.judge, **options):
        lab.post("models/tumours/versions/1/retire")
        return judge(*arguments, **options)

    monkeypatch.setattr(classify, "judge", retire_first)
    response = visitor.become("predict").attempt("/classify", model="tumours", files=dropped(lab.expression("S1")))
    assert (response.status_code, lab.items("predictions")) == (409, [])


def test_a_stale_correction_does_not_undo_a_withdrawal(lab):
    final = lab.sign(result := lab.result("S1"))
    withdrawal = lab.post(f"predictions/{result}/withdraw", {**WHY, "replaces": final["id"]})
    assert "bring back" in refused(lab, result, "correct", comment="Typo.", **WHY)
    for stale in final["id"], None:
        assert "has changed" in refused(lab, result, "correct", replaces=stale, **WHY)
    assert lab.told()[-1] == ("withdrawn", None)
    assert lab.post(f"predictions/{result}/correct", {**WHY, "replaces": withdrawal["id"]})["call"] == "A"
    assert [(each["state"], each["held"]) for each in lab.items("profiles")] == [("used", False)]


def test_a_withdrawal_that_races_a_correction_always_has_the_last_word(lab):
    with ThreadPoolExecutor(2) as pool:
        for number in range(5):
            lab.sign(result := lab.predict(f"S{number}"))
            actions = [f"predictions/{result}/{action}" for action in ("withdraw", "correct")]
            list(pool.map(lambda path: lab.attempt(path, WHY), actions))
            assert lab.told()[-1] == ("withdrawn", None)


@on_sqlite_only
def test_a_page_that_was_opened_before_an_order_came_cannot_answer_it(lab, visitor):
    page = f"/results/{lab.predict('S1')}"
    seen = visitor.become("read", "approve").form(page, f"{page}/sign-out")
    assert "classified directly" in lab.order("S1", patient_id="P1")["waits_for"]
    response = visitor.attempt(f"{page}/sign-out", **seen)
    assert (response.status_code, lab.told()) == (409, [])
    assert "has changed since you saw it" in text_of(response.text)
    assert "Signed out by" in visitor.press(page, "sign-out")


@on_sqlite_only
def test_orders_profiles_and_test_codes_refuse_a_stale_change_too(lab):
    order, profile, [test] = lab.order("S1"), lab.profile("S1"), lab.items("test-codes")
    lab.work()
    lab.profile("S1", "B")
    closed = lab.post("test-codes/TUM", {"model": "tumours", "enabled": False}, method="PUT")
    assert closed["name"] == "Tumour class"
    refusal(lab.attempt(f"orders/{order['id']}/cancel", {"replaces": order["revision"]}), 409)
    refusal(lab.attempt(f"profiles/{profile['id']}/use", {"replaces": profile["revision"]}), 409)
    refusal(lab.attempt("test-codes/TUM", {"model": "tumours", "replaces": test["revision"]}, method="PUT"), 409)


def test_a_mistyped_profile_is_attached_to_its_order_with_a_reason(lab):
    order, mistyped = lab.order("S-1042"), lab.profile("S1042", "B")
    assert "No order has" in refusal(lab.attempt(f"profiles/{mistyped['id']}/use"), 409)
    refusal(lab.attempt(f"profiles/{mistyped['id']}/attach", {"order": order["id"], "reason": ""}), 422)
    lab.post(f"profiles/{mistyped['id']}/attach", {"order": order["id"], **WHY})
    result = lab.prediction_of(order)
    assert "came as sample 'S1042'" in standing(lab, result)["cautions"][0]
    assert [(each["accession"], each["call"]) for each in lab.releases()] == [("S-1042", "B")]
    assert lab.items("profiles", state="waiting") == []
    refusal(lab.attempt(f"profiles/{lab.profile('S9')['id']}/attach", {"order": order["id"], **WHY}), 409)


@on_sqlite_only
def test_an_order_for_the_wrong_patient_is_cancelled_on_its_results_page(lab, visitor):
    lab.sign(result := lab.result("S1", patient_id="WRONG"))
    page, cancel = f"/results/{result}", f"/worklist/orders/{lab.order('S1')['id']}/cancel"
    assert "Cancel the order" not in visitor.become("approve").read(page)
    visitor.press(page, "withdraw", **WHY)
    visitor.submit(cancel, **visitor.form(page, cancel))
    assert lab.order("S1", patient_id="RIGHT")["state"] == "waiting"
