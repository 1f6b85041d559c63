"""The way in: a file, a folder or several of them become one reading."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from os import cpu_count
from pathlib import PurePath

import numpy as np
from numpy.typing import DTypeLike

from genejury.data.arrays import Ints
from genejury.data.genes import GeneIndex, Hgnc, Tx2Gene
from genejury.data.genes.caching import remembered
from genejury.data.genes.ids import count_distinct, kind_of, look_like_genes, stable_id
from genejury.data.profiles import Reading, check_reading
from genejury.data.units import Unit, infer_unit
from genejury.errors import InputError, listed
from genejury.io.folders import NamedFile, Source, find_files, is_alignment, sample_id_of
from genejury.io.formats import READERS
from genejury.io.headings import names_genes, unit_in, unit_of
from genejury.io.limits import MAX_VALUES, check_limit, check_size
from genejury.io.matrix import Context
from genejury.io.numbers import is_numberish
from genejury.io.options import ReadOptions, Trained
from genejury.io.tables import open_table
from genejury.io.tables.base import Row, check_decoded

POOLED = "several files"
"""The format of a reading that was made of several."""

_THREADS = min(4, cpu_count() or 1)
_MOST_REPEATED = 0.9
_MERGED_TABLE = re.compile(r"\.merged\.(?:gene|transcript)_(counts|tpm)(?:(?:_length)?_scaled)?\.tsv(\.gz)?$")


def read(
    source: Source,
    *,
    options: ReadOptions | None = None,
    model: Trained | None = None,
    hgnc: Hgnc | None = None,
    tx2gene: Tx2Gene | None = None,
    max_values: int = MAX_VALUES,
    dtype: DTypeLike = np.float64,
) -> Reading:
    """Read expression data, with a note on every decision taken.

    Parameters
    ----------
    source : path, NamedFile, or a list of them
        Files or folders. Several files are pooled, with NaN for a gene that one of them lacks.
    options : ReadOptions, optional
        What the files leave open, such as the unit or the sample's ID.
    model : Model, optional
        The model that will classify the samples. It guides the choice of orientation, ID column and measure.
    hgnc : Hgnc, optional
        From `read_hgnc`, to recognise genes under other names.
    tx2gene : Tx2Gene, optional
        From `read_tx2gene`, to sum transcripts to genes.
    max_values : int
        Reading stops with a `LimitError` as soon as there are more values than this.
    dtype : float64 or float32
        Of the values. Models compute in float32, so that gives the same results in half the memory.

    Returns
    -------
    Reading
        Its `values` are samples x genes.

    Raises
    ------
    InputError
        If a file cannot be read for certain. The message names the file, the cause and what to do.

    Examples
    --------
    >>> reading = read(NamedFile("run.csv", b"gene,S1,S2\\nTP53,40,7\\nMYC,60,9\\n"))
    >>> reading.samples, reading.genes, reading.values.shape
    (('S1', 'S2'), ('TP53', 'MYC'), (2, 2))
    """
    context = Context(
        options=options or ReadOptions(), model=model, hgnc=hgnc, tx2gene=tx2gene, max_values=max_values, dtype=dtype
    )
    files, notes = find_files(source)
    reading = _read_file(files[0], context) if len(files) == 1 else _pool(files, _read_files(files, context), context)
    if sample_id := context.options.sample_id:
        if len(reading.samples) > 1:
            raise InputError(f"A sample ID was stated, but there are {len(reading.samples):,} samples. Leave it out.")
        reading = replace(reading, samples=(sample_id,), details=(replace(reading.details[0], written_id=""),))
    return replace(reading, genes=_plain(reading.genes)).with_notes(*notes)


@remembered
def _plain(genes: Sequence[str]) -> tuple[str, ...]:
    """Without what was remembered about them, which must not end up in a model."""
    return tuple(genes)


def _read_files(files: Sequence[NamedFile], context: Context) -> list[Reading]:
    """Arrow parses without Python's lock, so files are read side by side."""
    readings = [_read_file(files[0], context)]  # Alone, so that its list of genes is known to all the others.
    held = readings[0].values.size
    with ThreadPoolExecutor(_THREADS) as threads:
        for start in range(1, len(files), step := 4 * _THREADS):  # A few at a time, so that the limit stops them soon.
            for reading in threads.map(partial(_read_file, context=context), files[start : start + step]):
                check_limit(held := held + reading.values.size, context.max_values, "values")
                readings.append(reading)
    return readings


def _read_file(file: NamedFile, context: Context) -> Reading:
    with open_table(file, sheet=context.options.sheet, score_sheet=_score_sheet) as table:
        reading = next(reader for reader in READERS if reader.recognises(table)).read(table, context)
        if not reading.values.size:
            raise InputError(f"There are no values: {len(reading.samples)} samples, {len(reading.genes)} genes.")
        check_size(samples=len(reading.samples), genes=len(reading.genes))
        check_decoded(reading.samples)
        _check_genes(reading.genes, len(reading.samples) == 1)
        unnamed = reading.samples == ("",)
        reading = _name_samples(reading, file, context.options)
        check_reading(reading)
    return replace(reading, unit=reading.unit or _unit_in_name(file.path.name, names_the_sample=unnamed))


def _unit_in_name(name: str, *, names_the_sample: bool) -> Unit | None:
    """nf-core's merged tables say what they hold in their names alone, as does a file such as `S1.FPKM.txt`."""
    if merged := _MERGED_TABLE.search(name):
        return unit_of(merged[1])
    # Any file of expression values may be called `counts`.
    return unit if names_the_sample and (unit := unit_in(name)) in {"tpm", "fpkm"} else None


def _score_sheet(top: list[Row]) -> int:
    """How much a sheet looks like expression data: whether it has numbers, and then whether it names genes."""
    if not any(any(map(is_numberish, row.cells[1:])) for row in top):
        return 0
    names = [cell for row in top[:5] for cell in row.cells]
    return 1 + (
        any(map(names_genes, names)) or look_like_genes(names) or look_like_genes([row.cells[0] for row in top])
    )


@remembered
def _check_genes(genes: Sequence[str], of_one_sample: bool, /) -> None:  # noqa: FBT001
    """Several samples in one column must not pass for one sample with duplicate genes."""
    check_decoded(genes)
    counts = Counter(genes if of_one_sample and count_distinct(genes) < len(genes) else ())
    if len(counts) > 2 and sum(count > 1 for count in counts.values()) > _MOST_REPEATED * len(counts):
        raise InputError(
            "Nearly every gene occurs more than once, as if several samples were stacked. "
            "Give each sample a column of its own, or head the columns 'sample', 'gene' and 'value'."
        )


def _name_samples(reading: Reading, file: NamedFile, options: ReadOptions) -> Reading:
    """Give the samples IDs that an order could have: a file's name where it states none, and never a BAM's path."""
    written = [each.written_id for each in reading.details]
    samples = tuple((is_alignment(sample) and sample_id_of(sample)) or sample for sample in reading.samples)
    if samples == ("",):
        samples = (options.sample_id or sample_id_of(file.path),)
        if not samples[0]:
            raise InputError(
                "Neither the file nor its name says which sample it holds. State the sample's ID (--sample-id, or "
                "the field sample_id), or name the file or its folder after the sample."
            )
        if not options.sample_id:
            reading = reading.with_notes("The file names no sample, so the ID is the name of the file or its folder.")
    elif len(set(samples)) < len(samples):
        samples = reading.samples
    elif samples != reading.samples:
        written = list(reading.samples)
        reading = reading.with_notes("The samples are headed by alignment files, so the IDs are those files' names.")
    name = file.short_name
    details = (replace(each, file=name, written_id=own) for each, own in zip(reading.details, written, strict=True))
    return replace(reading, samples=samples, details=tuple(details))


def _pool(files: Sequence[NamedFile], parts: list[Reading], context: Context) -> Reading:
    """The files' samples in order, as one cohort or batch."""
    _check_distinct_samples(files, parts)
    names = [file.name_with_folder for file in files]
    notes = [f"Read {count:,} {name} files." for name, count in Counter(part.format for part in parts).items()]
    notes += dict.fromkeys(note for part in parts for note in part.notes)
    unit, first = _common_unit(names, parts), parts[0]
    if all(part.genes is first.genes or part.genes == first.genes for part in parts):
        pooled = _stack(parts, first.genes, [slice(None)] * len(parts), context)
        # A cohort may take its first file's lengths. A sample to classify must not be converted by another's.
        lengths = {None if part.gene_lengths is None else part.gene_lengths.tobytes() for part in parts}
        shared = context.model is None or len(lengths) == 1
        pooled = replace(pooled, gene_names=first.gene_names, gene_lengths=first.gene_lengths if shared else None)
    else:
        notes.append("The files list different genes, or list them in different orders; they were matched by ID.")
        pooled = _pool_different_genes(names, parts, context)
    return replace(pooled, unit=unit, notes=tuple(notes), format=POOLED)


def _pool_different_genes(names: Sequence[str], parts: list[Reading], context: Context) -> Reading:
    if context.model:
        # File by file, so that the names which one file uses cannot change how another's are matched.
        index = GeneIndex(context.model.genes, context.hgnc)
        aligned = (index.align(part) for part in parts)
        parts = [
            Reading(samples=each.samples, genes=index.genes, values=each.values, details=each.details)
            for each in aligned
        ]
        return _stack(parts, index.genes, [slice(None)] * len(parts), context)
    _check_shared_genes(names, parts)
    union: dict[tuple[str, int], int] = {}
    places = {genes: _place(genes, union) for genes in dict.fromkeys(part.genes for part in parts)}
    return _stack(parts, tuple(gene for gene, _ in union), [places[part.genes] for part in parts], context)


def _stack(
    parts: Sequence[Reading], genes: tuple[str, ...], places: Sequence[Ints | slice], context: Context
) -> Reading:
    samples = tuple(sample for part in parts for sample in part.samples)
    check_size(samples=len(samples), genes=len(genes), max_values=context.max_values)
    values = np.full((len(samples), len(genes)), np.nan, context.dtype)
    present = np.ones(values.shape, dtype=np.bool_) if any(part.present is not None for part in parts) else None
    start = 0
    for part, columns in zip(parts, places, strict=True):
        rows = slice(start, start := start + len(part.samples))
        values[rows, columns] = part.values
        if present is not None and part.present is not None:
            present[rows, columns] = part.present
    details = tuple(each for part in parts for each in part.details)
    return Reading(samples=samples, genes=genes, values=values, present=present, details=details)


def _place(genes: Sequence[str], union: dict[tuple[str, int], int]) -> Ints:
    """Each gene's column in the union, which grows as needed. A gene listed twice keeps two columns."""
    seen: Counter[str] = Counter()
    columns = []
    for gene in genes:
        seen[gene] += 1
        columns.append(union.setdefault((gene, seen[gene]), len(union)))
    return np.array(columns)


def _check_distinct_samples(files: Sequence[NamedFile], parts: Sequence[Reading]) -> None:
    sources: dict[str, int] = {}
    for number, part in enumerate(parts):
        for sample in part.samples:
            if sources.setdefault(sample, number) != number:
                both = " and ".join(_told_apart(files[sources[sample]].path, files[number].path))
                raise InputError(f"Duplicate sample ID: {sample!r} is in both {both}. Rename one, or leave it out.")


def _told_apart(one: PurePath, other: PurePath) -> list[str]:
    """Each file's name, after as many of its folders as it takes for the two to differ."""
    depth = next((depth for depth in range(2, len(one.parts) + 1) if one.parts[-depth:] != other.parts[-depth:]), 2)
    return ["/".join(path.parts[-depth:]) for path in (one, other)]


def _common_unit(names: Sequence[str], parts: Sequence[Reading]) -> Unit | None:
    if not any(part.unit for part in parts):
        return None
    examples = {part.unit or infer_unit(part.values): name for name, part in zip(names, parts, strict=True)}
    if len(examples) > 1:
        units = listed([f"{unit} in {name}" for unit, name in examples.items()])
        raise InputError(f"The files are in different units: {units}. State one unit (--unit), or read them apart.")
    return next(iter(examples))


def _check_shared_genes(names: Sequence[str], parts: Sequence[Reading]) -> None:
    (first_genes, first), *others = {part.genes: name for name, part in zip(names, parts, strict=True)}.items()
    known = set(map(stable_id, first_genes))
    for genes, name in others:
        if 2 * (shared := len(known.intersection(map(stable_id, genes)))) < min(len(known), len(set(genes))):
            raise InputError(
                f"{first} ({kind_of(first_genes)}) and {name} ({kind_of(genes)}) share only {shared:,} genes. "
                "Give files that were made with one annotation."
            )
