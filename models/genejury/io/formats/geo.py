"""The series matrix files of NCBI's Gene Expression Omnibus."""

from itertools import dropwhile

from genejury.data.profiles import Reading
from genejury.errors import InputError
from genejury.io.layout import Columns, Header, named_columns
from genejury.io.matrix import Context, read_matrix
from genejury.io.tables.base import Table, filled, first_rows

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"


def is_geo(table: Table) -> bool:
    return table.head[0].cells[0].startswith(("!Series_", _BEGIN))


def read_geo(table: Table, context: Context) -> Reading:
    top = first_rows(dropwhile(lambda row: row.cells[0] != _BEGIN, table.rows()))
    if len(top) < 3 or filled(top[1].cells) < 2 or top[2].cells[0] == _END:
        raise InputError(
            "This GEO file describes samples, but holds no expression values: its matrix is empty, as is usual for "
            "sequencing studies. Use the series' supplementary files."
        )
    _, names, *rows = top
    header = Header(names=names.cells[: filled(names.cells)], line=names.line, rows=rows)
    values = named_columns(header.names, context.options.columns) or list(range(1, len(header.names)))
    columns = Columns(ids=[0], values=values)
    matrix, body = read_matrix(table, header, columns, context)
    if _END not in body.remarks:
        raise InputError(f"The GEO file is cut short: its last line, {_END}, is missing. Download it again.")
    note = "The IDs are those of the series' platform: where they are numbers, they need not be Entrez IDs."
    return matrix.with_notes(note).to_reading(context, "geo")
