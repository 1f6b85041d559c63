"""What a pipeline needs of the command: versions, provenance and an exit status."""

import csv
import io
import json
from contextlib import redirect_stdout
from importlib.metadata import version

import pytest

import genejury
from genejury_app.cli.main import main


@pytest.fixture(autouse=True)
def _files(model, samples, tmp_path):
    model.save(tmp_path / "model.gjb")
    expression = samples[0][:2].set_axis(["good", "blank"])
    expression.loc["blank"] = 0
    expression.to_csv(tmp_path / "run.csv")


def test_the_version_is_the_installed_one(command):
    assert command("--version").stdout == f"genejury {version('genejury')}\n"
    assert genejury.__version__ == version("genejury")


def test_results_name_the_bundle_the_software_and_the_reasons_codes(command, model):
    provenance = {"bundle_digest": model.digest, "genejury_version": version("genejury")}
    printed = json.loads(command("predict", "model.gjb", "run.csv", "--json").stdout)
    good, blank = csv.DictReader(io.StringIO(command("predict", "model.gjb", "run.csv", "--csv").stdout))
    assert all(provenance.items() < each.items() for each in (printed, good, blank))
    assert (good["reason_codes"], blank["reason_codes"]) == ("", printed["results"][1]["reasons"][0]["code"])
    assert "cannot tell tumour from normal tissue" in good["limitations"]


def test_the_exit_status_tells_of_failed_samples_only_when_asked_and_the_results_are_kept(command, tmp_path):
    assert command("predict", "model.gjb", "run.csv").returncode == 0
    assert command("predict", "model.gjb", "run.csv", "--fail-on", "unfamiliar").returncode == 0
    failed = command("predict", "model.gjb", "run.csv", "--fail-on", "qc_failed", "--out", "results.csv")
    assert failed.returncode == 3
    assert "'blank'" in failed.stderr
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--multiqc", "summary.json"], "_mqc.json"),
        (["--run", "Monday"], "only with --server"),
        (["--server", "http://127.0.0.1:1"], "GENEJURY_API_KEY"),
    ],
)
def test_options_that_cannot_work_are_refused(command, monkeypatch, options, cause):
    monkeypatch.delenv("GENEJURY_API_KEY", raising=False)
    refused = command("predict", "model.gjb", "run.csv", *options)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert cause in refused.stderr


def test_inspect_describes_a_bundle_under_any_name(command, model, tmp_path):
    shown = command("inspect", "model.gjb").stdout
    assert "efunn (weight " in shown
    assert all(text in shown for text in (model.digest, "A, B, C", "300", model.validation.description))
    model.save(tmp_path / "model.bin")
    described = json.loads(command("inspect", "model.bin", "--json").stdout)
    assert (described["digest"], described["genes"], len(described["validations"])) == (model.digest, 300, 1)
    assert "--model" in command("inspect", "model.gjb", "run.csv").stderr


@pytest.mark.parametrize(("options", "written"), [(["--csv"], "Зоя".encode()), ([], rb"\u0417\u043e\u044f")])
def test_an_id_that_the_locale_cannot_spell_is_still_written(samples, tmp_path, monkeypatch, options, written):
    samples[0][:1].set_axis(["Зоя"]).to_csv(tmp_path / "run.csv")
    monkeypatch.setattr("sys.argv", ["genejury", "predict", f"{tmp_path}/model.gjb", f"{tmp_path}/run.csv", *options])
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as piped, pytest.raises(SystemExit, match="0"):
        main()
    assert written in piped.buffer.getvalue()
