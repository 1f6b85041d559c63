"""What the readers promise, through the service."""

import numpy as np
import pytest

import genejury
from genejury_app.predictions.service import get_input
from genejury_app.registry.service import add_version
from tests import pipelines
from tests.service.helpers import on_sqlite_only, refusal
from tests.service.laboratory import cohort_files, expect, work_in_process
from tests.synthetic import synthetic_cohort

EXPRESSION, LABELS = synthetic_cohort()
pytestmark = on_sqlite_only


def test_a_lone_counts_file_is_stored_only_under_a_stated_id(client, auth, active):
    request = {"files": {"file": ("counts.txt", EXPRESSION.iloc[0].to_csv(header=False))}, "headers": auth("predict")}
    assert "State the sample's ID" in refusal(client.post("/v1/models/tumours/predict", **request), 422)
    reply = client.post("/v1/models/tumours/predict", data={"sample_id": "A40"}, **request)
    assert [result["sample"] for result in reply.json()["results"]] == ["A40"]


def test_a_cohort_with_missing_labels_is_taken_only_without_those_samples(lab):
    files = cohort_files(EXPRESSION, LABELS.mask(LABELS == "C", "NA"))
    assert "label of these samples is missing" in refusal(lab.post("cohorts", files=files), 422)
    cohort = expect(lab.post("cohorts", files=files, data={"drop_unlabelled": "true"}), 201)
    assert cohort["classes"] == {"A": 12, "B": 12}


def test_a_model_of_zscores_cannot_be_approved(client, auth, database, model):
    scaled = np.log2(EXPRESSION).apply(lambda gene: (gene - gene.mean()) / gene.std())
    trained = genejury.train(scaled, LABELS, unit="zscore", validate=False).with_validation(model.validation)
    with database.write() as connection:
        add_version(connection, "scaled", trained, by="Trainer")
    assert "z-scores" in refusal(client.post("/v1/models/scaled/versions/1/approve", headers=auth("approve")), 409)


def uploads(files):
    return [("file", (name, text)) for name, text in files.items()]


def train_on(lab, context, files, labels):
    cohort = expect(lab.post("cohorts", files=[*uploads(files), ("labels", ("sheet.txt", labels))]), 201)
    lab.start(cohort["id"])
    work_in_process(context)


def calls(client, auth, files):
    reply = client.post("/v1/models/tumours/versions/1/predict", files=uploads(files), headers=auth("predict"))
    return [(result["sample"], result["call"]) for result in expect(reply, 200)["results"]]


def test_nf_cores_table_trains_a_model_for_nf_cores_and_dragens_folders(lab, client, auth, context):
    results = pipelines.nf_core_results()
    merged = "results/star_salmon/salmon.merged.gene_counts.tsv"
    train_on(lab, context, {merged: results[merged]}, results["results/samplesheet.csv"])
    assert calls(client, auth, results) == calls(client, auth, pipelines.dragen_folder()) == [("N1", "A"), ("N2", "B")]


def test_a_gdc_download_trains_with_its_sample_sheet(lab, client, auth, context):
    download = pipelines.gdc_download()
    train_on(lab, context, download, download.pop("gdc_sample_sheet.tsv"))
    assert calls(client, auth, pipelines.dragen_folder()) == [("N1", "TCGA-A"), ("N2", "TCGA-B")]


def test_a_pipelines_whole_folder_is_a_cohort_without_its_reports(lab):
    sheet = ("labels", ("sheet.txt", "sample,label\nN1,A\nN2,B\n"))
    cohort = expect(lab.post("cohorts", files=[*uploads(pipelines.nf_core_results()), sheet]), 201)
    assert [file["name"] for file in cohort["files"]] == ["quant.genes.sf", "quant.genes.sf", "sheet.txt"]
    assert any("'deseq2.pca.vals.txt'" in note for note in cohort["findings"]["notes"])


class TestWithATableOfTranscripts:
    @pytest.fixture
    def settings_changes(self, tmp_path):
        path = tmp_path / "tx2gene.csv"
        path.write_text("".join(f"ENST{row:011},{EXPRESSION.columns[row // 2]}\n" for row in range(600)))
        return {"tx2gene": path}

    def test_transcripts_are_summed_to_the_models_genes(self, client, auth, candidate, samples):
        halves = (samples[0].iloc[0] / 2).repeat(2).set_axis([f"ENST{row:011}.1" for row in range(600)])
        assert calls(client, auth, {"S1.csv": halves.to_csv(header=False)}) == [("S1", "A")]


def test_a_stored_input_with_nearly_no_assigned_reads_fails_again(client, auth, database, model, active, samples):
    table = samples[0].iloc[:1].T.rename_axis("gene").to_csv() + "__no_feature,1e9\n"
    reply = client.post("/v1/models/tumours/predict", files=uploads({"run.csv": table}), headers=auth("predict"))
    with database.read() as connection:
        [again] = model.judge(get_input(connection, reply.json()["results"][0]["id"]))
    assert [reason.code for reason in again.reasons] == ["too_few_assigned_reads"]
