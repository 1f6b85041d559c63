"""Scoring a finished model on another cohort."""

import pandas as pd

from genejury.bundle.lineage import digest_data
from genejury.bundle.validation import Validation
from genejury.data.annotations import Annotation, by_sample
from genejury.data.genes import Hgnc
from genejury.data.profiles import Reading
from genejury.data.units import Unit
from genejury.errors import InputError
from genejury.io import as_reading, join_labels
from genejury.model import Model
from genejury.validation.scoring import score


def validate(
    model: Model,
    expression: pd.DataFrame | Reading,
    labels: Annotation,
    *,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
) -> Validation:
    """Score a model on samples that it was not trained on.

    A sample whose label is none of the model's classes should get no class, and counts as a wrong call if it does.
    """
    reading = as_reading(expression, unit=unit)
    truth = list(join_labels(reading, by_sample(reading, labels, "label")))
    refuse_respelt_classes(set(truth), model.classes)
    profiles = model.align(reading, hgnc=hgnc)
    validation = score(model.judge(profiles), truth, model.classes)
    if digest_data(model.genes, profiles.values, truth) == model.lineage.data_digest:
        caution = "These are the very samples that the model learned from, so the figures say nothing of new ones."
        return validation.model_copy(update={"cautions": [caution]})
    return validation


def refuse_respelt_classes(labels: set[str], classes: tuple[str, ...]) -> None:
    """Scored as strangers, they would turn every right call into a wrong one."""
    class_spelt = {_letters(name): name for name in classes}
    for label in sorted(labels.difference(classes)):
        if name := class_spelt.get(_letters(label)):
            raise InputError(f"The label {label!r} looks like the model's class {name!r}. Spell it as the model does.")


def _letters(label: str) -> str:
    return "".join(label.casefold().replace("_", " ").split())
