import csv
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from standardwebhooks import Webhook

from genejury_app.db.columns import now
from genejury_app.lims.tables import deliveries
from genejury_app.runtime.logs import JsonFormatter
from tests.service.helpers import body_of, eventually, on_sqlite_only, refusal
from tests.service.lims.lab import WEBHOOK_SECRET
from tests.service.lims.receivers import MllpReceiver, acknowledgement, field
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


def test_each_destination_gets_what_it_has_asked_for(lab, tmp_path):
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
