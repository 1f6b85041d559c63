import copy
import csv
import io
import json

import hl7
import pytest
from hl7apy.exceptions import HL7apyException

import genejury
from genejury_app.cases.releases import describe
from genejury_app.cases.schemas import Release
from genejury_app.lims.formats.fhir import write_fhir
from genejury_app.lims.formats.files import rewrite_notes, write_csv
from genejury_app.lims.formats.oru import write_oru
from genejury_app.lims.formats.webhook import write_webhook
from genejury_app.lims.hl7.orders import answer
from genejury_app.predictions.service import get_prediction
from tests.service.helpers import on_sqlite_only
from tests.service.lims.receivers import field, order_message
from tests.service.lims.validators import check_fhir, check_hl7, fhir_faults
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only

AWKWARD = "A^B&C~D|E\\F é 腫"
COMMENT = '=First line, "quoted" | <b>\r\nSecond \\.br\\ line\x1c\x01'


@pytest.fixture(scope="module")
def model():
    """The samples of class A are called by an awkward name."""
    return genejury.train(*synthetic_cohort(classes=(AWKWARD, "B", "C"), per_class=8))


def fetch(lab, prediction, format_):
    response = lab.attempt(f"predictions/{prediction}/{format_}", method="GET")
    assert response.status_code == 200
    return response.text


def resources(bundle, kind):
    return [entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == kind]


def observations(message):
    return {str(obx[3][0][0]): (str(obx[5]), str(obx[11])) for obx in hl7.parse(message).segments("OBX")}


def test_independent_validators_accept_every_kind_of_message(lab):
    routing = {"placer_order": "O|1", "placer_issuer": "LIMS", "patient_id": "P^1", "patient_issuer": "GENERAL"}
    lab.sign(called := lab.result(AWKWARD, **routing, collected_at="2027-01-01T09:30Z"), comment=COMMENT)
    lab.post(f"predictions/{called}/correct", {"reason": COMMENT})
    lab.post(f"predictions/{called}/withdraw", {"reason": "Swapped."})
    lab.sign(lab.result("failed", None, collected_at="2027-01-01T09:30"))
    lab.result("cancelled")
    lab.post(f"orders/{lab.order('cancelled')['id']}/cancel")
    lab.samples = synthetic_cohort(per_class=1, tissue=9)
    lab.sign(lab.predict("unfamiliar"))
    lab.post("models/tumours/versions/1/retire")
    looked_up = [called, lab.predict("research", path="models/tumours/versions/1/predict")]
    releases = [Release.model_validate(release) for release in lab.releases()]
    assert {release.code for release in releases} == {101, 92, 93, 98, 99}

    messages = [*map(write_oru, releases), *(fetch(lab, prediction, "hl7") for prediction in looked_up)]
    for message in messages:
        check_hl7(message)
    bundles = [*map(write_fhir, releases), *(fetch(lab, prediction, "fhir") for prediction in looked_up)]
    bundles = [json.loads(bundle) for bundle in bundles]
    assert [field(message, "OBR.25") + field(message, "OBX.11") for message in messages[:4]] == ["PP", "FF", "CC", "CW"]
    reports = [resources(bundle, "DiagnosticReport")[0] for bundle in bundles[:4]]
    assert [report["status"] for report in reports] == ["preliminary", "final", "corrected", "entered-in-error"]
    assert len({tuple(entry["request"]["url"] for entry in bundle["entry"]) for bundle in bundles[:4]}) == 1
    check_fhir(bundles)


def test_the_validators_notice_planted_faults(lab):
    prediction = lab.predict("S1", "B")
    message, bundle = fetch(lab, prediction, "hl7"), json.loads(fetch(lab, prediction, "fhir"))
    for faulty in [message.replace("|||P|", "||||"), message.replace("TUM^Tumour class^L", "")]:
        with pytest.raises((HL7apyException, ValueError)):
            check_hl7(faulty)
    planted = [copy.deepcopy(bundle) for _ in range(3)]
    resources(planted[0], "DiagnosticReport")[0]["status"] = "signed"
    del resources(planted[1], "Observation")[0]["code"]
    resources(planted[2], "Observation")[0]["dataAbsentReason"] = {"text": "beside a value"}
    assert all(fhir_faults(planted))


def test_users_text_stays_text(lab):
    lab.sign(prediction := lab.predict("=S|1"), comment=COMMENT)
    message = fetch(lab, prediction, "hl7")
    assert observations(message)["TUM"] == ("A\\S\\B\\T\\C\\R\\D\\F\\E\\E\\F é 腫", "F")
    assert (field(message, "OBX.5"), field(message, "OBR.3")) == (AWKWARD, "=S|1")
    assert 'NTE|2|L|=First line, "quoted" \\F\\ <b>\\.br\\Second \\E\\.br\\E\\ line\\.br\\\\X01\\\r' in message
    assert [line[:3] for line in message.splitlines()] == ["MSH", "ORC", "OBR", "NTE", "NTE", *["OBX"] * 7]

    bundle = json.loads(fetch(lab, prediction, "fhir"))
    coding = {"system": "urn:genejury:class:tumours", "code": "101", "display": AWKWARD}
    assert resources(bundle, "Observation")[0]["valueCodeableConcept"]["coding"] == [coding]
    assert resources(bundle, "Specimen")[0]["accessionIdentifier"] == {"value": "=S|1"}

    [row] = csv.DictReader(io.StringIO(lab.attempt("releases.csv", method="GET").text, newline=""))
    assert (row["accession"], row["class"]) == ("'=S|1", AWKWARD)
    assert row["notes"].endswith("\n'" + COMMENT.replace("\r", ""))


def test_the_time_of_collection_goes_back_as_it_came(lab):
    for number, (sent, in_hl7, in_fhir) in enumerate(
        [
            ("20270101", "20270101", "2027-01-01"),
            ("202701010930", "202701010930", "2027-01-01"),
            ("20270101093005.25-0500", "20270101093005-0500", "2027-01-01T09:30:05-05:00"),
        ]
    ):
        message = order_message(("NW", "", f"S{number}", "TUM")).removesuffix("\r") + f"|||{sent}"
        answer(message.encode(), lab.context)
        prediction = lab.result(f"S{number}")
        assert field(fetch(lab, prediction, "hl7"), "OBR.7") == in_hl7
        assert json.loads(fetch(lab, prediction, "fhir"))["entry"][0]["resource"]["effectiveDateTime"] == in_fhir


def test_a_call_carries_its_evidence(lab):
    stored = lab.get(f"predictions/{lab.predict('S1', 'B')}")
    values = {code: value for code, (value, _) in observations(fetch(lab, stored["id"], "hl7")).items()}
    assert [values[f"TUM{part}"] for part in ("", "_CODE", "_OUTCOME", "_MODEL")] == [
        "B",
        "102",
        "called",
        "tumours version 1",
    ]
    assert float(values["TUM_PROB"]) == pytest.approx(stored["probabilities"]["B"], abs=1e-4)
    assert values["TUM_VOTES"].startswith(f"B: {stored['committee']['votes']['B']}; ")
    assert values["TUM_RULE"].endswith(stored["efunn"]["fired_rules"][0]["text"])


def test_no_value_of_a_refusal_can_be_read_as_a_class(lab):
    lab.samples = synthetic_cohort(per_class=1, tissue=9)
    stored = lab.get(f"predictions/{lab.predict('S1')}")
    message, bundle = fetch(lab, stored["id"], "hl7"), json.loads(fetch(lab, stored["id"], "fhir"))
    causes = ", ".join(reason["code"] for reason in stored["reasons"])
    values = [value for value, _ in observations(message).values()]
    assert values == [f"NO CLASS: unfamiliar ({causes})", "92", "unfamiliar", "", "", "", "tumours version 1"]
    assert stored["reasons"][0]["message"] in field(message, "NTE.3")
    assert "conclusionCode" not in resources(bundle, "DiagnosticReport")[0]
    assert not any("valueCodeableConcept" in observation for observation in resources(bundle, "Observation"))


def test_a_result_that_is_looked_up_says_if_it_is_for_research_or_superseded(lab):
    lab.sign(first := lab.predict("S1", "B"))
    as_signed = json.loads(fetch(lab, first, "fhir"))
    assert "RESEARCH" not in fetch(lab, first, "hl7") + fetch(lab, first, "fhir")
    correction = lab.post(f"predictions/{lab.predict('S1', 'C')}/correct", {"reason": "Rerun."})
    lab.post("models/tumours/versions/1/retire")
    research = lab.predict("S1", path="models/tumours/versions/1/predict")
    for format_ in ["hl7", "fhir"]:
        assert f"SUPERSEDED by message {correction['id']}" in fetch(lab, first, format_)
        assert "FOR RESEARCH USE ONLY" in fetch(lab, research, format_)
    assert field(fetch(lab, research, "hl7"), "OBR.25") == "P"
    superseded, bundle = fetch(lab, first, "hl7"), json.loads(fetch(lab, first, "fhir"))
    assert observations(superseded)["TUM"] == ("NO CLASS: withdrawn", "W")
    assert "It had said: B" in superseded
    assert resources(bundle, "DiagnosticReport")[0]["status"] == "entered-in-error"
    assert bundle["entry"][0]["request"] != as_signed["entry"][0]["request"]


def test_a_call_says_so_where_a_method_or_the_rule_chose_another_class(lab, database):
    agreed = lab.predict("S1", "B")
    assert "disagree" not in fetch(lab, agreed, "hl7").lower()
    with database.read() as connection:
        prediction = get_prediction(connection, agreed).model_copy(deep=True)
        [rule], prediction.efunn.call = prediction.efunn.fired_rules, "C"
        rule.text = rule.text.replace("THEN B", "THEN C")
        release = describe(connection, prediction, "TUM", None)
    assert json.loads(write_webhook(release))["data"]["dissent"] == {"efunn": "C"}
    assert observations(write_oru(release))["TUM_RULE"][0].startswith("DISAGREES with the call")
    for text in write_oru(release), write_fhir(release), write_csv([release]):
        assert "The methods disagreed: EFuNN chose C. Weighed together, they give B." in text
    assert "EFuNN" not in write_oru(release.taken_back("withdrawn"))


def test_an_orders_own_hl7_fields_cannot_name_another_patient_or_add_a_field(lab):
    prediction = lab.result("S1", patient_id="P-1", hl7_fields={"PID-3": "P-2^^^GENERAL"})
    assert field(fetch(lab, prediction, "hl7"), "PID.3") == "P-1"
    for text in ["A|B", "A\rPID"]:
        order = {"accession": "S2", "test_code": "TUM", "hl7_fields": {"ORC-4": text}}
        assert lab.attempt("orders", order).status_code == 422


def test_rewriting_an_exports_notes_changes_nothing_else(lab, tmp_path):
    release = Release.model_validate(lab.sign(lab.predict("=S1"), comment="Swapped with S2,\nsee there."))
    (file := tmp_path / "export.csv").write_bytes(write_csv([release]).encode())
    rewrite_notes(file, lambda notes: notes.replace("S2", "[erased]"))
    assert file.read_bytes().decode() == write_csv([release]).replace("with S2", "with [erased]")
