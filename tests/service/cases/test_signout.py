from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.cases import decisions
from genejury_app.cases.tables import releases
from genejury_app.lims.tables import deliveries
from tests.service.helpers import body_of, count_rows, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort


def actions(lab, prediction):
    return lab.get(f"predictions/{prediction}/standing")["actions"]


def test_a_correction_supersedes_the_signed_result_and_keeps_it(lab):
    prediction = lab.result("S1")
    assert actions(lab, prediction) == ["sign_out"]
    assert "none can be corrected" in refusal(lab.attempt(f"predictions/{prediction}/correct", {"reason": "x"}), 409)
    final = lab.sign(prediction, comment="Fits the morphology.")
    assert (final["signed_by"], final["comment"]) == ("pathologist", "Fits the morphology.")
    assert "correction" in refusal(lab.attempt(f"predictions/{prediction}/sign-out", {"comment": "Other."}), 409)
    assert "reason" in refusal(lab.attempt(f"predictions/{prediction}/correct", {"reason": " "}), 422)
    correction = {"comment": "Fits the flow.", "reason": "Wrong comment."}
    corrected = lab.post(f"predictions/{prediction}/correct", correction)
    assert lab.post(f"predictions/{prediction}/correct", correction) == corrected
    assert corrected["supersedes"] == final["id"]
    assert lab.get(f"releases/{final['id']}") == {**final, "superseded_by": corrected["id"]}
    history = lab.get(f"predictions/{prediction}/standing")["history"]
    assert [each["status"] for each in history] == ["corrected", "final", "preliminary"]
    assert lab.items("audit", action="release.corrected")[0]["reason"] == "Wrong comment."


def test_racing_sign_outs_make_one_release(lab):
    prediction = lab.result("S1")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: lab.sign(prediction)["id"], range(4)))) == 1


def test_a_result_with_no_order_is_signed_under_its_sample_id(lab):
    first = lab.predict("S1", "A")
    assert count_rows(lab.context.database, releases) == 0
    release, second = lab.sign(first), lab.predict("S1", "B")
    assert (release["accession"], release["test_code"], release["order"]) == ("S1", "TUM", None)
    assert [each["prediction"] for each in lab.items("results-to-sign", ordered=False)] == [second]
    assert "correction" in refusal(lab.attempt(f"predictions/{second}/sign-out"), 409)
    lab.post(f"predictions/{second}/correct", {"reason": "Rerun."})
    assert lab.told() == [("final", "A"), ("corrected", "B")]
    assert (actions(lab, first), actions(lab, second)) == (["correct"], ["correct", "withdraw"])


@on_sqlite_only
def test_signing_a_result_that_came_another_way_answers_the_order(lab):
    order, prediction = lab.order("S1", placer_order="O1"), lab.predict("S1")
    assert lab.sign(prediction)["order"]["placer_order"] == "O1"
    assert lab.get(f"orders/{order['id']}")["state"] == "signed"
    lab.post("test-codes/OTHER", {"model": "tumours"}, method="PUT")
    lab.order("S2"), lab.order("S2", "OTHER")
    assert "Several orders" in refusal(lab.attempt(f"predictions/{lab.predict('S2')}/sign-out"), 409)


@on_sqlite_only
def test_an_order_that_comes_after_the_sign_out_is_answered_by_a_correction(lab):
    lab.sign(prediction := lab.predict("S1"))
    order = lab.order("S1", placer_order="O1")
    assert lab.post(f"predictions/{prediction}/correct", {"reason": "Ordered late."})["order"]["placer_order"] == "O1"
    assert lab.get(f"orders/{order['id']}")["state"] == "signed"


@on_sqlite_only
def test_a_result_for_research_use_is_never_released(new_lab):
    prediction = new_lab.predict("S1", path="models/tumours/versions/1/predict")
    assert "research" in refusal(new_lab.attempt(f"predictions/{prediction}/sign-out"), 409)
    assert actions(new_lab, prediction) == new_lab.items("results-to-sign", ordered=False) == new_lab.told() == []


@on_sqlite_only
def test_a_second_profile_stops_the_sign_out_until_one_is_chosen(lab):
    first, profile = lab.result("S1", None), lab.profile("S1", "B")
    assert "different profile" in refusal(lab.attempt(f"predictions/{first}/sign-out"), 409)
    lab.post(f"profiles/{profile['id']}/use")
    assert "will replace" in refusal(lab.attempt(f"predictions/{first}/sign-out"), 409)
    second = lab.prediction_of(lab.order("S1"))
    assert "has replaced" in refusal(lab.attempt(f"predictions/{first}/sign-out"), 409)
    lab.sign(second)
    assert lab.told() == [("preliminary", None), ("preliminary", "B"), ("final", "B")]


@on_sqlite_only
@pytest.mark.parametrize("keep_the_first", [False, True])
def test_a_rerun_after_sign_out_reaches_the_lims_only_as_a_correction(lab, keep_the_first):
    lab.sign(first := lab.result("S1", "A"))
    lab.post(f"profiles/{lab.profile('S1', 'B')['id']}/use")
    second = lab.prediction_of(lab.order("S1"))
    assert [each["prediction"] for each in lab.items("results-to-sign")] == [second]
    assert actions(lab, second) == ["correct"]
    if keep_the_first:
        lab.sign(first)
    else:
        lab.post(f"predictions/{second}/correct", {"reason": "Tubes were swapped."})
    assert lab.told()[1:] == [("final", "A")] + ([] if keep_the_first else [("corrected", "B")])
    assert lab.items("results-to-sign") == []


def test_a_withdrawn_result_leaves_no_class_and_frees_its_order(lab):
    prediction = lab.result("S1", patient_id="P1")
    refusal(lab.attempt(f"predictions/{prediction}/withdraw", {"reason": "Not signed."}), 409)
    lab.sign(prediction)
    withdrawn = lab.post(f"predictions/{prediction}/withdraw", {"reason": "Wrong patient."})
    assert [withdrawn[name] for name in ("call", "probability", "votes", "code")] == [None, None, None, 99]
    lab.post(f"orders/{withdrawn['order']['id']}/cancel")
    order = lab.order("S1", patient_id="P2")
    lab.post(f"profiles/{lab.items('profiles')[0]['id']}/use")
    final = lab.sign(lab.prediction_of(order))
    assert final["series"] != withdrawn["series"]
    assert [status for status, _ in lab.told()] == ["preliminary", "final", "withdrawn", "preliminary", "final"]


def test_a_release_its_messages_and_its_audit_entry_commit_together(lab, database, receiver):
    lab.destination(receiver.address)
    prediction = lab.predict("S1")

    def sign_and_fail():
        with database.write() as connection:
            decisions.sign_out(connection, prediction, by="pathologist")
            raise OSError

    with pytest.raises(OSError, match=r"^$"):
        sign_and_fail()
    assert (lab.told(), count_rows(database, deliveries), lab.items("audit", action="release.final")) == ([], 0, [])


def test_polling_misses_nothing_under_concurrent_writes(lab):
    results = lab.post("models/tumours/predict", body_of(synthetic_cohort(per_class=10, seed=5)[0]))["results"]
    seen, cursor = [], "0"
    with ThreadPoolExecutor(4) as pool:
        signing = [pool.submit(lab.sign, result["id"]) for result in reversed(results)]
        while True:
            all_signed = all(each.done() for each in signing)
            feed = lab.get("releases", cursor=cursor, limit=4)
            seen, cursor = seen + [release["id"] for release in feed["releases"]], feed["cursor"]
            if all_signed and not feed["releases"]:
                break
    assert sorted(seen) == sorted(each.result()["id"] for each in signing)


@on_sqlite_only
def test_polling_gives_signed_results_unless_asked_for_more(lab):
    lab.sign(lab.result("S1"))
    lab.result("S2")
    assert [each["status"] for each in lab.get("releases")["releases"]] == ["final"]
    assert lab.get("releases", test_code="OTHER")["releases"] == []
    for cursor in ["4", "x", "-1"]:
        assert "cursor" in refusal(lab.attempt("releases", method="GET", params={"cursor": cursor}), 422)
