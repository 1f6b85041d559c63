"""Numbers, moments and outcomes as a reader wants them."""

from datetime import datetime
from typing import NamedTuple

from genejury.ensemble.evidence import describe_unusual
from genejury.results import Outcome, Reason, Result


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

METHODS = {"committee": "Committee", "efunn": "EFuNN", "melm": "MELM", "melm_panel": "MELM's best panel"}

# What a reason's value is, and how it is written. The values of other reasons would tell a reader nothing.
_MEASURES = {
    "not_sure": ("The highest probability", "%"),
    "too_few_genes": ("The share missing", "%"),
    "key_genes_missing": ("The share missing", "%"),
    "atypical": ("Its novelty", "f"),
    "unlike_cohort": ("Its novelty", "f"),
    "too_few_assigned_reads": ("The share assigned", "%"),
    "too_many_zeros": ("The share that is not zero", "%"),
    "negative_values": ("The lowest value", "f"),
    "double_log": ("The highest value", "f"),
    "looks_logged": ("The highest value", "f"),
    "not_logged": ("The highest value", "f"),
    "too_little_tumour": ("The tumour's estimated share", "%"),
    "no_signal": ("Its signal in training", "f"),
}

# The reasons that a headline names. The first that applies is given.
_CAUSES = {
    "too_little_tumour": "too little tumour",
    "dyes_swapped": "the dyes may be swapped",
    "unlike_cohort": "unlike the training samples",
    "mixture": "possibly a mixture",
    "low_proliferation": "possibly normal tissue",
}

# For reasons that the outcome's own advice would not cure. The first that applies is given.
_CURES = {
    "no_signal": "Decide by other means. This model calls no sample, so a repeat will not help.",
    "too_little_tumour": "Repeat on material with more tumour, such as a macrodissected section.",
    "low_proliferation": "Check the tumour content on a slide. If it is low, repeat on material with more tumour.",
    "mixture": "Check for a second tumour, for host tissue, and for contamination by another sample.",
    "dyes_swapped": "Check which dye the sample was labelled with, and send the ratios again.",
    "hangs_on_missing_genes": "Send the profile again with its missing genes, or decide by other means.",
}


def percent(share: float | None, digits: int = 1) -> str:
    return "n/a" if share is None else f"{share:.{digits}%}"


def exact_percent(share: float) -> str:
    """For a setting: 99.5% is not 100%."""
    return f"{100 * share:g}%"


def probability(share: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else percent(share)


def measure(reason: Reason) -> str:
    """A reason's value beside its limit, with digits enough to tell them apart."""
    if reason.value is None or reason.threshold is None or reason.code not in _MEASURES:
        return ""
    name, kind = _MEASURES[reason.code]
    for digits in range(1 if kind == "%" else 2, 6):
        value, limit = (f"{number:,.{digits}{kind}}" for number in (reason.value, reason.threshold))
        if value != limit:
            break
    return f"{name} is {value}; the limit is {limit}."


def brief(reason: Reason, result: Result) -> str:
    """The message without its lists of genes, for where a table shows those."""
    return reason.message.removesuffix(describe_unusual(reason.genes, result.most_probable or ""))


def headline(result: Result) -> str:
    """The answer in a few words: the class, else the family, else why there is neither."""
    if result.call is not None:
        return result.call
    if result.family:
        return f"Family {result.family}, no class"
    codes = {reason.code for reason in result.reasons}
    cause = next((words for code, words in _CAUSES.items() if code in codes), None)
    return f"No call: {cause}" if cause else "No call"


def advice(result: Result) -> str:
    """What to do about a result that has no call."""
    codes = {reason.code for reason in result.reasons}
    cure = next((cure for code, cure in _CURES.items() if code in codes), "")
    if not result.family:
        return cure or OUTCOMES[result.outcome].advice
    if result.outcome == "unfamiliar":
        cure = "Check the specimen's identity and the platform."
    return f"Find the class within this family by other means. {cure}".rstrip()


def moment(at: datetime) -> str:
    """In the time zone of this process, which it names."""
    local = at.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def stated_moment(text: str) -> str:
    """An ISO 8601 day or time, with just the precision and the zone that it was given in."""
    at = datetime.fromisoformat(text)
    return f"{at.day} {at:%b %Y}" + (f", {at:%H:%M %Z}".rstrip() if "T" in text else "")


def count(number: int, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 or not noun else plural or f'{noun}s'}".rstrip()
