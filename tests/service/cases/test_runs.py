"""Runs, their controls, and copies among their profiles."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from genejury_app.cases.inbox import Inbox
from tests.service.console.visitor import pages_of
from tests.service.helpers import body_of, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort

WHY = {"reason": "The control had expired."}


def table_of(lab, **labels):
    return pd.concat([lab.expression(sample, label) for sample, label in labels.items()])


def send(lab, expression, **fields):
    return lab.post("models/tumours/predict", body_of(expression) | fields)["results"]


def test_every_request_is_a_run_that_can_be_found(lab):
    named, unnamed = send(lab, table_of(lab, S1="A", S2=None), run="NovaSeq 7"), send(lab, table_of(lab, S3="B"))
    files = [("file", (f"{name}.csv", lab.expression(name).T.to_csv(index_label="gene"))) for name in ("S4", "Sü5")]
    uploaded = lab.post("models/tumours/predict", files=files)["results"]
    assert [each["file"] for each in uploaded] == ["S4.csv", "Sü5.csv"]
    assert [(run["id"], run["name"]) for run in lab.items("runs")] == [
        (uploaded[0]["run"], "2 files"),
        (unnamed[0]["run"], "Request with 1 sample"),
        (named[0]["run"], "NovaSeq 7"),
    ]
    [found] = lab.items("runs", search="novaseq")
    assert found["outcomes"] == {"called": 1, "qc_failed": 1}
    assert [run["name"] for run in lab.items("runs", search="SÜ5.csv")] == ["2 files"]
    assert lab.items("predictions", run=found["id"]) == named[::-1]


@on_sqlite_only
def test_a_retry_or_a_repeated_profile_makes_no_second_run(lab):
    for _ in range(2):
        lab.post("models/tumours/predict", body_of(lab.expression("S1")), headers={"Idempotency-Key": "k"})
        lab.profile("S2")
    assert len(lab.items("runs")) == 2


def test_a_failed_control_holds_its_run_until_it_is_accepted(lab, lab_of):
    control = lab.post("controls", {"model": "tumours", "sample": "CTRL*", "expected_call": "A"})
    good, _ = send(lab, table_of(lab, S1="B", CTRL_1="A"))
    held, failed = send(lab, table_of(lab, S2="C", CTRL_2="B"))
    assert {each["accession"] for each in lab.items("results-to-sign", ordered=False)} == {"S1", "S2"}
    lab.sign(good["id"])
    lab.post(f"predictions/{failed['id']}/dismiss", WHY)
    assert "control of its run failed" in refusal(lab.attempt(f"predictions/{held['id']}/sign-out"), 409)
    accept = f"runs/{held['run']}/accept-controls"
    refusal(lab_of("bench", "predict", "read").attempt(accept, WHY), 403)
    refusal(lab.attempt(accept, {"reason": " "}), 422)
    refusal(lab.attempt(accept, {**WHY, "replaces": "earlier"}), 409)
    assert not lab.post(accept, WHY)["held"]
    lab.sign(held["id"])
    charted = lab.items(f"controls/{control['id']}/results")
    assert [(each["passed"], each["probability"] > 0.5, each["accepted_by"]) for each in charted] == [
        (True, True, None),
        (False, False, "pathologist"),
    ]


@on_sqlite_only
def test_a_control_applies_to_waiting_results_and_ends_when_it_is_retired(lab):
    sample, blank = send(lab, table_of(lab, S1="A", NTC="B"))
    lab.sign(sample["id"])
    control = lab.post("controls", {"model": "tumours", "sample": "NTC", "expected_outcome": "qc_failed"})
    assert "not of a patient" in refusal(lab.attempt(f"predictions/{blank['id']}/sign-out"), 409)
    assert "control of its run has failed" in lab.get(f"predictions/{sample['id']}/standing")["cautions"][0]
    for wrong, status in [({"sample": "NTC*"}, 409), ({"sample": "S*"}, 422), ({"expected_call": "Z"}, 422)]:
        refusal(lab.attempt("controls", {"model": "tumours", "sample": "X", "expected_call": "A", **wrong}), status)
    lab.post(f"controls/{control['id']}/retire")
    assert lab.get(f"runs/{sample['run']}")["held"]
    assert lab.get(f"runs/{send(lab, table_of(lab, NTC='B'))[0]['run']}")["controls"] == []


def test_a_folder_is_one_run_whose_control_needs_no_order(lab, tmp_path):
    lab.post("controls", {"model": "tumours", "sample": "CTRL", "expected_call": "A"})
    inbox = Inbox(lab.context, folder := tmp_path / "inbox")
    for path, label in {"run7/S1.csv": "A", "run7/CTRL.csv": "B", "run8/S2.csv": "C", "run8/CTRL.csv": "A"}.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        lab.expression(file.stem, label).T.to_csv(file, index_label="gene")
    inbox.scan(0), inbox.scan(1000)
    runs = [(run["name"], len(run["files"]), run["held"], run["waiting_profiles"]) for run in lab.items("runs")]
    assert runs == [("run8", 2, False, 1), ("run7", 2, True, 1)]
    refusal(lab.attempt(f"predictions/{lab.prediction_of(lab.order('S1'))}/sign-out"), 409)
    lab.sign(lab.prediction_of(lab.order("S2")))


def test_copies_are_flagged_within_a_run_and_against_earlier_ones(lab):
    cohort = synthetic_cohort(per_class=6, seed=7)[0]
    earlier, original = send(lab, cohort), cohort.iloc[0]
    noise = np.random.default_rng(0).lognormal(sigma=0.02, size=len(original))
    fresh = synthetic_cohort(per_class=1, seed=8)[0].iloc[0]
    later = {"same": original, "rescaled": cohort.iloc[1] * 1.3, "noisy": cohort.iloc[2] * noise, "twin1": fresh}
    results = send(lab, pd.DataFrame({**later, "twin2": fresh, cohort.index[3]: cohort.iloc[3]}).T)
    copies = lab.get(f"runs/{results[0]['run']}")["copies"]
    found = [[(copy["sample"], copy["identical"]) for copy in copies.get(each["id"], [])] for each in results]
    first, second, third = cohort.index[:3]
    assert found == [[(first, True)], [(second, False)], [(third, False)], [("twin2", True)], [("twin1", True)], []]
    assert len(lab.get(f"runs/{earlier[0]['run']}")["copies"]) == 3
    assert results[0]["probabilities"] == pytest.approx(earlier[0]["probabilities"], abs=1e-5)
    lab.post(f"predictions/{results[0]['id']}/dismiss", WHY)
    assert lab.get(f"predictions/{earlier[0]['id']}/standing")["copies"] == []


@on_sqlite_only
def test_a_runs_reports_come_together_each_under_a_name_of_its_own(lab):
    samples = ["a/1", "a_1", "A_1"]
    *kept, wrong = send(lab, pd.concat([lab.expression(sample, None) for sample in [*samples, "wrong"]]))
    lab.post(f"predictions/{wrong['id']}/dismiss", WHY)
    archive = zipfile.ZipFile(io.BytesIO(lab.attempt(f"runs/{wrong['run']}/reports", method="GET").content))
    assert len({name.lower() for name in archive.namelist()}) == len(kept)
    for sample, name in zip(samples, archive.namelist(), strict=True):
        assert f"Sample {sample} " in pages_of(archive.read(name))[0]


@on_sqlite_only
def test_a_runs_unsigned_results_are_dismissed_together(lab):
    signed, _ = send(lab, table_of(lab, S1="A", S2="B"))
    seen = lab.get(run := f"runs/{signed['run']}")["revision"]
    lab.sign(signed["id"])
    refusal(lab.attempt(f"{run}/dismiss", {**WHY, "replaces": seen}), 409)
    assert lab.post(f"{run}/dismiss", WHY)["statuses"] == {"final": 1, "dismissed": 1}
