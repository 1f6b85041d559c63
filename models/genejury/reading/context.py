"""All that a format's reader knows, besides the file's content."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from genejury.genes.hgnc import Hgnc
from genejury.genes.ids import stable_id
from genejury.reading.options import ReadOptions
from genejury.units import Unit


class Trained(Protocol):
    """The part of a model that guides reading."""

    @property
    def genes(self) -> Sequence[str]: ...

    @property
    def unit(self) -> Unit | None: ...


@dataclass(frozen=True, kw_only=True)
class Context:
    options: ReadOptions
    model: Trained | None
    hgnc: Hgnc | None
    max_values: int

    def count_model_genes(self, ids: Iterable[str]) -> int:
        return len(self._model_genes.intersection(stable_id(name).upper() for name in ids)) if self.model else 0

    @cached_property
    def _model_genes(self) -> frozenset[str]:
        return frozenset(gene.upper() for gene in self.model.genes) if self.model else frozenset()
