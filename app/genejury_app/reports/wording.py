"""Numbers, moments and outcomes as a reader wants them."""

from datetime import datetime
from typing import NamedTuple

from genejury.results import Outcome, Reason


class OutcomeWords(NamedTuple):
    name: str
    sign: str
    meaning: str
    advice: str


OUTCOMES: dict[Outcome, OutcomeWords] = {
    "called": OutcomeWords("Called", "✓", "The model names a class.", ""),
    "indeterminate": OutcomeWords(
        "Indeterminate",
        "?",
        "The evidence is not strong enough to name a class.",
        "Decide by other means. A repeat on material with more tumour may give a call.",
    ),
    "unfamiliar": OutcomeWords(
        "Unfamiliar",
        "≠",
        "The sample is unlike those that the model learned from.",
        "Check the specimen's identity, the platform and the choice of model. It may be none of the model's classes.",
    ),
    "qc_failed": OutcomeWords(
        "QC failed",
        "✕",
        "The data could not be judged.",
        "This says nothing about the tumour. Correct the file, or measure the sample again.",
    ),
}

METHODS = {"committee": "Committee", "efunn": "EFuNN", "melm": "MELM", "melm_panel": "MELM's best panel alone"}

_REASONS_IN_SHARES = {"not_sure", "too_few_genes", "key_genes_missing"}


def percent(share: float | None, digits: int = 1) -> str:
    return "n/a" if share is None else f"{share:.{digits}%}"


def probability(share: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else percent(share)


def measure(reason: Reason) -> str:
    """A reason's value beside its limit, with digits enough to tell them apart."""
    if reason.value is None or reason.threshold is None:
        return ""
    kind, fewest = ("%", 1) if reason.code in _REASONS_IN_SHARES else ("f", 2)
    for digits in range(fewest, 6):
        value, limit = (f"{number:,.{digits}{kind}}" for number in (reason.value, reason.threshold))
        if value != limit:
            break
    return f"Measured {value}; the limit is {limit}."


def moment(at: datetime) -> str:
    """In the time zone of this process, which it names."""
    local = at.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def count(number: int, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 or not noun else plural or f'{noun}s'}".rstrip()
