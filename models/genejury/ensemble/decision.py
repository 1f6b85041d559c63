"""From probabilities and novelty to each sample's outcome, with the reasons for a refusal.

A check looks at a whole block of samples, and yields the row and the reason for each one that it refuses. To add a
reason, write a check and list it in `_CHECKS`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Bools, Ints
from genejury.data.labels import LabelSet
from genejury.ensemble.classifier import Classifier, Scores
from genejury.ensemble.differential import FamilyFinder
from genejury.ensemble.evidence import GeneLabels, describe_unusual, unusual_genes
from genejury.ensemble.mixtures import LEAD_NEEDED
from genejury.ensemble.novelty import UNFAMILIAR
from genejury.ensemble.platforms import SHIFTED, PlatformFinding
from genejury.methods.base import NO_CALL
from genejury.results import Outcome, Reason

Refusals = Iterator[tuple[int, Reason]]

_FAMILY_MAY_FOLLOW = {"not_sure", "atypical", "unlike_cohort", "no_majority", "hangs_on_missing_genes", "mixture"}
"""These doubt only which class it is. Any other reason rules out a family too."""

_UNTAUGHT = (
    "The profile belongs to the family {family}, but is unusual for each of its classes. "
    "It may be a subtype that the model was not taught."
)


@dataclass(frozen=True, kw_only=True)
class Block:
    """What the checks know about a block of samples."""

    classifier: Classifier
    label_set: LabelSet
    genes: GeneLabels
    families: FamilyFinder
    sureness: float
    scores: Scores
    method_calls: dict[str, Ints]
    """The class that each method names by its own rule, or NO_CALL."""
    other_platform: dict[int, PlatformFinding]
    """By row, the samples that seem to be from another site."""

    @cached_property
    def on_markers(self) -> Bools:
        """The samples from another platform whose markers are clear enough to stand in for the novelty limits."""
        rows = np.zeros(len(self.scores.levels), bool)
        rows[[row for row, finding in self.other_platform.items() if finding.markers_suffice]] = True
        return rows

    @cached_property
    def lacks_levels(self) -> Bools:
        """Those of them that are relative to a reference, so that a gene's level says nothing of its amount."""
        rows = self.on_markers.copy()
        rows[[row for row, finding in self.other_platform.items() if finding.has_usual_levels]] = False
        return rows


class Decision(NamedTuple):
    outcome: Outcome
    call: str | None
    reasons: list[Reason]
    family: str | None
    differential: list[str]


def decide(block: Block) -> list[Decision]:
    """A sample gets the first outcome in `_CHECKS` for which it has reasons, and is called if it has none."""
    scores, classes = block.scores, block.label_set.classes
    found: dict[int, dict[Outcome, list[Reason]]] = {}
    for outcome, checks in _CHECKS.items():
        for row, reason in chain.from_iterable(check(block) for check in checks):
            found.setdefault(row, {}).setdefault(outcome, []).append(reason)

    called, family_allowed = np.ones((2, len(scores.levels)), bool)
    # The differential and the family must hold the most probable class, and any that a reason names.
    required = scores.likeliest[:, None] == np.arange(len(classes))
    for row, by_outcome in found.items():
        reasons = list(chain.from_iterable(by_outcome.values()))
        called[row] = False
        family_allowed[row] = row not in block.other_platform and all(r.code in _FAMILY_MAY_FOLLOW for r in reasons)
        required[row] |= [any(name in reason.classes for reason in reasons) for name in classes]
        required[row] |= any(reason.code == "too_little_tumour" for reason in reasons)  # which rules no class out
    plausible = required | block.classifier.differential.apply(scores.probabilities, called)
    listed = (plausible & [name not in block.label_set.background for name in classes]).tolist()
    families = _families(block, required, called, family_allowed)

    decisions = []
    for row, order in enumerate(np.argsort(-scores.probabilities, axis=1, kind="stable").tolist()):
        outcome, reasons = next(iter(found[row].items())) if row in found else ("called", [])
        differential = [classes[label] for label in order if listed[row][label] and outcome != "unfamiliar"]
        for reason in reasons:
            if reason.code in {"atypical", "unlike_cohort"} and families[row]:
                reason.message = _UNTAUGHT.format(family=families[row])
                reason.message += describe_unusual(reason.genes, classes[order[0]])
        decisions.append(Decision(outcome, None if reasons else differential[0], reasons, families[row], differential))
    return decisions


def _families(block: Block, required: Bools, called: Bools, allowed: Bools) -> Sequence[str | None]:
    if not block.label_set.families:
        return [None] * len(called)
    supported = block.families.supported(
        block.scores.levels, block.scores.novelty, atypical=block.classifier.novelty.atypical
    )
    candidates = (supported | called[:, None]) & allowed[:, None]
    return block.families.narrowest(block.scores.probabilities, required, candidates, sureness=block.sureness)


def _with_genes(block: Block, row: int, *, code: str, message: str, threshold: float) -> Reason:
    """A reason about novelty, with the genes that caused it."""
    genes = unusual_genes(block.classifier, block.scores, row, block.genes)
    message += describe_unusual(genes, block.label_set.classes[block.scores.likeliest[row]])
    return Reason(code=code, message=message, value=block.scores.novelty[row], threshold=threshold, genes=genes)


def _unlike_cohort(block: Block) -> Refusals:
    novelty = block.scores.novelty
    message = "The profile is unlike the training cohort. It may be another tissue, or come from another platform."
    for row in _rows(~(novelty <= UNFAMILIAR) & ~block.on_markers):
        if row in block.other_platform and block.other_platform[row].shifted:
            yield row, Reason(code="unlike_cohort", message=SHIFTED, value=novelty[row], threshold=UNFAMILIAR)
        else:
            yield row, _with_genes(block, row, code="unlike_cohort", message=message, threshold=UNFAMILIAR)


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
    for row in _rows((novelty > limit) & (novelty <= UNFAMILIAR) & ~block.on_markers):
        yield row, _with_genes(block, row, code="atypical", message=message, threshold=limit)


def _no_majority(block: Block) -> Refusals:
    """Some method must name the class by its own rule, so a tie in a committee that stands alone decides nothing."""
    for row in _rows((np.array([*block.method_calls.values()]) != block.scores.likeliest).all(axis=0)):
        yield row, Reason(code="no_majority", message="No method chose the most probable class by its own rule.")


def _hangs_on_missing_genes(block: Block) -> Refusals:
    message = "The genes that are missing could have made another class the most probable."
    rivals = block.classifier.rivals_through_missing_genes(block.scores)
    for row in np.flatnonzero(rivals.any(axis=1)).tolist():
        classes = [block.label_set.classes[rival] for rival in _rows(rivals[row])]
        yield row, Reason(code="hangs_on_missing_genes", message=message, classes=classes)


def _mixture(block: Block) -> Refusals:
    if (found := block.scores.specimens.mixtures) is None:
        return
    limit, classes = block.classifier.specimen_limits.markers, block.label_set.classes
    # A sample that merely lies between two classes is `not_sure`, and no more need be said.
    sure = block.scores.probabilities.max(axis=1) >= block.sureness
    contested, limits = found.contested, found.marker_limits(limit)
    for row in _rows((found.evident(limit) | (contested & sure)) & ~block.lacks_levels):
        first, second = named = [classes[block.scores.likeliest[row]], classes[found.second[row]]]
        if found.markers[row] > limit or not contested[row]:
            message = f"The sample has the markers of both {first} and {second}. It may be a mixture of the two."
            value, threshold = found.markers[row], limits[row]
        else:
            message = f"{second} explains about as much of the RNA as {first}, or more. It may be a mixture of the two."
            value, threshold = found.first_share[row] - found.second_share[row], LEAD_NEEDED
        yield row, Reason(code="mixture", message=message, value=value, threshold=threshold, classes=named)


def _too_little_tumour(block: Block) -> Refusals:
    if (found := block.scores.specimens.compositions) is None:
        return
    limit, labels = block.classifier.specimen_limits.tumour_share, block.label_set
    never_called = np.isin(labels.classes, labels.background)[block.scores.likeliest]
    for row in _rows((found.tumour_share <= limit) | never_called):
        message = (
            f"The sample is mostly {labels.background[found.tissue[row]]}, with too little tumour to classify. "
            "This does not rule out a tumour."
        )
        yield row, Reason(code="too_little_tumour", message=message, value=found.tumour_share[row], threshold=limit)


def _unusual_background(block: Block) -> Refusals:
    """The novelty limits are those of tumours. Background that lies a little past them is still worth naming."""
    novelty = block.scores.novelty
    return ((row, reason) for row, reason in _too_little_tumour(block) if UNFAMILIAR < novelty[row] <= 2 * UNFAMILIAR)


def _low_proliferation(block: Block) -> Refusals:
    if (shortfall := block.scores.specimens.proliferation_shortfall) is None:
        return
    limit = block.classifier.specimen_limits.proliferation_shortfall
    for row in _rows((shortfall > limit) & ~block.lacks_levels):
        nearest = block.label_set.classes[block.scores.likeliest[row]]
        message = f"The cell-cycle genes are low for {nearest}. The sample may be mostly normal tissue."
        yield row, Reason(code="low_proliferation", message=message, value=shortfall[row], threshold=limit)


def _dyes_swapped(block: Block) -> Refusals:
    if (advantage := block.scores.specimens.swap_advantage) is None:
        return
    limit = block.classifier.specimen_limits.swap_advantage
    message = "The profile fits the training cohort better with its ratios inverted. The dyes may have been swapped."
    for row in _rows(advantage > limit):
        yield row, Reason(code="dyes_swapped", message=message, value=advantage[row], threshold=limit)


def _rows(refused: Bools) -> list[int]:
    rows: list[int] = refused.nonzero()[0].tolist()
    return rows


_CHECKS: dict[Outcome, list[Callable[[Block], Refusals]]] = {
    "unfamiliar": [_dyes_swapped, _unusual_background, _unlike_cohort, _outside_fields],
    "indeterminate": [
        _no_signal,
        _too_little_tumour,
        _mixture,
        _low_proliferation,
        _not_sure,
        _atypical,
        _no_majority,
        _hangs_on_missing_genes,
    ],
}
