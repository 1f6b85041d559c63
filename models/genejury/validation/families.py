"""Score the answers that fall short of a class, the families and the differential, and suggest families."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from genejury.bundle.validation import DifferentialFigures, FamilyFigures, FamilyValidation, LevelFigures, Rate
from genejury.data.labels import LabelSet
from genejury.results import Result

Cases = Sequence[tuple[Result, str]]
"""Results, each with its sample's true label."""

_CONFUSED = 0.05  # the mean probability that one class's samples give to another
_FEWEST_MISTAKES = 2


def score_differentials(cases: Cases) -> DifferentialFigures:
    """How often the differentials hold the true class, and how long those without a call are."""
    listed = [(result, label) for result, label in cases if result.differential]
    uncalled = [(result, label) for result, label in listed if result.call is None]
    return DifferentialFigures(
        holds_truth=Rate.among(label in result.differential for result, label in listed),
        holds_truth_without_call=Rate.among(label in result.differential for result, label in uncalled),
        mean_length_without_call=fmean(len(result.differential) for result, _ in uncalled) if uncalled else None,
    )


def score_families(cases: Cases, label_set: LabelSet) -> FamilyValidation | None:
    """The figures of each level and each family. None if the model has no families."""
    if not label_set.family_names:
        return None
    # Each list runs from the widest family to the narrowest.
    true = [label_set.families_of(label)[::-1] for _, label in cases]
    given = [_families_given(result, label_set)[::-1] for result, _ in cases]

    # A sample of an unknown class should get no answer, so it counts only if it gets one.
    known = [label in label_set.classes for _, label in cases]

    def level(depth: int) -> LevelFigures:
        """A class with no family this deep stands for itself."""
        said = [each[depth] if depth < len(each) else r.call for each, (r, _) in zip(given, cases, strict=True)]
        truth = [each[depth] if depth < len(each) else label for each, (_, label) in zip(true, cases, strict=True)]
        return LevelFigures(
            answered=Rate.among(answer is not None for answer in compress(said, known)),
            accuracy=Rate.among(answer == right for answer, right in zip(said, truth, strict=True) if answer),
        )

    def family(name: str) -> FamilyFigures:
        rows = [(name in a, name in b, r) for a, b, (r, _) in zip(true, given, cases, strict=True)]
        return FamilyFigures(
            level=len(label_set.ancestors(name)) + 1,
            classes=label_set.classes_of(name),
            sensitivity=Rate.among(placed for belongs, placed, _ in rows if belongs),
            positive_predictive_value=Rate.among(belongs for belongs, placed, _ in rows if placed),
            right_without_call=Rate.among(belongs for belongs, _, r in rows if r.call is None and r.family == name),
        )

    return FamilyValidation(
        answered=Rate.among(bool(result.call or result.family) for result, _ in compress(cases, known)),
        wrong_answers=Rate.among(
            result.call != label if result.call else result.family not in {None, *families}
            for (result, label), families in zip(cases, true, strict=True)
        ),
        levels=[level(depth) for depth in range(max(len(label_set.families_of(name)) for name in label_set.classes))],
        per_family={name: family(name) for name in label_set.family_names},
    )


def _families_given(result: Result, label_set: LabelSet) -> list[str]:
    return [result.family, *label_set.ancestors(result.family)] if result.family else []


def suggest_families(cases: Cases, classes: Sequence[str]) -> list[list[str]]:
    """Group the classes that the model mistakes for each other, by average-linkage clustering.

    A group of all the classes is no suggestion: it would only say that the model is weak.
    """
    scored = [(found, classes.index(label)) for result, label in cases if (found := result.probabilities)]
    if len(classes) < 3 or not scored:
        return []
    probabilities = np.array([[found[name] for name in classes] for found, _ in scored])
    truth = np.eye(len(classes))[[label for _, label in scored]]
    shares = truth.T @ probabilities / np.maximum(truth.sum(axis=0), 1)[:, None]
    mistakes = truth.T @ np.eye(len(classes))[probabilities.argmax(axis=1)]
    confusion = np.maximum(shares, shares.T) * (mistakes + mistakes.T >= _FEWEST_MISTAKES)
    if not np.triu(confusion, 1).any():
        return []
    from scipy.cluster.hierarchy import fcluster, linkage  # It is slow to import.

    tree = linkage(1 - confusion[np.triu_indices(len(classes), 1)].clip(0, 1), "average")
    groups: dict[int, list[str]] = {}
    for name, group in zip(classes, fcluster(tree, 1 - _CONFUSED, "distance").tolist(), strict=True):
        groups.setdefault(group, []).append(name)
    return [group for group in groups.values() if 1 < len(group) < len(classes)]
