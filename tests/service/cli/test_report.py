import subprocess
import sys

import pytest

from genejury_app.audit.service import find_last_entry
from genejury_app.registry.service import get_served
from tests.service.console.visitor import pages_of, text_of
from tests.service.helpers import on_sqlite_only, store_results


@pytest.fixture
def files(tmp_path, model, samples):
    model.save(tmp_path / "tumours.gjb")
    samples[0][::2].set_axis(["a/1", "A:1", "b"]).T.to_csv(tmp_path / "run.tsv", sep="\t", index_label="gene")
    return "tumours.gjb", "run.tsv"


def test_a_bundle_alone_gives_its_dossier(command, files, tmp_path):
    assert command("report", files[0]).returncode == 0
    assert "Confusion matrix" in pages_of((tmp_path / "tumours-dossier.pdf").read_bytes())[0]


def test_each_sample_gets_a_file_of_its_own(command, files, tmp_path):
    assert "Wrote 3 reports" in command("report", *files, "--out", "reports", "--format", "html").stderr
    written = {path.name: text_of(path.read_text()) for path in (tmp_path / "reports").iterdir()}
    assert len({name.lower() for name in written}) == 3
    by_start = {name.partition("~")[0]: text for name, text in written.items()}
    assert "Research use only A" in by_start.pop("a_1")
    assert "Research use only B" in by_start.pop("A_1")
    assert list(by_start) == ["b-research-use.html"]
    command("report", *files, "--sample", "b", "--out", "one.PDF")
    assert "Sample b" in pages_of((tmp_path / "one.PDF").read_bytes())[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Give one of"),
        (["tumours.gjb", "--result", "1"], "Give one of"),
        (["tumours.gjb", "--sample", "b"], "Give those after the bundle"),
        (["tumours.gjb", "--out", "report.docx"], "ends in .pdf or .html"),
        (["tumours.gjb", "run.tsv", "--out", "all.pdf"], "Give --out a folder"),
        (["tumours.gjb", "run.tsv", "--sample", "c"], "no sample 'c'"),
        (["--version", "tumours"], "NAME/N"),
    ],
)
def test_a_wrong_request_names_the_cure(command, files, arguments, words):
    run = command("report", *arguments)
    assert (run.returncode, words in run.stderr) == (2, True), run.stderr


@on_sqlite_only
def test_stored_results_and_versions_are_reported(command, monkeypatch, tmp_path, context, active, samples):
    monkeypatch.setenv("GENEJURY_DATABASE_URL", context.settings.database_url)
    with context.database.write() as connection:
        served = get_served(connection, "tumours")
        [result] = store_results(connection, served, served.model.align(samples[0][:1]), by="tests")
    command("report", "--result", result.id, "--out", "result.html", "--by", "ada")
    with context.database.read() as connection:
        assert find_last_entry(connection, "report.read", f"predictions/{result.id}").account == "ada"
    command("report", "--version", "tumours/1", "--out", "dossier.html")
    assert "Called · Preliminary" in (tmp_path / "result.html").read_text()
    assert "Approved by approve" in (tmp_path / "dossier.html").read_text()


def test_neither_the_command_line_nor_the_server_starts_by_importing_what_draws():
    script = "import sys, genejury_app.cli.main, genejury_app.app; print({'matplotlib', 'typst'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
