import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort


def other_site(seed, per_class=12):
    """The same population on a platform that logs its values, with a bias and a gain of its own for each gene."""
    expression, labels = synthetic_cohort(seed=seed, per_class=per_class)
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


def test_a_site_that_lacks_many_genes_needs_the_training_cohort(jury_model):
    (reference, labels), (expression, truth) = other_site(1), other_site(2)
    with pytest.raises(genejury.InputError, match=r"100 of the model's 300 genes\. Give the training cohort"):
        genejury.adapt(jury_model, reference.iloc[:, ::3], labels)
    cohort = assemble_cohort(*synthetic_cohort(per_class=20))
    adapted = genejury.adapt(jury_model, reference.iloc[:, ::3], labels, cohort=cohort)
    assert adapted.genes == tuple(reference.columns[::3])
    assert_useful(adapted, expression.iloc[:, ::3], truth)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda values, labels: (values[::6], labels), "at least 10"),
        (lambda values, labels: (values[:12], labels), "all of one class"),
        (lambda values, labels: (values, labels.replace("C", "Z")), "not 'Z'"),
        (lambda values, labels: (values, list("ABC") * 12), "better than chance"),
        (lambda values, labels: (values.mul([0] + [1] * 35, axis=0), labels), "'S1-000' fails quality control"),
    ],
)
def test_unfit_references_are_refused(jury_model, spoil, cause):
    with pytest.raises(genejury.InputError, match=cause):
        genejury.adapt(jury_model, *spoil(*other_site(1)))


@pytest.mark.parametrize(
    ("source", "site"),
    [("singh", "welsh"), ("breast_scanb", "breast_tcga_readcounts"), ("breast_scanb", "breast_nki_agilent")],
)
def test_public_cohorts_adapt(public_cohort, source, site):
    """Each half of the site's samples is judged by a model that was adapted on the other half."""
    (expression, labels), (profiles, truth) = public_cohort(source), public_cohort(site)
    model = genejury.train(expression, labels["label"], validate=False)
    cohort = assemble_cohort(expression, labels["label"])
    results = []
    for half in (0, 1):
        adapted = genejury.adapt(model, profiles[half::2], truth["label"], cohort=cohort)
        results += adapted.predict(profiles[1 - half :: 2])
    right = [result.call == truth["label"][result.sample] for result in results if result.call]
    assert len(right) >= 0.7 * len(results)
    assert np.mean(right) >= 0.9
