"""Line an input's genes up with a trained model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.genes.columns import Gather, columns_by_gene, repeats_note
from genejury.data.genes.hgnc import Hgnc
from genejury.data.genes.ids import kind_of, look_like_genes
from genejury.data.genes.matching import Names, pair_renamed
from genejury.data.profiles import GeneLengths, Profiles, Reading, check_reading
from genejury.errors import InputError, listed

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
        self._unchanged = _Plan(gather=Gather.in_order(len(self.genes)), notes=())
        self._plan = lru_cache(_GENE_LISTS_REMEMBERED)(self._make_plan)

    def align(self, reading: Reading) -> Profiles:
        """The reading's values in the model's gene order, with NaN for the genes that it lacks."""
        check_reading(reading)
        same_genes = reading.genes is self.genes or reading.genes == self.genes
        if same_genes and reading.values.flags.c_contiguous:
            values, details = reading.values.astype(np.float32), reading.details
        else:
            plan = self._unchanged if same_genes else self._plan(reading.genes)
            if len(plan.gather.absent) == len(self.genes):
                self._refuse_transposed(reading)
            values = plan.gather(reading.values, np.float32)
            details = tuple(each.with_notes(*plan.notes) for each in reading.details)
        return Profiles(samples=reading.samples, values=values, unit=reading.unit, details=details)

    def lengths(self, source: Reading | GeneLengths) -> Floats | None:
        """The lengths that a reading or a table gives for the model's genes, with NaN where it gives none."""
        if source.gene_lengths is None:
            return None
        return self._plan(source.genes).gather(source.gene_lengths[np.newaxis], np.float64).ravel()

    def _refuse_transposed(self, reading: Reading) -> None:
        genes = sorted(set(self.genes).intersection(reading.samples))
        if 2 * len(genes) > len(self.genes):
            raise InputError(
                f"The samples are named like the model's genes ({listed(genes, most=3)}), so rows and columns seem to "
                "be swapped. Transpose the table, or correct the stated orientation."
            )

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
        # What is not recognisably a gene may be another sample's ID, which must stay out of this one's result.
        examples = f" ({listed(genes, most=3)})" if look_like_genes(genes) else ""
        note = (
            f"Only {matched:,} of the model's {len(self.genes):,} genes were found. "
            f"The model has {ours} ({listed(self.genes, most=3)}); the input has {theirs}{examples}."
        )
        if ours != theirs and self._names.hgnc is None:
            note += " An HGNC table translates between symbols, Ensembl gene IDs and Entrez IDs."
        return note
