"""Each method's own opinion, in the words of a result."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from genejury.ensemble.bench import Testimony
from genejury.ensemble.jury import Jury
from genejury.methods.committee import count_votes, decide
from genejury.methods.efunn import LEVELS, UNCLASSIFIED, extract_rules
from genejury.methods.efunn.rules import shown_genes
from genejury.results import CommitteeVerdict, Condition, EFuNNVerdict, FiredRule, MELMVerdict

Verdicts = tuple[CommitteeVerdict | None, EFuNNVerdict | None, MELMVerdict | None]


class Clerk:
    """Writes the verdicts of one jury. What is the same for every sample is worded once."""

    def __init__(self, jury: Jury, genes: Sequence[str], classes: Sequence[str]) -> None:
        """`genes` names the columns that the methods are given."""
        self._bench, self._weights, self._classes = jury.bench, jury.pooling.weights, classes
        self._pooling = jury.pooling
        self._calls = [*classes, None]  # the methods' code for no class is -1
        efunn, melm = jury.bench.efunn, jury.bench.melm
        self._rules = extract_rules(efunn, genes, classes) if efunn else []
        self._cells = [
            (np.array([LEVELS.index(condition.level) for condition in rule.conditions], np.intp), places)
            for rule, places in zip(self._rules, shown_genes(efunn.nodes) if efunn else [], strict=True)
        ]
        self._panel = [genes[column] for column in melm.panel] if melm else []

    def verdicts(self, testimony: Testimony) -> Iterator[Verdicts]:
        """One triple for each sample."""
        return zip(self._committee(testimony), self._efunn(testimony), self._melm(testimony), strict=False)

    def _committee(self, testimony: Testimony) -> Iterator[CommitteeVerdict | None]:
        if self._bench.committee is None or testimony.members is None:
            yield from repeat(None)
            return
        votes = self._bench.committee.votes(testimony.members)
        counts = count_votes(votes, len(self._classes))
        for members, tally, call in zip(votes.T.tolist(), counts.tolist(), decide(counts).tolist(), strict=True):
            yield CommitteeVerdict(
                call=self._calls[call],
                weight=self._weights["committee"],
                votes=dict(zip(self._classes, tally, strict=True)),
                abstained=len(members) - sum(tally),
                members=[self._calls[vote] for vote in members],
            )

    def _efunn(self, testimony: Testimony) -> Iterator[EFuNNVerdict | None]:
        if self._bench.efunn is None or testimony.activations is None or testimony.memberships is None:
            yield from repeat(None)
            return
        winners = testimony.activations.argmax(axis=1).tolist()
        held = (self._bench.efunn.fired(testimony.activations) != UNCLASSIFIED).tolist()
        for row, (winner, within_field) in enumerate(zip(winners, held, strict=True)):
            rule, degrees = self._rules[winner], testimony.memberships[row][self._cells[winner]].tolist()
            fired = FiredRule(
                rule=rule.number,
                activation=testimony.activations.item(row, winner),
                within_field=within_field,
                text=rule.text,
                conditions=[
                    Condition(gene=shown.gene, level=shown.level, rule_degree=shown.degree, sample_degree=degree)
                    for shown, degree in zip(rule.conditions, degrees, strict=True)
                ],
            )
            call = rule.label if within_field else None
            yield EFuNNVerdict(call=call, weight=self._weights["efunn"], fired_rules=[fired])

    def _melm(self, testimony: Testimony) -> Iterator[MELMVerdict | None]:
        if testimony.panels is None:
            yield from repeat(None)
            return
        forms = {juror: scores for juror, scores in testimony.scores.items() if juror.startswith("melm")}
        weight = sum(self._weights[juror] for juror in forms)
        calls = self._pooling.pooled(forms).argmax(axis=1)
        for call, panel_call in zip(calls.tolist(), testimony.panels[0].argmax(axis=1).tolist(), strict=True):
            yield MELMVerdict(
                call=self._classes[call], weight=weight, panel=self._panel, panel_call=self._classes[panel_call]
            )
