"""The genes behind a result: those that decided between two classes, and those that made a sample unfamiliar."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.ensemble.classifier import Classifier, Scores
from genejury.methods.base import Contrast
from genejury.results import GeneEvidence, UnusualGene

_GENES_FOR = 6
_GENES_AGAINST = 3
_UNUSUAL_GENES = 5
_DECIMALS = 4


class GeneLabels(NamedTuple):
    """The ID and the display name of each column of the levels."""

    ids: Sequence[str]
    names: Sequence[str]


def gene_effects(classifier: Classifier, scores: Scores) -> tuple[Contrast, Floats]:
    """Each sample's two most probable classes, and what each selected gene adds to their log odds.

    A gene's effect is measured from the level halfway between the two classes' means, plus what the sample's background
    tissue adds. The effects of all genes add up to the sample's log odds, less those of that halfway profile.
    """
    ensemble, pooling = classifier.ensemble, classifier.pooling
    first, second = np.argsort(-scores.probabilities, axis=1, kind="stable")[:, :2].T
    centroids = ensemble.selected_centroids
    identity = np.eye(len(centroids))
    values, halfway = scores.levels.take(ensemble.selected, axis=1), (centroids[first] + centroids[second]) / 2
    if scores.specimens.compositions:  # or the background's own markers would pass for evidence
        halfway += values - scores.specimens.tumour_levels.take(ensemble.selected, axis=1)
    contrast = Contrast(first, second, identity[first] - identity[second], halfway)
    effects = np.zeros(values.shape)
    for name, member in ensemble.members.items():
        columns, shares = member.explain(values, scores.members[name], contrast)
        effects[:, columns] += pooling.inverse_temperature * pooling.weights[name] / pooling.spreads[name] * shares
    return contrast, effects


def find_evidence(
    classifier: Classifier, scores: Scores, genes: GeneLabels, classes: Sequence[str]
) -> list[dict[str, Any]]:
    """The fields of each sample's `Evidence`. A gene that was not measured is never shown as evidence."""
    contrast, effects = gene_effects(classifier, scores)
    selected, centroids = classifier.ensemble.selected, classifier.ensemble.profiles.statistics.centroids
    if scores.missing is not None:
        effects[scores.missing.take(selected, axis=1)] = 0
    rows, places = np.arange(len(effects))[:, None], _strongest(effects)
    columns, first, second = selected[places], contrast.for_class[:, None], contrast.against_class[:, None]
    levels = scores.specimens.tumour_levels[rows, columns]
    numbers = effects[rows, places], levels, centroids[first, columns], centroids[second, columns]
    return [
        {
            "for_class": classes[for_class],
            "against_class": classes[against_class],
            "genes": [
                GeneEvidence(genes.ids[column], genes.names[column], effect, *levels)
                for column, (effect, *levels) in zip(shown, figures, strict=True)
                if effect
            ],
        }
        for for_class, against_class, shown, figures in zip(
            contrast.for_class.tolist(),
            contrast.against_class.tolist(),
            columns.tolist(),
            np.stack(numbers, axis=2).round(_DECIMALS).tolist(),
            strict=True,
        )
    ]


def _strongest(effects: Floats) -> Ints:
    """Samples x places: those of the highest and the lowest effects, in falling order."""
    if effects.shape[1] <= _GENES_FOR + _GENES_AGAINST:
        return np.argsort(-effects, axis=1, kind="stable")
    return np.array([*_take_highest(effects.copy(), _GENES_FOR), *_take_highest(-effects, _GENES_AGAINST)[::-1]]).T


def _take_highest(effects: Floats, count: int) -> list[Ints]:
    """Each row's highest place, then its next, and so on. For so few, this is three times as fast as partitioning."""
    rows, places = np.arange(len(effects)), []
    for _ in range(count):
        places.append(effects.argmax(axis=1))
        effects[rows, places[-1]] = -np.inf
    return places


def unusual_genes(classifier: Classifier, scores: Scores, row: int, genes: GeneLabels) -> list[UnusualGene]:
    """Why one sample's novelty is high: the genes out of its nearest class's range, its absent markers, or both."""
    profiles, label = classifier.ensemble.profiles, scores.likeliest[row]
    levels, usual = scores.levels[row], profiles.statistics.centroids[label]
    deviations = levels - usual if scores.missing is None else np.where(scores.missing[row], 0, levels - usual)
    residual_excess, *marker_excess = classifier.novelty.excess(scores.distances[row]).tolist()

    markers = profiles.markers[label]
    shortfalls = -deviations[markers] * profiles.marker_weights[label]
    markers = markers[np.argsort(-shortfalls, kind="stable")]
    absent = markers[-deviations[markers] > 2 * np.sqrt(profiles.statistics.variances[markers])][:_UNUSUAL_GENES]
    found = dict.fromkeys(absent.tolist() if 2 * max(marker_excess) >= residual_excess else [], "absent_marker")
    if not found or 2 * residual_excess >= max(marker_excess):
        residuals = profiles.residuals(deviations[None])[0]
        # A gene is out of range only if it differs from the class too, and not just from what the axes predict.
        distances = np.minimum(residuals, np.abs(deviations))
        farthest = np.argpartition(-distances, min(_UNUSUAL_GENES, len(distances) - 1))[:_UNUSUAL_GENES]
        for column in sorted(farthest.tolist(), key=lambda column: (-distances[column], column)):
            if distances[column]:
                found.setdefault(column, "high" if deviations[column] > 0 else "low")
    return [
        UnusualGene(
            gene=genes.ids[column],
            name=genes.names[column],
            finding=finding,
            level=round(levels.item(column), _DECIMALS),
            class_level=round(usual.item(column), _DECIMALS),
        )
        for column, finding in found.items()
    ]


def describe_unusual(genes: Sequence[UnusualGene], nearest_class: str) -> str:
    """The same in words, to follow a reason's first sentences."""
    absent = [gene.name for gene in genes if gene.finding == "absent_marker"]
    outlying = [f"{gene.name} ({gene.finding})" for gene in genes if gene.finding != "absent_marker"]
    parts = {
        f"Markers of {nearest_class}, the nearest class, that are weak or absent": absent,
        "Out of range": outlying,
    }
    return "".join(f" {title}: {', '.join(names)}." for title, names in parts.items() if names)
