import pytest

import genejury
from tests.synthetic import synthetic_cohort


def without_a(seed):
    """Class A sorts first, so learning it later shifts the others' codes."""
    expression, labels = synthetic_cohort(seed=seed)
    return expression[labels != "A"], labels[labels != "A"]


@pytest.fixture(scope="module")
def model():
    return genejury.train(*without_a(0), recipe="efunn", validate=False)


def test_a_new_class_is_learned_without_the_old_data_and_the_old_classes_are_kept(model):
    expression, labels = synthetic_cohort(seed=1)
    updated = genejury.load(genejury.update(model, expression[labels == "A"], labels).to_bytes())
    expression, labels = synthetic_cohort(seed=2)
    assert [result.most_probable for result in updated.predict(expression)] == list(labels)
    assert (updated.lineage.step, updated.lineage.parent) == ("updated", model.digest)
    assert model.classes == ("B", "C")


def test_more_samples_of_known_classes_add_to_the_rules_support(model):
    updated = genejury.update(model, *without_a(1))
    assert sum(rule.support for rule in updated.rules()) == pytest.approx(48, abs=0.1)


@pytest.mark.parametrize(("label", "cause"), [("A", "at least 4 samples"), ("b", "looks like the model's class 'B'")])
def test_a_doubtful_new_class_is_refused(model, label, cause):
    with pytest.raises(genejury.InputError, match=cause):
        genejury.update(model, synthetic_cohort(seed=1)[0][:2], [label] * 2)


def test_a_jury_must_be_trained_again(jury_model, new_samples):
    with pytest.raises(genejury.InputError, match="Train again"):
        genejury.update(jury_model, *new_samples)


def test_copies_of_one_sample_make_no_class(model):
    copies = synthetic_cohort(seed=1)[0].iloc[[0] * 4].set_axis(list("abcd"))
    with pytest.raises(genejury.InputError, match="'A' has 1"):
        genejury.update(model, copies, ["A"] * 4)
