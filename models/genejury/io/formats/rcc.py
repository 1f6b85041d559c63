"""NanoString's RCC files: one lane of an nCounter cartridge."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.matrix import Context, Matrix
from genejury.io.numbers import Notation
from genejury.io.tables.base import Row, Table

_GENE_CLASS = re.compile(r"Endogenous\d?|Housekeeping")
_LANE_NUMBER = re.compile(r"(lane|sample)?[ _-]?\d\d?|sample", re.IGNORECASE)
_PLEXSET_CLASS = re.compile(r"Endogenous\ds")


def is_rcc(table: Table) -> bool:
    return table.head[0].cells[0] == "<Header>"


def read_rcc(table: Table, context: Context) -> Reading:
    rows = table.all_rows()
    sample = next((row.cell(1) for row in _section(rows, "Sample_Attributes") if row.cells[0] == "ID"), "")
    header, *codes = _section(rows, "Code_Summary") or [Row(0, [])]
    if not {"CodeClass", "Name", "Count"}.issubset(header.cells):
        raise InputError("The RCC file's Code_Summary needs the columns CodeClass, Name and Count.")
    kind, name, count = map(header.cells.index, ("CodeClass", "Name", "Count"))
    if any(_PLEXSET_CLASS.fullmatch(row.cell(kind)) for row in codes):
        raise InputError("This PlexSet lane holds several samples. Export them from nSolver as a table.")
    genes = [row for row in codes if _GENE_CLASS.fullmatch(row.cell(kind))]
    others = Counter(row.cell(kind) for row in codes if not _GENE_CLASS.fullmatch(row.cell(kind)))
    note = f"Left out {others.total():,} probes that are not genes, of the classes {listed(sorted(others))}."
    matrix = Matrix(
        corner="",
        rows=[row.cell(name) for row in genes],
        columns=[sample],
        values=np.array([_count(row, count, len(header.cells)) for row in genes], context.dtype)[:, np.newaxis],
        notes=(note,) if others else (),
    )
    reading = matrix.to_reading(context, "rcc", unit="counts")
    if _LANE_NUMBER.fullmatch(sample):  # Every cartridge has a sample `01`, so the file's name must tell them apart.
        return replace(reading, samples=("",), details=(replace(reading.details[0], written_id=sample),))
    return reading


def _section(rows: list[Row], name: str) -> list[Row]:
    tags = [row.cells[0] for row in rows]
    if tags.count(f"<{name}>") != 1 or f"</{name}>" not in tags:
        raise InputError(f"An RCC file has one whole {name} section, but this one has not. It may be cut short.")
    return rows[tags.index(f"<{name}>") + 1 : tags.index(f"</{name}>")]


def _count(row: Row, column: int, width: int) -> float:
    count = Notation().parse(row.cell(column))
    if count is None or len(row.cells) <= column or any(row.cells[width:]):
        raise InputError(f"Line {row.line} does not end in a count: {','.join(row.cells)[:80]!r}.")
    return count
