"""One sample measured in several ways: Salmon, kallisto, RSEM, STAR, the GDC's files and their like."""

import re
from collections.abc import Sequence
from dataclasses import replace

from genejury.data.genes.ids import is_summary
from genejury.data.profiles import Reading
from genejury.data.units import Unit, quantity_of
from genejury.errors import InputError, listed
from genejury.io.columns import Columns, id_columns, named_columns
from genejury.io.context import Context
from genejury.io.grids.grid import Grid, filled
from genejury.io.header import Header
from genejury.io.headings import bare, is_measure, unit_of
from genejury.io.matrix import name_body, read_body

# The columns that give each tool away, with its default column of values first.
_TOOLS = {
    "salmon": ("tpm", "numreads", "effectivelength"),
    "kallisto": ("tpm", "estcounts", "efflength"),
    "rsem": ("tpm", "expectedcount", "effectivelength"),
    "stringtie": ("tpm", "fpkm", "reference"),
    "cufflinks": ("fpkm", "fpkmconflo", "fpkmconfhi"),
    "gdc": ("unstranded", "tpmunstranded", "genename"),
    "star": ("unstranded", "strandedfirst", "strandedsecond"),
}
_STAR_COLUMNS = ["gene", "unstranded", "stranded_first", "stranded_second"]
# STAR writes no header. These are what R, or a person, puts over its three columns.
_NO_SAMPLE_NAMES = re.compile(r"[VX]2 [VX]3 [VX]4|unstranded .+", re.IGNORECASE)


def tool_of(header: Header) -> str | None:
    names = set(map(bare, header.names[:20]))
    if tool := next((tool for tool, columns in _TOOLS.items() if names.issuperset(columns)), None):
        return tool
    from_star = (row for row in header.rows if row.cells[0].startswith("N_") and is_summary(row.cells[0]))
    unnamed = not any(header.names) or _NO_SAMPLE_NAMES.fullmatch(" ".join(header.names[1:4]))
    return "star" if unnamed and any(filled(row.cells) == len(_STAR_COLUMNS) for row in from_star) else None


def read_quantifier(grid: Grid, header: Header, context: Context, tool: str) -> Reading:
    if tool == "star" and not set(map(bare, header.names)).issuperset(_TOOLS["star"]):
        header = replace(header, names=_STAR_COLUMNS + header.names[len(_STAR_COLUMNS) :])
    column, why = choose_measure(header.names, context, default=_TOOLS.get(tool, ("tpm",))[0])
    name = header.names[column]
    if header.names.count(name) > 1:
        raise InputError(f"Several columns are headed {name!r}. Head each with its sample's ID.")
    columns = Columns(ids=id_columns(header, context.options), values=[column])
    body, notes = read_body(grid, header, columns, context)
    matrix = name_body(body, header, columns, context, notes)
    matrix = replace(matrix, columns=[""]).without_margins("genes-in-rows")
    reading = replace(matrix.to_reading("genes-in-rows", tool), unit=unit_of(name))
    return reading.with_sample_notes(f"Took the values from column {name!r}{why}.")


def choose_measure(names: Sequence[str], context: Context, *, default: str) -> tuple[int, str]:
    """The column that was asked for, or is in the stated unit, or fits the model's; and why, to end a note with."""
    options = context.options
    if options.columns:
        column, *others = named_columns(names, options.columns)
        if others:
            raise InputError("These columns measure one sample in different ways. Name only one of them (--columns).")
        return column, ", as asked"
    measures = [column for column, name in enumerate(names) if is_measure(name)]
    if len(measures) == 1:
        return measures[0], ""
    measures.sort(key=lambda column: bare(names[column]) != default)
    if options.unit and (stated := _fitting(names, measures, options.unit)) is not None:
        return stated, f", for the stated unit ({options.unit})"
    unit = context.model.unit if context.model else None
    if unit and (fitting := _fitting(names, measures, unit)) is not None:
        return fitting, f", which fits the model's unit ({unit})"
    return measures[0], f", and not from {listed([names[column] for column in measures[1:]])}"


def _fitting(names: Sequence[str], measures: list[int], unit: Unit) -> int | None:
    """The first column in this unit or, failing that, in one that converts to it."""
    units = {column: own for column in measures if (own := unit_of(names[column]))}
    same = [column for column, own in units.items() if own == unit.removeprefix("log2_")]
    convertible = [column for column, own in units.items() if quantity_of(own) == quantity_of(unit)]
    return next(iter(same + convertible), None)
