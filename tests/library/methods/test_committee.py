import numpy as np
import pytest

from genejury.methods.base import NO_CALL
from genejury.methods.committee import (
    CommitteeSettings,
    Recruiting,
    count_votes,
    decide,
    fit_committee,
    gene_groups,
    recruit,
)
from tests.library.methods.clusters import clusters, seeded

CODES = {"B": 0, "T": 1, "M": 2, "-": NO_CALL}


def decision(votes):
    return decide(count_votes(np.array([[CODES[vote]] for vote in votes.split()]), 3))[0]


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ("B B B B B B B B B B B", "B"),
        ("B - B B B B B - B B B", "B"),
        ("B M M M M M M T T T T", "M"),
        ("- M M M T T T T T T T", "T"),
        ("M M M M M M M - B B B", "M"),
        ("M - M B M M M M B B B", "M"),
    ],
)
def test_the_publications_worked_votes(votes, expected):
    assert decision(votes) == CODES[expected]


@pytest.mark.parametrize("votes", ["B B M M T", "- - -"])
def test_a_tie_or_silence_decides_nothing(votes):
    assert decision(votes) == NO_CALL


def test_a_member_votes_only_when_exactly_one_output_is_above_the_threshold():
    committee = fit_committee(*clusters(), CommitteeSettings(), rng=seeded())
    outputs = np.array([[[0.1, 0.71, 0.69], [0.7, 0.1, 0.1], [0.9, 0.8, 0.1]]])
    assert committee.votes(outputs).tolist() == [[1, NO_CALL, NO_CALL]]


def test_pooled_by_votes_the_majority_beats_the_mean_output():
    committee = fit_committee(*clusters(sizes=(9, 9)), CommitteeSettings(pooling="votes"), rng=seeded())
    outputs = np.array([[[0.71, 0.69]], [[0.71, 0.69]], [[0.0, 1.0]]])
    assert committee.pool(outputs).argmax() == 0 != outputs.mean(axis=0).argmax()


def test_the_top_250_genes_form_ten_groups_of_25():
    groups = gene_groups(7129, 3, CommitteeSettings(grouping="consecutive"))
    assert groups.tolist() == np.arange(250).reshape(10, 25).tolist()


@pytest.mark.parametrize("classes", [2, 5, 10, 30])
def test_dealing_gives_every_group_the_genes_of_every_class(classes):
    groups = gene_groups(7129, classes, CommitteeSettings())
    assert len(np.unique(groups)) == groups.size
    assert all(len(set(group % classes)) == classes for group in groups)


def test_architectures_vary_within_their_bounds_and_stay_so_in_training():
    settings = CommitteeSettings(networks=30, layers=(2, 3), units=(12, 26))
    committee = fit_committee(*clusters(), settings, rng=seeded())
    assert [len(stack.layers) - 1 for stack in committee.stacks] == [2, 3]
    widths = np.concatenate(
        [layer.any(axis=2).sum(axis=1) for stack in committee.stacks for layer in stack.layers[:-1]]
    )
    assert (widths.min(), widths.max()) == (12, 26)


def test_recruiting_keeps_the_most_accurate_members_unchanged():
    settings = CommitteeSettings(networks=24, layers=(1, 2), group_size=12, grouping="consecutive")
    candidates = fit_committee(*clusters(), settings, rng=seeded())
    values, labels = clusters(seed=1)
    outputs = candidates.outputs(values)
    qualified = (candidates.votes(outputs) == labels).mean(axis=1) >= 0.875
    committee = recruit(candidates, values, labels, Recruiting())
    assert 0 < qualified.sum() < 11
    np.testing.assert_allclose(committee.outputs(values), outputs[qualified])
    assert len(committee.genes) < len(candidates.genes)


def test_among_equally_accurate_networks_the_groups_share_the_seats_by_rank():
    values, labels = clusters(markers=40, effect=6)
    candidates = fit_committee(values, labels, CommitteeSettings(networks=40, groups=4), rng=seeded())
    (stack,) = recruit(candidates, values, labels, Recruiting(members=8)).stacks
    assert np.unique(stack.inputs, axis=0, return_counts=True)[1].tolist() == [4, 2, 1, 1]


def test_the_best_are_recruited_when_none_reaches_the_bar():
    settings = CommitteeSettings(recruiting=Recruiting(members=4, min_accuracy=1))
    values, labels = clusters(sizes=(40, 40, 40), effect=0)
    assert len(fit_committee(values, labels, settings, rng=seeded()).outputs(values)) == 4
