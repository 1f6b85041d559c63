import csv
import io
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import genejury
from tests.service.processes import GENEJURY
from tests.synthetic import synthetic_cohort

AWKWARD = ["=1+1", "[bold]x[/]", "007", ":smile:", "\x1b[2Jclear", "[/oops]"]


def write(name, expression, labels, **columns):
    """Write NAME.tsv and its labels, and return the arguments that name them."""
    expression.T.to_csv(f"{name}.tsv", sep="\t", index_label="gene")
    labels.to_frame().assign(**columns).to_csv(f"{name}-labels.tsv", sep="\t", index_label="sample")
    return f"{name}.tsv", "--labels", f"{name}-labels.tsv"


def succeeded(run):
    assert run.returncode == 0, run.stderr
    return run.stdout


def words(text):
    return " ".join(text.split())


@pytest.fixture
def files(command, model, samples):
    """In the test's folder: model.gjb, and new.tsv with its labels."""
    model.save("model.gjb")
    write("new", *samples)


def test_train_writes_the_librarys_model_and_prints_its_validation(command, model):
    printed = succeeded(command("train", *write("cohort", *synthetic_cohort()), "--out", "model.gjb"))
    trained = genejury.load("model.gjb")
    assert trained.validation == model.validation
    assert "Right if forced to answer 36/36 100.0% (90% to 100%)" in words(printed)
    assert trained.digest in printed


def test_train_takes_its_options_and_the_patient_column(command):
    cohort = write("cohort", *synthetic_cohort(), patient=[row // 2 for row in range(36)], freezer=[1] * 24 + [2] * 12)
    options = "--seed", 3, "--sureness", 0.9, "--batch", "freezer", "--shuffled-control", "--json"
    printed = json.loads(succeeded(command("train", *cohort, "--out", "model.gjb", *options)))
    trained = genejury.load("model.gjb")
    assert (trained.seed, trained.recipe.sureness, trained.digest) == (3, 0.9, printed["digest"])
    assert (printed["validation"]["patients"], printed["validation"]["shuffled"]["called"]["total"]) == (18, 36)
    assert [found["column"] for found in printed["findings"]["confounded"]] == ["freezer"]


def test_another_column_can_hold_the_classes(command):
    cohort = write("cohort", *synthetic_cohort(), lineage=["AB"] * 24 + ["C"] * 12)
    succeeded(command("train", *cohort, "--label-column", "lineage", "--no-validate", "--out", "model.gjb"))
    assert genejury.load("model.gjb").classes == ("AB", "C")


def test_train_warns_of_copies_and_batches_without_validation(command):
    expression, labels = synthetic_cohort()
    expression.iloc[1] = expression.iloc[0]
    cohort = write("cohort", expression, labels, site=["x"] * 24 + ["y"] * 12)
    run = command("train", *cohort, "--out", "model.gjb", "--no-validate")
    assert "'S0-000', 'S0-001' are exact copies" in run.stderr
    assert "'site' is confounded" in run.stderr
    assert genejury.load("model.gjb").validation is None


def test_on_a_narrow_terminal_many_classes_are_numbered_and_a_bar_shows(command):
    classes = [f"[red]carcinoma {letter}" for letter in "ABCDEFGH"]
    cohort = write("cohort", *synthetic_cohort(classes=classes, per_class=5, genes=100))
    screen, terminal = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "TERM": "xterm", "NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen(
        [GENEJURY, "train", *cohort, "--out", "m.gjb"], env=environment, stdout=terminal, stderr=terminal
    ):
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:  # Linux ends a terminal with EIO
            while chunk := output.read(4096):
                shown += chunk
    assert b"8 [red]carcinoma H" in shown
    assert b"Training and validating" in shown


@pytest.mark.usefixtures("files")
class TestWithAModel:
    def test_json_holds_the_librarys_results(self, command, model, samples):
        printed = json.loads(succeeded(command("predict", "model.gjb", "new.tsv", "--json")))
        assert printed["results"] == [result.model_dump() for result in model.predict(genejury.read("new.tsv"))]
        assert [result["sample"] for result in printed["results"]] == list(samples[1].index)

    def test_the_table_gives_reasons_and_names_stay_text(self, command, samples):
        expression = samples[0].set_axis(AWKWARD)
        expression.iloc[5] = 0
        printed = succeeded(command("predict", "model.gjb", write("odd", expression, samples[1])[0]))
        assert all(name in printed for name in AWKWARD if name.isprintable())
        assert "\x1b" not in printed
        assert "[/oops] qc_failed" in words(printed)
        assert "=1+1 called A probability" in words(printed)

    def test_csv_is_safe_in_a_spreadsheet(self, command, samples):
        file = write("odd", samples[0].set_axis(AWKWARD), samples[1])[0]
        rows = list(csv.DictReader(io.StringIO(succeeded(command("predict", "model.gjb", file, "--csv")))))
        assert [row["sample"] for row in rows] == ["'=1+1", *AWKWARD[1:]]
        assert float(rows[0]["probability A"]) > 0.9

    @pytest.mark.parametrize(("name", "start"), [("r.csv", "sample,"), ("r.TSV", "sample\t"), ("r.json", '{"results"')])
    def test_out_follows_the_files_name(self, command, name, start):
        assert succeeded(command("predict", "model.gjb", "new.tsv", "--out", name)) == ""
        assert Path(name).read_text(encoding="utf-8").startswith(start)

    def test_predict_loads_no_library_that_only_training_needs(self):
        arguments = [sys.executable, "-X", "importtime", GENEJURY, "predict", "model.gjb", "new.tsv"]
        imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
        assert "numpy" in imports
        assert not [name for name in ("sklearn", "scipy.stats", "matplotlib", "sqlalchemy") if f" {name}\n" in imports]

    def test_validate_scores_and_can_store_the_report(self, command):
        arguments = "validate", "model.gjb", "new.tsv", "--labels", "new-labels.tsv"
        assert "Right if forced to answer 6/6" in words(succeeded(command(*arguments)))
        printed = succeeded(command(*arguments, "--json", "--out", "checked.gjb"))
        assert genejury.load("checked.gjb").validation == genejury.Validation.model_validate_json(printed)
        assert genejury.load("model.gjb").validation.design == "nested"

    def test_validate_on_nothing_but_unusable_strangers(self, command, samples):
        strangers = write("flat", samples[0] * 0, samples[1] + "-like")
        assert "Outcome qc_failed 6/6" in words(succeeded(command("validate", "model.gjb", *strangers)))

    @pytest.mark.parametrize("genes", [300, 150])
    def test_adapt_makes_a_bundle_for_a_shifted_site(self, command, genes):
        gains = np.random.default_rng(0).lognormal(0, 1, 300)
        (reference, labels), (unseen, truth) = synthetic_cohort(seed=2), synthetic_cohort(seed=3)
        arguments = write("reference", (reference * gains).iloc[:, :genes], labels)
        if genes < 300:
            cohort, _, cohort_labels = write("cohort", *synthetic_cohort())
            labels.rename("confirmed").to_csv("own.csv", index_label="sample")
            arguments = arguments[0], "--labels", "own.csv", "--label-column", "confirmed"
            arguments += "--cohort", cohort, "--cohort-labels", cohort_labels
        else:
            arguments = arguments[:1]
        succeeded(command("adapt", "model.gjb", *arguments, "--out", "site.gjb"))
        shifted = (unseen * gains).iloc[:, :genes]
        before, after = (genejury.validate(genejury.load(name), shifted, truth) for name in ("model.gjb", "site.gjb"))
        assert before.call_accuracy.count < 5
        assert after.call_accuracy.count > 25

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            ("train new.tsv --labels new-labels.tsv --out m.gjb", "at least 4 samples"),
            ("train new.tsv --labels new-labels.tsv --out new.tsv", "also an input"),
            ("train new.tsv --labels new-labels.tsv --out nowhere/m.gjb", "folder is missing"),
            ("train new.tsv --labels new-labels.tsv --out .", "is a folder"),
            ("train new.tsv --labels new-labels.tsv --out m.gjb --batch lab", "no column 'lab'"),
            ("train new.tsv --labels new-labels.tsv --out m.gjb --recipe best", "no recipe 'best'"),
            ("train new.tsv --labels absent.tsv --out m.gjb", "absent.tsv"),
            ("predict new.tsv model.gjb", "bundle"),
            ("predict model.gjb absent.tsv", "absent.tsv"),
            ("predict model.gjb new.tsv --out new.tsv", "also an input"),
            ("predict model.gjb new.tsv --out r.xlsx", ".csv, .tsv or .json"),
            ("predict model.gjb new.tsv --json --csv", "Choose one"),
            ("adapt model.gjb new.tsv --labels new-labels.tsv --out m.gjb --cohort new.tsv", "--cohort-labels"),
            ("update model.gjb new.tsv --labels new-labels.tsv --out m.gjb", "efunn"),
        ],
    )
    def test_bad_input_exits_with_2_and_changes_no_file(self, command, arguments, cause):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        run = command(*arguments.split())
        assert (run.returncode, run.stdout) == (2, "")
        assert cause in run.stderr
        assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_update_teaches_an_efunn_model_a_new_class(command):
    expression, labels = synthetic_cohort()
    old, new = write("old", expression[:24], labels[:24]), write("new", expression[24:], labels[24:])
    succeeded(command("train", *old, "--recipe", "efunn", "--no-validate", "--out", "old.gjb"))
    succeeded(command("update", "old.gjb", *new, "--out", "new.gjb"))
    assert genejury.load("new.gjb").classes == ("A", "B", "C")


def test_validate_runs_the_analytical_studies_and_lists_the_discordant_samples(command):
    genejury.train(*synthetic_cohort(per_class=20), validate=False).save("model.gjb")
    expression, labels = synthetic_cohort(per_class=4, seed=1)
    arguments = "validate", "model.gjb", *write("other", expression, labels.mask(labels.index == "S1-001", "B"))
    printed = succeeded(command(*arguments, "--studies", "--out", "validated.gjb"))
    assert "Tumour share" in printed
    assert "S1-001" in printed.partition("Discordant samples")[2]
    assert genejury.load("validated.gjb").validation.studies.missing_genes.steps[0].right.total == 12
    assert [each["sample"] for each in json.loads(succeeded(command(*arguments, "--json")))["discordant"]] == ["S1-001"]
