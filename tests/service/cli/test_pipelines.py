"""Pipelines' own output through the command, with no option."""

import json

from tests import pipelines


def calls(result):
    assert result.returncode == 0, result.stderr
    return [(each["sample"], each["call"]) for each in json.loads(result.stdout)["results"]]


def test_nf_cores_table_trains_a_model_for_one_samples_salmon_output(command, tmp_path):
    pipelines.save(pipelines.nf_core_results(), tmp_path)
    merged = "results/star_salmon/salmon.merged.gene_counts.tsv"
    command("train", merged, "--labels", "results/samplesheet.csv", "--out", "m.gjb", "--no-validate")
    assert calls(command("predict", "m.gjb", "results/star_salmon/N2", "--json")) == [("N2", "B")]


def test_a_gdc_download_trains_a_model_for_a_dragen_folder_whose_notes_are_shown_once(command, tmp_path):
    pipelines.save(pipelines.gdc_download() | pipelines.dragen_folder(), tmp_path)
    command("train", "gdc", "--labels", "gdc_sample_sheet.tsv", "--out", "m.gjb", "--no-validate")
    result = command("predict", "m.gjb", "run", "--json")
    assert calls(result) == [("N1", "TCGA-A"), ("N2", "TCGA-B")]
    assert (result.stderr.count("Passed over"), result.stdout.count("Passed over")) == (1, 0)
