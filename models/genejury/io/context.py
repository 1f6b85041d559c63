"""All that a format's reader knows, besides the file's content."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from genejury.data.genes.hgnc import Hgnc
from genejury.data.genes.ids import stable_id
from genejury.data.genes.memory import remembered
from genejury.io.options import ReadOptions, Trained


@dataclass(frozen=True, kw_only=True)
class Context:
    options: ReadOptions
    model: Trained | None
    hgnc: Hgnc | None
    max_values: int

    def count_model_genes(self, ids: Sequence[str]) -> int:
        return _count_among(ids, self._model_genes) if self.model else 0

    @cached_property
    def _model_genes(self) -> frozenset[str]:
        """Once for all the files, also where the list is too long to be remembered."""
        return _in_capitals(self.model.genes if self.model else ())


@remembered
def _in_capitals(genes: Sequence[str]) -> frozenset[str]:
    return frozenset(map(str.upper, genes))


@remembered
def _count_among(ids: Sequence[str], genes: frozenset[str]) -> int:
    return len(genes.intersection(map(str.upper, map(stable_id, ids))))
