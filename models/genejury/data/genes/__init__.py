"""Gene IDs: tidying a cohort's, and lining a sample's up with a model's."""

from genejury.data.genes.hgnc import Hgnc
from genejury.data.genes.index import GeneIndex
from genejury.data.genes.tidying import tidy_genes

__all__ = ["GeneIndex", "Hgnc", "tidy_genes"]
