"""Rows that are parts of genes. Transcripts are summed where that is exact; no part ever stands for its gene."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.genes.caching import IdList, remembered
from genejury.data.genes.ids import (
    OTHER_TRANSCRIPT,
    GeneSet,
    count_among,
    is_transcripts,
    kind_of,
    mostly_match,
    stable_id,
)
from genejury.data.profiles import Reading
from genejury.data.units import infer_unit
from genejury.errors import InputError, listed

EXONS = (
    "The rows are exons, and their counts do not add up to a gene's, since a read can span several. "
    "Count by gene instead, as featureCounts does without -f."
)

_EXON = re.compile(r"ENS[A-Z]*E\d{11}.*|\S+:E?\d{3}")  # Ensembl's IDs, and DEXSeq's bins
_TRANSCRIPT = re.compile(rf"ENS[A-Z]*T\d|[NX][MR]_\d|{OTHER_TRANSCRIPT}")
_GENCODE_NAME = re.compile(r"[^|]+\|(?P<gene>ENS[A-Z]*G[^|]+)(?:(?:\|[^|]*){3}\|(?P<symbol>[^|]*))?.*")
_ADDITIVE_UNITS = frozenset({"counts", "cpm", "tpm", "fpkm", "linear"})
_MOST_UNKNOWN = 0.2


@dataclass(frozen=True, eq=False)
class Tx2Gene:
    genes: Mapping[str, tuple[str, str]]
    """Each transcript's gene, as an ID and a symbol. IDs have no version."""


def to_genes(reading: Reading, table: Tx2Gene | None, model_genes: GeneSet | None) -> Reading:
    """Sum a reading's transcripts to genes, unless it has none or they are what the model was trained on."""
    if model_genes and mostly_match(reading.genes, _EXON) and not count_among(reading.genes, model_genes):
        raise InputError(EXONS)
    if not is_transcripts(reading.genes) or (model_genes and model_genes.are_transcripts):
        return reading
    ids, symbols, unknown = _genes_of(reading.genes, table)
    if len(unknown) > _MOST_UNKNOWN * len(ids):
        if model_genes is None and not (table and kind_of(reading.genes) == "Ensembl transcript IDs"):
            return reading
        lacks = f"the table of transcripts lacks {len(unknown):,} of them" if table else "the model needs genes"
        raise InputError(
            f"The rows are transcripts ({listed(unknown, most=2)}), and {lacks}. Give the gene-level file, such as "
            "quant.genes.sf, or the table of transcripts and genes that fits the annotation (--tx2gene)."
        )
    summed = sum_rows(replace(reading, gene_names=symbols), ids)
    if model_genes and summed.gene_names:
        by_symbol = count_among(symbols, model_genes) > count_among(ids, model_genes)
        summed = replace(summed, genes=summed.gene_names if by_symbol else summed.genes, gene_names=None)
    if unknown:
        return summed.with_sample_notes(f"Left out transcripts whose gene is unknown: {len(unknown):,}.")
    return summed


def sum_rows(reading: Reading, genes: Sequence[str]) -> Reading:
    """Add up the transcripts that have the same entry in `genes`. If one has no value, neither has its gene."""
    if (unit := reading.unit or infer_unit(reading.values)) not in _ADDITIVE_UNITS:
        raise InputError(
            f"The rows are transcripts, and values in {unit} cannot be summed to genes. "
            "Give gene-level values, or counts or TPM. If they are those, state the unit (--unit)."
        )
    distinct, places, firsts = _grouping(genes)
    values = np.empty((len(reading.samples), len(distinct)), reading.values.dtype)
    for sums, profile in zip(values, reading.values, strict=True):
        sums[:] = np.bincount(places, weights=profile, minlength=len(distinct) + 1)[1:]
    names = reading.gene_names and tuple(reading.gene_names[row] for row in firsts.tolist())
    summed = replace(reading, genes=distinct, values=values, present=None, gene_names=names, gene_lengths=None)
    return summed.with_sample_notes(f"Summed {np.count_nonzero(places):,} transcripts to {len(distinct):,} genes.")


@remembered
def _genes_of(transcripts: Sequence[str], table: Tx2Gene | None) -> tuple[IdList, IdList, list[str]]:
    """Each transcript's gene ID and symbol, and the transcripts for which they are unknown and so empty."""

    def gene_of(name: str) -> tuple[str, str]:
        if gencode := _GENCODE_NAME.fullmatch(name):
            return gencode["gene"], gencode["symbol"] or ""
        if table and (gene := table.genes.get(stable_id(name.partition("|")[0]))):
            return gene
        # Spike-ins, and genes that a tool has summed already, stay as they are.
        return ("", "") if _TRANSCRIPT.match(name) else (stable_id(name), stable_id(name))

    ids, symbols = zip(*map(gene_of, transcripts), strict=True)
    return IdList(ids), IdList(symbols), [name for name, gene in zip(transcripts, ids, strict=True) if not gene]


@remembered
def _grouping(genes: Sequence[str]) -> tuple[IdList, Ints, Ints]:
    """The distinct genes; each row's gene, counted from 1, or 0 if it has none; and each gene's first row."""
    numbers = {gene: number for number, gene in enumerate(dict.fromkeys(["", *genes]))}
    places = np.array([numbers[gene] for gene in genes], np.intp)
    found, firsts = np.unique(places, return_index=True)
    return IdList(list(numbers)[1:]), places, firsts[found > 0]
