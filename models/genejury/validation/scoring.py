"""From results and true labels to a report. Cross-validation and external validation are scored alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import get_args

import numpy as np
from pydantic import BaseModel, Field

from genejury.bundle.validation import (
    Baselines,
    Calibration,
    CalibrationBin,
    ClassFigures,
    ConfusionRow,
    CoveragePoint,
    Distribution,
    Rate,
    Validation,
    VoterFigures,
)
from genejury.data.arrays import Bools, Floats
from genejury.data.labels import LabelSet
from genejury.results import Outcome, Result
from genejury.validation.families import Cases, score_differentials, score_families, suggest_families

_SURENESS_LEVELS = (0.999, 0.995, 0.99, 0.98, 0.97, 0.95, 0.925, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5, 0.4, 0.3, 0.0)
_BIN_EDGES = np.linspace(0, 1, 11)[1:-1]
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Discordant(BaseModel):
    """A sample that was given another class than its label, or whose most probable class was another."""

    sample: str
    label: str
    outcome: Outcome
    call: str | None
    most_probable: str | None
    probability: float | None = Field(description="Of the most probable class.")
    reasons: list[str] = Field(description="The codes of the reasons why it got no class.")


def score(results: Sequence[Result], labels: Sequence[str], label_set: LabelSet) -> Validation:
    """Score the results as an external validation's. Cross-validation adds to this what only it knows."""
    cases, classes = list(zip(results, labels, strict=True)), label_set.classes
    known = [(result, label) for result, label in cases if label in classes]
    normal = [result for result, label in cases if label in label_set.background]
    # Background is scored apart. It should get no class, and its refusals would thin out the share of wrong calls.
    specimens = [case for case in cases if case[1] not in label_set.background] or cases
    results = [result for result, _ in specimens]
    confusion = _confusion(cases, classes)
    per_class = {name: _class_figures(name, confusion) for name in classes}
    sensitivities = [figures.forced_sensitivity.value for figures in per_class.values()]
    return Validation(
        design="outside",
        samples=len(cases),
        classes=list(classes),
        outcomes={outcome: Rate.among(result.outcome == outcome for result in results) for outcome in _OUTCOMES},
        call_accuracy=Rate.among(result.call == label for result, label in specimens if result.call is not None),
        wrong_calls=Rate.among(result.call not in {None, label} for result, label in specimens),
        forced_accuracy=Rate.among(result.most_probable == label for result, label in known),
        balanced_accuracy=fmean(value for value in sensitivities if value is not None) if known else None,
        strangers_called=Rate.among(
            result.call is not None for result, label in cases if label not in label_set.labels
        ),
        background_called=Rate.among(result.call is not None for result in normal) if normal else None,
        confusion=confusion,
        per_class=per_class,
        methods=_voter_figures((method_calls(result).items(), label) for result, label in known),
        members=list(
            _voter_figures(
                (((str(number), vote) for number, vote in enumerate(result.committee.members)), label)
                for result, label in known
                if result.committee
            ).values()
        ),
        differential=score_differentials(known),
        families=score_families(specimens, label_set),
        suggested_families=[] if label_set.families else suggest_families(known, classes),
        coverage=coverage_curve(specimens),
        calibration=calibration(known),
        baselines=Baselines(
            majority=Rate.of(max(Counter(label for _, label in known).values(), default=0), len(known)), linear=None
        ),
        novelty=distribution([result.novelty for result in results if result.novelty is not None]),
        top_probability=distribution([max(found.values()) for result in results if (found := result.probabilities)]),
    )


def method_calls(result: Result) -> dict[str, str | None]:
    """The opinion of each method that saw the sample."""
    verdicts = {"committee": result.committee, "efunn": result.efunn, "melm": result.melm}
    calls = {method: verdict.call for method, verdict in verdicts.items() if verdict}
    return calls | ({"melm_panel": result.melm.panel_call} if result.melm else {})


def _confusion(cases: Sequence[tuple[Result, str]], classes: Sequence[str]) -> dict[str, ConfusionRow]:
    calls = Counter((label, result.call) for result, label in cases)
    outcomes = Counter((label, result.outcome) for result, label in cases)
    forced = Counter((label, result.most_probable) for result, label in cases)
    return {
        label: ConfusionRow(
            calls={name: calls[label, name] for name in classes},
            refusals={outcome: outcomes[label, outcome] for outcome in _OUTCOMES if outcome != "called"},
            most_probable={name: forced[label, name] for name in classes},
        )
        for label in [*classes, *sorted({label for _, label in cases}.difference(classes))]
    }


def _class_figures(name: str, confusion: dict[str, ConfusionRow]) -> ClassFigures:
    own = confusion[name]
    others = [row for label, row in confusion.items() if label != name]
    own_called = sum(own.calls.values())
    size = own_called + sum(own.refusals.values())
    true_positives, false_positives = own.calls[name], sum(row.calls[name] for row in others)
    true_negatives = sum(sum(row.calls.values()) for row in others) - false_positives
    return ClassFigures(
        called=Rate.of(own_called, size),
        sensitivity=Rate.of(true_positives, own_called),
        specificity=Rate.of(true_negatives, true_negatives + false_positives),
        positive_predictive_value=Rate.of(true_positives, true_positives + false_positives),
        negative_predictive_value=Rate.of(true_negatives, true_negatives + own_called - true_positives),
        forced_sensitivity=Rate.of(own.most_probable[name], size),
    )


def _voter_figures(samples: Iterable[tuple[Iterable[tuple[str, str | None]], str]]) -> dict[str, VoterFigures]:
    """Tally, for each sample, its (voter, vote) pairs against its label."""
    seen, answered, right = Counter[str](), Counter[str](), Counter[str]()
    for votes, label in samples:
        for voter, vote in votes:
            seen[voter] += 1
            answered[voter] += vote is not None
            right[voter] += vote == label
    return {
        voter: VoterFigures(answered=Rate.of(answered[voter], total), accuracy=Rate.of(right[voter], answered[voter]))
        for voter, total in seen.items()
    }


def coverage_curve(cases: Cases) -> list[CoveragePoint]:
    """Error against coverage, at settings of `sureness` that a laboratory might choose."""
    top, right = _top_probabilities([case for case in cases if _hangs_on_sureness(case[0])])
    return [
        CoveragePoint(sureness=level, coverage=called / len(cases), error=Rate.of(int((~right[sure]).sum()), called))
        for level in _SURENESS_LEVELS
        if (called := int((sure := top >= level).sum()))
    ]


def calibration(cases: Cases) -> Calibration:
    """Accuracy by top probability, in ten bins of equal width, with the expected error and the Brier score."""
    top, right = _top_probabilities(cases)
    if not len(top):
        return Calibration(bins=[], expected_error=None, brier_score=None)
    bin_of = np.searchsorted(_BIN_EDGES, top)
    members = [bin_of == number for number in np.unique(bin_of)]
    return Calibration(
        bins=[
            CalibrationBin(probability=top[rows].mean(), accuracy=Rate.of(int(right[rows].sum()), int(rows.sum())))
            for rows in members
        ],
        expected_error=sum(abs(top[rows].sum() - right[rows].sum()) for rows in members) / len(top),
        brier_score=fmean(
            sum(probability**2 for probability in found.values()) - 2 * found.get(label, 0) + 1
            for result, label in cases
            if (found := result.probabilities)
        ),
    )


def distribution(scores: Sequence[float]) -> Distribution:
    """Every fifth percentile of the scores."""
    percentiles = np.percentile(scores, range(0, 101, 5)).tolist() if scores else []
    return Distribution(count=len(scores), percentiles=percentiles)


def _hangs_on_sureness(result: Result) -> bool:
    return all(reason.code == "not_sure" for reason in result.reasons)


def _top_probabilities(cases: Cases) -> tuple[Floats, Bools]:
    """For the samples that have probabilities: the highest, and whether it is the true label's."""
    top = [max(result.probabilities.values()) for result, _ in cases if result.probabilities]
    right = [result.most_probable == label for result, label in cases if result.probabilities]
    return np.array(top, dtype=float), np.array(right, dtype=bool)


def find_discordant(results: Sequence[Result], truth: Sequence[str], label_set: LabelSet) -> list[Discordant]:
    """A sample of no tumour class should be refused, so it is discordant only if it is called."""
    tumours = set(label_set.classes).difference(label_set.background)
    found = [
        Discordant(
            sample=result.sample,
            label=label,
            outcome=result.outcome,
            call=result.call,
            most_probable=result.most_probable,
            probability=max(result.probabilities.values()) if result.probabilities else None,
            reasons=[reason.code for reason in result.reasons],
        )
        for result, label in zip(results, truth, strict=True)
        if result.most_probable not in {None, label} and (result.call or label in tumours)
    ]
    return sorted(found, key=lambda each: (each.call is None, -(each.probability or 0)))
