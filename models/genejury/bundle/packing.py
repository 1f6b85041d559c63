"""Write a model into an archive, and read one back from an archive of any released format."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from genejury.bundle import format1
from genejury.bundle.archive import Archive
from genejury.bundle.schema import FORMAT_VERSION, Manifest, ProbeResult, manifest_schema
from genejury.data.records import Arrays
from genejury.errors import BundleError, listed

_UPGRADES = {1: format1.upgrade, FORMAT_VERSION: dict}
_PROBE_TOLERANCE = 1e-4


def pack(manifest: Manifest) -> Archive:
    """Write the manifest and its arrays in the current format."""
    arrays: Arrays = {}
    model_class: type = type(manifest.model)
    stored = manifest_schema(model_class).dump_python(manifest, mode="json", context=arrays)
    return Archive.write({"format_version": FORMAT_VERSION, **stored}, arrays)


def unpack(content: bytes, model_class: type, *, name: str) -> tuple[Archive, Manifest]:
    """Raises `BundleError` unless the bundle is whole and this release knows its format and all of its keys."""
    archive, stored, arrays = Archive.read(content, name=name, versions=list(_UPGRADES))
    try:
        stored = _UPGRADES[stored.pop("format_version")](stored)  # type: ignore[operator]
        return archive, manifest_schema(model_class).validate_python(stored, context=arrays, extra="forbid")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if unknown := _unknown_keys(error):
            raise BundleError(
                f"{name} has keys that this release does not know: {listed(unknown)}. Upgrade GeneJury to open it."
            ) from error
        raise BundleError(f"{name} is damaged: it does not describe a working model.") from error


def probes_agree(found: Sequence[ProbeResult], stored: Sequence[ProbeResult]) -> bool:
    """Whether the probes give their stored results. Format 1 stored only those of the first probes."""
    return 0 < len(stored) <= len(found) and all(map(_agree, found, stored))


def _agree(found: ProbeResult, stored: ProbeResult) -> bool:
    if stored.outcome not in {None, found.outcome} or found.probabilities.keys() != stored.probabilities.keys():
        return False
    now, then = (
        [each.novelty, *(each.probabilities[name] for name in found.probabilities)] for each in (found, stored)
    )
    return np.allclose(now, then, rtol=_PROBE_TOLERANCE, atol=_PROBE_TOLERANCE)


def _unknown_keys(error: Exception) -> list[str]:
    faults: list[Any] = error.errors() if isinstance(error, ValidationError) else []
    return [".".join(map(str, fault["loc"])) for fault in faults if fault["type"] == "extra_forbidden"]
