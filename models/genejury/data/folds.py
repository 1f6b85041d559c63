"""Cross-validation folds, stratified by class and grouped by patient."""

import numpy as np

from genejury.data.arrays import Ints


def split_folds(labels: Ints, patients: Ints, count: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Return at most `count` pairs of (training rows, held-out rows). Every sample is held out once.

    Patients are shuffled, lined up by class and dealt out in turn, so a class of two patients or more is in
    every training set, unless they have samples of rarer classes too. scikit-learn's splitter does not promise that,
    and refuses classes smaller than `count`.
    """
    _, patient_of = np.unique(patients, return_inverse=True)
    class_sizes = np.bincount(labels)
    # A patient with samples of several classes is dealt with the rarest of them.
    rarity = class_sizes * len(class_sizes) + np.arange(len(class_sizes))
    stratum = np.full(patient_of.max() + 1, rarity.max())
    np.minimum.at(stratum, patient_of, rarity[labels])
    queue = np.lexsort((rng.random(len(stratum)), stratum))
    fold_of = (queue.argsort() % count)[patient_of]
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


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
