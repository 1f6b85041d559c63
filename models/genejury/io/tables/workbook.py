"""Excel workbooks, through calamine."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import chain, pairwise
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from genejury.errors import InputError, listed
from genejury.io.limits import MAX_SPARSE_CELLS, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit, check_text
from genejury.io.numbers import StoredNumber
from genejury.io.tables.base import Row, Table, first_rows, is_blank

_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]+)\d""")
_ROW = re.compile(rb"""\sr=["'][A-Za-z]*(\d{1,18})""")
_SHARED = "xl/sharedStrings.xml"
_SHARED_USE = re.compile(rb"""t=["']s["'][^<]{0,99}<(?:\w+:)?v>(\d+)""")
_LONG_TEXT = 256


class Sheet(Table):
    def __init__(self, stream: BinaryIO, container: str, workbook: CalamineWorkbook, name: str) -> None:
        super().__init__(stream, container, notes=(f"Read the sheet {name!r}.",) * (len(workbook.sheet_names) > 1))
        self._sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)

    def rows(self) -> Iterator[Row]:
        if self._sheet.start is None:
            return
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        for line, row in enumerate(rows, start=1):
            if not all(map(is_blank, cells := list(map(_spell, row)))):
                yield Row(line, cells)


@contextmanager
def open_workbook(stream: BinaryIO, wanted: str | None, score: Callable[[list[Row]], int]) -> Iterator[Table]:
    """Open the sheet that was asked for or, failing that, the one whose first rows score highest."""
    try:
        container = "xlsx" if zipfile.is_zipfile(stream) else "xls"
        if container == "xlsx":
            _check_size(stream)
        stream.seek(0)
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheet = partial(Sheet, stream, container, workbook)
            yield sheet(_choose_sheet(workbook, wanted, lambda name: score(first_rows(sheet(name).rows()))))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(
            f"The workbook is damaged, cut short or protected by a password ({error}). Save it again as xlsx or CSV."
        ) from None


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None, score: Callable[[str], int]) -> str:
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are {listed(workbook.sheet_names, most=20)}.")
        return wanted
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        scores = {name: score(name) for name in names}
        names = [name for name in names if scores[name] == max(scores.values())]
    if len(names) != 1:
        raise InputError(
            f"It is unclear which sheet to read: {listed(names or workbook.sheet_names, most=20)}. "
            "Name one (--sheet), or save it as a file of its own."
        )
    return names[0]


def _check_size(stream: BinaryIO) -> None:
    """calamine holds a sheet's whole rectangle in memory, so one far-off cell could exhaust it."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        if "xl/workbook.xml" not in archive.namelist() or any(part.flag_bits & 1 for part in parts):
            raise InputError("This is a zip archive, not an xlsx workbook. Unpack it, and give the files inside.")
        check_limit(sum(part.file_size for part in parts), MAX_WORKBOOK_BYTES, "bytes in a workbook, unpacked")
        lengths = _long_texts(archive)
        for part in parts:
            with archive.open(part) as xml:
                most_cells = min(MAX_WORKBOOK_CELLS, max(MAX_SPARSE_CELLS, part.file_size))
                _check_sheet(iter(partial(xml.read, 1 << 20), b""), most_cells, lengths)


def _long_texts(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """The lengths of the long shared strings, by number. calamine makes a copy for every cell that uses one."""
    if _SHARED not in archive.namelist():
        return {}
    check_text(archive.getinfo(_SHARED).file_size)
    ends = (end.end() for end in re.finditer(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", archive.read(_SHARED)))
    spans = enumerate(pairwise(chain([0], ends)))
    return {b"%d" % number: end - start for number, (start, end) in spans if end - start > _LONG_TEXT}


def _check_sheet(blocks: Iterator[bytes], most_cells: int, lengths: dict[bytes, int]) -> None:
    height = width = copied = 0
    overlap = b""
    for block in blocks:
        text, overlap = overlap + block, block[-64:]
        height = max([height, *map(int, set(_ROW.findall(text)))])
        width = max([width, *map(_column_number, set(_COLUMN.findall(text)))])
        check_limit(height * width, most_cells, "cells in a sheet, up to its last row and column")
        if lengths:
            check_text(copied := copied + sum(lengths.get(number, 0) for number in _SHARED_USE.findall(text)))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8].upper())))


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0") if cell.is_integer() else StoredNumber(cell)
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else " ".join(str(cell).splitlines()).strip()
