"""What must hold of a reading, whether it came from a file, a data frame or a request."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError, listed

_LOST = "\N{REPLACEMENT CHARACTER}"
_LARGEST = float(np.finfo(np.float32).max)


def check_reading(reading: Reading) -> None:
    """Refuse a reading whose samples cannot be told apart, or whose values cannot be computed with."""
    values = reading.values
    if values.shape != (len(reading.samples), len(reading.genes)):
        raise InputError(
            f"There are {len(reading.samples):,} samples and {len(reading.genes):,} genes, "
            f"but the values have the shape {values.shape}. Give one value for each gene of each sample."
        )
    check_sample_ids(reading.samples)
    # fmax and fmin pass over NaN, and make no copy of the matrix.
    if values.size and (np.fmax.reduce(values, None) > _LARGEST or np.fmin.reduce(values, None) < -_LARGEST):
        sample, gene = np.unravel_index(np.argmax((values > _LARGEST) | (values < -_LARGEST)), values.shape)
        raise InputError(
            f"Gene {reading.genes[gene]!r} of sample {reading.samples[sample]!r} is {values[sample, gene]}, which is "
            "infinite or too large to be a measurement. Mark it as missing or, if it is the log of 0, add 1 first."
        )


def check_sample_ids(samples: Sequence[str]) -> None:
    distinct = set(samples)
    if "" in distinct:
        raise InputError(f"Sample number {samples.index('') + 1} has no ID. Give every sample one.")
    if len(distinct) < len(samples):
        repeated = [sample for sample, count in Counter(samples).items() if count > 1]
        raise InputError(f"Duplicate sample IDs: {listed(repeated)}. Give every sample an ID of its own.")


def check_decoded(names: Sequence[str]) -> None:
    """Refuse IDs or labels in which bytes were lost, because the file is in another encoding."""
    if _LOST in "".join(names):
        garbled = [name for name in names if _LOST in name]
        raise InputError(f"The file is not UTF-8 text, which garbles {listed(garbled)}. Save it as CSV (UTF-8).")
