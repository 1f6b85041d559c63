"""Read the manifests of bundle format 1, which GeneJury 0.1 and 0.2 wrote.

Parts that came later are absent from them, and take defaults under which such a model gives the results that it gave.
"""

from typing import Any


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the manifest with the keys of format 2. Unknown keys are passed on, for the schema to refuse."""
    model = _renamed(manifest["model"], jury="classifier")
    model["label_set"] = {"classes": model.pop("classes")}

    classifier = model["classifier"] = _renamed(model["classifier"], bench="ensemble", familiarity="novelty")
    ensemble = _renamed(classifier["ensemble"], site="site_correction", chosen="selected", portraits="profiles")
    ensemble["profiles"] = _renamed(ensemble["profiles"], moments="statistics")
    members = {name: member for name in ("committee", "efunn", "melm") if (member := ensemble.pop(name))}
    ridges = ensemble.pop("wide")
    members |= {f"wide:{number}" if len(ridges) > 1 else "wide": ridge for number, ridge in enumerate(ridges, start=1)}
    classifier["ensemble"] = ensemble | {"members": members}

    pooling = classifier["pooling"] = _renamed(classifier["pooling"], sharpness="inverse_temperature")
    # A ridge was named by its gene count, as `melm_500`, and they were listed from the smallest to the largest.
    old_names = [name for name in members if name in pooling["weights"]]
    old_names += sorted(pooling["weights"].keys() - members, key=lambda name: int(name.removeprefix("melm_")))
    for key in ("weights", "spreads"):
        pooling[key] = {new: pooling[key][old] for new, old in zip(members, old_names, strict=True)}
    return manifest | {"model": model}


def _renamed(stored: dict[str, Any], /, **new_keys: str) -> dict[str, Any]:
    return {new_keys.get(key, key): value for key, value in dict(stored).items()}
