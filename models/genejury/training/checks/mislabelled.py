"""Samples whose label is probably wrong."""

from collections.abc import Sequence

from genejury.bundle.validation import Validation
from genejury.results import Result
from genejury.training.checks.findings import HeldOut
from genejury.validation.scoring import method_calls

_FIRM = 0.75


def summarise(result: Result, label: str) -> HeldOut:
    return HeldOut(
        sample=result.sample,
        label=label,
        outcome=result.outcome,
        most_probable=result.most_probable,
        probability=max(result.probabilities.values()) if result.probabilities else None,
    )


def find_doubtful(results: Sequence[Result], labels: Sequence[str], validation: Validation) -> list[HeldOut]:
    """Pick the held-out samples that every method firmly puts in one other class.

    Where most of a class is missed, the fault is more likely the model's than the labels'.
    """
    learned = {name for name, figures in validation.per_class.items() if (figures.forced_sensitivity.value or 0) > 0.5}
    doubtful = [
        summarise(result, label)
        for result, label in zip(results, labels, strict=True)
        if label in learned and _firmly_another_class(result, label)
    ]
    return sorted(doubtful, key=lambda held: -(held.probability or 0))


def _firmly_another_class(result: Result, label: str) -> bool:
    if not result.probabilities or max(result.probabilities.values()) < _FIRM or result.most_probable == label:
        return False
    opinions = {call for method, call in method_calls(result).items() if call is not None and method != "melm_panel"}
    return opinions == {result.most_probable}
