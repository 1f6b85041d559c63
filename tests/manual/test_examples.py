"""Every `sh` and `python` block of the manual is run, page by page.

A page starts in a folder with Golub's samples and `model.gjb`. A server has that model as the active version of
`leukemia`, at `$API`, and `$KEY` is an admin's key. A page that starts a server itself gets an empty database instead.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from pypdf import PdfReader

import genejury
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from genejury_app.server import free_port
from tests.service.processes import Server, environment

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
CHECKED_FURTHER = {"tutorial", "pipelines"}

SHELL_START = """
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
"""
PYTHON_START = """
import os
import genejury
API, KEY = os.environ["API"], os.environ["KEY"]
expression, labels = genejury.read_expression("expression.tsv"), genejury.read_labels("labels.tsv")
model = genejury.load("model.gjb")
"""


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE))


@pytest.fixture(scope="module")
def laboratory(public_cohort, tmp_path_factory):
    """A folder with the example files and a database, and an admin's key to that database."""
    folder = tmp_path_factory.mktemp("laboratory")
    expression, sheet = public_cohort("golub")
    sheet = sheet.assign(
        patient="P" + sheet.index,
        family=sheet["label"].map({"B-ALL": "ALL", "T-ALL": "ALL"}),
        site=["north", "south"] * (len(sheet) // 2),
    )
    names = {"train": ("expression.tsv", "labels.tsv"), "test": ("new-samples.tsv", "new-labels.tsv")}
    for split, rows in sheet.groupby("split"):
        expression.loc[rows.index].T.to_csv(folder / names[split][0], sep="\t", index_label="gene")
        rows[["label", "patient", "family", "site"]].to_csv(folder / names[split][1], sep="\t")
    training = sheet[sheet["split"] == "train"]
    model = genejury.train(expression.loc[training.index], training["label"])
    model.save(folder / "model.gjb")
    settings = Settings(database_url=f"sqlite:///{folder / 'served.db'}")
    with open_context(settings) as context, context.database.write() as connection:
        add_version(connection, "leukemia", model, by="trainer")
        lifecycle.approve(connection, "leukemia", 1, by="approver")
        lifecycle.activate(connection, "leukemia", 1, by="approver")
        grant_roles(connection, "admin", [Role.ADMIN], by="tests")
        return folder, str(create_key(connection, "admin", roles=[Role.ADMIN], by="tests").key)


@pytest.fixture
def run_page(laboratory, tmp_path):
    """Run a page's shell blocks as one script and then its Python blocks as another, and return what they print."""
    source, key = laboratory
    shutil.copytree(source, tmp_path, dirs_exist_ok=True)

    def run(page):
        port = free_port("127.0.0.1", 0)
        shell, python = (blocks(page, language).replace(":8000", f":{port}") for language in ("sh", "python"))
        starts_server = "genejury serve" in shell
        shell = shell.replace("genejury serve", f"genejury serve --port {port}")
        settings = {
            "database_url": f"sqlite:///{tmp_path / ('empty.db' if starts_server else 'served.db')}",
            "secret_key_file": tmp_path / "secret.key",
        }
        variables = environment(**settings) | {"API": f"http://127.0.0.1:{port}/v1", "KEY": key}
        scripts = [["bash", "-c", SHELL_START + shell]] * bool(shell)
        scripts += [[sys.executable, "-c", PYTHON_START + python]] * bool(python)
        with ExitStack() as running:
            if not starts_server and re.search(rf"\bAPI\b|:{port}", shell + python):
                running.enter_context(Server(tmp_path, port=port, **settings))
            return "".join(run_script(script, tmp_path, variables, running) for script in scripts)

    return run


def end_group(leader):
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run_script(command, folder, variables, running):
    """What the script leaves running in the background ends with `running`."""
    log = folder / "script.log"
    with log.open("wb") as output:
        script = subprocess.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=output, start_new_session=True
        )
    running.callback(end_group, script.pid)
    assert script.wait(timeout=600) == 0, log.read_text()[-3000:]
    return log.read_text()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in CHECKED_FURTHER and (blocks(page, "sh") or blocks(page, "python"))]
)
def test_the_examples_of_a_page_run(run_page, page):
    assert "Traceback" not in run_page(page)


def test_the_tutorial_ends_in_a_signed_report(run_page, tmp_path):
    assert "The audit trail is intact" in run_page("tutorial")
    results = json.loads((tmp_path / "tutorial/results.json").read_text())["results"]
    assert [result["call"] for result in results] == ["B-ALL", "T-ALL", "AML", None]
    assert results[3]["outcome"] == "unfamiliar"
    report = " ".join(page.extract_text() for page in PdfReader(tmp_path / "tutorial/report.pdf").pages)
    assert all(text in report for text in ("B-ALL", "pathologist", "Agrees with flow cytometry."))


def test_the_workflow_puts_every_sample_into_multiqcs_report(run_page, tmp_path):
    samples = tmp_path / "new-samples.tsv"
    samples.write_text(re.sub(r"\t[^\t]+\t[^\t]+", "\t<i>first\t<i>first.sorted", samples.read_text(), count=1))
    (tmp_path / "Snakefile").write_text(blocks("pipelines", "snakemake"))
    run_page("pipelines")
    results = genejury.load(tmp_path / "model.gjb").predict(genejury.read(samples))
    parsed = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())
    [table] = parsed["report_saved_raw_data"].values()
    assert sorted(row.get("call") or "" for row in table.values()) == sorted(each.call or "" for each in results)
    page = (tmp_path / "multiqc_report.html").read_text()
    assert "&lt;i&gt;first" in page
    assert "<i>first" not in page
