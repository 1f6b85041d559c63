"""A short command spends most of its time on imports, so each must leave out the slow ones that it does not need."""

import subprocess
import sys

import pytest

from tests.synthetic import synthetic_cohort

SCRIPT = """
import sys
from genejury_app.cli.main import app
for command in sys.argv[1:]:
    app(command.split(), standalone_mode=False)
print(*sys.modules)
"""
SERVICE = {"sqlalchemy", "alembic", "fastapi", "httpx"}
TRAINING = {"sklearn", "scipy", "joblib"}


@pytest.mark.parametrize(
    ("command", "needless"),
    [
        (
            "report model.gjb; report model.gjb cohort.tsv --sample S1-000; rules model.gjb --figure rules.png",
            {*TRAINING, "pandas", "matplotlib.pyplot"},
        ),
        ("validate model.gjb cohort.tsv --labels labels.tsv", {*TRAINING, "matplotlib"}),
        ("panels cohort.tsv --labels labels.tsv --size 1", {"sklearn", "scipy.stats", "scipy.optimize", "matplotlib"}),
        ("train cohort.tsv --labels labels.tsv --no-validate --out new.gjb", {"sklearn", "scipy.stats", "matplotlib"}),
    ],
)
def test_a_command_imports_no_library_that_it_does_not_need(model, tmp_path, command, needless):
    expression, labels = synthetic_cohort(seed=1)
    model.save(tmp_path / "model.gjb")
    expression.T.to_csv(tmp_path / "cohort.tsv", sep="\t", index_label="gene")
    labels.to_csv(tmp_path / "labels.tsv", sep="\t", index_label="sample")
    arguments = [sys.executable, "-c", SCRIPT, *command.split(";")]
    modules = subprocess.check_output(arguments, cwd=tmp_path, text=True).split()
    assert "genejury.model" in modules
    assert not (needless | SERVICE).intersection(modules)
