"""The label set, and the targets and sample weights that follow from the labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from genejury.data.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class LabelSet:
    """The names that a model can answer with."""

    classes: tuple[str, ...]
    """The tumour classes. A class's index here is its code in every array."""
    families: Mapping[str, str] = field(default_factory=dict)
    """The family of each class or family that has one."""
    background: tuple[str, ...] = ()
    """Labels of surrounding tissue, which is never called."""


def indicators(labels: Ints) -> Floats:
    """Classes x samples: 1 where the sample is of the class, else 0."""
    return np.equal.outer(np.arange(labels.max() + 1), labels).astype(np.float32)


def emphasis(labels: Ints, *, balanced: bool) -> Floats:
    """The factor on each sample's residuals. If `balanced`, every class has an equal share of the squared error."""
    sizes = np.bincount(labels)
    shares = sizes.mean() / sizes if balanced else np.ones(len(sizes))
    return np.sqrt(shares, dtype=np.float32)[labels]
