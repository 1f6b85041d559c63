"""The series matrix files of NCBI's Gene Expression Omnibus."""

from itertools import dropwhile

from genejury.data.profiles import Reading
from genejury.errors import InputError
from genejury.io.columns import Columns, named_columns
from genejury.io.context import Context
from genejury.io.grids.grid import Grid, Row, filled, head
from genejury.io.header import Header
from genejury.io.matrix import name_body, read_body

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"


def is_geo(top: list[Row]) -> bool:
    return top[0].cells[0].startswith(("!Series_", _BEGIN))


def read_geo(grid: Grid, context: Context) -> Reading:
    table = head(dropwhile(lambda row: row.cells[0] != _BEGIN, grid.rows()))
    if len(table) < 3 or filled(table[1].cells) < 2 or table[2].cells[0] == _END:
        raise InputError(
            "This GEO file describes samples, but holds no expression values: its matrix is empty, as is usual for "
            "sequencing studies. Use the series' supplementary files."
        )
    _, names, *rows = table
    header = Header(names=names.cells[: filled(names.cells)], line=names.line, rows=rows)
    values = named_columns(header.names, context.options.columns) or list(range(1, len(header.names)))
    columns = Columns(ids=[0], values=values)
    body, notes = read_body(grid, header, columns, context)
    if _END not in body.remarks:
        raise InputError(f"The GEO file is cut short: its last line, {_END}, is missing. Download it again.")
    notes += ("The IDs are those of the series' platform: where they are numbers, they need not be Entrez IDs.",)
    return name_body(body, header, columns, context, notes).to_reading("genes-in-rows", "geo")
