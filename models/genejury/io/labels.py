"""Read the table that gives each sample its class."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from os import PathLike

import pandas as pd

from genejury.data.profiles import check_sample_ids
from genejury.errors import InputError, listed
from genejury.io.folders import NamedFile, sample_id_of
from genejury.io.formats.genepattern import is_cls, read_cls
from genejury.io.headings import bare, heads_ids, names_genes, names_patients, names_samples, resembles
from genejury.io.joining import BY_POSITION, Samples, count_joined, folded, ids_by_position, missing_labels, respell_ids
from genejury.io.tables import open_table
from genejury.io.tables.base import Row, check_decoded, filled

_CLASS = re.compile(r"(class)?labels?|class(name)?|(tumou?r|cancer)?(sub)?type|diagnosis|group|condition|phenotype")
_OPTIONAL_COLUMNS: dict[str, Callable[[str], bool]] = {
    "family": lambda name: bare(name) == "parent",
    "background": lambda _name: False,
    "site": lambda name: bare(name) == "study",
}
_FILE = re.compile(r"files?(names?|path)?|path|bam(file)?")
_GDC_COLUMNS = {"fileid", "filename", "projectid"}
_GDC_REPEATS = re.compile(r"^([^,]+)(?:, \1)+$")  # A file made from two samples names its patient twice.
_ROWS_TO_SEARCH = 40


def read_labels(
    source: str | PathLike[str] | NamedFile,
    *,
    samples: Samples | None = None,
    column: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read each sample's class, and what else a table says about it, as text.

    Parameters
    ----------
    source : path or NamedFile
        A table with the columns `sample` and `label`, a pipeline's sample sheet, or a CLS file.
    samples : Reading or sequence of str, optional
        The samples to be labelled. They give a CLS file the IDs that it lacks, and show whether a sample sheet's
        samples go by their IDs or by their files' names.
    column : str, optional
        The column of classes, where that is not plain.
    sheet : str, optional
        The workbook's sheet.

    Returns
    -------
    DataFrame
        Indexed by sample, with the column `label`; `patient`, `family`, `background` and `site` where the table has
        them under any usual name; and its other columns as they are.

    Examples
    --------
    >>> read_labels(NamedFile("labels.csv", b"Sample ID,Diagnosis,MRN\\n007,AML,P1\\n")).to_dict("index")
    {'007': {'label': 'AML', 'patient': 'P1'}}
    """
    with open_table(source, sheet=sheet, score_sheet=_score_sheet) as table:
        rows = table.all_rows()
        if not (rows and is_cls(table)):
            return _read_table(rows, samples, column)
        check_decoded(labels := read_cls(rows))
        index: pd.Index
        if samples is None:
            index = pd.Index(range(1, len(labels) + 1), name=BY_POSITION)
        else:
            index = pd.Index(ids_by_position(samples, len(labels)), name="sample")
        return pd.DataFrame({"label": labels}, index=index, dtype=str)


def _read_table(rows: list[Row], samples: Samples | None, column: str | None) -> pd.DataFrame:
    names, rows = _split_header([row for row in rows if not _is_comment(row)], column)
    if len(set(named := list(filter(None, names)))) < len(named):
        raise InputError(f"Duplicate column names: {listed([name for name in named if named.count(name) > 1])}.")
    # Illumina's sample sheets go on with other sections, each under a name in brackets.
    rows = list(takewhile(lambda row: not (filled(row.cells) == 1 and re.fullmatch(r"\[\w+\]", row.cells[0])), rows))
    table = pd.DataFrame([_record(row, len(names)) for row in rows], columns=range(len(names)), dtype=str)
    if _is_from_gdc(names):
        table = table.replace(_GDC_REPEATS, r"\1", regex=True)
        if column is None and not any(_CLASS.fullmatch(bare(name)) for name in names):
            table[len(names)] = _gdc_labels(table, names)
            names = [*names, "label"]

    sample, ids = _sample_ids(table, names, samples)
    others = ["" if at == sample else name for at, name in enumerate(names)]
    label = _label_column(others, column)
    others[label] = ""
    kept = {label: "label"}
    optional = {own: _find(others, own, fits) for own, fits in _OPTIONAL_COLUMNS.items()}
    for own, found in {"patient": _patient_column(others, table), **optional}.items():
        if found is not None:
            table[found] = table[found].mask(table[found].isin(missing_labels(table[found])), "")
            if table[found].any():
                kept[found] = own
            else:
                others[found] = ""  # A column that was never filled in says nothing.
            if own in {"family", "site"}:  # `Oslo` and `oslo ` are one site.
                table[found] = table[found].groupby(table[found].map(folded)).transform("first")
    check_decoded([*ids, *table[list(kept)].to_numpy().ravel()])
    known = list(kept.values())
    # `parent` and `study` also stay under their own headings, by which a caller may ask for them.
    rest = {name: at for at, name in enumerate(others) if name and name not in known and kept.get(at) != "patient"}
    columns = {name: table[at] for name, at in [*zip(known, kept, strict=True), *rest.items()]}
    return _one_row_each(pd.DataFrame(columns).set_axis(pd.Index(ids, name="sample")), known)


def _sample_ids(table: pd.DataFrame, names: Sequence[str], samples: Samples | None) -> tuple[int, list[str]]:
    """The column that names the samples, and their IDs. A sample that came as a file goes by that file's name."""
    own = _find(names, "sample", names_samples)
    if own is None:
        own = next((at for at, name in enumerate(names) if heads_ids(name) and not names_patients(name)), 0)
    choices = [(own, table[own].tolist())]
    for at, name in enumerate(names):
        if at != own and _FILE.fullmatch(bare(name)):
            choices.insert(0 if _is_from_gdc(names) else 1, (at, list(map(sample_id_of, table[at]))))
    if samples is None:
        return choices[0]
    column, ids = max(choices, key=lambda choice: count_joined(samples, choice[1]))
    return column, respell_ids(samples, ids)


def _is_from_gdc(names: Sequence[str]) -> bool:
    return _GDC_COLUMNS.issubset(map(bare, names))


def _gdc_labels(table: pd.DataFrame, names: list[str]) -> "pd.Series[str]":
    """The GDC's sample sheet tells tumour types by project. A project's normal tissue is not its tumour."""
    projects = table[list(map(bare, names)).index("projectid")]
    types = table[[column for column, name in enumerate(names) if bare(name) in {"sampletype", "tissuetype"}]]
    normal = [any("normal" in cell.lower() for cell in row) for row in types.to_numpy()]
    return projects.mask(pd.Series(normal), projects + " normal")


def _one_row_each(table: pd.DataFrame, known: list[str]) -> pd.DataFrame:
    """A sample sheet has a row for each lane. The rows must agree on the known columns; others that differ go."""
    repeats = table.index.duplicated()
    if repeats.any():
        check_sample_ids(table[known].reset_index().drop_duplicates()["sample"].tolist())
        table = table.loc[~repeats, table.groupby(level=0).nunique().max() == 1]
    check_sample_ids(table.index.tolist())
    return table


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


def _score_sheet(top: list[Row]) -> int:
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


def _patient_column(names: Sequence[str], table: pd.DataFrame) -> int | None:
    """The column headed `patient` or, of several such as `Patient ID` and `MRN`, the one that links most samples.

    One with gaps, or a patient who has two record numbers, would let a patient into both training and testing.
    """

    def merit(column: int) -> tuple[bool, int, int]:
        stated = table[column][~table[column].isin(missing_labels(table[column]))]
        return bare(names[column]) == "patient", int(stated.duplicated().sum()), len(stated)

    return max((at for at, name in enumerate(names) if names_patients(name)), key=merit, default=None)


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
