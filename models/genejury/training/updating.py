"""Teach an EFuNN model new samples and new classes, without the data that it was trained on."""

from dataclasses import replace

import numpy as np

from genejury.bundle.fingerprints import Fingerprints
from genejury.bundle.lineage import Lineage, digest_data
from genejury.data.annotations import Annotation, by_sample
from genejury.data.arrays import Floats
from genejury.data.genes import Hgnc
from genejury.data.units import Unit
from genejury.ensemble.novelty import ClassProfiles
from genejury.errors import InputError
from genejury.io import Expression, as_reading, join_labels
from genejury.methods.efunn import EFuNN, update_efunn
from genejury.model import Model
from genejury.training.checks.refusals import SMALLEST_CLASS
from genejury.validation.external import refuse_misspelt_classes


def can_update(model: Model) -> bool:
    """Only EFuNN learns piecemeal. A model with another method must be trained again on all of its samples."""
    return model.recipe.methods.keys() == {"efunn"}


def update(
    model: Model,
    expression: Expression,
    labels: Annotation,
    *,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
) -> Model:
    """Teach a model of the `efunn` recipe new samples, or new classes, without its training data.

    Parameters
    ----------
    model : Model
        It is not changed.
    expression : DataFrame of shape (samples, genes), or Reading
        The new samples, as measured.
    labels : Series, mapping or list
        Their classes. A new class needs at least 4 samples.
    unit : str, optional
        The unit of the values, if it is not the model's.
    hgnc : Hgnc, optional
        Translates the gene IDs.

    Returns
    -------
    Model
        With the same genes and limits, and no validation yet.

    Examples
    --------
    >>> model = genejury.train(expression[labels != "C"], labels, recipe="efunn", validate=False)
    >>> genejury.update(model, expression[labels == "C"], labels).classes
    ('A', 'B', 'C')
    """
    ensemble, settings = model.classifier.ensemble, model.recipe.efunn
    if not can_update(model) or (network := ensemble.find(EFuNN)) is None or settings is None:
        raise InputError("Only a model of the efunn recipe can be updated. Train again, on the old and new samples.")
    if model.label_set.background:
        raise InputError("A model with background tissue cannot be updated. Train again, on the old and new samples.")
    reading = as_reading(expression, unit=unit, model=model)
    truth = list(join_labels(reading, by_sample(reading, labels, "label")))
    refuse_misspelt_classes(set(truth), model.classes)
    classes = sorted({*model.classes, *truth})
    codes, recoded = (np.array([classes.index(name) for name in names]) for names in (truth, model.classes))

    profiles = model.align(reading, hgnc=hgnc)
    values = profiles.values
    _refuse_small_new_classes(values, truth, model.classes)
    sound = model.quality.require_sound(profiles)
    levels, _ = ensemble.complete(model.normaliser.apply(sound))
    rng = np.random.default_rng(model.seed)
    network = update_efunn(network, levels.take(ensemble.selected, axis=1), codes, settings, rng=rng, recoded=recoded)
    statistics = ensemble.profiles.statistics.including(levels, codes, recoded=recoded)
    class_profiles = ClassProfiles.of(statistics, ensemble.profiles.axes, ensemble.profiles.axis_variances)
    specimen, notes = ensemble.specimen, []
    if specimen and len(classes) > len(model.classes):
        specimen = replace(specimen, mixtures=None, proliferation=None)
        notes = ["Mixtures and normal tissue are no longer detected, as that must be learned from all classes at once."]
    ensemble = replace(ensemble, members={"efunn": network}, profiles=class_profiles, specimen=specimen)
    digest = digest_data(model.genes, values, truth)
    return replace(
        model,
        label_set=replace(model.label_set, classes=tuple(classes)),
        classifier=replace(model.classifier, ensemble=ensemble),
        lineage=Lineage(step="updated", parent=model.digest, data_digest=digest, samples=len(values), notes=notes),
        validation=None,
        earlier_validations=(),
        fingerprints=(*model.fingerprints, Fingerprints.of("updated", model.genes, values)),
    )


def _refuse_small_new_classes(values: Floats, truth: list[str], known: tuple[str, ...]) -> None:
    """Besides being too few to learn from, one sample would stand in the bundle as its class's mean."""
    for name in sorted(set(truth).difference(known)):
        if (size := len({profile.tobytes() for profile in values[np.equal(truth, name)]})) < SMALLEST_CLASS:
            raise InputError(
                f"A class needs at least {SMALLEST_CLASS} samples that differ, but the new class {name!r} has {size}."
            )
