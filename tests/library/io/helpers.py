import math
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import openpyxl

# Each makes delimited text go one way through the parser. Arrow must agree with the first, or decline.
PARSERS = {
    "row by row": mock.patch("genejury.io.tables.delimited.DelimitedTable._parse_tidy", return_value=[]),
    "Arrow": nullcontext(),
    "Arrow, as if wide": mock.patch("genejury.io.tables.delimited._MOST_COLUMNS_FOR_ARROW", 0),
}


def cells(reading):
    """A reading as {sample: {gene: value}}, with None for a missing value."""
    return {
        sample: {gene: None if math.isnan(value) else value for gene, value in zip(reading.genes, row, strict=True)}
        for sample, row in zip(reading.samples, reading.values.tolist(), strict=True)
    }


def notes(reading):
    return " ".join(reading.notes)


def model_of(*genes, unit=None):
    return SimpleNamespace(genes=genes, unit=unit)


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path
