import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.ensemble.differential import DifferentialLimits
from tests.synthetic import related_cohort

TREE = {"A": "AB", "B": "AB", "AB": "ABC", "C": "ABC"}


@pytest.fixture(scope="module")
def model():
    return genejury.train(*related_cohort(), families=TREE)


def answers(model, expression):
    return {(result.call, result.family) for result in model.predict(expression)}


def test_a_call_comes_with_its_narrowest_family(model):
    expression = related_cohort(seed=1)[0]
    called = {answer for answer in answers(model, expression) if answer[0]}
    assert called == {("A", "AB"), ("B", "AB"), ("C", "ABC"), ("D", None)}


def test_a_sample_between_two_classes_gets_the_narrowest_family_that_holds_both(model):
    expression, labels = related_cohort(seed=1)
    first, second = (expression[labels == name].to_numpy() for name in "AB")
    results = model.predict(pd.DataFrame(np.sqrt(first * second), columns=expression.columns))
    assert {(result.call, result.family) for result in results} == {(None, "AB")}
    assert all({"A", "B"} <= set(each.differential) for each in results if each.outcome == "indeterminate")


def test_a_mixture_of_two_families_gets_neither(model):
    expression, labels = related_cohort(seed=1)
    blend = 0.6 * expression[labels == "A"] + 0.4 * expression[labels == "D"].to_numpy()
    assert answers(model, blend) == {(None, None)}


def test_an_untaught_subtype_gets_its_family_and_is_told_so(model):
    results = model.predict(related_cohort(classes={"new": ("AB", "ABC")}, seed=1)[0])
    assert {(result.call, result.family) for result in results} == {(None, "AB")}
    assert all("family AB" in result.reasons[0].message for result in results if result.outcome == "unfamiliar")


def test_an_unknown_class_of_no_family_and_another_tissue_get_none(model):
    assert answers(model, related_cohort(classes={"new": ()}, seed=1)[0]) == {(None, None)}
    foreign = model.predict(related_cohort(tissue=1)[0])
    assert {(each.outcome, each.family, *each.differential) for each in foreign} == {("unfamiliar", None)}


def test_a_model_without_signal_names_no_family():
    expression, labels = related_cohort(effect=0)
    model = genejury.train(expression, labels, families=TREE, sureness=0.4, validate=False)
    assert answers(model, related_cohort(effect=0, seed=1)[0]) == {(None, None)}


def test_validation_reports_each_level_and_survives_the_bundle(model):
    families = genejury.load(model.to_bytes()).validation.families
    assert [level.accuracy.value for level in families.levels] == [1, 1]
    assert families.answered.count >= model.validation.outcomes["called"].count > 0
    assert {name: (each.level, each.classes) for name, each in families.per_family.items()} == {
        "AB": (2, ["A", "B"]),
        "ABC": (1, ["A", "B", "C"]),
    }


def test_without_families_the_confused_classes_are_suggested():
    expression, labels = related_cohort()
    labels[labels.index[labels == "A"][::2]] = "A2"
    assert genejury.run_training(expression, labels).findings.suggested_families == [["A", "A2"]]


def test_the_differential_has_its_coverage_among_new_samples_without_a_call():
    def draw(seed):
        """The labels are noisier than the probabilities admit, so a fixed limit would not do."""
        rng = np.random.default_rng(seed)
        probabilities = rng.dirichlet([0.3] * 6, 4000)
        labels = (np.log(probabilities + 1e-12) / 2 + rng.gumbel(size=probabilities.shape)).argmax(axis=1)
        return probabilities, labels, probabilities.max(axis=1) >= 0.75

    limits, (probabilities, labels, called) = DifferentialLimits.fit(*draw(0), coverage=0.95), draw(1)
    held = limits.apply(probabilities, called)[np.arange(len(labels)), labels]
    assert (held[~called].mean(), held[called].mean()) == pytest.approx((0.95, 0.95), abs=0.02)


def test_an_unfamiliar_lymphoma_is_not_put_in_the_family_of_the_lymphoid_leukaemias(public_cohort):
    expression, sheet = public_cohort("golub")
    model = genejury.train(expression, sheet["label"], families={"B-ALL": "ALL", "T-ALL": "ALL"}, validate=False)
    results = model.predict(public_cohort("shipp")[0])
    assert {result.family for result in results if result.outcome == "unfamiliar"} == {None}


def test_families_and_gene_names_outlast_an_adaptation_and_an_update():
    options = {"families": TREE, "gene_names": {"G0000": "Alpha"}, "validate": False}
    expression, labels = related_cohort(seed=1)
    adapted = genejury.adapt(genejury.train(*related_cohort(), **options), expression, labels)
    newcomers = related_cohort(classes={"0": ("A", "D")}, seed=2)
    updated = genejury.update(genejury.train(*related_cohort(), recipe="efunn", **options), *newcomers)
    for model in adapted, updated:
        assert ("A", "AB") in answers(model, expression[:15])
        assert model.gene_names == {"G0000": "Alpha"}


def test_a_family_of_all_the_classes_comes_only_with_a_call():
    model = genejury.train(*related_cohort(), families=dict.fromkeys("ABCD", "all"), sureness=0.99, validate=False)
    assert {(call is None, family) for call, family in answers(model, related_cohort(seed=1)[0])} <= {
        (False, "all"),
        (True, None),
    }
