"""Against a real SENAITE 2.6.0, which the first run installs."""

import asyncio
import html
import os
from pathlib import Path

import pytest

from genejury_app.cases.schemas import Release
from genejury_app.lims.formats.senaite import send
from genejury_app.lims.formats.transport import OutboundMessage
from genejury_app.lims.polling import poll_senaite
from genejury_app.lims.schemas import NewDestination
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from tests.service.helpers import eventually, on_sqlite_only, refusal
from tests.service.lims.lab import Lab
from tests.service.lims.senaite import PASSWORD, Relay, Senaite

pytestmark = [pytest.mark.real_receiver, on_sqlite_only]

ACCOUNT = {"username": "analyst", "secret": PASSWORD, "test_codes": ["LEUK"]}


@pytest.fixture(scope="module")
def senaite(real_data):
    folder = Path(os.environ.get("GENEJURY_TEST_SENAITE_FOLDER") or Path(__file__).parents[3] / ".tools" / "senaite")
    folder.mkdir(parents=True, exist_ok=True)
    server = Senaite(real_data / "senaite" / "start-senaite", folder)
    try:
        server.start()
        server.add_client()
        yield server
    finally:
        server.kill()
        server.http.close()


@pytest.fixture
def lab(lab, senaite):
    """The synthetic classes A and B stand for AML and CLL. C has no result option."""
    lab.post("test-codes/LEUK", {"model": "tumours"}, method="PUT")
    lab.destination(senaite.address, "senaite-api", **ACCOUNT, result_options={"A": "AML", "B": "CLL"})
    lab.change_settings(senaite_poll_seconds=1e-6, delivery_timeout_seconds=120)
    return lab


def order_of(lab, sample):
    poll_senaite(lab.context)
    return next(iter(lab.items("orders", accession=sample)), None)


def signed_result(lab, sample, label="A", **body):
    lab.profile(sample, label)
    lab.sign(prediction := lab.prediction_of(order_of(lab, sample)), **body)
    return prediction


def last_message(lab, sample):
    lab.work()
    return lab.items("deliveries", accession=sample)[0]


def send_again(lab, sample):
    lab.post(f"deliveries/{last_message(lab, sample)['id']}/resend")
    return last_message(lab, sample)


@pytest.mark.parametrize("outages", [False, True], ids=["steady", "stopped in the middle"])
def test_a_class_a_refusal_a_correction_and_a_withdrawal_reach_senaite(
    senaite, public_cohort, golub_model, database, auth, start_server, tmp_path, outages
):
    expression, labels = public_cohort("golub")
    unseen = labels[labels["split"] == "test"]
    aml, lymphoid = (expression.loc[unseen.index[unseen["label"] == label][0]] for label in ("AML", "B-ALL"))
    with database.write() as connection:
        add_version(connection, "leukemia", golub_model, by="train")
        lifecycle.approve(connection, "leukemia", 1, by="approve")
        lifecycle.activate(connection, "leukemia", 1, by="approve")
    (inbox := tmp_path / "inbox").mkdir()
    timing = {"inbox_quiet_seconds": 0.2, "senaite_poll_seconds": 1, "delivery_retry_seconds": 0.05}
    lab = Lab(start_server(inbox_folder=inbox, **timing).client, auth("admin"), None, None)
    lab.post("test-codes/LEUK", {"model": "leukemia"}, method="PUT")

    def waiting_result(sample):
        return next((each["prediction"] for each in lab.items("results-to-sign") if each["accession"] == sample), None)

    def release(prediction, action, body, *, killed_after):
        """With outages, SENAITE dies between carrying out that step and answering it."""
        relay.kill_after = killed_after if outages else None
        lab.post(f"predictions/{prediction}/{action}", body)
        if outages:
            eventually(lambda: relay.kill_after is None and lab.items("deliveries", troubled=True))
            eventually(lambda: lab.items("destinations")[0]["poll_problem"])
            senaite.start()
        eventually(lambda: {each["state"] for each in lab.items("deliveries")} == {"delivered"})

    called, refused = senaite.register(), senaite.register()
    aml.rename(called).to_csv(inbox / "called.tsv", sep="\t")
    aml[:3000].rename(refused).to_csv(inbox / "refused.tsv", sep="\t")
    with Relay(senaite) as relay:
        lab.destination(relay.address, "senaite-api", **ACCOUNT, result_options={"B-ALL": "ALL", "T-ALL": "ALL"})
        release(eventually(lambda: waiting_result(called)), "sign-out", {"comment": "Fits."}, killed_after=b"submit")
        assert senaite.results(called) == [("to_be_verified", "AML")]
        assert senaite.analyses(called)[0]["Remarks"].endswith("Fits.")

        release(eventually(lambda: waiting_result(refused)), "sign-out", {}, killed_after=b"submit")
        assert senaite.results(refused) == [("to_be_verified", "No call")]
        assert "too_few_genes" in senaite.analyses(refused)[0]["Remarks"]

        rerun = {"file": ("rerun.tsv", lymphoid.rename(called).to_csv(sep="\t"))}
        [corrected] = lab.post("models/leukemia/predict", files=rerun)["results"]
        release(corrected["id"], "correct", {"reason": "Rerun."}, killed_after=b"retract")
        assert senaite.results(called) == [("retracted", "AML"), ("to_be_verified", "ALL")]

        release(corrected["id"], "withdraw", {"reason": "Swapped."}, killed_after=b"retract")
        assert senaite.results(called) == [("retracted", "AML"), ("retracted", "ALL"), ("unassigned", None)]
        assert "Withdrawn: Swapped." in senaite.analyses(called)[-1]["Remarks"]

        polled = lab.items("destinations")[0]["polled_at"]
        eventually(lambda: lab.items("destinations")[0]["polled_at"] > polled)
    assert [each["status"] for each in lab.items("deliveries")] == ["withdrawn", "corrected", "final", "final"]
    assert [len(lab.items("orders", accession=sample)) for sample in (called, refused)] == [1, 1]
    assert lab.items("deliveries", troubled=True) == []


def test_orders_follow_the_analyses_that_are_open(lab, senaite):
    cancelled, by_hand = senaite.register(receive=False), senaite.register()
    assert order_of(lab, cancelled) is None
    senaite.change_sample(cancelled, transition="receive")
    assert order_of(lab, cancelled)["collected_at"] == "2025-01-01T09:00:00+00:00"
    senaite.change_sample(cancelled, transition="cancel")
    senaite.change_analysis(by_hand, Result="4", transition="submit")
    assert [order_of(lab, sample)["state"] for sample in (cancelled, by_hand)] == ["cancelled", "cancelled"]
    senaite.change_sample(cancelled, transition="reinstate")
    assert order_of(lab, cancelled)["state"] == "waiting"


def test_a_wrong_password_or_keyword_does_not_look_like_an_empty_queue(lab, senaite):
    sample = senaite.register()
    assert order_of(lab, sample)["state"] == "waiting"
    assert lab.post("destinations/lims/test")["ok"]
    for change, problem in [
        ({"secret": "wrong"}, "does not accept"),
        ({"secret": PASSWORD, "test_codes": ["LEUK", "TUM"]}, "keyword TUM"),
    ]:
        lab.post("destinations/lims", change, method="PATCH")
        assert order_of(lab, sample)["state"] == "waiting"
        assert problem in lab.items("destinations")[0]["poll_problem"]
        assert problem in lab.post("destinations/lims/test")["detail"]
        assert 'items{list="failed_polls"} 1.0' in lab.client.get("/metrics", headers=lab.headers).text


def test_after_verification_a_person_is_told_and_the_correction_follows_the_retest_sample(lab, senaite):
    signed_result(lab, sample := senaite.register())
    assert last_message(lab, sample)["state"] == "delivered"
    senaite.change_analysis(sample, transition="verify")
    lab.post(f"predictions/{(rerun := lab.predict(sample, 'B'))}/correct", {"reason": "Rerun."})
    message = last_message(lab, sample)
    assert (message["state"], message["status"]) == ("failed", "corrected")
    assert "invalidate the sample" in message["problem"]
    assert "Give a reason" in refusal(lab.attempt(f"deliveries/{message['id']}/drop"), 422)

    senaite.change_sample(sample, transition="invalidate")
    retest = f"{sample}-R01"
    assert order_of(lab, retest)["state"] == "waiting"
    assert send_again(lab, sample)["state"] == "delivered"
    assert senaite.results(retest) == [("to_be_verified", "CLL")]
    assert order_of(lab, retest)["state"] == "cancelled"

    senaite.change_analysis(retest, transition="verify")
    lab.post(f"predictions/{rerun}/withdraw", {"reason": "Swapped."})
    assert last_message(lab, sample)["state"] == "failed"
    senaite.change_sample(retest, transition="invalidate")
    assert send_again(lab, sample)["state"] == "delivered"
    assert senaite.results(f"{sample}-R02") == [("unassigned", None)]


def test_a_result_that_senaite_retracts_is_no_longer_shown_as_delivered(lab, senaite):
    signed_result(lab, sample := senaite.register(), comment="Blasts <5%, <b>CD34</b> >20% & é.")
    lab.work()
    assert html.unescape(senaite.analyses(sample)[0]["Remarks"]).endswith("Blasts <5%, <b>CD34</b> >20% & é.")
    senaite.change_analysis(sample, transition="retract")
    order_of(lab, sample)
    assert "opened this analysis again" in last_message(lab, sample)["problem"]
    senaite.change_analysis(sample, Result="4", transition="submit")
    assert "not this case's" in send_again(lab, sample)["problem"]
    assert senaite.results(sample) == [("retracted", "AML"), ("to_be_verified", "CML")]


def test_a_rerun_of_a_submitted_result_waits_to_be_signed_and_is_not_taken_for_a_cancellation(lab, senaite):
    signed_result(lab, sample := senaite.register())
    assert last_message(lab, sample)["state"] == "delivered"
    lab.post(f"profiles/{lab.profile(sample, 'B')['id']}/use")
    lab.work()
    assert order_of(lab, sample)["state"] == "resulted"
    assert lab.items("destinations")[0]["poll_problem"] is None

    senaite.change_analysis(sample, transition="retract")
    rerun = order_of(lab, sample)["prediction"]
    assert "opened this analysis again" in last_message(lab, sample)["problem"]
    lab.post(f"predictions/{rerun}/correct", {"reason": "Rerun."})
    lab.post("destinations/lims/resend")
    assert last_message(lab, sample)["state"] == "delivered"
    assert senaite.results(sample) == [("retracted", "AML"), ("to_be_verified", "CLL")]


def test_a_withdrawal_is_not_called_delivered_while_a_retest_has_left_the_result_verified(lab, senaite):
    prediction = signed_result(lab, sample := senaite.register())
    assert last_message(lab, sample)["state"] == "delivered"
    senaite.change_analysis(sample, transition="retest")
    order_of(lab, sample)
    lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
    lab.post("destinations/lims/resend")
    assert "has the earlier result verified" in last_message(lab, sample)["problem"]
    assert senaite.results(sample) == [("verified", "AML"), ("unassigned", None)]


def test_a_family_is_filed_as_no_call_unless_the_destination_names_its_option(lab, senaite):
    family_only = {"test_code": "LEUK", "outcome": "indeterminate", "call": None, "code": 91, "family": "ALL"}
    for options, shown in [({}, "No call"), ({"ALL": "ALL"}, "ALL")]:
        release = Release.model_validate(lab.sign(lab.predict(sample := senaite.register())) | family_only)
        destination = NewDestination(
            name="lims", format="senaite-api", address=senaite.address, **ACCOUNT, result_options=options
        )
        asyncio.run(send(OutboundMessage(release, [], destination, lab.context.settings)))
        assert senaite.results(sample) == [("to_be_verified", shown)]
        assert "FAMILY: ALL" in senaite.analyses(sample)[0]["Remarks"]


def test_a_result_waits_for_its_sample_and_needs_a_result_option(lab, senaite):
    sample = senaite.register(receive=False)
    lab.sign(lab.result(sample, "C", test_code="LEUK"))
    message = last_message(lab, sample)
    assert (message["state"], "not been received" in message["problem"]) == ("pending", True)
    senaite.change_sample(sample, transition="receive")
    assert "no result option with the text 'C'" in send_again(lab, sample)["problem"]
    assert senaite.results(sample) == [("unassigned", None)]
    lab.post("destinations/lims", {"result_options": {"C": "cml"}}, method="PATCH")
    assert send_again(lab, sample)["state"] == "delivered"
    assert senaite.results(sample) == [("to_be_verified", "CML")]

    lab.sign(lab.result("NOT-THERE", test_code="LEUK"))
    assert "no sample with this accession" in last_message(lab, "NOT-THERE")["problem"]


def test_what_an_analyst_has_entered_is_not_overwritten(lab, senaite):
    prediction = signed_result(lab, sample := senaite.register())
    senaite.change_analysis(sample, Result="4", Remarks="Slide is poor.")
    assert "entered and not submitted" in last_message(lab, sample)["problem"]
    assert senaite.results(sample) == [("unassigned", "CML")]
    senaite.change_analysis(sample, Result="")
    assert send_again(lab, sample)["state"] == "delivered"
    assert senaite.analyses(sample)[0]["Remarks"].endswith("Earlier remarks: Slide is poor.")

    senaite.change_analysis(sample, transition="retract")
    senaite.change_analysis(sample, Result="4")
    lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
    assert last_message(lab, sample)["state"] == "delivered"
    assert senaite.results(sample) == [("retracted", "AML"), ("unassigned", "CML")]


def test_a_result_that_staff_replace_between_two_polls_is_no_longer_shown_as_delivered(lab, senaite):
    signed_result(lab, sample := senaite.register())
    lab.work()
    order_of(lab, sample)
    assert last_message(lab, sample)["state"] == "delivered"
    senaite.change_analysis(sample, transition="retract")
    senaite.change_analysis(sample, Result="4", transition="submit")
    order_of(lab, sample)
    assert "submitted another result" in last_message(lab, sample)["problem"]
