"""Read the table that gives each sample its class."""

import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from genejury.data.profiles import check_sample_ids
from genejury.errors import InputError, listed
from genejury.io.formats.cls import is_cls, read_cls
from genejury.io.grids.containers import blamed_on, open_grid
from genejury.io.grids.grid import Row, filled, whole
from genejury.io.headings import bare, heads_ids, names_genes, names_patients, names_samples, resembles
from genejury.io.joining import BY_POSITION, Samples, ids_by_position, missing_labels
from genejury.io.options import ReadOptions
from genejury.io.soundness import check_decoded

_CLASS = re.compile(r"(class)?labels?|class(name)?|(tumou?r|cancer)?(sub)?type|diagnosis|group|condition|phenotype")
_OPTIONAL_COLUMNS: dict[str, Callable[[str], bool]] = {
    "patient": names_patients,
    "family": lambda name: bare(name) == "parent",
    "background": lambda _name: False,
    "site": lambda name: bare(name) == "study",
}
_ROWS_TO_SEARCH = 40


def read_labels(
    source: str | PathLike[str], *, samples: Samples | None = None, column: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read labels as text, indexed by sample: `label`, `patient` if there is one, and the other columns as they are.

    `column` names the column of classes where that is not plain. `samples` gives a CLS file the IDs that it lacks.
    """
    path = Path(source)
    with blamed_on(path.name):
        with open_grid(path, ReadOptions(sheet=sheet), _promise) as grid:
            rows = whole(grid.rows())
        if not (rows and is_cls(rows)):
            return _read_table(rows, column)
        labels = read_cls(rows)
        check_decoded(labels)
        index: pd.Index
        if samples is None:
            index = pd.Index(range(1, len(labels) + 1), name=BY_POSITION)
        else:
            index = pd.Index(ids_by_position(samples, len(labels)), name="sample")
        return pd.DataFrame({"label": labels}, index=index, dtype=str)


def _read_table(rows: list[Row], column: str | None) -> pd.DataFrame:
    names, rows = _split_header([row for row in rows if not _is_comment(row)], column)
    if len(set(named := list(filter(None, names)))) < len(named):
        raise InputError(f"Duplicate column names: {listed([name for name in named if named.count(name) > 1])}.")
    # A row that is repeated whole says nothing new.
    table = pd.DataFrame(list(dict.fromkeys(_record(row, len(names)) for row in rows)), dtype=str)
    sample = _find(names, "sample", names_samples)
    if sample is None:
        sample = next((at for at, name in enumerate(names) if heads_ids(name) and not names_patients(name)), 0)
    others = ["" if at == sample else name for at, name in enumerate(names)]
    label = _label_column(others, column)
    others[label] = ""
    kept = {label: "label"}
    for own, fits in _OPTIONAL_COLUMNS.items():
        if (found := _find(others, own, fits)) is not None:
            kept[found] = own
            table[found] = table[found].mask(table[found].isin(missing_labels(table[found])), "")
    kept |= {at: name for at, name in enumerate(others) if name and at not in kept and name not in kept.values()}
    ids = table[sample].tolist()
    check_decoded([*ids, *table[label]])
    check_sample_ids(ids)
    return table[list(kept)].rename(columns=kept).set_axis(pd.Index(ids, name="sample"))


def _split_header(rows: list[Row], column: str | None) -> tuple[list[str], list[Row]]:
    """The column names, and the rows below them. Two columns need no header."""
    wide = [position for position, row in enumerate(rows[:_ROWS_TO_SEARCH]) if filled(row.cells) > 1]
    if not wide:
        raise InputError("No labels were found. Give a table with the columns 'sample' and 'label'.")
    # cBioPortal's clinical files have a commented header above the real one.
    merits = {position: _headings(rows[position], column) for position in wide}
    start = max(wide, key=lambda at: (merits[at], bool(merits[at]) and not rows[at].cells[0].startswith("#")))
    first, below = rows[start], rows[start + 1 :]
    if not _headings(first, column) and first.cells[0]:
        recurs = any(row.cell(1) == first.cell(1) for row in below)
        if recurs or resembles(first.cells[0], [row.cells[0] for row in below]):
            if filled(first.cells) > 2:
                raise InputError("The table has no header. Head its columns, with 'sample' and 'label' among them.")
            return ["sample", "label"], rows[start:]
    if not below:
        raise InputError("The table has a header, but no samples.")
    names = first.cells[: filled(first.cells)]
    return ["", *names] if _has_row_names(first, below) else names, below


def _has_row_names(header: Row, rows: list[Row]) -> bool:
    """R writes no heading over them. They are the sample IDs or, where those have a column, numbers or copies."""
    if any(len(row.cells) != len(header.cells) + 1 for row in rows):
        return False
    redundant = all(row.cells[0].isdecimal() or row.cells[0] == row.cells[1] for row in rows)
    return any(row.cell(filled(header.cells)) for row in rows) and (redundant or not heads_ids(header.cells[0]))


def _headings(row: Row, column: str | None) -> int:
    """How many of the two columns that matter the row has a name for."""
    classes = any(cell == column or _CLASS.fullmatch(bare(cell)) for cell in row.cells)
    return classes + any(heads_ids(cell) and not names_genes(cell) for cell in row.cells)


def _promise(top: list[Row]) -> int:
    return max((_headings(row, None) for row in top[:_ROWS_TO_SEARCH]), default=-1)


def _is_comment(row: Row) -> bool:
    """A sample may be named `#1`, and a header may start with `#sample`."""
    first = row.cells[0]
    return bool(re.match(r"#(?!\d|$)", first)) and not (heads_ids(first) and filled(row.cells) > 1)


def _record(row: Row, width: int) -> tuple[str, ...]:
    if filled(row.cells) > width:
        raise InputError(
            f"Line {row.line} has {filled(row.cells):,} cells, but the table has {width:,} columns. "
            "A cell may hold the separator without quotes around it."
        )
    return tuple(map(row.cell, range(width)))


def _label_column(names: Sequence[str], column: str | None) -> int:
    named = [name for name in names if name]
    if column is not None:
        if column not in named:
            raise InputError(f"There is no column {column!r}. The columns are {listed(named, most=20)}.")
        return names.index(column)
    if (found := _find(names, "label", lambda name: bool(_CLASS.fullmatch(bare(name))))) is not None:
        return found
    if len(named) != 1 or names_patients(named[0]):
        raise InputError(f"It is unclear which column holds the classes: {listed(named, most=20)}. Head it 'label'.")
    return names.index(named[0])


def _find(names: Sequence[str], own: str, fits: Callable[[str], bool]) -> int | None:
    """The column that has this very name or, failing that, the only one with a name that fits."""
    found = [at for at, name in enumerate(names) if bare(name) == own] or [
        at for at, name in enumerate(names) if fits(name)
    ]
    if len(found) > 1:
        rivals = listed([names[at] for at in found])
        raise InputError(
            f"It is unclear which column gives the {own}: {rivals}. Head one of them, and only one, {own!r}."
        )
    return found[0] if found else None
