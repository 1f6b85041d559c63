"""From probabilities and novelty to each sample's outcome, with the reasons for a refusal.

A check looks at a whole block of samples, and yields the row and the reason for each one that it refuses. To add a
reason, write a check and list it in `_CHECKS`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Bools, Ints
from genejury.data.labels import LabelSet
from genejury.ensemble.classifier import Classifier, Scores
from genejury.ensemble.novelty import UNFAMILIAR
from genejury.ensemble.platforms import SHIFTED, PlatformFinding
from genejury.methods.base import NO_CALL
from genejury.results import Outcome, Reason

Refusals = Iterator[tuple[int, Reason]]


@dataclass(frozen=True, kw_only=True)
class Block:
    """What the checks know about a block of samples."""

    classifier: Classifier
    label_set: LabelSet
    genes: Sequence[str]
    """The name of each column of the levels."""
    sureness: float
    scores: Scores
    method_calls: dict[str, Ints]
    """The class that each method names by its own rule, or NO_CALL."""
    other_platform: dict[int, PlatformFinding]
    """By row, the samples in which most genes are shifted."""

    @cached_property
    def on_markers(self) -> Bools:
        """The samples from another platform whose markers are clear enough to stand in for the novelty limits."""
        rows = np.zeros(len(self.scores.levels), bool)
        rows[[row for row, finding in self.other_platform.items() if finding.markers_suffice]] = True
        return rows


class Decision(NamedTuple):
    outcome: Outcome
    call: str | None
    reasons: list[Reason]


def decide(block: Block) -> list[Decision]:
    """A sample gets the first outcome in `_CHECKS` for which it has reasons, and is called if it has none."""
    refused: dict[int, Decision] = {}
    for outcome, checks in _CHECKS.items():
        for check in checks:
            for row, reason in check(block):
                decision = refused.setdefault(row, Decision(outcome, None, []))
                if decision.outcome == outcome:
                    decision.reasons.append(reason)
    classes = block.label_set.classes
    return [
        refused.get(row) or Decision("called", classes[likeliest], [])
        for row, likeliest in enumerate(block.scores.likeliest.tolist())
    ]


def _unlike_cohort(block: Block) -> Refusals:
    novelty = block.scores.novelty
    message = "The profile is unlike the training cohort. It may be another tissue, or come from another platform."
    for row in _rows(~(novelty <= UNFAMILIAR) & ~block.on_markers):
        yield (
            row,
            Reason(
                code="unlike_cohort",
                message=SHIFTED if row in block.other_platform else message,
                value=novelty[row],
                threshold=UNFAMILIAR,
            ),
        )


def _outside_fields(block: Block) -> Refusals:
    """The published EFuNN's own refusal, which holds where it is the only method."""
    if block.method_calls.keys() == {"efunn"}:
        for row in _rows(block.method_calls["efunn"] == NO_CALL):
            yield row, Reason(code="outside_fields", message="The profile lies outside the field of the nearest rule.")


def _no_signal(block: Block) -> Refusals:
    signal, needed = block.classifier.signal, block.classifier.signal_needed
    if signal < needed:
        message = "In training, this model did not tell its classes apart better than chance."
        for row in range(len(block.scores.levels)):
            yield row, Reason(code="no_signal", message=message, value=signal, threshold=needed)


def _not_sure(block: Block) -> Refusals:
    highest = block.scores.probabilities.max(axis=1)
    message = "No class is probable enough to be called."
    for row in _rows(highest < block.sureness):
        yield row, Reason(code="not_sure", message=message, value=highest[row], threshold=block.sureness)


def _atypical(block: Block) -> Refusals:
    novelty, limit = block.scores.novelty, block.classifier.novelty.atypical
    message = "The profile is unusual for its nearest class. It may be a subtype that the model was not taught."
    for row in _rows((novelty > limit) & ~block.on_markers):
        yield row, Reason(code="atypical", message=message, value=novelty[row], threshold=limit)


def _no_majority(block: Block) -> Refusals:
    """Some method must name the class by its own rule, so a tie in a committee that stands alone decides nothing."""
    for row in _rows((np.array([*block.method_calls.values()]) != block.scores.likeliest).all(axis=0)):
        yield row, Reason(code="no_majority", message="No method chose the most probable class by its own rule.")


def _hangs_on_missing_genes(block: Block) -> Refusals:
    message = "The genes that are missing could have made another class the most probable."
    for row in _rows(block.classifier.hangs_on_missing_genes(block.scores)):
        yield row, Reason(code="hangs_on_missing_genes", message=message)


def _rows(refused: Bools) -> list[int]:
    rows: list[int] = refused.nonzero()[0].tolist()
    return rows


_CHECKS: dict[Outcome, list[Callable[[Block], Refusals]]] = {
    "unfamiliar": [_unlike_cohort, _outside_fields],
    "indeterminate": [_no_signal, _not_sure, _atypical, _no_majority, _hangs_on_missing_genes],
}
