"""What a result says of the tumour's share, or of the model's being unable to tell it."""

import re

from genejury.data.labels import LabelSet
from genejury.ensemble.classifier import Scores
from genejury.ensemble.specimen import SpecimenLimits
from genejury.results import Composition

_PURE = 0.95  # what is left is too little to name
_NORMAL_TISSUE = re.compile(
    r"(?<![a-z])(normal|healthy|adjacent|non.?(tumou?r|neoplastic|malignant|cancer)|control|stroma)", re.IGNORECASE
)


def describe_compositions(scores: Scores, limits: SpecimenLimits, label_set: LabelSet) -> list[Composition | None]:
    if (found := scores.specimens.compositions) is None:
        return [None] * len(scores.levels)
    return [
        Composition(
            tumour_share=share,
            background=label_set.background[tissue] if share < _PURE else None,
            tumour_share_error=limits.tumour_share_error,
        )
        for share, tissue in zip(found.tumour_share.tolist(), found.tissue.tolist(), strict=True)
    ]


def describe_limitations(label_set: LabelSet) -> list[str]:
    if label_set.background:
        return []
    if normal := named_as_normal(label_set):
        return [
            "This model was given no background tissue, so it cannot tell a small share of tumour from normal tissue. "
            f"A call of {' or '.join(normal[:2])}{' or the like' * (len(normal) > 2)} does not rule out a tumour."
        ]
    return ["This model was given no background tissue, so it cannot tell tumour from normal tissue."]


def named_as_normal(label_set: LabelSet) -> list[str]:
    """The classes whose names say that they are normal tissue, but which were not declared as background."""
    return [name for name in label_set.classes if name not in label_set.background and looks_normal(name)]


def looks_normal(label: str) -> bool:
    return bool(_NORMAL_TISSUE.search(label))
