"""Counts, TPM and FPKM, converted through gene lengths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.io import as_reading
from tests.synthetic import synthetic_cohort

LENGTHS = pd.Series(np.random.default_rng(0).lognormal(7.5, 1, 300).round(), synthetic_cohort()[0].columns)


def in_unit(abundance, unit):
    reads = (abundance * LENGTHS / 500).round()
    per_base = reads / LENGTHS
    tpm = per_base.div(per_base.sum(axis=1), axis=0) * 1e6
    fpkm = per_base.div(reads.sum(axis=1), axis=0) * 1e9
    return {"counts": reads, "tpm": tpm, "fpkm": fpkm, "log2_tpm": np.log2(1 + tpm)}[unit]


@pytest.fixture(scope="module", params=["counts", "log2_tpm"])
def model(request):
    abundance, labels = synthetic_cohort()
    return genejury.train(in_unit(abundance, request.param), labels, unit=request.param, validate=False)


@pytest.fixture
def table(tmp_path):
    LENGTHS.rename_axis("gene").rename("length").to_csv(tmp_path / "lengths.csv")
    return genejury.read_gene_lengths(tmp_path / "lengths.csv")


def others(model):
    return ["tpm", "fpkm", "log2_tpm"] if model.unit == "counts" else ["counts"]


def probabilities(results):
    return np.array([list(result.probabilities.values()) for result in results])


def test_converted_samples_get_the_results_of_the_models_own_unit(model, table):
    abundance, _ = synthetic_cohort(seed=1, per_class=2)
    expected = model.predict(in_unit(abundance, model.unit))
    for unit in others(model):
        reading = as_reading(in_unit(abundance, unit), unit=unit)
        [refusal] = model.predict(reading)[0].reasons
        assert (refusal.code, "gene lengths" in refusal.message) == ("wrong_unit", True)
        from_file = model.predict(replace(reading, gene_lengths=LENGTHS.to_numpy()))
        for results in (from_file, model.predict(reading, gene_lengths=table)):
            np.testing.assert_allclose(probabilities(results), probabilities(expected), atol=0.01)
            assert f"Converted from {unit}" in results[0].input.notes[0]


def test_with_no_unit_stated_each_sample_is_converted_only_if_it_needs_it(model, table):
    abundance, _ = synthetic_cohort(seed=1, per_class=1)
    own = in_unit(abundance, model.unit)
    results = model.predict(pd.concat([own[:1], in_unit(abundance, others(model)[0])[1:]]), gene_lengths=table)
    np.testing.assert_allclose(probabilities(results), probabilities(model.predict(own)), atol=0.01)
    assert [bool(result.input.notes) for result in results] == [False, True, True]


def test_values_that_belie_their_stated_unit_still_fail(model, table):
    unit = others(model)[0]
    logged = np.log2(1 + in_unit(synthetic_cohort(seed=1, per_class=1)[0], unit))
    for result in model.predict(logged, unit=unit, gene_lengths=table):
        assert result.outcome == "qc_failed"
        assert "look logged" in result.input.notes[0]


def test_a_table_gives_each_gene_under_its_id_and_symbol(tmp_path):
    path = tmp_path / "genes.tsv"
    path.write_text(
        "TXID\tGENEID\tGENENAME\tSEQLENGTH\tGENELENGTH\nT1\tE1\tA\t9\t40\nT2\tE1\tA\t9\t50\nT3\tE2\t\t9\tNA\n"
    )
    table = genejury.read_gene_lengths(path)
    assert dict(zip(table.genes, table.gene_lengths, strict=True)) == {"E1": 50, "A": 50}


@pytest.mark.parametrize("text", ["gene;length\nA;2512,5\n", "Lengths\n\nGene,Length\nA,2.5125E+03\n"])
def test_lengths_may_be_written_as_a_spreadsheet_does(tmp_path, text):
    (tmp_path / "genes.csv").write_text(text)
    assert genejury.read_gene_lengths(tmp_path / "genes.csv").gene_lengths.tolist() == [2512.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("gene,count\nA,4\n", "needs the columns"), ("gene,length\nA,long\n", "Line 2"), ("gene,length\n", "no lengths")],
)
def test_a_faulty_table_is_refused(tmp_path, text, cause):
    (tmp_path / "genes.csv").write_text(text)
    with pytest.raises(genejury.InputError, match=cause):
        genejury.read_gene_lengths(tmp_path / "genes.csv")
