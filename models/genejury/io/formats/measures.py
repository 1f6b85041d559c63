"""Tables that give a sample several measures, such as counts and TPM, of which one is read.

Salmon, kallisto, RSEM, STAR and their like write one sample in this way. Firehose and sequencing cores write several.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from genejury.data.genes.ids import is_summary
from genejury.data.profiles import Reading
from genejury.data.units import Unit, quantity_of
from genejury.errors import InputError, listed
from genejury.io.headings import bare, heads_ids, is_measure, split_heading, unit_of
from genejury.io.layout import Columns, Header, id_columns, named_columns
from genejury.io.matrix import Context, read_matrix
from genejury.io.tables.base import Table, filled

# The columns that give each tool away, with its default measure first.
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


class Heading(NamedTuple):
    sample: str
    """Empty where the file holds one sample, and does not name it."""
    measure: str


def with_star_names(header: Header) -> Header:
    """Name the columns of STAR's ReadsPerGene file, which is known by its summary rows."""
    unnamed = not any(header.names) or _NO_SAMPLE_NAMES.fullmatch(" ".join(header.names[1:4]))
    from_star = (row for row in header.rows if row.cells[0].startswith("N_") and is_summary(row.cells[0]))
    if unnamed and any(filled(row.cells) == len(_STAR_COLUMNS) for row in from_star):
        return replace(header, names=_STAR_COLUMNS + header.names[len(_STAR_COLUMNS) :])
    return header


def tool_of(header: Header) -> str | None:
    names = set(map(bare, header.names[:20]))
    return next((tool for tool, columns in _TOOLS.items() if names.issuperset(columns)), None)


def measures_of_one_sample(header: Header) -> dict[int, Heading]:
    return {column: Heading("", name) for column, name in enumerate(header.names)}


def measures_in_second_row(header: Header) -> dict[int, Heading]:
    """Firehose repeats a sample's name over its measures. A spreadsheet merges those cells, which leaves them empty."""
    row = next((row for row in header.subheadings if any(map(is_measure, row.cells[1:]))), None)
    if row is None:
        return {}
    samples: Iterable[str] = accumulate(header.names, lambda earlier, name: name or earlier)
    found = {
        column: Heading(sample, measure)
        for column, (sample, measure) in enumerate(zip(samples, row.cells, strict=False))
        if is_measure(measure) or (measure and not heads_ids(measure) and column not in header.text_columns)
    }
    return found if len({heading.sample for heading in found.values()}) < len(found) else {}


def measures_in_headings(header: Header, columns: Sequence[int]) -> dict[int, Heading]:
    """Columns such as `S1_count` and `S1_fpkm`, if they are in more than one measure.

    Beside `S1_fpkm` and `S2_fpkm`, `S1_sd` and `S2_sd` are a measure too, whatever it is called.
    """
    headings = {column: Heading(*split_heading(header.names[column])) for column in columns}
    samples = {heading.sample for heading in headings.values() if heading.measure}
    others: dict[int, Heading] = {}
    for column, (name, measure) in headings.items() if len(samples) > 1 else ():
        cuts = (Heading(name[: mark.start()], name[mark.end() :]) for mark in re.finditer(r"[\W_]+", name))
        if not measure and (cut := next((cut for cut in cuts if cut.sample in samples), None)):
            others[column] = cut
    if len(others) == len(samples) * len({heading.measure for heading in others.values()}):
        headings |= others
    return headings if len({bare(heading.measure) for heading in headings.values()} - {""}) > 1 else {}


def read_measure(table: Table, header: Header, headings: Mapping[int, Heading], context: Context) -> Reading:
    """Read one measure of each sample. `--columns` may name the measure, some of the samples, or both."""
    tool = tool_of(header)
    samples = list(dict.fromkeys(heading.sample for heading in headings.values()))
    measures = list(dict.fromkeys(heading.measure for heading in headings.values()))
    names = [*measures, *filter(None, samples)]
    asked = [names[place] for place in named_columns(names, context.options.columns)]
    measure, why = choose_measure(measures, context, asked=[name for name in asked if name in measures], tool=tool)
    samples = [sample for sample in samples if sample in asked] or samples
    values = [at for at, heading in headings.items() if bare(heading.measure) == bare(measure)]
    values = [at for at in values if headings[at].sample in samples]
    found = [headings[column].sample for column in values]
    if lacking := [sample for sample in samples if sample not in found]:
        raise InputError(
            f"The columns are in different units or measures, and there is no {measure!r} for {listed(lacking)}. "
            "Name the columns to read (--columns)."
        )
    if found.count("") > 1:
        raise InputError(f"Several columns are headed {measure!r}. Head each with its sample's ID.")

    ids = [
        column for column in id_columns(header, context.options) if header.names[column] not in {measure, *found} - {""}
    ]
    if not ids:
        raise InputError("No column names the genes. Add one, or name the one that does (--id-column).")
    unit = unit_of(measure)
    # The GDC's summary rows have numbers under the counts alone.
    counts = [header.names.index("unstranded")] if "unstranded" in header.names and unit != "counts" else []
    # To classify, the measure that fits the model is read, so there is nothing to convert by length.
    columns = Columns(ids=ids, values=values, with_lengths=context.model is None)
    matrix, body = read_matrix(table, header, columns, context, extra=counts)
    matrix = replace(matrix, columns=found, row_counts=body.numbers(counts[0]) if counts else None)
    reading = matrix.without_margins("genes-in-rows").to_reading(context, tool or table.container, unit=unit)
    return reading.with_sample_notes(f"Took the values from column {measure!r}{why}.")


def choose_measure(
    names: Sequence[str], context: Context, *, asked: Sequence[str], tool: str | None = None
) -> tuple[str, str]:
    """The measure that was asked for, or is in the stated unit, or fits the model's; and why, to end a note with."""
    if len(asked) > 1:
        raise InputError("These columns measure one sample in different ways. Name only one of them (--columns).")
    if asked:
        return asked[0], ", as asked"
    default = _TOOLS[tool][0] if tool else "tpm"
    first, *others = measures = sorted(
        filter(is_measure, names), key=lambda name: (bare(name) != default, not unit_of(name))
    )
    if not others:
        return first, ""
    if (stated := context.options.unit) and (fitting := _fitting(measures, stated)):
        return fitting, f", for the stated unit ({stated})"
    if unit := context.model.unit if context.model else None:
        if fitting := _fitting(measures, unit):
            return fitting, f", which fits the model's unit ({unit})"
        if quantity_of(unit) is None and len({unit_of(measure) for measure in measures}) > 1:
            raise InputError(
                f"The model's unit, {unit}, does not say which of {listed(measures)} it was trained on. "
                "State that unit (--unit), or name the column (--columns)."
            )
    return first, f", and not from {listed(others)}"


def _fitting(measures: Sequence[str], unit: Unit) -> str | None:
    """The first measure in this unit or, failing that, in one that converts to it."""
    units = {measure: own for measure in measures if (own := unit_of(measure))}
    same = [measure for measure, own in units.items() if own in {unit, unit.removeprefix("log2_")}]
    convertible = [measure for measure, own in units.items() if quantity_of(own) == quantity_of(unit)]
    return next(iter(same + convertible), None)
