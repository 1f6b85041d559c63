"""The last step: from a sample's probabilities and novelty to its outcome, with the reasons."""

from collections.abc import Iterator
from typing import NamedTuple

from genejury.ensemble.familiarity import UNFAMILIAR
from genejury.ensemble.jury import Jury
from genejury.ensemble.verdicts import Verdicts
from genejury.results import Outcome, Reason


class Opinion(NamedTuple):
    """What the jury thinks of one sample, before it is held to the limits."""

    probabilities: dict[str, float]
    novelty: float
    hangs_on_gaps: bool
    verdicts: Verdicts


def decide_outcome(jury: Jury, opinion: Opinion, *, sureness: float) -> tuple[Outcome, str | None, list[Reason]]:
    """Return the outcome, the call, and the reasons where there is no call."""
    probabilities, novelty, hangs_on_gaps, verdicts = opinion
    if reasons := list(_unfamiliar(novelty, verdicts)):
        return "unfamiliar", None, reasons
    likeliest = max(probabilities, key=probabilities.__getitem__)
    reasons = [*_weak(jury, probabilities[likeliest], novelty, sureness), *_unsupported(likeliest, verdicts)]
    if hangs_on_gaps:
        message = "The genes that are missing could have made another class the most probable."
        reasons.append(Reason(code="hangs_on_missing_genes", message=message))
    return ("indeterminate", None, reasons) if reasons else ("called", likeliest, [])


def _unfamiliar(novelty: float, verdicts: Verdicts) -> Iterator[Reason]:
    if not novelty <= UNFAMILIAR:
        message = "The profile is unlike the training cohort. It may be another tissue, or come from another platform."
        yield Reason(code="unlike_cohort", message=message, value=novelty, threshold=UNFAMILIAR)
    committee, efunn, melm = verdicts
    if efunn and efunn.call is None and not (committee or melm):
        yield Reason(code="outside_fields", message="The profile lies outside the field of the nearest rule.")


def _weak(jury: Jury, probability: float, novelty: float, sureness: float) -> Iterator[Reason]:
    if jury.signal < jury.signal_needed:
        message = "In training, this model did not tell its classes apart better than chance."
        yield Reason(code="no_signal", message=message, value=jury.signal, threshold=jury.signal_needed)
    if probability < sureness:
        message = "No class is probable enough to be called."
        yield Reason(code="not_sure", message=message, value=probability, threshold=sureness)
    if novelty > jury.familiarity.atypical:
        message = "The profile is unusual for its nearest class. It may be a subtype that the model was not taught."
        yield Reason(code="atypical", message=message, value=novelty, threshold=jury.familiarity.atypical)


def _unsupported(likeliest: str, verdicts: Verdicts) -> Iterator[Reason]:
    """A call must be some method's own. So a lone committee's tie decides nothing."""
    if all(verdict.call != likeliest for verdict in verdicts if verdict):
        yield Reason(code="no_majority", message="No method chose the most probable class by its own rule.")
