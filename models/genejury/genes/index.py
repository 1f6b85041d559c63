"""Bring an input's genes into the form that a model learns from, or into a trained model's order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from genejury.errors import listed
from genejury.genes.columns import Gather, columns_by_gene, repeats_note
from genejury.genes.hgnc import Hgnc
from genejury.genes.ids import kind_of
from genejury.genes.matching import Names, pair_renamed
from genejury.profiles import Profiles, Reading
from genejury.reading.soundness import check_reading

_GENE_LISTS_REMEMBERED = 8
_RENAMINGS_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class _Plan:
    gather: Gather
    notes: tuple[str, ...]


class GeneIndex:
    """A model's genes, ready to have inputs lined up with them. Safe to share between threads."""

    def __init__(self, genes: Sequence[str], hgnc: Hgnc | None = None) -> None:
        self.genes = tuple(genes)
        self._names = Names(self.genes, hgnc)
        self._plan = lru_cache(_GENE_LISTS_REMEMBERED)(self._make_plan)

    def align(self, reading: Reading) -> Profiles:
        """The reading's values in the model's gene order, with NaN for the genes that it lacks."""
        check_reading(reading)
        if reading.genes == self.genes:
            values, notes = np.array(reading.values, dtype=np.float32, order="C"), reading.notes
        else:
            plan = self._plan(reading.genes)
            values, notes = plan.gather(reading.values, np.float32), reading.notes + plan.notes
        return Profiles(samples=reading.samples, values=values, unit=reading.unit, notes=notes)

    def count_matches(self, genes: Sequence[str]) -> int:
        """How many of the model's genes these IDs supply."""
        return len(self.genes) - len(self._plan(tuple(genes)).gather.absent)

    def _make_plan(self, genes: tuple[str, ...]) -> _Plan:
        columns, notes = columns_by_gene(genes)
        given = Names(columns.keys(), self._names.hgnc)
        renamed = pair_renamed(self._names, given)
        found = {gene: columns.get(renamed.get(gene, gene), []) for gene in self.genes}
        notes += repeats_note(found)
        if renamed:
            pairs = [f"{name} as {gene}" for gene, name in sorted(renamed.items())]
            notes.append(f"Read genes under the model's names: {listed(pairs, most=_RENAMINGS_SHOWN)}.")
        missing = [gene for gene, positions in found.items() if not positions]
        if missing and (unsure := self._ambiguous(columns.keys() - found.keys() - set(renamed.values()), missing)):
            notes.append(f"Did not guess at ambiguous gene names: {listed(unsure)}.")
        if 2 * len(missing) > len(self.genes):
            notes.append(self._mismatch(sorted(columns), len(self.genes) - len(missing)))
        return _Plan(gather=Gather.of(list(found.values())), notes=tuple(notes))

    def _ambiguous(self, spare: set[str], missing: list[str]) -> list[str]:
        """The unused names that might have been one of the missing genes."""
        if (hgnc := self._names.hgnc) is None:
            return []
        wanted = set().union(*map(hgnc.candidates, missing))
        return sorted(name for name in spare if hgnc.candidates(name) & wanted)

    def _mismatch(self, genes: list[str], matched: int) -> str:
        ours, theirs = kind_of(self.genes), kind_of(genes)
        note = (
            f"Only {matched:,} of the model's {len(self.genes):,} genes were found. "
            f"The model has {ours} ({listed(self.genes, most=3)}); the input has {theirs} ({listed(genes, most=3)})."
        )
        if ours != theirs and self._names.hgnc is None:
            note += " An HGNC table translates between symbols, Ensembl gene IDs and Entrez IDs."
        return note


def tidy_genes(reading: Reading, hgnc: Hgnc | None = None) -> Reading:
    """The reading with one column a gene, under IDs without versions.

    With an HGNC table, a former symbol that certainly names one gene gives way to the approved one.
    """
    check_reading(reading)
    columns, notes = columns_by_gene(reading.genes)
    notes += repeats_note(columns)
    symbols = Names(columns.keys(), hgnc).by_symbol.items()
    approved = {gene: symbol for symbol, gene in symbols if hgnc and gene.upper() in hgnc.aliases}
    approved = {gene: symbol for gene, symbol in approved.items() if hgnc and not hgnc.is_official(gene)}
    if approved:
        pairs = [f"{gene} as {symbol}" for gene, symbol in sorted(approved.items())]
        notes.append(f"Read genes under their approved symbols: {listed(pairs, most=_RENAMINGS_SHOWN)}.")
    tidy = replace(reading, genes=tuple(approved.get(gene, gene) for gene in columns), notes=(*reading.notes, *notes))
    if list(columns.values()) == [[position] for position in range(len(reading.genes))]:
        return tidy
    gather = Gather.of(list(columns.values()))
    present = None if reading.present is None else gather(reading.present, np.bool_)
    return replace(tidy, values=gather(reading.values, reading.values.dtype.type), present=present)
