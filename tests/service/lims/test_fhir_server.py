"""Against Medplum's own transaction and search engine."""

import json
import subprocess

import httpx
import pytest

from genejury_app.cases.schemas import Release
from genejury_app.db.columns import now
from genejury_app.lims.formats.fhir import write_fhir
from genejury_app.lims.tables import deliveries
from tests.service.helpers import on_sqlite_only
from tests.service.lims.validators import node_script

pytestmark = [pytest.mark.real_receiver, on_sqlite_only]

ACCOUNT = {"username": "fhir", "secret": "fhir"}
SYSTEMS = {"patient_system": "urn:oid:2.999.1", "order_system": "urn:oid:2.999.2"}


class Medplum(httpx.Client):
    def search(self, kind, **query):
        return [entry["resource"] for entry in self.get(kind, params=query).json().get("entry", [])]

    def add(self, kind, system, value, **content):
        resource = {"resourceType": kind, "identifier": [{"system": system, "value": value}], **content}
        return f"{kind}/{self.post(kind, json=resource).json()['id']}"

    def add_order(self, patient_id, number):
        patient = self.add("Patient", SYSTEMS["patient_system"], patient_id)
        return patient, self.add("ServiceRequest", SYSTEMS["order_system"], number, subject={"reference": patient})

    def file_as_before_the_upgrade(self, release):
        """In 0.2.0 each entry's fullUrl was its identifier, which Medplum rewrites. So each try made a report."""
        text = write_fhir(Release.model_validate(release))
        for entry in json.loads(text)["entry"]:
            text = text.replace(entry["fullUrl"], entry["resource"]["identifier"][0]["value"])
        self.post("", content=text).raise_for_status()


@pytest.fixture(params=["strict", "lenient"])
def medplum(request):
    """An empty server. A lenient one runs a transaction's entries one by one, as Medplum does by default."""
    command = ["node", "--experimental-websocket", node_script("server.js")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = f"http://127.0.0.1:{int(server.stdout.readline())}/{request.param}"
            with Medplum(base_url=address, auth=("fhir", "fhir"), trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.kill()


def last_message(lab):
    lab.work()
    return lab.items("deliveries")[0]


def set_deliveries(lab, **values):
    with lab.context.database.write() as connection:
        connection.execute(deliveries.update().values(values))


def classes(medplum):
    found = medplum.search("Observation", code="urn:genejury:test|TUM")
    return sorted((each["status"], each.get("valueCodeableConcept", {}).get("text", "")) for each in found)


def test_a_final_a_retry_a_correction_and_a_withdrawal_leave_one_report(lab, medplum):
    medplum.add("Patient", "urn:oid:2.999.9", "P-1")  # Another hospital's patient with the same number.
    patient, order = medplum.add_order("P-1", "O-1")
    lab.destination(str(medplum.base_url), "fhir", **ACCOUNT, **SYSTEMS)

    def report():
        assert last_message(lab)["state"] == "delivered"
        [only] = medplum.search("DiagnosticReport")
        assert medplum.search("DiagnosticReport", patient=patient) == [only]
        assert medplum.search("DiagnosticReport", **{"based-on": order}) == [only]
        assert {medplum.get(result["reference"]).json()["status"] for result in only["result"]} == {only["status"]}
        assert len(medplum.search("Observation", patient=patient)) == len(only["result"])
        return only["status"], only["conclusion"].splitlines()[0]

    lab.sign(lab.result("S1", "A", patient_id="P-1", placer_order="O-1"))
    assert report() == ("final", "A")
    set_deliveries(lab, state="failed")  # As if its answer had been lost.
    lab.post(f"deliveries/{last_message(lab)['id']}/resend")
    assert report() == ("final", "A")
    lab.post(f"predictions/{(rerun := lab.predict('S1', 'B'))}/correct", {"reason": "Rerun."})
    assert (report(), classes(medplum)) == (("corrected", "B"), [("corrected", "B")])
    lab.post(f"predictions/{rerun}/withdraw", {"reason": "Swapped."})
    assert (report(), classes(medplum)) == (("entered-in-error", "NO CLASS: withdrawn"), [("entered-in-error", "")])


@pytest.mark.parametrize("medplum", ["lenient"], indirect=True)
def test_what_was_filed_before_the_upgrade_is_corrected_in_place(lab, medplum):
    lab.destination(str(medplum.base_url), "fhir", **ACCOUNT)
    first, second = (lab.sign(lab.predict(accession, "A")) for accession in ("S1", "S2"))
    for release in [first, first, second]:
        medplum.file_as_before_the_upgrade(release)
    set_deliveries(lab, state="delivered", tried_at=now())
    before = medplum.search("DiagnosticReport")
    assert [report["status"] for report in before] == ["final"] * 3

    lab.post(f"predictions/{lab.predict('S1', 'B')}/correct", {"reason": "Rerun."})
    assert last_message(lab)["state"] == "delivered"
    after = {report["id"]: report["status"] for report in medplum.search("DiagnosticReport")}
    assert after == dict(zip([each["id"] for each in before], ["corrected", "entered-in-error", "final"], strict=True))
    assert classes(medplum) == [("corrected", "B"), ("entered-in-error", "A"), ("final", "A")]

    # A correction from before the upgrade is sent again, and must find its own first report too.
    correction = lab.post(f"predictions/{lab.predict('S2', 'C')}/correct", {"reason": "Rerun."})
    medplum.file_as_before_the_upgrade(correction)
    assert last_message(lab)["state"] == "delivered"
    assert classes(medplum) == [("corrected", "B"), ("corrected", "C"), *[("entered-in-error", "A")] * 2]


@pytest.mark.parametrize("medplum", ["lenient"], indirect=True)
def test_a_report_that_would_be_misfiled_or_refused_is_not_called_delivered(lab, medplum):
    lab.destination(str(medplum.base_url), "fhir", **SYSTEMS, username="fhir", secret="wrong")
    assert lab.post("destinations/lims/test") == {"ok": False, "detail": "The receiver answered 401 Unauthorized."}
    lab.post("destinations/lims", ACCOUNT, method="PATCH")
    assert lab.post("destinations/lims/test")["ok"]

    lab.sign(lab.result("S1", patient_id="P-1", placer_order="O-1"))
    assert (last_message(lab)["state"], "no Patient" in last_message(lab)["problem"]) == ("pending", True)
    medplum.add_order("P-2", "O-1")
    medplum.add("Patient", SYSTEMS["patient_system"], "P-1")
    lab.post("destinations/lims/resend")
    assert "for another patient" in last_message(lab)["problem"]
    assert medplum.search("DiagnosticReport") == []

    bundle = json.loads(write_fhir(Release.model_validate(lab.sign(lab.predict("S2")))))
    for _ in range(2):
        medplum.add("DiagnosticReport", **bundle["entry"][0]["resource"]["identifier"][0])
    assert last_message(lab)["state"] == "failed"
