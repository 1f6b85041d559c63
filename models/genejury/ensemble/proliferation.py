"""A guard against normal tissue of a kind that the model was not trained on.

Normal tissue has the markers of its organ, so it passes for that organ's tumour. But its cells seldom divide, and it
lies far out along the axes on which the tumours differ, one of which is their own content of normal tissue.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.ensemble.mixtures import class_spread
from genejury.ensemble.novelty import ClassProfiles

# Genes of DNA replication and mitosis, each by its symbol and its Ensembl ID.
_CELL_CYCLE = frozenset(re.findall(r"\w+", """
    AURKA=ENSG00000087586 AURKB=ENSG00000178999 BIRC5=ENSG00000089685 BUB1=ENSG00000169679 BUB1B=ENSG00000156970
    CCNA2=ENSG00000145386 CCNB1=ENSG00000134057 CCNB2=ENSG00000157456 CDC20=ENSG00000117399 CDC25C=ENSG00000158402
    CDC45=ENSG00000093009 CDC6=ENSG00000094804 CDK1=ENSG00000170312 CENPF=ENSG00000117724 CEP55=ENSG00000138180
    E2F1=ENSG00000101412 ESPL1=ENSG00000135476 EXO1=ENSG00000174371 FOXM1=ENSG00000111206 KIF11=ENSG00000138160
    MAD2L1=ENSG00000164109 MCM2=ENSG00000073111 MCM4=ENSG00000104738 MCM6=ENSG00000076003 MELK=ENSG00000165304
    MKI67=ENSG00000148773 MYBL2=ENSG00000101057 NDC80=ENSG00000080986 NUSAP1=ENSG00000137804 PCNA=ENSG00000132646
    PLK1=ENSG00000166851 PTTG1=ENSG00000164611 RAD51=ENSG00000051180 RRM2=ENSG00000171848 TK1=ENSG00000167900
    TOP2A=ENSG00000131747 TPX2=ENSG00000088325 TTK=ENSG00000112742 TYMS=ENSG00000176890 UBE2C=ENSG00000175063
"""))  # fmt: skip
_FEWEST_GENES = 8
_WEIGHT_OF_AXES = 0.5


@lru_cache(maxsize=1)  # every fold asks
def cell_cycle_columns(genes: tuple[str, ...]) -> Ints | None:
    """Where the cell-cycle genes are, if there are enough of them to measure proliferation."""
    columns = [column for column, gene in enumerate(genes) if gene.partition(".")[0].upper() in _CELL_CYCLE]
    return np.array(columns) if len(columns) >= _FEWEST_GENES else None


@dataclass(frozen=True, kw_only=True)
class Proliferation:
    genes: Ints
    spreads: Floats
    """For each class, the standard deviation of the genes' mean level."""

    @classmethod
    def fit(cls, levels: Floats, labels: Ints, profiles: ClassProfiles, genes: Ints) -> Self:
        centroids = profiles.statistics.centroids
        deviations = (levels[:, genes] - centroids[:, genes][labels]).mean(axis=1, keepdims=True)
        pooled = deviations.var(axis=0)
        spreads = np.concatenate([class_spread(deviations[labels == label], pooled) for label in range(len(centroids))])
        return cls(genes=genes, spreads=spreads + 1e-6)

    def shortfall(self, levels: Floats, likeliest: Ints, profiles: ClassProfiles) -> Floats:
        """How far each sample lies from its class towards normal tissue, in standard deviations."""
        deviations = levels - profiles.statistics.centroids[likeliest]
        lack: Floats = -deviations[:, self.genes].mean(axis=1, dtype=float) / self.spreads[likeliest]
        if profiles.axis_variances is None:
            return lack
        # Unlike a product of matrices, this rounds alike in a batch of any size.
        along = np.matmul(profiles.axes, deviations[:, :, None])[:, :, 0] / np.sqrt(profiles.axis_variances + 1e-9)
        # Distance alone is novelty's concern, so it counts only where proliferation is low.
        shortfall: Floats = lack + _WEIGHT_OF_AXES * np.linalg.norm(along, axis=1) * (lack > 0)
        return shortfall
