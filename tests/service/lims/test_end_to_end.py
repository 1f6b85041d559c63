"""The tests play the LIMS, against real processes."""

import json
import re
import threading
from contextlib import closing

from genejury_app.cases.decisions import sign_out
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version, get_served
from tests.service.helpers import eventually, on_sqlite_only, store_results
from tests.service.lims.lab import Lab
from tests.service.lims.receivers import MllpReceiver, acknowledgement, exchange, field, order_message
from tests.service.lims.validators import check_fhir, check_hl7
from tests.service.processes import Process
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only  # The deployment rehearsal and the tests of several workers cover PostgreSQL.


def test_an_order_comes_back_as_a_preliminary_a_final_and_a_corrected_result(
    golub_model, public_cohort, database, auth, start_server, receiver, http_receiver, tmp_path
):
    expression, labels = public_cohort("golub")
    profile = expression.loc[labels.index[(labels["split"] == "test") & (labels["label"] == "AML")][0]]
    with database.write() as connection:
        add_version(connection, "leukemia", golub_model, by="train")
        lifecycle.approve(connection, "leukemia", 1, by="approve")
        lifecycle.activate(connection, "leukemia", 1, by="approve")
    (inbox := tmp_path / "inbox").mkdir()
    server = start_server(mllp_port=0, inbox_folder=inbox, inbox_quiet_seconds=0.2)
    admin, pathologist = (Lab(server.client, auth(role), None, None) for role in ("admin", "approve"))
    admin.post("test-codes/LEUK", {"model": "leukemia"}, method="PUT")
    admin.destination(receiver.address, preliminary=True)
    admin.destination(http_receiver.address, "fhir", "fhir")

    port = int(re.search(r'"listening for orders".*"port":(\d+)', server.log)[1])
    reply = exchange(port, order_message(("NW", "O-1", "SAMPLE-1042", "LEUK")))
    assert field(reply, "MSA.1") == "AA"
    profile.rename("SAMPLE-1042").to_csv(inbox / "run.tsv", sep="\t")
    eventually(lambda: receiver.received)
    [waiting] = pathologist.items("results-to-sign")
    pathologist.sign(waiting["prediction"], comment="Fits the morphology.")
    eventually(lambda: len(receiver.received) == 2)
    pathologist.post(f"predictions/{waiting['prediction']}/correct", {"comment": "See flow.", "reason": "Amended."})
    eventually(lambda: len(admin.items("deliveries", state="delivered")) == 5)

    places = ("OBR.25", "OBR.3", "ORC.2", "PID.3", "OBX.3", "OBX.5")
    assert [[field(message, place) for place in places] for message in receiver.received] == [
        [status, "SAMPLE-1042", "O-1", "P-77", "LEUK", "AML"] for status in "PFC"
    ]
    bundles = [json.loads(request.body) for request in http_receiver.received]
    assert [bundle["entry"][0]["resource"]["status"] for bundle in bundles] == ["final", "corrected"]
    assert not re.search("SAMPLE-1042|P-77", server.log)
    for message in [reply, *receiver.received]:
        check_hl7(message)
    check_fhir(bundles)


def test_every_result_arrives_through_an_outage_and_a_killed_worker(lab, database, database_url, tmp_path):
    receiver, in_mid_delivery = MllpReceiver(), threading.Event()
    lab.destination(receiver.address)
    with database.write() as connection:
        served = get_served(connection, "tumours")
        profiles = served.model.align(synthetic_cohort(per_class=10, seed=5)[0])
        results = store_results(connection, served, profiles, by="tests")
        ids = {result.sample: sign_out(connection, result.id, by="tests").id for result in results}

    def answer(message):
        if len(receiver.received) >= 10 and not in_mid_delivery.is_set():
            first.popen.kill()
            first.popen.wait()
            in_mid_delivery.set()
            return None
        return acknowledgement(message)

    receiver.answer = answer
    settings = {"database_url": database_url, "delivery_retry_seconds": 0.05, "delivery_timeout_seconds": 1.5}
    with Process(tmp_path, "worker", **settings) as first, closing(receiver.socket):
        eventually(lambda: first.log.count("will be tried again") >= 10)
        with receiver:
            eventually(in_mid_delivery.is_set)
            with Process(tmp_path, "worker", **settings):
                eventually(lambda: not lab.items("deliveries", state="pending", limit=1))

    assert lab.items("deliveries", troubled=True) == []
    assert len(receiver.received) > len(ids)
    assert len(set(receiver.received)) == len(ids) == 30
    assert {field(message, "OBR.3"): field(message, "MSH.10") for message in receiver.received} == ids
