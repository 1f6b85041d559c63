import json

import genejury
from tests.synthetic import synthetic_cohort


def test_json_says_what_the_file_holds_and_every_decision(command, tmp_path):
    (tmp_path / "007.txt").write_text("TP53\t40\nMYC\t60\n1-Mar\t5\n__no_feature\t9000\n")
    printed = json.loads(command("inspect", "007.txt", "--json").stdout)
    notes = " ".join(printed.pop("notes"))
    assert printed == {
        "format": "htseq",
        "samples": ["007"],
        "genes": 3,
        "gene_ids": "gene symbols",
        "genes_matched": None,
        "missing_values": 0,
        "unit": "counts",
        "unit_inferred": False,
    }
    assert "'__no_feature'" in notes
    assert "'1-Mar'" in notes


def test_options_reach_the_reader_and_names_stay_text(command, tmp_path):
    (tmp_path / "x.csv").write_text("id,a,b,c\n[bold]x,1,2,3\ny,4,5,6\n")
    refused = command("inspect", "x.csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--orientation" in refused.stderr
    shown = command("inspect", "x.csv", "--orientation", "samples-in-rows", "--columns", "a,c").stdout
    assert "Samples  2: '[bold]x', 'y'" in shown
    assert "'a', 'c'" in shown
    assert "counts (inferred from the values)" in shown


def test_with_a_model_it_shows_how_many_genes_match(command, tmp_path):
    expression, labels = synthetic_cohort()
    genejury.train(expression, labels, validate=False).save(tmp_path / "m.gjb")
    expression.iloc[:1, :250].rename(columns={"G0001": "OLD1"}).to_csv(tmp_path / "x.csv")
    (tmp_path / "hgnc.txt").write_text("symbol\tprev_symbol\nG0001\tOLD1\n")
    shown = command("inspect", "x.csv", "--model", "m.gjb", "--hgnc", "hgnc.txt").stdout
    assert "Matched  250 of the model's 300 genes" in shown
    assert "OLD1 as G0001" in shown
