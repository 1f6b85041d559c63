"""The faults that users of such tools meet, from the file to the result."""

import numpy as np
import pandas as pd
import pytest

import genejury
from tests.synthetic import synthetic_cohort

GENES = [f"ENSG{number:011}" for number in range(300)]


def counts(**settings):
    expression, labels = synthetic_cohort(**settings)
    return expression.round().astype(int).set_axis(GENES, axis=1), labels


@pytest.fixture(scope="module")
def model():
    return genejury.train(*counts(), validate=False)


@pytest.fixture(scope="module")
def profile():
    return counts(per_class=1, seed=1)[0].iloc[0]


def lines(profile, template):
    return "".join(template.format(gene=gene, count=count) + "\n" for gene, count in profile.items())


def predict(model, path, **options):
    return model.predict(genejury.read(path, options=genejury.ReadOptions(**options), model=model))


def assert_same(result, expected):
    assert (result.outcome, result.call) == (expected.outcome, expected.call) == ("called", "A")
    assert result.probabilities == pytest.approx(expected.probabilities, abs=1e-6)
    assert result.novelty == pytest.approx(expected.novelty, abs=1e-4)


@pytest.mark.parametrize(
    ("top", "template", "bottom", "note"),
    [
        ("gene,S1\n", "{gene}.18,{count}", "", "version"),
        ("gene,S1\n", "{gene}.12,{count}", f"{GENES[0]}.12_PAR_Y,0\n", "_PAR_Y"),
        ("gene,S1\n", "{gene},{count}", f"{GENES[0]},1\n", "duplicate"),
        ("gene,S1\n1-Mar,5\n", "{gene},{count}", "", "1-Mar"),
        ("Geneid,Chr,Start,End,Strand,Length,S1\n", "{gene},17,1,900,-,900,{count}", "", "Length"),
        ("N_noFeature\t5\t90\t7\n", "{gene}\t{count}\t2\t1", "", "unstranded"),
        ("", "{gene}\t{count}", "__no_feature\t900000\n", "__no_feature"),
        ("target_id\tlength\teff_length\test_counts\ttpm\n", "{gene}\t9\t8\t{count}.000001\t1", "", "est_counts"),
    ],
)
def test_a_pipelines_file_gives_the_clean_tables_result_and_says_how(
    model, profile, write, top, template, bottom, note
):
    reading = genejury.read(write(top + lines(profile[::-1], template) + bottom, "S1.csv"), model=model)
    (result,) = model.predict(reading)
    assert result.sample == "S1"
    assert note in " ".join([*reading.notes, *result.input.notes])
    assert_same(result, model.predict(profile.to_frame().T)[0])


def test_symbols_are_translated_through_hgnc_and_otherwise_fail_with_both_kinds_named(model, profile, write):
    symbols = [f"SYM{number}" for number in range(len(GENES))]
    hgnc = genejury.read_hgnc(write(pd.DataFrame({"symbol": symbols, "ensembl_gene_id": GENES}).to_csv(), "hgnc.csv"))
    reading = genejury.read(write("gene,S1\n" + lines(profile.set_axis(symbols), "{gene},{count}")), model=model)
    assert_same(model.predict(reading, hgnc=hgnc)[0], model.predict(profile.to_frame().T)[0])
    (result,) = model.predict(reading)
    assert result.outcome == "qc_failed"
    assert "model has Ensembl gene IDs" in " ".join(result.input.notes)
    assert "input has gene symbols" in " ".join(result.input.notes)


def test_logs_are_converted_unless_they_are_declared_to_be_counts(model, profile, write):
    path = write("gene,S1\n" + lines(np.log2(profile + 1), "{gene},{count}"))
    assert_same(predict(model, path, unit="log2_counts")[0], model.predict(profile.to_frame().T)[0])
    (declared,) = predict(model, path, unit="counts")
    assert declared.outcome == "qc_failed"
    assert "log" in declared.reasons[0].message


def test_an_empty_or_negative_sample_fails_alone(model, profile, write):
    table = pd.DataFrame({"007": 0, "7": profile, "1e3": profile.where(profile.index != GENES[5], -4), "none": np.nan})
    zero, good, negative, none = predict(model, write(table.to_csv()), unit="counts")
    assert [result.sample for result in (zero, good, negative)] == ["007", "7", "1e3"]
    assert zero.outcome == negative.outcome == none.outcome == "qc_failed"
    assert_same(good, model.predict(profile.to_frame().T)[0])


def test_a_folder_and_shuffled_labels_train_the_model_that_the_clean_table_does(model, profile, write, tmp_path):
    expression, labels = counts()
    for sample, row in expression.iterrows():
        write(lines(row, "{gene}.7\t{count}") + "__no_feature\t9000\n", f"cohort/{sample}.counts")
    sheet = genejury.read_labels(write(labels.sample(frac=1, random_state=0).to_csv(), "labels.csv"))
    trained = genejury.train(genejury.read(tmp_path / "cohort"), sheet["label"], validate=False)
    assert trained.genes == model.genes
    assert_same(trained.predict(profile.to_frame().T)[0], model.predict(profile.to_frame().T)[0])


def test_a_result_quotes_nothing_of_its_file_but_its_own_sample(model, profile, write, tmp_path):
    table = pd.DataFrame({"S1": profile, "Smith_failed": "poor RNA"}).rename_axis("gene").to_csv()
    write(table + "Jones was relabelled\n", "run/a.csv")
    write("gene,S2\n" + lines(profile, "{gene}.3,{count}") + f"{GENES[0]},1\n", "run/b.csv")
    write("", "run/Brown.bam")
    reading = genejury.read(tmp_path / "run", model=model)
    first, second = model.predict(reading)
    assert all(name in " ".join(reading.notes) for name in ("Smith", "Jones", "Brown"))
    assert first.input.notes == []
    assert "duplicate genes" in " ".join(second.input.notes)
    assert second.input == predict(model, tmp_path / "run/b.csv")[0].input


def test_a_unit_stated_to_predict_may_not_contradict_the_file(model, profile, write):
    path = write(lines(profile, "{gene}\t{count}") + "__no_feature\t9\n", "S1.txt")
    for data in (genejury.read(path), genejury.read_expression(path)):
        with pytest.raises(genejury.InputError, match="stated unit is tpm, but the file holds counts"):
            model.predict(data, unit="tpm")


def test_zscores_train_only_when_stated_and_then_for_research_alone():
    expression, labels = synthetic_cohort(per_class=20)
    scaled = np.log2(expression).apply(lambda gene: (gene - gene.mean()) / gene.std()).round(2)
    for cohort, unit in [(scaled, None), (scaled, "log_ratio"), (scaled[::2], None)]:
        with pytest.raises(genejury.InputError, match="look like z-scores"):
            genejury.train(cohort, labels, unit=unit)
    model = genejury.train(scaled, labels, unit="zscore", validate=False)
    assert "research use only" in " ".join(model.predict(scaled[:1])[0].input.notes)
    assert model.predict(np.log2(expression[:1]), unit="log2")[0].outcome == "qc_failed"


def test_centred_log_ratios_are_not_taken_for_zscores():
    rng = np.random.default_rng(0)
    ratios = pd.DataFrame(rng.normal(size=(40, 300)) * rng.lognormal(0, 0.4, 300), columns=GENES)
    assert genejury.train(ratios - ratios.mean(), ["A", "B"] * 20, validate=False).unit == "log_ratio"
