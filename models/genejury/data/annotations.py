"""What the caller says about each sample: its label, patient or batch."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from genejury.data.profiles import Reading
from genejury.errors import InputError

Annotation: TypeAlias = "pd.Series[Any] | Mapping[str, str] | Sequence[object] | NDArray[Any]"
"""A Series or a mapping is joined by sample ID. A list or an array is in the samples' order."""


def by_sample(reading: Reading, annotation: Annotation, what: str) -> "pd.Series[Any]":
    """Index an annotation by sample ID, ready to be joined."""
    if isinstance(annotation, pd.Series | Mapping):
        return pd.Series(annotation)
    if isinstance(annotation, str) or not hasattr(annotation, "__getitem__") or getattr(annotation, "ndim", 1) != 1:
        raise InputError(f"Give each sample's {what} in one column, such as table[{what!r}], or in one list.")
    if len(annotation) != len(reading.samples):
        raise InputError(
            f"There are {len(reading.samples):,} samples, but a {what} for {len(annotation):,}. "
            "Give one for each, or a Series indexed by sample ID."
        )
    return pd.Series(list(annotation), index=reading.samples)
