"""Long tables, with a row for each gene of each sample."""

from collections import Counter
from dataclasses import replace

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError
from genejury.io.columns import Columns, id_columns
from genejury.io.context import Context
from genejury.io.formats.quantifiers import choose_measure
from genejury.io.grids.grid import Grid
from genejury.io.header import Header
from genejury.io.headings import (
    heads_ids,
    is_annotation,
    is_measure,
    names_genes,
    names_patients,
    names_samples,
    unit_of,
)
from genejury.io.limits import check_size
from genejury.io.matrix import name_body, read_body


def is_long(header: Header) -> bool:
    """Whether one column names genes and another samples."""
    names = header.names[:20]
    samples = _sample_columns(names)
    named = any(column == 0 or column in header.text_columns for column in samples) or any(map(is_measure, names))
    return bool(samples) and named and any(map(names_genes, names))


def read_long(grid: Grid, header: Header, context: Context) -> Reading:
    names = header.names
    sample_column = _sample_columns(names)[0]
    value_column, why = _value_column(header, context)
    ids = id_columns(header, context.options)
    columns = Columns(ids=[column for column in ids if names_genes(names[column])] or ids, values=[value_column])
    body, notes = read_body(grid, header, columns, context, extra=[sample_column])
    note = f"Read a long table, with the values from column {names[value_column]!r}{why}."
    matrix = name_body(body, header, columns, context, (*notes, note))

    # A gene that a sample lists twice keeps both rows, for the rule on duplicates to settle.
    seen: Counter[tuple[str, str]] = Counter()
    samples: dict[str, int] = {}
    genes: dict[tuple[str, int], int] = {}
    places = []
    for sample, gene in zip(body.texts[sample_column], matrix.rows, strict=True):
        seen[sample, gene] += 1
        places.append(
            (genes.setdefault((gene, seen[sample, gene]), len(genes)), samples.setdefault(sample, len(samples)))
        )
    check_size(samples=len(samples), genes=len(genes), max_values=context.max_values)
    values = np.full((len(genes), len(samples)), np.nan)
    values[tuple(np.transpose(places))] = matrix.values[:, 0]
    if "" in samples:
        raise InputError(f"Some rows have nothing in the column {names[sample_column]!r}. Name each row's sample.")
    wide = replace(matrix, rows=[gene for gene, _ in genes], columns=list(samples), values=values)
    return replace(wide.to_reading("genes-in-rows", grid.container), unit=unit_of(names[value_column]))


def _sample_columns(names: list[str]) -> list[int]:
    """The columns that may name the samples, the likeliest first. Melting a table heads them `variable`."""
    tests = (names_samples, names_patients, "variable".__eq__)
    return [column for fits in tests for column, name in enumerate(names) if fits(name)]


def _value_column(header: Header, context: Context) -> tuple[int, str]:
    names = header.names
    if context.options.columns or any(map(is_measure, names)):
        return choose_measure(names, context, default="tpm")
    numeric = [
        column
        for column, name in enumerate(names)
        if name and column not in header.text_columns and not (heads_ids(name) or is_annotation(name))
    ]
    if len(numeric) != 1:
        raise InputError("The table has a column of samples and one of genes. Name its column of values (--columns).")
    return numeric[0], ""
