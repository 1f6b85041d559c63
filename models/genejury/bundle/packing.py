"""Turn a model into a bundle, and a bundle back into a model that has shown that it still gives the same results."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from genejury.bundle.archive import LARGEST_BUNDLE, Archive, Arrays
from genejury.errors import BundleError
from genejury.model import Model

_MODEL = TypeAdapter(Model)
_PROBE_TOLERANCE = 1e-4


def pack(model: Model) -> Archive:
    arrays: Arrays = {}
    stored = _MODEL.dump_python(model, mode="json", context=arrays)
    return Archive.write({"model": stored, "probe_results": _probe_results(model)}, arrays)


def load(source: str | PathLike[str] | bytes) -> Model:
    """Open a bundle, from its path or its bytes. Raises `BundleError` unless it is whole and passes its self-check."""
    name, content = ("The bundle", source) if isinstance(source, bytes) else (str(source), _read(Path(source)))
    archive, manifest, arrays = Archive.read(content, name=name)
    try:
        model = _MODEL.validate_python(manifest["model"], context=arrays)
        agrees = all(map(_agree, _probe_results(model), manifest["probe_results"]))
        agrees &= len(model.probes) == len(manifest["probe_results"]) > 0
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise BundleError(f"{name} is damaged: it does not describe a working model.") from error
    if not agrees:
        raise BundleError(f"{name} failed its self-check: its probe profiles no longer give their stored results.")
    vars(model)["archive"] = archive  # so that its digest stays the stored one in every later release
    return model


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > LARGEST_BUNDLE:
                raise BundleError(f"{path} is larger than the {LARGEST_BUNDLE >> 30} GiB that a bundle may hold.")
            return file.read()
    except OSError as error:
        raise BundleError(f"The bundle {path} cannot be opened: {error.strerror}.") from error


def _probe_results(model: Model) -> list[dict[str, Any]]:
    """The probes pass by quality control. A mean profile may well fail it, and would then check nothing."""
    hearing = model.jury.hear(model.normaliser.apply(model.probes))
    return [
        {"probabilities": dict(zip(model.classes, shares, strict=True)), "novelty": novelty}
        for shares, novelty in zip(hearing.probabilities.tolist(), hearing.novelty.tolist(), strict=True)
    ]


def _agree(found: dict[str, Any], stored: dict[str, Any]) -> bool:
    now, then = ([each["novelty"], *map(each["probabilities"].get, found["probabilities"])] for each in (found, stored))
    return np.allclose(now, then, rtol=_PROBE_TOLERANCE, atol=_PROBE_TOLERANCE)
