"""The `committee`, `efunn` and `melm` blocks of a result: what each of the three methods says on its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genejury.data.arrays import Ints
from genejury.ensemble.classifier import Classifier, Scores
from genejury.methods.base import NO_CALL
from genejury.methods.committee import Committee, count_votes
from genejury.methods.efunn import LEVELS, EFuNN
from genejury.methods.melm import MELM
from genejury.methods.ridge import Ridge
from genejury.methods.rules import extract_rules, shown_genes
from genejury.results import Condition

Fields = dict[str, Any]
"""Those of one verdict. `Result` validates them all in one call, which is much quicker than one for each."""


class Verdicts:
    """Writes one classifier's verdicts. What is the same for every sample, such as a rule's text, is made once."""

    def __init__(
        self, classifier: Classifier, genes: Sequence[str], classes: Sequence[str], names: Mapping[str, str]
    ) -> None:
        """`genes` has the ID of each column that the members are given, and `names` their display names."""
        self._ensemble, self._pooling, self._classes = classifier.ensemble, classifier.pooling, classes
        self._names: dict[int, str | None] = {NO_CALL: None, **dict(enumerate(classes))}
        self._ridges = list(self._ensemble.of_kind(Ridge))
        if efunn := self._ensemble.find(EFuNN):
            self._rules = extract_rules(efunn, genes, classes, names=names)
            self._shown = [
                (np.array([LEVELS.index(condition.level) for condition in rule.conditions], np.intp), places)
                for rule, places in zip(self._rules, shown_genes(efunn.nodes), strict=True)
            ]
        if melm := self._ensemble.find(MELM):
            self._panel = [genes[column] for column in melm.panel]

    def calls(self, scores: Scores) -> dict[str, Ints]:
        """The class that each method names by its own rule. The ridges, MELM's wide form, count as MELM."""
        calls = {name: member.calls for name, member in scores.members.items() if name not in self._ridges}
        if self._ridges:
            forms = {name: scores.members[name].scores for name in ("melm", *self._ridges)}
            calls["melm"] = self._pooling.pooled(forms).argmax(axis=1)
        return calls

    def blocks(self, scores: Scores, calls: dict[str, Ints]) -> dict[str, list[Fields]]:
        """By the name of the result's field, one verdict for each sample."""
        blocks: dict[str, list[Fields]] = {}
        if committee := self._ensemble.find(Committee):
            blocks["committee"] = self._committee(committee, scores, calls["committee"])
        if efunn := self._ensemble.find(EFuNN):
            blocks["efunn"] = self._efunn(efunn, scores, calls["efunn"])
        if "melm" in calls:
            blocks["melm"] = self._melm(scores, calls["melm"])
        return blocks

    def _committee(self, committee: Committee, scores: Scores, calls: Ints) -> list[Fields]:
        votes = committee.votes(scores.members["committee"].outputs)
        counts = count_votes(votes, len(self._classes))
        return [
            {
                "call": self._names[call],
                "weight": self._pooling.weights["committee"],
                "votes": dict(zip(self._classes, tally, strict=True)),
                "abstained": len(members) - sum(tally),
                "members": [self._names[vote] for vote in members],
            }
            for members, tally, call in zip(votes.T.tolist(), counts.tolist(), calls.tolist(), strict=True)
        ]

    def _efunn(self, efunn: EFuNN, scores: Scores, calls: Ints) -> list[Fields]:
        activations = scores.members["efunn"].outputs
        memberships = efunn.memberships(scores.levels.take(self._ensemble.selected, axis=1))
        verdicts = []
        for row, (winner, call) in enumerate(zip(activations.argmax(axis=1).tolist(), calls.tolist(), strict=True)):
            rule, degrees = self._rules[winner], memberships[row][self._shown[winner]].tolist()
            conditions = [
                Condition(shown.gene, shown.level, shown.degree, degree, shown.name)
                for shown, degree in zip(rule.conditions, degrees, strict=True)
            ]
            fired = {
                "rule": rule.number,
                "activation": activations.item(row, winner),
                "within_field": call != NO_CALL,
                "text": rule.text,
                "conditions": conditions,
            }
            verdicts.append(
                {"call": self._names[call], "weight": self._pooling.weights["efunn"], "fired_rules": [fired]}
            )
        return verdicts

    def _melm(self, scores: Scores, calls: Ints) -> list[Fields]:
        weight = sum(self._pooling.weights[name] for name in ("melm", *self._ridges))
        panel_calls = scores.members["melm"].outputs[0].argmax(axis=1)
        return [
            {"call": self._names[call], "weight": weight, "panel": self._panel, "panel_call": self._names[panel_call]}
            for call, panel_call in zip(calls.tolist(), panel_calls.tolist(), strict=True)
        ]
