"""A short fingerprint of a profile, by which its copies can be found among many results without reading them.

Each bit says which of two fixed genes has the higher value. Rescaling a profile or taking its logarithm changes no bit,
and rounding changes few. Sketches are stored, so a change here needs a migration that computes them all again.
"""

from functools import lru_cache

import numpy as np

from genejury.data.arrays import Floats, Ints

SKETCH_BYTES = 32


def sketches_of(values: Floats) -> list[str]:
    """One sketch, in hexadecimal, for each row of samples x genes."""
    first, second = _gene_pairs(values.shape[1])
    return [bits.tobytes().hex() for bits in np.packbits(values[:, first] > values[:, second], axis=1)]


@lru_cache(32)
def _gene_pairs(gene_count: int) -> tuple[Ints, Ints]:
    # NumPy promises that this generator's numbers never change, and makes no such promise for the newer one.
    first, second = np.random.RandomState(0).randint(gene_count, size=(2, 8 * SKETCH_BYTES), dtype=np.int64)
    return first, second
