"""Plain tables, wide in either orientation or long, and the tools' outputs that are no more than that."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genejury.data.genes import Hgnc
from genejury.data.genes.ids import look_like_genes, mostly_match, occurs_among, polled, summaries_among
from genejury.data.genes.transcripts import EXONS
from genejury.data.profiles import Reading
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io.formats import measures
from genejury.io.headings import (
    bare,
    describes_samples,
    heads_ids,
    is_annotation,
    is_measure,
    mentions_a_measure,
    names_genes,
    names_patients,
    names_samples,
    unfit_for_a_sample,
    unit_in,
    unit_of,
    versions_of_one_sample,
)
from genejury.io.layout import Columns, Header, find_header, id_columns, named_columns, sort_columns
from genejury.io.limits import check_size
from genejury.io.matrix import Context, Matrix, read_matrix
from genejury.io.numbers import is_numberish
from genejury.io.options import Orientation
from genejury.io.tables.base import Table

_FEATURECOUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_SAMPLE = re.compile(
    r"(GSM|[SED]R[RXS])\d+.*|(TCGA|GTEX|TARGET)[-.].+|.*\.(bam|cel|rcc)(\.gz)?"
    r"|(s|p|pt|sample|patient|case|cell|tumou?r|normal|control|ctrl|rep)[-_. ]?\d+[a-z]?([-_.]\w+)?",
    re.IGNORECASE,
)
_MANY_GENES = 500


def read_table(table: Table, context: Context) -> Reading:
    options = context.options
    presumed = options.id_column is not None or table.container == "parquet"
    header = measures.with_star_names(find_header(table.head, presumed=presumed))
    if headings := _find_measures(header, options.columns):
        return measures.read_measure(table, header, headings, context)
    if _is_long(header):
        return _read_long(table, header, context)
    columns = sort_columns(header, options)
    if not any(header.names):
        return _read_headerless(table, header, columns, context)
    names = [name for column in columns.values if (name := header.names[column])]
    if names and all(map(is_measure, names)):
        return measures.read_measure(table, header, measures.measures_of_one_sample(header), context)
    return _read_wide(table, header, columns, context)


def _find_measures(header: Header, asked: Sequence[str]) -> dict[int, measures.Heading]:
    """Each column's sample and measure, if the table has several measures for a sample."""
    if measures.tool_of(header):
        return measures.measures_of_one_sample(header)
    if headings := measures.measures_in_second_row(header):
        return headings
    if not mentions_a_measure(" ".join(header.names)):
        return {}
    names_whole_columns = {name.strip() for entry in asked for name in [entry, *entry.split(",")]} & set(header.names)
    return (
        {}
        if names_whole_columns or _is_long(header)
        else measures.measures_in_headings(header, _numeric_columns(header))
    )


def _read_wide(table: Table, header: Header, columns: Columns, context: Context) -> Reading:
    matrix = _read_named_columns(table, header, columns, context)
    orientation = _find_orientation(matrix, context)
    matrix = matrix.with_notes("Genes are in rows." if orientation == "genes-in-rows" else "Samples are in rows.")
    matrix = matrix.without_margins(orientation)
    if matrix.corner and occurs_among(matrix.rows, matrix.corner):
        raise InputError(
            f"The heading {matrix.corner!r} occurs again, as if tables were stacked. Give each a file of its own."
        )
    if orientation == "genes-in-rows" and not context.options.columns:
        _check_samples(matrix.columns, header)
    unit = _unit_in(matrix.columns if orientation == "genes-in-rows" else matrix.rows, header, context)
    titles = [bare(name) for name in header.names[: len(_FEATURECOUNTS)]]
    format_name = "cbioportal" if titles[0] == "hugosymbol" else table.container
    if titles == _FEATURECOUNTS:
        _check_not_exons(header)
        # A table that was normalised afterwards keeps the columns, but loses the program's own first line.
        untouched = table.head[0].cells[0].startswith("# Program:featureCounts")
        whole = untouched or not any((row % 1 > 0).any() for row in np.array_split(matrix.values, 64))
        format_name, unit = "featurecounts", unit or ("counts" if whole else None)
    return matrix.to_reading(context, format_name, orientation=orientation, unit=unit)


def _read_headerless(table: Table, header: Header, columns: Columns, context: Context) -> Reading:
    """One sample as IDs and values, which is what HTSeq writes."""
    values = [column for column in columns.values if any(header.column(column))]
    if len(values) != 1:
        raise InputError(
            f"The table has {len(values):,} columns of numbers, but no header that names them. Add one that starts "
            f"with 'gene' or 'sample'. If line {header.line + 1} is the header, name its first column (--id-column)."
        )
    matrix = _read_named_columns(table, header, replace(columns, values=values), context)
    matrix = matrix.without_margins("genes-in-rows")
    if summaries_among(matrix.rows):
        return matrix.to_reading(context, "htseq", unit="counts")
    matrix = matrix.with_notes("There is no header, so the first line was read as a gene.")
    return matrix.to_reading(context, table.container)


def _read_named_columns(table: Table, header: Header, columns: Columns, context: Context) -> Matrix:
    """Read the values, with notes on what was left out. Separators at the ends of the lines make empty columns."""
    matrix, body = read_matrix(table, header, columns, context)
    if body.remarks:
        matrix = matrix.with_notes(f"Skipped the comments or footnotes {listed(body.remarks)}.")
    used = {"", matrix.corner, *matrix.columns}
    if unused := [name for name in header.names if name not in used]:
        matrix = matrix.with_notes(f"Left out the columns {listed(unused, most=10)}.")
    unnamed = [position for position, name in enumerate(matrix.columns) if not name]
    if not unnamed or not any(header.names):
        return matrix
    if holding := [position for position in unnamed if not np.isnan(matrix.values[:, position]).all()]:
        raise InputError(
            f"Column {columns.values[holding[0]] + 1} has values, but no name in the header. Name it, or remove it."
        )
    return replace(matrix, columns=list(filter(None, matrix.columns)), values=np.delete(matrix.values, unnamed, axis=1))


def _find_orientation(matrix: Matrix, context: Context) -> Orientation:
    """Weigh the signs for genes in rows against those for genes in columns.

    No sign decides alone: UCSC Xena heads its genes 'sample', and cBioPortal may have more samples than genes.
    """
    if context.options.orientation:
        return context.options.orientation
    rows, columns, corner = matrix.rows, matrix.columns, matrix.corner
    heading = 3 * names_genes(corner) - 2 * (len(columns) > 1 and (names_samples(corner) or names_patients(corner)))
    weight = heading + _gene_signs(rows, columns, context) - _gene_signs(columns, rows, context)
    # A profile has more than one gene, and even a few of the model's genes tip the balance.
    weight = weight or (len(columns) == 1) - (len(rows) == 1)
    weight = weight or context.count_model_genes(rows) - context.count_model_genes(columns)
    if not weight:
        raise InputError(
            f"It is unclear whether the genes are the rows ({listed(rows, most=3)}) or the columns "
            f"({listed(columns, most=3)}). State the orientation (--orientation genes-in-rows or samples-in-rows)."
        )
    return "genes-in-rows" if weight > 0 else "samples-in-rows"


def _gene_signs(ids: Sequence[str], across: Sequence[str], context: Context) -> int:
    # Numbered samples can equal a few numbered genes by chance, so much of one list must be in the other.
    fits_model = context.model and 2 * context.count_model_genes(ids) > min(len(ids), len(context.model.genes))
    return (
        10 * bool(fits_model)
        + 3 * (look_like_genes(ids) or _are_symbols(ids, context.hgnc))
        - 2 * mostly_match(ids, _SAMPLE)
        + 2 * (len(ids) >= max(_MANY_GENES, 4 * len(across)))
    )


def _are_symbols(ids: Sequence[str], hgnc: Hgnc | None) -> bool:
    some = polled(ids)
    return hgnc is not None and 2 * sum(not name.isdigit() and bool(hgnc.candidates(name)) for name in some) > len(some)


def _unit_in(samples: Sequence[str], header: Header, context: Context) -> Unit | None:
    """The unit that the samples' headings state, as `S1_FPKM` does, or a row of units, or the first heading."""
    below = {
        name: cell
        for row in header.subheadings
        for name, cell in zip(header.names, row.cells, strict=False)
        if is_measure(cell)
    }
    examples = {unit_in(below.get(sample, sample)): sample for sample in samples}
    if len(examples) > 1 and (len(examples.keys() - {None}) > 1 or not context.options.unit):
        raise InputError(
            f"The samples seem to be in different units, such as {listed(examples.values())}. "
            "Name the columns of one unit (--columns) or, if they all share one, state it (--unit)."
        )
    return next(filter(None, examples), None) or unit_in(header.names[0])


def _check_samples(samples: Sequence[str], header: Header) -> None:
    """Refuse columns of numbers that could as well be samples as not."""
    if unfit := list(filter(unfit_for_a_sample, samples)):
        raise InputError(f"{listed(unfit)} would be read as samples. Name the columns that hold values (--columns).")
    if versions := versions_of_one_sample(samples):
        raise InputError(
            f"The columns {listed(versions)} seem to be one sample on two scales. Name the columns to read (--columns)."
        )
    facts = (at for at, name in enumerate(header.names) if describes_samples(name) and at not in header.text_columns)
    if doubtful := [header.names[column] for column in facts if any(map(is_numberish, header.column(column)))]:
        raise InputError(
            f"It is unclear whether {listed(doubtful)} are samples or annotations. "
            "Rename or remove them, or name the columns that hold values (--columns)."
        )


def _check_not_exons(header: Header) -> None:
    """With `-f`, featureCounts gives each exon a row, under its gene's ID."""
    genes = header.column(0)
    if 4 * len(set(genes)) < 3 * len(genes):
        raise InputError(EXONS)


def _numeric_columns(header: Header) -> list[int]:
    return [
        column
        for column, name in enumerate(header.names)
        if name and column not in header.text_columns and not (heads_ids(name) or is_annotation(name))
    ]


def _is_long(header: Header) -> bool:
    """Whether one column names genes and another samples."""
    names = header.names[:20]
    samples = _sample_columns(names)
    named = any(column == 0 or column in header.text_columns for column in samples) or any(map(is_measure, names))
    return bool(samples) and named and any(map(names_genes, names))


def _sample_columns(names: Sequence[str]) -> list[int]:
    """The columns that may name the samples, the likeliest first. Melting a table heads them `variable`."""
    tests = (names_samples, names_patients, "variable".__eq__)
    return [column for fits in tests for column, name in enumerate(names) if fits(name)]


def _read_long(table: Table, header: Header, context: Context) -> Reading:
    """A long table has a row for each gene of each sample."""
    names, sample_column = header.names, _sample_columns(header.names)[0]
    asked = [names[column] for column in named_columns(names, context.options.columns)]
    if asked or any(map(is_measure, names)):
        measure, why = measures.choose_measure(names, context, asked=asked)
    elif len(numeric := _numeric_columns(header)) == 1:
        measure, why = names[numeric[0]], ""
    else:
        raise InputError("The table has a column of samples and one of genes. Name its column of values (--columns).")
    ids = id_columns(header, context.options)
    ids = [column for column in ids if names_genes(names[column])] or ids
    columns = Columns(ids=ids, values=[names.index(measure)], with_lengths=False)
    long, body = read_matrix(table, header, columns, context, extra=[sample_column])

    # A gene that a sample lists twice keeps both rows, for the rule on duplicates to settle.
    seen: Counter[tuple[str, str]] = Counter()
    samples: dict[str, int] = {}
    genes: dict[tuple[str, int], int] = {}
    places = []
    for sample, gene in zip(body.ids(sample_column), long.rows, strict=True):
        seen[sample, gene] += 1
        places.append(
            (genes.setdefault((gene, seen[sample, gene]), len(genes)), samples.setdefault(sample, len(samples)))
        )
    if "" in samples:
        raise InputError(f"Some rows have nothing in the column {names[sample_column]!r}. Name each row's sample.")
    check_size(samples=len(samples), genes=len(genes), max_values=context.max_values)
    values = np.full((len(genes), len(samples)), np.nan, context.dtype)
    values[tuple(np.transpose(places))] = long.values[:, 0]
    wide = replace(long, rows=[gene for gene, _ in genes], columns=list(samples), values=values, row_names=None)
    reading = wide.to_reading(context, table.container, unit=unit_of(measure))
    return reading.with_sample_notes(f"Read a long table, with the values from column {measure!r}{why}.")
