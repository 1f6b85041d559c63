"""GenePattern's files: GCT (1.2 and 1.3) and RES for expression, and CLS for labels. Each states its size."""

from dataclasses import replace
from itertools import islice

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.headings import bare
from genejury.io.layout import CALLS, Columns, Header, named_columns
from genejury.io.limits import check_size
from genejury.io.matrix import Context, read_matrix
from genejury.io.tables.base import Row, Table, filled, first_rows

_GCT_VERSIONS = {"#1.2": 2, "#1.3": 4}  # and how many sizes the second line gives


def is_gct(table: Table) -> bool:
    return table.head[0].cells[0] in _GCT_VERSIONS


def is_res(table: Table) -> bool:
    first, *below = table.head[:3]
    return (
        list(map(bare, first.cells[:2])) == ["description", "accession"]
        and not first.cell(3)
        and any(filled(row.cells) == 1 and row.cells[0].isdecimal() for row in below)
    )


def read_gct(table: Table, context: Context) -> Reading:
    rows = table.rows()
    version, sizes, names = (next(rows, Row(0, [""])) for _ in range(3))
    declared = " ".join(sizes.cells).split()
    if len(declared) != _GCT_VERSIONS[version.cells[0]] or not all(map(_is_size, declared)):
        raise InputError(f"The second line of a GCT file must give its size, but is {' '.join(declared)[:50]!r}.")
    genes, samples, row_facts, column_facts = [*map(int, declared), 1, 0][:4]
    check_size(samples=samples, genes=genes)
    _check_count(filled(names.cells) - 1 - row_facts, samples, "samples")
    above = [names, *islice(rows, column_facts)][-1]
    header = Header(names=names.cells[: filled(names.cells)], line=above.line, rows=first_rows(rows))

    annotations = [column for column in range(1, 1 + row_facts) if column in header.text_columns]
    columns = _with_options(header, context, ids=[0, *annotations], values=range(1 + row_facts, len(header.names)))
    matrix, body = read_matrix(table, header, columns, context)
    _check_count(len(body.values), genes, "genes")
    if column_facts:
        matrix = matrix.with_notes(f"Skipped {column_facts:,} rows of facts about the samples.")
    return matrix.to_reading(context, "gct", orientation=context.options.orientation)


def read_res(table: Table, context: Context) -> Reading:
    names, *rows = table.head
    count = next(row for row in rows if filled(row.cells) == 1 and row.cells[0].isdecimal())
    # Each sample has two columns: its values, and without a name its calls.
    titles = names.cells[: filled(names.cells)]
    if any(titles[3::2]) or not all(titles[2::2]) or len(titles) < 3 or not _is_size(count.cells[0]):
        raise InputError("A RES file's header must name each sample and leave the cell after it empty.")
    header = Header(names=[*titles, f"calls of {titles[-1]}"], line=count.line, rows=rows[rows.index(count) + 1 :])
    columns = _with_options(header, context, ids=[1], values=range(2, len(titles), 2))
    matrix, body = read_matrix(table, header, columns, context, extra=[column + 1 for column in columns.values])
    _check_count(len(body.values), int(count.cells[0]), "genes")
    calls = [body.ids(column + 1) for column in columns.values]
    if unknown := sorted(set().union(*calls) - CALLS):
        raise InputError(f"A RES file's calls are P, M or A, but this one has {listed(unknown)}.")
    matrix = matrix.with_notes("Read the present and absent calls.")
    return replace(matrix, present=np.array(calls).T != "A").to_reading(context, "res")


def is_cls(table: Table) -> bool:
    top = table.head
    sizes = _words(top[0])
    counted = len(sizes) == 3 and all(size.isdecimal() and len(size) < 10 for size in sizes) and sizes[2] == "1"
    return sizes == ["#numeric"] or (counted and len(top) > 1 and top[1].cells[0].startswith("#"))


def refuse_cls(_table: Table, _context: Context) -> Reading:
    raise InputError("This is a CLS file, which holds labels and no expression values.")


def read_cls(rows: list[Row]) -> list[str]:
    """The labels, in the order of an expression file's samples. A CLS file has no IDs."""
    sizes, names, *lines = map(_words, rows) if len(rows) > 1 else ([], [])
    if len(sizes) != 3:
        raise InputError("This CLS file holds a continuous trait, not classes.")
    classes = " ".join(names).removeprefix("#").split()
    labels = [label for line in lines for label in line]
    if (len(labels), len(classes)) != (int(sizes[0]), int(sizes[1])):
        raise InputError(
            f"The CLS file declares {sizes[0]} samples and {sizes[1]} classes, "
            f"but has {len(labels):,} labels and {len(classes):,} class names."
        )
    names_of = _name_labels(list(dict.fromkeys(labels)), classes)
    return [names_of[label] for label in labels]


def _name_labels(used: list[str], classes: list[str]) -> dict[str, str]:
    """GenePattern counts the classes from 0, and GSEA names them as they first appear. No reading may differ."""
    if set(used) <= set(classes):
        return {label: label for label in used}
    in_order = dict(zip(used, classes, strict=False))
    if all(map(str.isdecimal, used)):
        counted = [str(number) for number in range(len(classes) + 1)]
        certain = used in (counted[: len(used)], counted[1:])
    else:
        meant = {label: [name for name in classes if name.casefold().startswith(label.casefold())] for label in used}
        certain = len(used) == len(classes) and all(in_order[label] in names for label, names in meant.items() if names)
    if not certain or len(used) > len(classes):
        raise InputError(
            f"It is unclear how the labels {listed(used)}, in order of appearance, map to the classes "
            f"{listed(classes)}: GSEA pairs them in that order, and GenePattern counts the classes from 0. "
            "Write the class names themselves on the third line."
        )
    return in_order


def _words(row: Row) -> list[str]:
    return " ".join(row.cells).split()


def _with_options(header: Header, context: Context, *, ids: list[int], values: range) -> Columns:
    options = context.options
    if options.id_column is not None:
        ids = named_columns(header.names, [options.id_column])[:1]
    chosen = [column for column in named_columns(header.names, options.columns) if column in values]
    if not (chosen if options.columns else values):
        raise InputError("There is no column of a sample to read.")
    if not all(header.names[column] for column in values):
        raise InputError("A sample has no ID in the header. Give every sample one.")
    return Columns(ids=ids, values=chosen or list(values))


def _is_size(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 19


def _check_count(found: int, declared: int, what: str) -> None:
    if found != declared:
        raise InputError(
            f"The file declares {declared:,} {what}, but has {found:,}. It may be cut short; "
            "if it was edited, correct the count at its top."
        )
