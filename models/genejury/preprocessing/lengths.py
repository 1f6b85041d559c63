"""Convert between read counts and TPM or FPKM, through gene lengths.

A gene's reads grow with its length, and its TPM does not. A table's lengths are never quite those that a quantifier
used, so the conversion is approximate. It is offered only to models that rank each sample's genes, which tolerate that.
"""

from dataclasses import replace

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.profiles import Profiles
from genejury.data.units import Quantity, Unit, is_logged, quantity_of
from genejury.preprocessing.scale import Scale
from genejury.results import Reason

# Ranks ignore the total, but quality control expects a usual one, and takes a sum of a million for TPM.
_TOTALS: dict[Quantity | None, float] = {"reads": 2e7, "transcripts": 1e6}


def needs_lengths(unit: Unit | None, scale: Scale) -> bool:
    """Whether values in `unit`, or in a unit that is not stated, may be convertible to the scale by lengths alone."""
    if unit is None:
        return quantity_of(scale.unit) in _TOTALS
    return {quantity_of(unit), quantity_of(scale.unit)} == set(_TOTALS)


def convert_by_length(profiles: Profiles, lengths: Floats, scale: Scale) -> Profiles:
    """Bring each sample that is in reads where the scale is in transcripts, or the reverse, to the scale's unit.

    Parameters
    ----------
    profiles : Profiles
        In a unit for which `needs_lengths` holds.
    lengths : array of shape (genes,)
        In bases. A gene whose length is NaN or 0 counts as missing in a converted sample.
    scale : Scale
        The model's.
    """
    lengths = np.where(lengths > 0, lengths, np.nan)
    if np.isnan(lengths).all():
        return profiles
    values, details = profiles.values.copy(), list(profiles.details)
    for row, profile in enumerate(profiles.values):
        if np.isnan(profile).all():
            continue
        unit, found = profiles.unit or scale.recognise(profile), scale.admit(profile, profiles.unit, ranked=True)
        if not isinstance(found, Reason):
            continue
        if found.code == "wrong_unit" and unit and needs_lengths(unit, scale):
            values[row] = _converted(profile, lengths, unit, scale.unit)
            note = f"Converted from {unit} to the model's unit, {scale.unit}, through gene lengths."
            if unknown := int((np.isnan(lengths) & ~np.isnan(profile)).sum()):
                note += f" Genes left out because their length is not known: {unknown:,}."
            details[row] = details[row].with_notes(note)
        elif profiles.unit:
            # The stated unit is about to become the model's, under which this sample's fault might go unnoticed.
            values[row] = np.nan
            details[row] = details[row].with_notes(f"No value could be converted from {unit}. {found.message}")
    return replace(profiles, values=values, details=tuple(details), unit=profiles.unit and scale.unit)


def _converted(profile: Floats, lengths: Floats, source: Unit, target: Unit) -> Floats:
    linear = profile.astype(np.float64)
    if is_logged(source):
        # Logs below zero were taken with less than the usual pseudocount of 1.
        linear = np.exp2(linear) - min(1.0, float(np.exp2(np.nanmin(linear))))
    linear = linear * lengths if quantity_of(target) == "reads" else linear / lengths
    linear *= _TOTALS[quantity_of(target)] / (np.nansum(linear) or 1)
    return np.log2(1 + linear) if is_logged(target) else linear
