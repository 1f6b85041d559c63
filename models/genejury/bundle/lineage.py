"""Where a model came from. It names no sample and no patient."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from genejury.data.arrays import Floats


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("genejury", "numpy", "scikit-learn")}


class Lineage(BaseModel, frozen=True):
    step: Literal["trained", "updated", "adapted"]
    parent: str | None = Field(None, description="The digest of the bundle that was updated or adapted.")
    data_digest: str = Field(description="Of the genes, values and labels that this step learned from.")
    samples: int
    class_mix: dict[str, float] | None = Field(
        None, description="Each class's share of an adaptation's references, as labelled or else as estimated."
    )
    libraries: dict[str, str] = Field(default_factory=_library_versions)
    notes: list[str] = Field([], description="What was skipped or left out, and why.")


def digest_data(genes: Sequence[str], values: Floats, labels: Sequence[str]) -> str:
    """Identify a cohort by its genes, its values (samples x genes) and its labels, each in order."""
    digest = hashlib.sha256(json.dumps([genes, labels]).encode())
    digest.update(np.ascontiguousarray(values, "<f4").data)
    return f"sha256:{digest.hexdigest()}"
