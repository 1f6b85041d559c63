"""Which genes reach the methods."""

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.methods.ranking import interleave
from genejury.preprocessing.moments import Moments
from genejury.preprocessing.settings import PreprocessingSettings

_FEWEST_GENES_KEPT = 25


def filter_genes(levels: Floats, present: Bools | None, settings: PreprocessingSettings, *, logged: bool) -> Ints:
    """The genes that pass the recipe's filters. If hardly any vary enough, those that vary most pass."""
    kept = np.ones(levels.shape[1], bool)
    if settings.drop_absent and present is not None and present.any():
        kept &= present.any(axis=0)
    if settings.min_fold_change:
        low, high = levels.min(axis=0), levels.max(axis=0)
        change = np.exp2(np.minimum(high - low, 64), dtype=np.float64) if logged else high / np.maximum(low, 1e-6)
        kept &= change >= min(settings.min_fold_change, np.sort(change[kept])[-_FEWEST_GENES_KEPT:][0])
    return np.flatnonzero(kept)


def screen_genes(moments: Moments, genes: Ints, count: int) -> Ints:
    """The best `count` of these genes, best first. The classes take turns to name one that sets them apart."""
    strengths = np.abs(moments.contrasts()[: 1 if len(moments.sizes) == 2 else None, genes])
    return genes[interleave(np.argsort(-strengths, axis=1))[:count]]
