import re

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.recipes import Recipe
from genejury.training.adaptation import training_cohort
from genejury.training.refitting import draw_levels
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort

QUICK = Recipe.from_toml("[efunn]")
TISSUES = "A", "B", "C", "normal"


def other_site(seed, per_class=12, classes="ABC"):
    """The same population on a platform that logs its values, with a bias and a gain of its own for each gene."""
    expression, labels = synthetic_cohort(seed=seed, per_class=per_class, classes=classes)
    rng = np.random.default_rng(7)
    return (np.log2(expression) - 8) * rng.uniform(0.7, 1.3, 300) + rng.normal(8, 1.5, 300), labels


def assert_useful(model, expression, labels):
    calls = pd.Series([result.call for result in model.predict(expression)], labels.index).dropna()
    assert len(calls) >= 0.7 * len(labels)
    assert (calls == labels[calls.index]).mean() >= 0.9


def test_an_adapted_model_calls_the_new_sites_samples_and_is_a_new_frozen_bundle(jury_model):
    expression, labels = other_site(2)
    assert {result.call for result in jury_model.predict(expression)} == {None}
    adapted = genejury.load(genejury.adapt(jury_model, *other_site(1)).to_bytes())
    assert_useful(adapted, expression, labels)
    assert (adapted.lineage.step, adapted.lineage.parent, adapted.validation) == ("adapted", jury_model.digest, None)
    assert adapted.predict(expression[:1])[0].probabilities == pytest.approx(
        adapted.predict(expression)[0].probabilities
    )


def test_references_need_not_have_the_cohorts_mix_of_classes(jury_model):
    expression, labels = other_site(1, per_class=24)
    assert_useful(genejury.adapt(jury_model, expression[:32], labels[:32]), *other_site(2))


@pytest.mark.parametrize("labelled", [0, 4, 12])
def test_labels_are_optional_and_the_assumed_mix_is_reported(jury_model, labelled):
    expression, labels = other_site(1, per_class=24)
    references = expression[:36]
    adapted = genejury.adapt(jury_model, references, labels[:36:3][-labelled:] if labelled else None)
    assert adapted.lineage.class_mix == pytest.approx({"A": 2 / 3, "B": 1 / 3}, abs=0.03)
    assert re.match(r"Assumed that the references are 6.% A, 3.% B", adapted.lineage.notes[0])
    expression, labels = other_site(2)
    assert_useful(genejury.load(adapted.to_bytes()), expression[:24], labels[:24])
    assert {result.call for result in adapted.predict(expression[24:])} <= {"C", None}


def test_a_missing_label_counts_as_none(jury_model):
    references, labels = other_site(1)
    spelled = labels.mask(np.arange(36) % 6 > 0, "NA")
    assert genejury.adapt(jury_model, references, spelled).digest == (
        genejury.adapt(jury_model, references, labels[::6]).digest
    )


def test_a_site_that_fits_already_is_left_as_it_is(jury_model, new_samples):
    expression, _ = new_samples
    adapted = genejury.adapt(jury_model, expression[:12])
    assert "no gene was corrected" in adapted.lineage.notes[0]
    assert adapted.predict(expression) == jury_model.predict(expression)


def test_adapting_again_to_the_same_site_keeps_the_correction_and_its_mix(jury_model):
    first = genejury.adapt(jury_model, other_site(1)[0])
    again = genejury.adapt(first, other_site(2)[0]).lineage
    assert (again.class_mix, "earlier correction" in again.notes[0]) == (first.lineage.class_mix, True)


@pytest.mark.parametrize("seed", range(3))
def test_unlabelled_references_of_one_class_or_another_tissue_are_refused(jury_model, seed):
    one_class = other_site(seed, per_class=24)[0][24 * seed :][:24]
    other_tissue, _ = synthetic_cohort(tissue=1, seed=seed)
    for references in (one_class, other_tissue.set_axis(other_tissue.columns[::-1], axis=1)):
        with pytest.raises(genejury.InputError, match="two or more of the model's classes"):
            genejury.adapt(jury_model, references)


def test_a_few_references_of_another_tissue_are_left_out_and_that_tissue_is_still_refused(jury_model):
    foreign = np.log2(synthetic_cohort(tissue=1, seed=5)[0])
    adapted = genejury.adapt(jury_model, pd.concat([other_site(1)[0], foreign[::6]]))
    assert adapted.lineage.notes[-1].endswith("unlike every class: 6.")
    assert {result.outcome for result in adapted.predict(foreign)} == {"unfamiliar"}
    assert_useful(adapted, *other_site(2))


@pytest.mark.parametrize("source", ["bundle", "frame", "cohort"])
def test_a_site_that_lacks_many_genes_gets_a_model_of_its_own_genes(jury_model, source):
    (references, _), (expression, truth), training = other_site(1), other_site(2), synthetic_cohort(per_class=20)
    given = {
        "bundle": {},
        "frame": {"cohort": training[0], "cohort_labels": training[1]},
        "cohort": {"cohort": assemble_cohort(*training)},
    }
    adapted = genejury.adapt(genejury.load(jury_model.to_bytes()), references.iloc[:, ::2], **given[source])
    assert adapted.genes == tuple(references.columns[::2])
    assert ("simulated" in adapted.lineage.notes[0]) == (source == "bundle")
    assert_useful(adapted, expression.iloc[:, ::2], truth)


@pytest.mark.parametrize("trained_on_the_panel", [False, True])
def test_a_small_panel_of_counts_is_normalised_for_depth(jury_model, trained_on_the_panel):
    def counts(seed):
        expression, labels = synthetic_cohort(seed=seed)
        depths = np.random.default_rng(seed).lognormal(0, 1, 36)
        return expression.iloc[:, :45].mul(depths, axis=0).round(), labels

    expression, labels = synthetic_cohort()
    model = genejury.train(expression.iloc[:, :45], labels, validate=False) if trained_on_the_panel else jury_model
    adapted = genejury.adapt(model, counts(1)[0])
    assert adapted.normaliser.method == "centred"
    assert_useful(adapted, *counts(2))


def test_a_model_with_background_and_sites_is_refitted_from_its_bundle(background_model):
    adapted = genejury.adapt(background_model, synthetic_cohort(seed=1)[0].iloc[:, :150])
    expression, labels = synthetic_cohort(classes=TISSUES, seed=2)
    assert_useful(adapted, expression.iloc[:36, :150], labels[:36])
    assert {result.call for result in adapted.predict(expression.iloc[36:, :150])} == {None}


@pytest.fixture(scope="module")
def background_model():
    return genejury.train(*synthetic_cohort(classes=TISSUES), background=["normal"], sites=[0, 1] * 24, validate=False)


@pytest.mark.parametrize("labelled", [False, True])
def test_background_among_the_references_is_part_of_the_mix(background_model, labelled):
    (references, labels), (expression, truth) = other_site(1, classes=TISSUES), other_site(2, classes=TISSUES)
    adapted = genejury.adapt(background_model, references, labels if labelled else None)
    assert adapted.lineage.class_mix == pytest.approx(dict.fromkeys(TISSUES, 0.25), abs=0.03)
    assert_useful(adapted, expression[:36], truth[:36])
    assert {result.call for result in adapted.predict(expression[36:])} == {None}


def test_references_that_are_all_background_do_not_show_that_the_site_fits(background_model):
    with pytest.raises(genejury.InputError, match="Only 0 of the reference samples resemble"):
        genejury.adapt(background_model, synthetic_cohort(classes=TISSUES, seed=1)[0][36:])


def test_inverted_references_are_refused_though_their_groups_differ_as_the_classes_do(jury_model):
    with pytest.raises(genejury.InputError, match="values inverted"):
        genejury.adapt(jury_model, 20 - other_site(1)[0][:24])


@pytest.mark.parametrize(("cycles_at_one", "cause"), [(38, "seems to be in Ct values"), (15, "values inverted")])
def test_ct_values_of_a_small_panel_are_refused(cycles_at_one, cause):
    expression, labels = synthetic_cohort(classes="AB", genes=20, effect=1.5)
    model = genejury.train(expression, labels, recipe=QUICK, validate=False)
    cycles = cycles_at_one - np.log2(synthetic_cohort(classes="AB", genes=20, effect=1.5, seed=1)[0])
    with pytest.raises(genejury.InputError, match=cause):
        genejury.adapt(model, cycles + np.random.default_rng(0).normal(0, 1.5, 20))


def test_labelled_references_keep_out_a_large_group_of_an_untaught_class(jury_model):
    references, labels = other_site(1, per_class=20, classes="ABCD")
    known = labels[:60:4]
    adapted = genejury.adapt(jury_model, pd.concat([references.loc[known.index], references[60:]]), known)
    expression, truth = other_site(2, classes="ABCD")
    assert_useful(adapted, expression[:36], truth[:36])
    assert {result.call for result in adapted.predict(expression[36:])} == {None}


def test_the_cohort_that_a_model_is_refitted_on_cannot_validate_it(jury_model):
    expression, labels = synthetic_cohort(seed=7)
    adapted = genejury.adapt(jury_model, other_site(1)[0].iloc[:, ::2], cohort=expression, cohort_labels=labels)
    with pytest.raises(genejury.InputError, match="has learned from these samples"):
        genejury.validate(adapted, expression, labels)


def test_the_training_cohort_is_in_the_unit_that_was_stated_in_training():
    expression, labels = synthetic_cohort()
    scores = (expression - expression.mean()) / expression.std()
    model = genejury.train(scores, labels, unit="zscore", recipe=QUICK, validate=False)
    assert training_cohort(model, scores, labels).unit == "zscore"


def test_normal_tissue_among_the_references_is_not_taken_for_a_class(public_cohort):
    (expression, labels), (kidneys, _) = public_cohort("pancancer_tcga_11types"), public_cohort("kidney_ffpe_pairs")
    with pytest.raises(genejury.InputError, match="It may be normal tissue"):
        genejury.adapt(genejury.train(expression, labels["label"], validate=False), kidneys)


def test_genes_that_do_not_tell_the_classes_apart_are_refused(jury_model):
    with pytest.raises(genejury.InputError, match="Those do not tell its classes apart"):
        genejury.adapt(jury_model, other_site(1)[0].iloc[:, 200:])


def test_a_training_cohort_needs_its_labels(jury_model):
    with pytest.raises(genejury.InputError, match="`cohort_labels`"):
        genejury.adapt(jury_model, *other_site(1), cohort=synthetic_cohort()[0])


def test_simulated_samples_have_the_cohorts_means_and_covariance():
    expression, labels = synthetic_cohort(per_class=100)
    rng = np.random.default_rng(0)
    expression *= 2 ** np.outer(rng.normal(size=300), rng.normal(0, 0.5, 300))
    model = genejury.train(expression, labels, validate=False, recipe=QUICK)
    real = pd.DataFrame(model.normaliser.apply(expression.to_numpy()))
    simulated = pd.DataFrame(draw_levels(model, np.arange(300))[0])
    means = [each.groupby(labels.to_numpy()).transform("mean") for each in (real, simulated)]
    np.testing.assert_allclose(*means, atol=1e-4)
    covariances = [(each - mean).cov().to_numpy() for each, mean in zip((real, simulated), means, strict=True)]
    assert np.linalg.norm(covariances[0] - covariances[1]) < 0.3 * np.linalg.norm(covariances[0])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda values, labels: (values[::6], labels), "at least 10"),
        (lambda values, labels: (values.iloc[[0, 12] * 6].reset_index(drop=True),), "that differ, not 2"),
        (lambda values, labels: (values[:12], labels), "all of one class"),
        (lambda values, labels: (values, labels.replace("C", "Z")), "not 'Z'"),
        (lambda values, labels: (values, list("ABC") * 12), "better than chance"),
        (lambda values, labels: (values, labels[::6].replace({"A": "B", "B": "C", "C": "A"})), "better than chance"),
        (lambda values, labels: (values, labels.add_prefix("other ")), "Samples with no label"),
        (lambda values, labels: (values, labels.rename({"S1-000": "s1.000"})), "Near matches"),
        (lambda values, labels: (values.mul([0] + [1] * 35, axis=0), labels), "'S1-000' fails quality control"),
    ],
)
def test_unfit_references_are_refused(jury_model, spoil, cause):
    with pytest.raises(genejury.InputError, match=cause):
        genejury.adapt(jury_model, *spoil(*other_site(1)))


@pytest.mark.parametrize(
    ("source", "site", "labelled"),
    [
        ("singh", "welsh", True),
        ("breast_scanb", "breast_tcga_readcounts", False),
        ("breast_scanb", "breast_nki_agilent", False),
    ],
)
def test_public_cohorts_adapt(public_cohort, source, site, labelled):
    """Each half of the site's samples is judged by a model that was adapted on the other half."""
    (expression, labels), (profiles, truth) = public_cohort(source), public_cohort(site)
    model = genejury.train(expression, labels["label"], validate=False)
    results = []
    for half in (0, 1):
        adapted = genejury.adapt(model, profiles[half::2], truth["label"] if labelled else None)
        results += adapted.predict(profiles[1 - half :: 2])
    right = [result.call == truth["label"][result.sample] for result in results if result.call]
    assert len(right) >= 0.7 * len(results)
    assert np.mean(right) >= 0.9
