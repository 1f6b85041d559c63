"""Targets, sample weights and inner folds, all derived from the labels."""

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.folds import split_folds


def indicators(labels: Ints) -> Floats:
    """Classes x samples: 1 where the sample is of the class, else 0."""
    return np.equal.outer(np.arange(labels.max() + 1), labels).astype(np.float32)


def emphasis(labels: Ints, *, balanced: bool) -> Floats:
    """The factor on each sample's residuals. If `balanced`, every class has an equal share of the squared error."""
    sizes = np.bincount(labels)
    shares = sizes.mean() / sizes if balanced else np.ones(len(sizes))
    return np.sqrt(shares, dtype=np.float32)[labels]


def inner_folds(labels: Ints, patients: Ints | None, count: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Pairs of (training rows, held-out rows) for a method's own choices. Every training set has every class.

    A class's only patient is never held out. Where that leaves nobody, the training samples judge themselves.
    """
    rows = np.arange(len(labels))
    patients = rows if patients is None else patients
    folds: list[tuple[Ints, Ints]] = []
    for training, held_out in split_folds(labels, patients, count, rng):
        needed = patients[~np.isin(labels, labels[training])]
        spared = held_out[~np.isin(patients[held_out], needed)]
        if len(spared):
            folds.append((np.delete(rows, spared), spared))
    return folds or [(rows, rows)]
