"""Cross-validation folds, stratified by class and grouped by patient or by site."""

import numpy as np

from genejury.data.arrays import Bools, Ints

_LEAST_LEFT = 4
_LEAST_SHARE_LEFT = 0.2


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
    return _folds((queue.argsort() % count)[patient_of])


def inner_folds(labels: Ints, patients: Ints | None, count: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Pairs of (training rows, held-out rows) for a method's own choices. Every training set has every class.

    A class's only patient is never held out. Where that leaves nobody, the training samples judge themselves.
    """
    patients = np.arange(len(labels)) if patients is None else patients
    return _with_every_class(split_folds(labels, patients, count, rng), labels, patients)


def site_folds(
    labels: Ints, patients: Ints, sites: Ints, count: int, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """As `inner_folds`, but whole sites are held out. What a class cannot spare is held out by patient instead.

    There are no folds if no site can be held out at all: where there is only one, or each has classes of its own.
    """
    if not (spare := can_leave_with_site(labels, sites)).any():
        return []
    fold_of = np.zeros(len(labels), np.intp)
    for rows, groups in ((np.flatnonzero(spare), sites), (np.flatnonzero(~spare), patients)):
        for fold, (_, held_out) in enumerate(split_folds(labels[rows], groups[rows], count, rng) if len(rows) else []):
            fold_of[rows[held_out]] = fold
    _, first, patient_of = np.unique(patients, return_index=True, return_inverse=True)
    return _with_every_class(_folds(fold_of[first][patient_of]), labels, patients)


def can_leave_with_site(labels: Ints, sites: Ints) -> Bools:
    """For each sample, whether other sites have enough of its class to learn that class from."""
    _, cell_of, cell_sizes = np.unique(sites * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    class_sizes = np.bincount(labels)[labels]
    enough: Bools = class_sizes - cell_sizes[cell_of] >= np.maximum(_LEAST_LEFT, _LEAST_SHARE_LEFT * class_sizes)
    return enough


def _folds(fold_of: Ints) -> list[tuple[Ints, Ints]]:
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


def _with_every_class(drawn: list[tuple[Ints, Ints]], labels: Ints, patients: Ints) -> list[tuple[Ints, Ints]]:
    rows = np.arange(len(labels))
    folds: list[tuple[Ints, Ints]] = []
    for training, held_out in drawn:
        needed = patients[~np.isin(labels, labels[training])]
        spared = held_out[~np.isin(patients[held_out], needed)]
        if len(spared):
            folds.append((np.delete(rows, spared), spared))
    return folds or [(rows, rows)]
