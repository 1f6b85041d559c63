"""Samples that are not one pure class: mixtures, biopsies with normal tissue, and swapped dyes."""

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.ensemble.proliferation import cell_cycle_columns
from tests.synthetic import synthetic_cohort

CELL_CYCLE = ["MKI67", "TOP2A", "PCNA", "CDK1", "CCNA2", "CCNB1", "CDC20", "BUB1", "AURKA", "PLK1"]


def codes(result):
    return [reason.code for reason in result.reasons]


def mixed(first, second, share):
    first, second = (part.div(part.sum(axis=1), axis=0) * 1e5 for part in (first, second))
    return share * first + (1 - share) * second.to_numpy()


def biopsies(seed, classes=("A", "B", "liver", "lung"), per_class=16):
    return synthetic_cohort(classes=classes, per_class=per_class, effect=4.0, seed=seed)


@pytest.fixture(scope="module")
def background_model():
    return genejury.load(genejury.train(*biopsies(0), background=["liver", "lung"], validate=False).to_bytes())


def test_a_mixture_is_refused_with_both_its_classes(jury_model, new_samples):
    expression, labels = new_samples
    for result in jury_model.predict(mixed(expression[labels == "A"], expression[labels == "C"], 0.5)):
        [reason] = (reason for reason in result.reasons if reason.code == "mixture")
        assert (result.outcome, sorted(reason.classes)) == ("indeterminate", ["A", "C"])
        assert {"A", "C"} <= set(result.differential)
    assert not any("mixture" in codes(result) for result in jury_model.predict(expression))


def test_a_minor_class_with_bold_markers_is_not_called():
    def cohort(seed):
        expression, labels = synthetic_cohort(classes="AB", per_class=20, effect=1.5, seed=seed)
        expression.iloc[20:, 10:40] *= 16
        return expression, labels

    model, (expression, labels) = genejury.train(*cohort(0), validate=False), cohort(1)
    results = model.predict(mixed(expression[labels == "A"], expression[labels == "B"], 0.7))
    assert sum(result.most_probable == "B" for result in results) > 10
    assert not any(result.call == "B" for result in results)


def test_missing_genes_are_not_taken_for_a_second_class(jury_model, new_samples):
    expression, labels = new_samples
    results = jury_model.predict(expression[labels == "A"].drop(columns=["G0010", "G0011", "G0012"]))
    assert not any("mixture" in codes(result) for result in results)


def test_background_is_no_class(background_model):
    assert background_model.classes == ("A", "B")
    [result] = background_model.predict(biopsies(1)[0][:1])
    assert (list(result.probabilities), result.limitations) == (["A", "B"], [])


@pytest.mark.parametrize("share", [0.35, 0.7])
def test_a_tumour_is_seen_through_its_background_and_its_share_is_estimated(background_model, share):
    expression, labels = biopsies(1)
    results = background_model.predict(mixed(expression[labels == "B"], expression[labels == "lung"], share))
    assert {result.call for result in results} <= {"B", None}
    assert sum(result.call == "B" for result in results) >= 13
    assert {result.composition.background for result in results} == {"lung"}
    errors = [abs(result.composition.tumour_share - share) for result in results]
    assert np.median(errors) < results[0].composition.tumour_share_error < 0.3


@pytest.mark.parametrize("missing", [0, 20])
def test_normal_tissue_has_too_little_tumour_and_is_never_given_a_clean_bill(background_model, missing):
    expression, labels = biopsies(1)
    results = background_model.predict(expression[labels == "liver"].iloc[:, : 300 - missing])
    assert {(result.call, result.family) for result in results} == {(None, None)}
    explained = [
        reason.message for result in results for reason in result.reasons if reason.code == "too_little_tumour"
    ]
    assert len(explained) >= 14
    assert {frozenset(each.differential) for each in results if each.outcome == "indeterminate"} == {frozenset("AB")}
    assert all("mostly liver" in message and "does not rule out a tumour" in message for message in explained)


def test_a_tumour_among_the_background_samples_does_not_stop_the_calls():
    expression, labels = biopsies(0)
    labels.iloc[0] = "liver"
    model = genejury.train(expression, labels, background=["liver", "lung"], validate=False)
    expression, labels = biopsies(1)
    results = model.predict(mixed(expression[labels == "B"], expression[labels == "lung"], 0.7))
    assert sum(result.call == "B" for result in results) >= 13
    assert not any(result.call for result in model.predict(expression[labels == "lung"]))


def test_the_evidence_of_a_biopsy_is_not_its_backgrounds_markers(public_cohort):
    expression, sheet = public_cohort("tcga_paired_11types")
    amounts, labels = 2**expression, sheet["label"]
    learned, background = labels.groupby(labels).head(20), set(labels[labels.str.startswith("normal")])
    model = genejury.train(amounts.loc[learned.index], learned, background=background, validate=False)
    means = expression.groupby(labels).mean()
    of_liver = set(means.columns[means.loc["normal_liver"] - means.loc[["COAD", "STAD"]].max() > 4])
    results = model.predict(mixed(amounts[labels == "COAD"][-20:], amounts[labels == "normal_liver"][-20:], 0.5))
    evidence = [result.evidence for result in results if result.evidence.against_class != "LIHC"]
    named = [gene.gene in of_liver for each in evidence for gene in each.genes]
    assert len(named) > 30
    assert np.mean(named) < 0.2


def test_a_biopsy_gets_the_same_result_alone_as_in_a_batch(background_model):
    expression, labels = biopsies(1)
    samples = mixed(expression[labels == "A"], expression[labels == "liver"], 0.4)
    together, [alone] = background_model.predict(samples)[3], background_model.predict(samples[3:4])
    assert (alone.call, codes(alone)) == (together.call, codes(together))
    assert alone.composition.tumour_share == pytest.approx(together.composition.tumour_share, abs=1e-9)
    assert alone.novelty == pytest.approx(together.novelty, abs=1e-9)


def test_a_lone_tumour_class_is_told_from_its_background():
    classes = ("cancer", "normal")
    model = genejury.train(*biopsies(0, classes), background=["normal"], validate=False)
    expression, labels = biopsies(1, classes)
    tumours, normals = expression[labels == "cancer"], expression[labels == "normal"]
    assert {name for result in model.predict(expression) for name in result.differential} == {"cancer"}
    assert {result.call for result in model.predict(normals)} == {None}
    assert sum(result.call == "cancer" for result in model.predict(mixed(tumours, normals, 0.4))) >= 13


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": ["A", "B", "liver", "lung"]}, "no tumour class"),
        ({"background": ["liver"], "unit": "zscore"}, "z-scores"),
    ],
)
def test_background_that_cannot_be_learned_is_refused(options, cause):
    expression, labels = biopsies(0)
    with pytest.raises(genejury.InputError, match=cause):
        genejury.train(
            (expression - expression.mean()) / expression.std() if "unit" in options else expression, labels, **options
        )


def test_a_model_without_background_says_that_it_cannot_tell_tumour_from_normal_tissue(jury_model, new_samples):
    [result] = jury_model.predict(new_samples[0][:1])
    assert result.composition is None
    assert "cannot tell tumour from normal tissue" in result.limitations[0]


def dividing_cohort(seed):
    expression, labels = synthetic_cohort(per_class=20, seed=seed)
    expression = expression.rename(columns=dict(zip(expression.columns[-10:], CELL_CYCLE, strict=True)))
    expression[CELL_CYCLE] *= 2 ** np.random.default_rng(seed).normal(0, 0.7, (len(labels), 1))
    return expression, labels


def test_a_sample_whose_cells_do_not_divide_may_be_normal_tissue():
    model = genejury.train(*dividing_cohort(0), validate=False)
    tumours = dividing_cohort(1)[0]
    quiet = tumours.assign(**{gene: tumours[gene] / 8 for gene in CELL_CYCLE})
    assert sum("low_proliferation" in codes(result) for result in model.predict(tumours)) <= 4
    results = model.predict(quiet)
    assert sum("low_proliferation" in codes(result) for result in results) >= 18
    assert sum(result.outcome == "called" for result in results) <= 6


def test_cell_cycle_genes_are_found_by_symbol_or_ensembl_id():
    assert cell_cycle_columns(("X", *map(str.lower, CELL_CYCLE[1:]), "ENSG00000148773.14")).tolist() == [*range(1, 11)]
    assert cell_cycle_columns(tuple(CELL_CYCLE[:3])) is None


def test_training_points_out_normal_tissue_by_its_name_or_by_its_patients_other_samples():
    expression, labels = dividing_cohort(0)
    expression.loc[labels == "C", CELL_CYCLE] /= 16
    patients = [*range(20), *range(20, 40), *range(20)]
    assert genejury.check_cohort(expression, labels).possible_background == []
    assert genejury.check_cohort(expression, labels, patients=patients).possible_background == ["C"]
    named = labels.replace({"B": "Normal liver", "A": "abnormal"})
    [message] = genejury.check_cohort(expression, named).messages
    assert "'Normal liver'" in message
    assert "abnormal" not in message
    assert genejury.check_cohort(expression, named, background=["Normal liver"]).messages == []


def test_swapped_dyes_are_refused():
    def ratios(seed):
        expression, labels = synthetic_cohort(per_class=16, seed=seed)
        return pd.DataFrame(np.log2(expression / synthetic_cohort(seed=9)[0].median())), labels

    model, (samples, _) = genejury.train(*ratios(0), unit="log_ratio", validate=False), ratios(1)
    assert all("dyes_swapped" in codes(result) for result in model.predict(-samples))
    assert not any("dyes_swapped" in codes(result) for result in model.predict(samples))
