"""Pair a model's genes with an input's, by ID and then by whatever else names exactly one gene on each side."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from genejury.data.genes.ids import stable_id

_COMPOUND = re.compile(r"\s*(?:[|();,]|//+)\s*|(?<=ENSG\d{11})(?:\.\d+)?[_:]")
_PUNCTUATION = re.compile(r"[-./ ]")


@dataclass(frozen=True, kw_only=True, eq=False)
class Hgnc:
    """The HGNC's table of human gene names. They are in upper case, each with the approved symbols that it may mean."""

    official: Mapping[str, set[str]]
    """Approved symbols, and HGNC, Ensembl and Entrez IDs."""
    aliases: Mapping[str, set[str]]
    """Previous and alias symbols."""

    def candidates(self, name: str) -> set[str]:
        """The genes that a name may stand for. One gene's approved symbol is never taken as another's alias."""
        return self.official.get(name.upper()) or self.aliases.get(name.upper(), set())

    def is_official(self, name: str) -> bool:
        return name.upper() in self.official


class Names:
    """One side's gene IDs, and the other keys that each can be found under."""

    def __init__(self, genes: Collection[str], hgnc: Hgnc | None) -> None:
        self.genes = genes
        self.hgnc = hgnc

    @cached_property
    def by_spelling(self) -> dict[str, str]:
        """Keyed without case, and with the punctuation that R rewrites made alike."""
        return _sole_owners(self.genes, lambda gene: [_PUNCTUATION.sub(".", gene.upper())])

    @cached_property
    def by_part(self) -> dict[str, str]:
        """Keyed by each part of a compound ID, such as `TP53|7157` or an array's `DDR1 /// MIR4640`."""
        return _sole_owners(self.genes, _parts)

    @cached_property
    def by_symbol(self) -> dict[str, str]:
        """Keyed by approved symbol. A gene's official name outranks its aliases."""
        if (hgnc := self.hgnc) is None:
            return {}
        # Probe IDs can be numbers too, and then some equal an Entrez ID by chance.
        numbers = [gene for gene in self.genes if gene.isdigit()]
        entrez = 2 * sum(map(hgnc.is_official, numbers)) > len(numbers)
        usable = [gene for gene in self.genes if entrez or not gene.isdigit()]

        def symbol(gene: str) -> set[str]:
            candidates = set().union(*map(hgnc.candidates, _parts(gene)))
            return candidates if len(candidates) == 1 else set()

        return _sole_owners(usable, symbol) | _sole_owners(filter(hgnc.is_official, usable), symbol)

    def fitting(self, name: str) -> set[str]:
        """The genes of this side that some part of a name from the other side stands for."""
        return {self.by_part[part] for part in _parts(name) if part in self.by_part}


def pair_renamed(model: Names, given: Names) -> dict[str, str]:
    """For the model's genes that the input lacks by ID, the input's other name for each, where that is certain."""
    wanted = set(model.genes).difference(given.genes)
    spare = set(given.genes).difference(model.genes)
    pairs: dict[str, str] = {}
    if not (wanted and spare):
        return pairs
    for ours, theirs in (
        (model.by_spelling, given.by_spelling),
        (model.by_part, given.by_part),
        (model.by_symbol, given.by_symbol),
    ):
        for key, gene in ours.items():
            if gene not in wanted or (name := theirs.get(key)) not in spare:
                continue
            if ours is model.by_spelling or max(len(model.fitting(name)), len(given.fitting(gene))) <= 1:
                pairs[gene] = name
                wanted.remove(gene)
                spare.remove(name)
    return pairs


def _parts(gene: str) -> Sequence[str]:
    return [stable_id(part) for part in _COMPOUND.split(gene) if part not in {"", "?"}]


def _sole_owners(genes: Iterable[str], keys: Callable[[str], Iterable[str]]) -> dict[str, str]:
    owners = defaultdict(set)
    for gene in genes:
        for key in keys(gene):
            owners[key].add(gene)
    return {key: claimants.pop() for key, claimants in owners.items() if len(claimants) == 1}
