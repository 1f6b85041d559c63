"""Open a file as a table of cells, whatever holds them: delimited text, a workbook or Parquet."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import BinaryIO, cast

from genejury.errors import InputError
from genejury.io.folders import NamedFile, naming_file
from genejury.io.tables.base import Row, Table
from genejury.io.tables.delimited import DelimitedTable

_GZIP = b"\x1f\x8b"
_HDF5 = b"\x89HDF"
_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNPACK = "Unpack it, and give the files or the folder inside."
_EXPORT = "Export the expression matrix as CSV, TSV, xlsx or Parquet."
_QUANTIFY = "It holds reads. Give the counts that Salmon, STAR or featureCounts makes of them."
# How other kinds of file start, once any gzip is undone; what each is called; and what to do about it.
_OTHER_KINDS = (
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", "compressed with bzip2, xz or Zstandard", "Unpack it, or use gzip."),
    (rb"\x1f\x8b|PK\x03\x04|PAR1\x15|\x89HDF", "a binary file inside a gzip file", "Unpack it."),
    (rb"[XB]\n\0|RD[XAB][23]\n|A\n[23]\n\d+\n", "an R data file (RDS or RData)", "Export it from R with write.csv()."),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP", "a picture", _EXPORT),
    (rb"%PDF", "a PDF document", _EXPORT),
    (rb"\s*<(?i:!doctype html|html|\?xml)", "a web page or an XML document", _EXPORT),
    (rb"BAM\x01|CRAM[\x01-\x04]|@HD\tVN", "an alignment file (BAM, CRAM or SAM)", _QUANTIFY),
    (rb"@[^\n]+\n[ACGTN]{20}", "a FASTQ file", _QUANTIFY),
    (rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0\0|IDAT\x03", "a raw array scan (CEL or IDAT)", _EXPORT),
    (rb"%%Matrix", "a Matrix Market file", _EXPORT),
    (rb"ARROW1", "a Feather file", _EXPORT),
    (rb"\x80[\x02-\x05]|\x93NUMPY", "a Python pickle or NumPy file", _EXPORT),
    (rb"SQLite format 3|MATLAB \d|\$FL[23]@", "an SQLite, MATLAB or SPSS file", _EXPORT),
)
_BYTES_TO_RECOGNISE = 512


@contextmanager
def open_table(
    source: NamedFile | str | PathLike[str], *, sheet: str | None = None, score_sheet: Callable[[list[Row]], int] = len
) -> Iterator[Table]:
    """Open a file by what its first bytes show it to be. Of several sheets, the one that scores highest is taken.

    Any `InputError` in the block gets the file's name before it.
    """
    file = source if isinstance(source, NamedFile) else NamedFile.at(source)
    with naming_file(file.short_name), file.open() as stream:
        start = _first_bytes(stream)
        if start.startswith(_HDF5):
            yield Table(stream, "hdf5")
        elif start.startswith(_WORKBOOKS):
            from genejury.io.tables.workbook import open_workbook  # Loaded only when needed, as is Parquet's library.

            with open_workbook(stream, sheet, score_sheet) as table:
                yield table
        elif start.startswith(_PARQUET):
            from genejury.io.tables.parquet import open_parquet

            with open_parquet(stream) as table:
                yield table
        else:
            try:
                unpacked = cast("BinaryIO", gzip.GzipFile(fileobj=stream, mode="rb")) if start[:2] == _GZIP else stream
                _refuse_other_kinds(_first_bytes(unpacked))
                yield DelimitedTable(stream, unpacked)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise InputError(f"The gzip file is damaged or cut short ({error}). Copy it again.") from None


def _first_bytes(stream: BinaryIO) -> bytes:
    start = stream.read(_BYTES_TO_RECOGNISE)
    stream.seek(0)
    return start


def _refuse_other_kinds(start: bytes) -> None:
    for pattern, kind, advice in _OTHER_KINDS:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"This is {kind}, which cannot be read as a table. {advice}")
