"""Training with `sites`."""

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.data.folds import can_leave_with_site, site_folds
from genejury.recipes import Recipe
from tests.synthetic import synthetic_cohort

QUICK = Recipe.from_toml("[efunn]")


def three_sites(bias):
    """Each site adds its row of `bias` to the logs of the genes."""
    parts = [synthetic_cohort(per_class=6, seed=site) for site in range(3)]
    expression = pd.concat(np.log2(values) + shift for (values, _), shift in zip(parts, bias, strict=True))
    return expression, pd.concat(labels for _, labels in parts), np.repeat(["east", "north", "west"], 18)


@pytest.mark.parametrize("seed", range(20))
def test_site_folds_keep_sites_and_patients_whole_and_train_on_every_class(seed):
    rng = np.random.default_rng(seed)
    sites, labels = rng.integers(rng.integers(2, 8), size=40), rng.integers(3, size=40)
    labels[sites == 0] = rng.choice([0, 3], (sites == 0).sum())  # one site alone has the last class
    labels, sites, patients = labels.repeat(2), sites.repeat(2), np.arange(40).repeat(2)
    spare = can_leave_with_site(labels, sites)
    assert not spare[labels == 3].any()
    for training, held_out in site_folds(labels, patients, sites, 5, rng):
        assert set(labels[training]) == set(labels)
        assert set(patients[training]).isdisjoint(patients[held_out])
        if np.array_equal(spare, labels != 3) and len(set(sites)) <= 5:
            assert set(sites[training[spare[training]]]).isdisjoint(sites[held_out[spare[held_out]]])


def test_genes_on_which_the_sites_disagree_rank_lower():
    bias = np.zeros((3, 300))
    bias[:, :5] = [[-0.5], [0], [0.5]]
    expression, labels, sites = three_sites(bias)
    models = [genejury.train(expression, labels, sites=each, recipe=QUICK, validate=False) for each in (None, sites)]
    plain, travelling = (sum(model.method_genes.index(gene) for gene in expression.columns[:5]) for model in models)
    assert travelling > plain


def test_leaving_a_site_out_shows_what_the_usual_validation_hides():
    bias = np.zeros((3, 300))
    bias[2] = np.random.default_rng(0).normal(0, 2, 300)
    expression, labels, sites = three_sites(bias)
    model = genejury.load(genejury.train(expression, labels, sites=sites, recipe=QUICK).to_bytes())
    by_site = model.validation.by_site
    assert (by_site.folds, by_site.overall.called.total, list(by_site.sites)) == (3, 54, ["east", "north", "west"])
    assert model.validation.outcomes["called"].value > 0.7
    assert by_site.sites["west"].called.count == 0 < by_site.sites["east"].called.count


def test_sites_that_differ_much_do_not_open_the_model_to_another_tissue():
    expression, labels, sites = three_sites(np.random.default_rng(0).normal(0, 2, (3, 300)))
    model = genejury.train(expression, labels, sites=sites, validate=False)
    assert {result.outcome for result in model.predict(np.log2(synthetic_cohort(tissue=1)[0]))} == {"unfamiliar"}


def test_sites_with_classes_of_their_own_cannot_be_left_out():
    expression, labels = synthetic_cohort()
    assert genejury.train(expression, labels, sites=labels, recipe=QUICK).validation.by_site is None
