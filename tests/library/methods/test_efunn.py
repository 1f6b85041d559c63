import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genejury import InputError
from genejury.methods.base import NO_CALL
from genejury.methods.efunn import EFuNNSettings, distances, evolve, fit_efunn, fuzzify, update_efunn
from genejury.methods.rules import extract_rules
from tests.library.methods.clusters import clusters, seeded

GENES = [f"G{number}" for number in range(120)]
CLASSES = ["A", "B", "C"]


def fitted(data=None, seed=0, **settings):
    return fit_efunn(*(data or clusters()), EFuNNSettings(**settings), rng=seeded(seed))


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4))
def test_memberships_sum_to_one_and_distance_is_the_normalised_fuzzy_difference(scaled):
    first, second = fuzzify(np.reshape(scaled, (2, 2)))
    np.testing.assert_allclose(first.sum(axis=0), 1)
    expected = np.abs(first - second).sum() / (first + second).sum()
    assert distances(first[None], second[None]).item() == pytest.approx(expected)


def test_a_rule_is_the_mean_of_its_samples_however_many_passes():
    values, labels = clusters(genes=15, effect=8)
    network = fitted((values, labels), passes=3, tuning=False)
    expected = [network.memberships(values[labels == code]).mean(axis=0) for code in range(3)]
    np.testing.assert_allclose(network.nodes.centres, expected, atol=1e-5)
    np.testing.assert_allclose(network.nodes.support, 15)


@pytest.mark.parametrize(
    ("second", "labels", "settings", "rules"),
    [
        (-0.8, [0, 0], {}, 1),
        (-0.8, [0, 1], {}, 2),
        (-0.4, [0, 0], {}, 2),
        (-0.8, [0, 0], {"error_threshold": 0.1}, 2),
    ],
    ids=["held", "wrong class", "outside the field", "output error"],
)
def test_when_a_sample_makes_a_new_rule(second, labels, settings, rules):
    memberships = fuzzify(np.array([[-1], [second]]))
    nodes = evolve(memberships, np.array(labels), EFuNNSettings(aggregate_every=0, **settings), seeded())
    assert len(nodes.classes) == rules


def test_aggregation_and_a_wider_field_leave_fewer_rules():
    data = clusters(effect=1)

    def rules(**settings):
        return len(fitted(data, tuning=False, **settings).nodes.classes)

    assert rules() < rules(aggregate_every=0)
    assert rules() < rules(max_field=0.3)


def test_a_sample_outside_every_field_is_unclassified():
    network = fitted(clusters(genes=15, effect=6))
    values, labels = clusters(genes=15, effect=6, seed=1)
    assert (network.decide(network.activations(values)) == labels).mean() > 0.95
    assert network.decide(network.activations(np.full((1, 15), 9.0))) == NO_CALL


def test_tuning_shrinks_fields_until_they_hold_no_other_class():
    values, labels = clusters(genes=30, effect=6)

    def intruders(network):
        inside = 1 - network.activations(values) <= network.nodes.radii
        return (inside & (network.nodes.classes != labels[:, None])).sum()

    assert intruders(fitted((values, labels), max_field=0.8, tuning=False)) > 0
    assert intruders(fitted((values, labels), max_field=0.8)) == 0


def test_shaving_keeps_a_few_markers_and_the_accuracy():
    network = fitted(clusters(effect=6), shaving=True)
    values, labels = clusters(effect=6, seed=1)
    assert set(network.genes) < set(range(15))
    assert (network.predict(values).scores.argmax(axis=1) == labels).mean() > 0.85


def test_model_generation_finds_smaller_networks_and_still_learns_every_sample():
    data = clusters(genes=15, effect=2.5)
    options = {"aggregate_every": 0, "max_field": 0.4, "tuning": False}
    single, generated = ([fitted(data, seed, orders=orders, **options) for seed in range(6)] for orders in (1, 10))
    assert sum(len(network.nodes.classes) for network in generated) < sum(len(net.nodes.classes) for net in single)
    assert generated[0].nodes.support.sum() == 45


def test_learning_in_two_parts_gives_the_rules_of_learning_at_once():
    (first, first_labels), (later, later_labels) = (clusters(genes=15, effect=8, seed=seed) for seed in (0, 1))
    network = update_efunn(fitted((first, first_labels)), later, later_labels, EFuNNSettings(), rng=seeded())
    everything = network.memberships(np.vstack([first, later])).reshape(2, 3, 15, 3, -1)
    np.testing.assert_allclose(network.nodes.centres, everything.mean(axis=(0, 2)), atol=1e-5)


def classify_by_rules(rules, sample):
    """What a reader of the exported JSON would do, with nothing from the library."""

    def distance(rule):
        gaps = [
            abs(degree - np.interp(sample[condition["gene"]], condition["peaks"], np.eye(3)[level]))
            for condition in rule["conditions"]
            for level, degree in enumerate(condition["degrees"])
        ]
        return sum(gaps) / (2 * rule["genes"])

    nearest = min(rules, key=distance)
    return nearest["label"] if distance(nearest) <= nearest["radius"] else None


def test_the_full_exported_rules_classify_exactly_as_the_network_does():
    network = fitted(clusters(effect=1.5), genes=12, genes_per_class=0, max_field=0.35)
    rules = extract_rules(network, GENES, CLASSES, min_degree=0, max_conditions=None)
    exported = [json.loads(rule.model_dump_json()) for rule in rules]
    values, _ = clusters(effect=1.5, seed=1)
    expected = [[*CLASSES, None][code] for code in network.decide(network.activations(values))]
    assert len(rules) > 3
    assert set(expected) == {*CLASSES, None}
    assert [classify_by_rules(exported, dict(zip(GENES, sample, strict=True))) for sample in values] == expected


def test_a_rule_leads_with_its_class_markers_and_obeys_the_thresholds():
    network = fitted(clusters(effect=8))
    rule = extract_rules(network, GENES, CLASSES, max_conditions=2)[1]
    first, second = rule.conditions
    assert {first.gene, second.gene} <= set(GENES[5:10])
    assert rule.text == (
        f"IF {first.gene} is high ({first.degree:.2f}) AND {second.gene} is high ({second.degree:.2f}) AND ... THEN B"
    )
    strict = extract_rules(network, GENES, CLASSES, min_degree=0.7, max_conditions=None)[1]
    assert len(strict.conditions) == (network.nodes.centres[1].max(axis=0) >= 0.7).sum()


@pytest.mark.parametrize("thresholds", [{"min_degree": 1.5}, {"min_degree": float("nan")}, {"max_conditions": 0}])
def test_impossible_thresholds_are_refused(thresholds):
    with pytest.raises(InputError):
        extract_rules(fitted(), GENES, CLASSES, **thresholds)
