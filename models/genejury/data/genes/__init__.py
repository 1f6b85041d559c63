"""Gene IDs: tidying a cohort's, lining a sample's up with a model's, and summing transcripts."""

from genejury.data.genes.index import GeneIndex, tidy_genes
from genejury.data.genes.matching import Hgnc
from genejury.data.genes.transcripts import Tx2Gene

__all__ = ["GeneIndex", "Hgnc", "Tx2Gene", "tidy_genes"]
