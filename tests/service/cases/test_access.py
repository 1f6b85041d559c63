"""One patient's data never shows in another's place, nor to an account that did not send it."""

import pandas as pd

from tests.service.console.visitor import pages_of, text_of
from tests.service.helpers import on_sqlite_only, refusal


def test_a_predict_key_reaches_only_what_its_own_account_sent(lab, lab_of):
    theirs = lab.result("S1", patient_id="PATIENT-1")
    release, [order], [profile] = lab.sign(theirs), lab.items("orders"), lab.items("profiles")
    waiting_order, run = lab.order("S2"), lab.get(f"predictions/{theirs}")["run"]
    lab.predict("S3")
    stranger = lab_of("stranger", "predict")
    for path in "predictions", "orders", "profiles", "runs", "results-to-sign":
        assert stranger.items(path) == []
    assert stranger.items("results-to-sign", ordered=False) == stranger.releases() == []
    assert set(stranger.get("worklist").values()) == {0}
    parts = ["", "/standing", "/replay", "/report", "/hl7", "/fhir"]
    records = [f"orders/{order['id']}", f"releases/{release['id']}", f"runs/{run}", f"runs/{run}/reports"]
    for path in *records, *(f"predictions/{theirs}{part}" for part in parts):
        refusal(stranger.attempt(path, method="GET"), 404)
    for path in (
        f"orders/{waiting_order['id']}/cancel",
        f"profiles/{profile['id']}/use",
        f"predictions/{theirs}/dismiss",
    ):
        refusal(stranger.attempt(path, {"reason": "Mine now."}), 404)
    for path in "deliveries", "unreadable-files":
        refusal(stranger.attempt(path, method="GET"), 403)
    assert len(lab_of("stranger", "predict", "read").items("predictions")) == 2


@on_sqlite_only
def test_using_another_accounts_sample_id_reveals_nothing_of_its_case(lab, lab_of, visitor):
    theirs = lab.result("S1", patient_id="PATIENT-1")
    lab.sign(theirs)
    stranger = lab_of("stranger", "predict")
    own = stranger.predict("S1")
    replies = [stranger.attempt(f"predictions/{own}/{part}", method="GET") for part in ("standing", "report", "hl7")]
    replies += [stranger.attempt(path, method="GET") for path in ("predictions.csv", "results-to-sign", "releases.csv")]
    visitor.become("predict", account="stranger")
    replies += [visitor.client.get(page) for page in (f"/results/{own}", "/results", "/worklist")]
    assert {reply.status_code for reply in replies} == {200}
    replies.append(stranger.attempt("orders", {"accession": "S1", "test_code": "TUM"}))
    assert [reply.url for reply in replies if "PATIENT-1" in reply.text or theirs in reply.text] == []
    assert stranger.items("predictions", search="PATIENT") == []
    lab.predict("S2", "B"), lab.order("s2")
    for result in own, stranger.predict("S2", "C"):
        seen = stranger.get(f"predictions/{result}/standing")
        assert (seen["actions"], seen["obstacle"], seen["cautions"], seen["concerns"]) == (["sign_out"], None, [], [])
    assert "sign" not in visitor.read("/worklist").partition("Preliminary call")[2].replace("Unsigned", "")
    refusal(stranger.attempt(f"profiles/{stranger.profile('S1', 'B')['id']}/use"), 403)


@on_sqlite_only
def test_whoever_sent_an_order_or_its_profile_reaches_its_result(lab, lab_of):
    lims, sequencer = lab_of("lims", "predict"), lab_of("sequencer", "predict")
    sequencer.profile("S1")
    lab.sign(result := lims.prediction_of(lims.order("S1", patient_id="PATIENT-1")))
    assert lims.told() == [("preliminary", "A"), ("final", "A")]
    assert lims.get(f"predictions/{result}") == sequencer.get(f"predictions/{result}")
    assert sequencer.told() == []
    refusal(sequencer.attempt(f"predictions/{result}/hl7", method="GET"), 403)
    report = sequencer.attempt(f"predictions/{result}/report", method="GET")
    assert "Final" in report.text
    assert "PATIENT-1" not in report.text


@on_sqlite_only
def test_notes_on_an_upload_stay_with_its_run(lab):
    table = pd.concat([lab.expression("S1"), lab.expression("S2", "B")]).T.to_csv(index_label="gene")
    footnote = "* S2 is from patient MRN-555 and was degraded"
    first, _ = lab.post("models/tumours/predict", files={"file": ("run.csv", f"{table}{footnote}\n")})["results"]
    [report] = pages_of(lab.attempt(f"predictions/{first['id']}/report?format=pdf", method="GET").content)
    assert "MRN-555" not in report + str(first)
    assert "MRN-555" in " ".join(lab.get(f"runs/{first['run']}")["notes"])


@on_sqlite_only
def test_a_lone_file_that_names_no_sample_needs_its_id(lab, visitor):
    files = {"file": ("counts.txt", lab.expression("x").T.to_csv(sep="\t", header=False))}
    visitor.become("predict")
    assert "Sample ID" in text_of(visitor.attempt("/classify", model="tumours", files=files).text)
    for path in "models/tumours/predict", "profiles":
        assert "sample's ID" in refusal(lab.attempt(path, files=files), 422)
    visitor.submit("/classify", model="tumours", files=files, sample_id="S1")
    lab.post("profiles", files=files, data={"sample_id": "S2"})
    lab.prediction_of(lab.order("S2"))
    assert [(each["sample"], each["file"]) for each in lab.items("predictions")] == [
        ("S2", "counts.txt"),
        ("S1", "counts.txt"),
    ]
