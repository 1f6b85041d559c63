import json
from pathlib import Path

import pytest

import genejury
from genejury.exploration import Exploration
from tests.synthetic import synthetic_cohort

COHORT = ("cohort.csv", "--labels", "labels.csv")
SEARCH = ("panels", *COHORT, "--top", 4, "--size", 2, "--keep", 2)


@pytest.fixture(scope="module")
def trained():
    cohort = synthetic_cohort(classes=("[red]A", "B"), per_class=6, genes=80)
    return genejury.train(*cohort, validate=False), cohort


@pytest.fixture(autouse=True)
def files(tmp_path, trained):
    model, (expression, labels) = trained
    expression.T.rename_axis("gene").to_csv(tmp_path / "cohort.csv")
    labels.rename_axis("sample").to_csv(tmp_path / "labels.csv")
    model.save(tmp_path / "model.gjb")


def test_rules_print_as_text_and_draw(command):
    done = command("rules", "model.gjb", "--max-conditions", 2, "--figure", "rules.SVG")
    for rule in genejury.load("model.gjb").rules(max_conditions=2):
        assert rule.text in done.stdout
    assert "THEN [red]A" in done.stdout
    assert "<svg" in Path("rules.SVG").read_text()


def test_rules_export_in_full_or_above_a_degree(command):
    full = json.loads(command("rules", "model.gjb", "--full", "--json").stdout)["rules"]
    assert [len(rule["conditions"]) for rule in full] == [80, 80]
    strict = json.loads(command("rules", "model.gjb", "--min-degree", 0.7, "--max-conditions", 99, "--json").stdout)
    assert strict["rules"][0]["conditions"] == [each for each in full[0]["conditions"] if each["degree"] >= 0.7]


def test_panels_show_the_nested_figure_beside_the_optimistic_one(command):
    done = command(*SEARCH)
    assert done.returncode == 0
    for words in "Best of all (optimistic)", "Nested", "recur", "rank order", "Recommended: panel 1", "Expect 100.0%":
        assert words in done.stdout


def test_a_chosen_panel_becomes_a_model(command):
    _, first, *rows = Path("labels.csv").read_text().splitlines()
    rows = [
        "sample,label,family",
        f"{first.split(',')[0]},unknown,",
        *(f"{row},{'F' * row.endswith('B')}" for row in rows),
    ]
    Path("labels.csv").write_text("\n".join(rows))
    options = "--references", "G0050, G0051", "--no-nested", "--svm", "--json", "--figure", "panel.png"
    report = json.loads(command(*SEARCH, *options, "--drop-unlabelled", "--choose", 4, "--out", "assay.gjb").stdout)
    model = genejury.load("assay.gjb")
    tissue_genes = model.recipe.preprocessing.tissue_genes
    assert tissue_genes
    assert (model.lineage.samples, model.label_set.families) == (11, {"B": "F"})
    assert model.genes == (*report["panels"][3]["genes"], "G0050", "G0051", *tissue_genes)
    assert report["panels"][0]["svm_accuracy"] == 1
    assert Path("panel.png").read_bytes().startswith(b"\x89PNG")


def test_explore_writes_the_data_and_the_figures(command):
    done = command("explore", *COHORT, "--out", "new/folder", "--recipe", "efunn", "--format", "svg")
    assert "filtered" in done.stdout
    assert len(Exploration.model_validate_json(Path("new/folder/exploration.json").read_text()).projection.points) == 12
    assert {"pca", "rules", "top-genes"} < {path.stem for path in Path("new/folder").glob("*.svg")}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("rules", "model.gjb", "--min-degree", 2), "from 0 to 1"),
        (("rules", "model.gjb", "--figure", "rules.docx"), ".png"),
        (("rules", "labels.csv"), "bundle"),
        ((*SEARCH, "--no-nested", "--choose", 9), "1 to 4"),
        ((*SEARCH, "--out", "labels.csv"), "also an input"),
        ((*SEARCH, "--references", "ACTB"), "ACTB"),
        (("explore", *COHORT, "--out", "labels.csv"), "is a file"),
    ],
)
def test_bad_input_is_named(command, arguments, named):
    done = command(*arguments)
    assert done.returncode == 2
    assert named in done.stderr
