"""What the caller says about each sample (its label, patient or batch), lined up with the samples."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from genejury.errors import InputError, listed
from genejury.reading import join_labels

Annotation: TypeAlias = "pd.Series[Any] | Sequence[object] | NDArray[Any]"
"""A Series is joined by sample ID. Anything else is in the samples' order."""


def match_labels(samples: Sequence[str], labels: Annotation) -> list[str]:
    return list(join_labels(samples, _by_sample(samples, labels, "labels")))


def match_optional(samples: Sequence[str], annotation: Annotation, name: str) -> "pd.Series[str]":
    """Return text in the samples' order, missing where a cell is empty."""
    given = _by_sample(samples, annotation, name)
    if len(repeated := given.index[given.index.duplicated()]):
        raise InputError(f"The {name} list these samples more than once: {listed(repeated.unique())}.")
    if absent := [sample for sample in samples if sample not in given.index]:
        raise InputError(f"The {name} have no entry for these samples: {listed(absent)}.")
    text = given.reindex(samples).astype("str").str.strip()
    return text.mask(text == "")


def _by_sample(samples: Sequence[str], annotation: Annotation, name: str) -> "pd.Series[Any]":
    if isinstance(annotation, pd.Series):
        return annotation.set_axis(annotation.index.astype("str"))
    if isinstance(annotation, str) or getattr(annotation, "ndim", 1) != 1:
        raise InputError(f"The {name} must be one column, such as table['label'], or one list.")
    if len(annotation) != len(samples):
        raise InputError(
            f"There are {len(annotation):,} {name} for {len(samples):,} samples. "
            "Give one for each, or a Series indexed by sample ID."
        )
    return pd.Series(list(annotation), index=list(samples))
