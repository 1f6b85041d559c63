import csv
import json
import logging
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from standardwebhooks import Webhook

from genejury_app.db.columns import now
from genejury_app.lims.destinations import change_destination
from genejury_app.lims.schemas import DestinationChange
from genejury_app.lims.tables import deliveries, destinations
from genejury_app.runtime.logs import JsonFormatter
from tests.service.helpers import body_of, eventually, on_sqlite_only, refusal
from tests.service.lims.lab import WEBHOOK_SECRET
from tests.service.lims.receivers import END, START, MllpReceiver, acknowledgement, field
from tests.synthetic import synthetic_cohort


@pytest.fixture
def settings_changes(tmp_path):
    return {"export_folder": tmp_path, "delivery_retry_seconds": 100, "delivery_attempts": 3}


def retry(lab):
    """Let the pause before the next try pass, and work."""
    with lab.context.database.write() as connection:
        connection.execute(deliveries.update().where(deliveries.c.state == "pending").values(due_at=now()))
    lab.work()
    return lab.items("deliveries")[0]


def seconds_until(delivery):
    return (datetime.fromisoformat(delivery["due_at"]) - now()).total_seconds()


def test_a_destination_that_names_a_model_gets_the_results_of_its_first_test_code(lab):
    lab.post("test-codes/OTHER", {"model": "tumours"}, method="PUT")
    lab.destination(format_="csv", test_codes=["tumours"])
    lab.sign(lab.predict("S1"))
    lab.sign(lab.result("S2", test_code="OTHER"))
    assert [delivery["accession"] for delivery in lab.items("deliveries")] == ["S1"]


def test_each_destination_gets_what_it_has_asked_for(lab, tmp_path):
    lab.post("test-codes/OTHER", {"model": "tumours"}, method="PUT")
    for name, settings in [
        ("signed", {}),
        ("all", {"preliminary": True}),
        ("other", {"test_codes": ["OTHER"]}),
        ("paused", {"state": "paused"}),
        ("disabled", {"state": "disabled"}),
    ]:
        lab.destination(format_="csv", name=name, **settings)

    def statuses(name):
        files = sorted((tmp_path / name).glob("*"))
        return [row["status"] for file in files for row in csv.DictReader(file.read_text().splitlines())]

    lab.sign(lab.result("S1"))
    lab.result("S2")
    lab.post(f"orders/{lab.order('S2')['id']}/cancel")
    lab.work()
    assert statuses("all") == ["preliminary", "final", "preliminary", "cancelled"]
    assert (statuses("signed"), statuses("other"), statuses("paused")) == (["final"], [], [])
    for name in ["paused", "disabled"]:
        lab.post(f"destinations/{name}", {"state": "active"}, method="PATCH")
    lab.work()
    assert (statuses("paused"), statuses("disabled")) == (["final"], [])


def test_tries_back_off_until_the_message_is_a_dead_letter_that_can_be_sent_again(lab, receiver):
    receiver.answer = lambda message: acknowledgement(message, "AR", then="ERR|||207|E||||Database down")
    lab.destination(receiver.address)
    lab.sign(lab.predict("S1"))
    assert 40 < seconds_until(retry(lab)) <= 120
    lab.work()
    assert lab.items("deliveries", troubled=True)[0]["attempts"] == 1
    assert 120 < seconds_until(retry(lab)) <= 240
    dead = retry(lab)
    assert (dead["state"], dead["problem"]) == ("failed", "The receiver answered 'AR Database down'.")
    receiver.answer = acknowledgement
    assert lab.post("destinations/lims/resend") == {"deliveries": 1}
    assert retry(lab)["state"] == "delivered"
    assert receiver.received == [receiver.received[0]] * 4
    assert field(receiver.received[0], "MSH.10") == dead["release"]
    assert "delivered" in refusal(lab.attempt(f"deliveries/{dead['id']}/resend"), 409)
    trail = lab.items("audit", subject=f"deliveries/{dead['id']}")
    assert [entry["action"] for entry in trail] == ["delivery.delivered", "delivery.resent", "delivery.failed"]


@pytest.mark.parametrize(("cure", "rest"), [("resend", "PF"), ("drop", "F")])
def test_a_stuck_message_holds_back_its_own_accession_only(lab, receiver, cure, rest):
    receiver.answer = lambda message: acknowledgement(message, "AE" if field(message, "OBR.3") == "S1" else "AA")
    lab.destination(receiver.address, preliminary=True)
    for accession in ["S1", "S2"]:
        lab.sign(lab.result(accession))
    retry(lab)
    assert receiver.statuses() == [("S1", "P"), ("S2", "P"), ("S2", "F")]
    metrics = lab.client.get("/metrics", headers=lab.headers).text
    assert 'genejury_worklist_items{list="failed_deliveries"} 1.0' in metrics
    assert 'genejury_delivery_lag_seconds{destination="lims"}' in metrics
    receiver.answer = acknowledgement
    lab.post(f"deliveries/{lab.items('deliveries', state='failed')[0]['id']}/{cure}")
    lab.work()
    assert receiver.statuses()[3:] == [("S1", status) for status in rest]


@on_sqlite_only
def test_only_an_acknowledgement_of_this_message_counts(lab, receiver):
    lab.destination(receiver.address)
    for number, (answer, state, problem) in enumerate(
        [
            (lambda message: acknowledgement(message, "CA"), "delivered", None),
            (lambda message: acknowledgement(message, of="OTHER"), "pending", "another message"),
            (lambda message: acknowledgement(message, of=""), "pending", "another message"),
            (lambda message: acknowledgement(message, "AE", of="OTHER"), "pending", "another message"),
            (lambda message: acknowledgement(message, "AE", of=""), "failed", "AE"),
            (lambda message: acknowledgement(message, "AE", then="ERR|||207^Internal|E"), "pending", "AE Internal"),
            (lambda message: acknowledgement(message, "AE", then="ERR|^^^207&Internal&HL70357"), "pending", "AE"),
            (lambda message: acknowledgement(message, "CE"), "pending", "CE"),
            (lambda message: acknowledgement(message, "CR"), "failed", "CR"),
            (lambda message: acknowledgement(message, "AR", then="ERR|||203^Version|E"), "failed", "AR Version"),
            (lambda message: message, "pending", "not an HL7 acknowledgement"),
            (lambda _: b"HTTP/1.1 400 Bad Request\r\n\r\n", "pending", "not an MLLP frame"),
            (lambda _: b"\x0bMSH|", "pending", "closed the connection"),
            (lambda _: None, "pending", "closed the connection"),
        ]
    ):
        receiver.answer = answer
        lab.sign(lab.predict(f"S{number}"))
        lab.work()
        delivery = lab.items("deliveries")[0]
        assert delivery["state"] == state
        assert problem in delivery["problem"] if problem else delivery["problem"] is None


@on_sqlite_only
def test_a_receiver_that_hangs_or_is_down_is_tried_again(lab, receiver):
    receiver.answer = receiver.hang
    lab.destination(receiver.address)
    lab.sign(lab.predict("S1"))
    lab.change_settings(delivery_timeout_seconds=0.2)
    assert "No answer" in retry(lab)["problem"]
    lab.change_settings(delivery_timeout_seconds=60)
    with closing(MllpReceiver().socket) as unheard:
        lab.post("destinations/lims", {"address": f"mllp://127.0.0.1:{unheard.getsockname()[1]}"}, method="PATCH")
        assert "refused" in retry(lab)["problem"]


@on_sqlite_only
def test_a_receiver_that_hangs_holds_up_no_other(lab, receiver, http_receiver):
    lab.change_settings(delivery_timeout_seconds=600)
    receiver.answer = receiver.hang
    lab.destination(receiver.address)
    lab.destination(http_receiver.address, "fhir", "fhir")
    lab.sign(lab.predict("S1"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lab.work)
        try:
            eventually(lambda: receiver.received and http_receiver.received)
            lab.sign(lab.predict("S2"))
            eventually(lambda: len(http_receiver.received) == 2)
        finally:
            receiver.closing.set()


def test_several_workers_send_each_message_once_and_in_order(lab, receiver):
    lab.destination(receiver.address)
    for result in lab.post("models/tumours/predict", body_of(synthetic_cohort(per_class=3, seed=5)[0]))["results"]:
        lab.sign(result["id"])
        lab.post(f"predictions/{result['id']}/correct", {"reason": "Amended."})
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: lab.work(), range(3)))
    by_accession = sorted(receiver.statuses(), key=lambda sent: sent[0])
    assert [status for _, status in by_accession] == ["F", "C"] * 9


@on_sqlite_only
def test_a_webhook_verifies_and_keeps_its_id_and_body_on_a_retry(lab, http_receiver):
    lab.destination(http_receiver.address, "webhook", secret=WEBHOOK_SECRET)
    release = lab.sign(prediction := lab.predict("Sé"))
    http_receiver.answer = (503, {"Retry-After": "900"})
    assert 800 < seconds_until(retry(lab)) <= 900
    lab.post(f"predictions/{prediction}/correct", {"reason": "Amended."})
    http_receiver.answer = (204, {})
    retry(lab)
    first, second, _ = http_receiver.received
    assert first.body == second.body
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == release["id"]
    event = Webhook(WEBHOOK_SECRET).verify(second.body, second.headers)
    assert (event["type"], {**event["data"], "superseded_by": None}) == ("result.final", release)


@on_sqlite_only
def test_a_redirect_is_not_followed_and_secrets_are_shown_nowhere(lab, http_receiver, caplog):
    caplog.set_level(logging.INFO, "genejury_app")
    caplog.handler.setFormatter(JsonFormatter())
    new = {"name": "fhir", "format": "fhir", "address": f"{http_receiver.address}?key=HUSH", "secret": "HUSH-1"}
    shown = [lab.post("destinations", new, headers={"Idempotency-Key": "k"}) for _ in range(2)]
    shown.append(lab.post("destinations/fhir", {"secret": "HUSH-2"}, method="PATCH"))
    shown.append(lab.post("destinations/fhir", {"preliminary": True}, method="PATCH"))
    shown.append(refusal(lab.attempt("destinations/fhir", {"secret": "HUSH\r\nX: 1"}, method="PATCH"), 422))
    http_receiver.answer = (307, {"Location": f"{http_receiver.address}/elsewhere"})
    lab.sign(lab.predict("S1"))
    assert "Redirects are not followed" in retry(lab)["problem"]
    [request] = http_receiver.received
    assert (request.path, request.headers["Authorization"]) == ("/in?key=HUSH", "Bearer HUSH-2")
    shown += [lab.items(path) for path in ("destinations", "deliveries", "audit")]
    assert "delivery failed" in caplog.text
    assert "HUSH" not in json.dumps(shown) + caplog.text


@on_sqlite_only
def test_a_destination_that_could_not_work_or_would_mislead_is_refused(lab, http_receiver):
    address = http_receiver.address
    for settings, cause in [
        ({"format": "hl7", "address": address}, "mllp://"),
        ({"format": "hl7", "address": "mllp://127.0.0.1"}, "PORT"),
        ({"format": "hl7", "address": "mllp://127.0.0.1:70000"}, "PORT"),
        ({"format": "fhir"}, "https://"),
        ({"format": "fhir", "address": address.replace("//", "//user:word@")}, "password"),
        ({"format": "webhook", "address": address}, "whsec_"),
        ({"format": "webhook", "address": address, "secret": "whsec_c2hvcnQ="}, "whsec_"),
        ({"format": "csv", "address": "results"}, "no address"),
        ({"format": "csv", "name": ".."}, "name"),
        ({"format": "senaite", "preliminary": True}, "no status"),
        ({"format": "fhir", "address": address, "preset": "openelis", "preliminary": True}, "no status"),
        ({"format": "astm", "address": address}, "no format 'astm'"),
        ({"format": "csv", "test_codes": ["TUM", "tum"]}, "no test code 'tum'"),
        ({"format": "csv", "username": "lab"}, "takes no `username`"),
        ({"format": "fhir", "address": address, "username": "lab"}, "password"),
        ({"format": "fhir", "address": address, "patient_system": "our MRNs"}, "patient_system"),
        ({"format": "senaite-api", "address": address, "username": "lab", "secret": "word"}, "test_codes"),
    ]:
        assert cause in refusal(lab.attempt("destinations", {"name": "lims", **settings}), 422)


@on_sqlite_only
def test_tls_checks_the_receiver_and_shows_a_certificate(lab, certificates):
    with MllpReceiver(certificates.server) as receiver:
        lab.destination(receiver.address)
        lab.sign(lab.predict("S1"))
        assert "TLS failed" in retry(lab)["problem"]
        lab.change_settings(delivery_ca=certificates.ca, delivery_certificate=certificates.own)
        assert retry(lab)["state"] == "delivered"
    assert receiver.statuses() == [("S1", "F")]


@on_sqlite_only
def test_senaite_gets_numbers_and_no_row_that_it_would_misfile(lab, tmp_path):
    lab.destination(format_="senaite")
    for accession, label in [("S1", "B"), ("S2", None), ("S3,101", "A")]:
        lab.sign(lab.predict(accession, label))
    assert "cannot hold" in retry(lab)["problem"]
    called, refused = (file.read_text() for file in sorted((tmp_path / "lims").iterdir()))
    assert called.splitlines()[1].startswith("S1,102,")
    assert refused == ",TUM,TUM_PROB,TUM_VOTES,TUM_VERSION,end\nS2,93,0,0,1,\n"
    query = {"layout": "senaite", "test_code": "TUM", "limit": 2}
    both = lab.attempt("releases.csv", method="GET", params=query)
    assert (both.text, both.headers["Next-Cursor"]) == (called + "S2,93,0,0,1,\n", "2")
    refusal(lab.attempt("releases.csv", method="GET", params={**query, "preliminary": True}), 422)


def test_whoever_has_an_earlier_preliminary_result_hears_of_the_cancellation(lab, receiver):
    lab.destination(receiver.address, preliminary=True)
    lab.result("S1", "A")
    lab.post("destinations/lims", {"preliminary": False}, method="PATCH")
    lab.post(f"profiles/{lab.profile('S1', 'B')['id']}/use")
    lab.work()
    lab.post(f"orders/{lab.order('S1')['id']}/cancel")
    lab.work()
    assert receiver.statuses() == [("S1", "P"), ("S1", "X")]


@on_sqlite_only
def test_a_web_page_is_not_taken_for_a_fhir_servers_receipt(lab, http_receiver):
    lab.destination(http_receiver.address, "fhir")
    http_receiver.answer = (200, {"Content-Type": "text/html; charset=utf-8"})
    lab.sign(lab.predict("S1"))
    delivery = retry(lab)
    assert delivery["state"] == "failed"
    assert "web page" in delivery["problem"]


def test_send_now_works_while_a_message_is_being_retried(lab, receiver):
    receiver.answer = lambda message: acknowledgement(message, "AR")
    lab.destination(receiver.address)
    lab.sign(prediction := lab.predict("S1"))
    lab.work()
    [waiting] = lab.items("deliveries", troubled=True)
    assert (waiting["status"], waiting["prediction"], seconds_until(waiting) > 40) == ("final", prediction, True)
    receiver.answer = acknowledgement
    lab.post(f"deliveries/{waiting['id']}/resend", {"replaces": waiting["revision"]})
    lab.work()
    assert lab.items("deliveries")[0]["state"] == "delivered"
    assert "has changed" in refusal(
        lab.attempt(f"deliveries/{waiting['id']}/drop", {"replaces": waiting["revision"]}), 409
    )


@on_sqlite_only
def test_send_now_during_a_try_sends_again_after_it_and_never_beside_it(lab, receiver):
    may_answer = threading.Event()
    receiver.answer = lambda message: (
        may_answer.wait() and acknowledgement(message, "AA" if receiver.received[1:] else "AR")
    )
    lab.destination(receiver.address)
    lab.sign(lab.predict("S1"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lab.work)
        try:
            eventually(lambda: receiver.received)
            message = lab.post(f"deliveries/{lab.items('deliveries')[0]['id']}/resend")
            assert "at this moment" in refusal(lab.attempt(f"deliveries/{message['id']}/drop"), 409)
            lab.work()
            assert len(receiver.received) == 1
        finally:
            may_answer.set()
    assert (lab.items("deliveries")[0]["state"], len(receiver.received)) == ("delivered", 2)


def test_a_disabled_destination_is_still_owed_what_corrects_its_results(lab, receiver):
    lab.destination(receiver.address)
    lab.sign(prediction := lab.predict("S1"))
    lab.work()
    lab.post("destinations/lims", {"state": "disabled"}, method="PATCH")
    lab.sign(lab.predict("S2"))
    lab.post(f"predictions/{prediction}/correct", {"reason": "Amended."})
    lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
    lab.work()
    withdrawal, correction = lab.items("deliveries", troubled=True)
    assert (withdrawal["status"], withdrawal["waits_for"]) == ("withdrawn", "Its destination is disabled.")
    assert "disabled" in refusal(lab.attempt(f"deliveries/{withdrawal['id']}/resend"), 409)

    assert "Give a reason" in refusal(lab.attempt(f"deliveries/{correction['id']}/drop", {"reason": " "}), 422)
    dropped = lab.post(f"deliveries/{correction['id']}/drop", {"reason": "Withdrawn since."})
    assert (dropped["state"], dropped["dropped_by"], dropped["reason"]) == (
        "dropped",
        "pathologist",
        "Withdrawn since.",
    )
    lab.post("destinations/lims", {"state": "active"}, method="PATCH")
    lab.work()
    assert [field(message, "OBX.11") for message in receiver.received] == ["F", "W"]


def test_a_message_that_waits_behind_a_failed_one_is_listed(lab, receiver):
    receiver.answer = lambda message: acknowledgement(message, "AE")
    lab.destination(receiver.address)
    lab.sign(prediction := lab.predict("S1"))
    lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
    assert lab.items("deliveries", troubled=True) == []
    lab.work()
    waiting, failed = lab.items("deliveries", troubled=True)
    assert (failed["state"], waiting["state"], waiting["status"]) == ("failed", "pending", "withdrawn")
    assert "earlier message" in waiting["waits_for"]
    assert "would still be sent" in refusal(lab.attempt(f"deliveries/{waiting['id']}/drop", {"reason": "No."}), 409)


@on_sqlite_only
def test_a_destination_is_not_changed_from_a_stale_view(lab, receiver):
    seen = lab.destination(receiver.address)["revision"]
    lab.post("destinations/lims", {"state": "paused", "replaces": seen}, method="PATCH")
    refusal(lab.attempt("destinations/lims", {"state": "active", "replaces": seen}, method="PATCH"), 409)
    assert lab.items("destinations")[0]["state"] == "paused"


@on_sqlite_only
def test_in_the_enhanced_mode_only_the_applications_acceptance_counts(lab, receiver):
    lab.destination(receiver.address, acknowledgement="enhanced")
    for number, (codes, state) in enumerate(
        [(["CA", "AA"], "delivered"), (["CA", "AE"], "failed"), (["CA"], "pending")]
    ):
        receiver.answer = lambda message, codes=codes: b"".join(
            START + acknowledgement(message, code).encode() + END for code in codes
        )
        lab.sign(lab.predict(f"S{number}"))
        lab.work()
        assert lab.items("deliveries")[0]["state"] == state
    assert [field(receiver.received[0], place) for place in ("MSH.15", "MSH.16")] == ["AL", "AL"]


@on_sqlite_only
def test_a_receiver_that_reads_only_ascii_loses_no_character(lab, receiver):
    lab.destination(receiver.address, ascii_only=True)
    lab.sign(lab.predict("S1"), comment="ERβ é")
    lab.work()
    assert receiver.received[0].isascii()
    assert "NTE|2|L|ER\\XCEB2\\ \\XC3A9\\\r" in receiver.received[0]


@on_sqlite_only
def test_openelis_gets_a_value_for_every_finding_of_a_withdrawal(lab, receiver, http_receiver):
    lab.destination(receiver.address, preset="openelis")
    lab.destination(http_receiver.address, "fhir", "fhir", preset="openelis", username="lab", secret="pass word")
    lab.sign(prediction := lab.result("S1", collected_at="2027-01-01", hl7_fields={"ORC-3": "S1^LAB"}))
    lab.work()
    lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
    lab.work()
    final, withdrawal = ([line.split("|") for line in each.splitlines()] for each in receiver.received)
    assert [fields[3] for fields in withdrawal if fields[0] == "OBR"] == ["S1"]
    values = [fields[5] for fields in withdrawal if fields[0] == "OBX"]
    assert (values[0], all(values)) == ("NO CLASS: withdrawn", True)
    assert len(values) == sum(fields[0] == "OBX" for fields in final)

    assert http_receiver.received[0].headers["Authorization"] == "Basic bGFiOnBhc3Mgd29yZA=="
    final, withdrawal = (
        [each["resource"] for each in json.loads(sent.body)["entry"]] for sent in http_receiver.received
    )
    assert [each["identifier"][0]["value"] for each in withdrawal if each["resourceType"] == "Specimen"] == ["S1"]
    assert all(
        {"valueString", "valueQuantity"} & set(each) for each in withdrawal if each["resourceType"] == "Observation"
    )
    assert final[1]["effectiveDateTime"] < withdrawal[1]["effectiveDateTime"]


@on_sqlite_only
def test_a_preliminary_result_that_waited_is_not_sent_to_a_receiver_that_no_longer_takes_it(lab, receiver):
    lab.destination(receiver.address, preliminary=True, state="paused")
    lab.sign(lab.result("S1"))
    lab.post("destinations/lims", {"preset": "openelis", "preliminary": False, "state": "active"}, method="PATCH")
    lab.work()
    assert receiver.statuses() == [("S1", "F")]
    assert "no longer takes" in lab.items("deliveries", state="dropped")[0]["reason"]


@on_sqlite_only
def test_a_receiver_that_reads_no_status_never_gets_a_class_that_is_known_to_be_wrong(lab, receiver, tmp_path):
    lab.destination(receiver.address, preset="openelis")
    lab.destination(format_="senaite", name="files")
    lab.sign(lab.predict("S1", "A"))
    lab.post(f"predictions/{lab.predict('S1', 'B')}/correct", {"reason": "Rerun."})
    lab.work()
    assert [field(message, "OBX.5") for message in receiver.received] == ["B"]
    [only] = (tmp_path / "files").iterdir()
    assert only.read_text().splitlines()[1].startswith("S1,102,")
    assert lab.items("deliveries", troubled=True) == []


def test_a_message_that_no_worker_takes_is_listed(lab, receiver):
    lab.destination(receiver.address)
    lab.sign(lab.predict("S1"))
    assert lab.items("deliveries", troubled=True) == []
    with lab.context.database.write() as connection:
        connection.execute(deliveries.update().values(due_at=now() - timedelta(minutes=11)))
    assert "No worker" in lab.items("deliveries", troubled=True)[0]["waits_for"]
    lab.work()
    assert lab.items("deliveries", troubled=True) == []


@on_sqlite_only
def test_a_webhook_is_tried_again_after_any_refusal_but_gone(lab, http_receiver):
    lab.destination(http_receiver.address, "webhook", secret=WEBHOOK_SECRET)
    lab.sign(lab.predict("S1"))
    http_receiver.answer = (404, {})
    assert retry(lab)["state"] == "pending"
    http_receiver.answer = (410, {})
    assert (retry(lab)["state"], lab.items("destinations")[0]["state"]) == ("failed", "disabled")


@on_sqlite_only
def test_a_correction_that_senaites_file_import_would_ignore_goes_to_a_person(lab, tmp_path):
    lab.destination(format_="senaite")
    lab.sign(lab.predict("S1", "A"))
    lab.work()
    lab.post(f"predictions/{lab.predict('S1', 'B')}/correct", {"reason": "Rerun."})
    assert "by hand" in retry(lab)["problem"]
    [only] = (tmp_path / "lims").iterdir()
    assert [stat.filemode(path.stat().st_mode) for path in (only.parent, only)] == ["drwxrwx---", "-rw-r-----"]


@on_sqlite_only
def test_an_admin_can_test_a_connection_without_sending_a_result(lab, receiver, http_receiver):
    with closing(MllpReceiver().socket) as unheard:
        lab.destination(f"mllp://127.0.0.1:{unheard.getsockname()[1]}", name="down")
        assert "refused" in lab.post("destinations/down/test")["detail"]
    lab.destination(receiver.address, name="hl7")
    lab.destination(format_="csv", name="csv")
    lab.destination(http_receiver.address, "senaite-api", "other", username="lab", secret="word", test_codes=["TUM"])
    assert [lab.post(f"destinations/{name}/test")["ok"] for name in ("hl7", "csv", "other")] == [True, True, False]
    assert receiver.received == http_receiver.received == []
    with lab.context.database.write() as connection:
        connection.execute(destinations.update().values(test_codes=["TYPO"]))  # Version 0.2.0 accepted any.
    assert "no test code 'TYPO'" in lab.post("destinations/csv/test")["detail"]


@on_sqlite_only
def test_secrets_are_stored_encrypted_and_can_be_entered_again_if_the_key_is_lost(
    lab, http_receiver, database, tmp_path
):
    secrets = {"address": f"{http_receiver.address}?key=HUSH", "secret": "HUSH"}
    lab.post("destinations", {"name": "lims", "format": "fhir", **secrets})
    with database.read() as connection:
        assert "HUSH" not in str(connection.execute(destinations.select()).all())
    lab.change_settings(secret_key_file=tmp_path / "another.key")
    lab.sign(lab.predict("S1"))
    assert "is missing" in retry(lab)["problem"]
    with database.write() as connection:
        change_destination(connection, "lims", DestinationChange(**secrets), lab.context.settings, by="tests")
    assert retry(lab)["state"] == "delivered"
