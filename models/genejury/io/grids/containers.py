"""Tell from a file's first bytes what holds its cells."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from genejury.errors import InputError, LimitError
from genejury.io.grids.grid import Grid, Row
from genejury.io.options import ReadOptions

HDF5 = b"\x89HDF"
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"
_UNSUPPORTED = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"%PDF": "PDF",
    b"%%Matrix": "Matrix Market",
    b"ARROW1": "Feather",
    HDF5: "HDF5",
}


def first_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError("This is not a regular file." if path.exists() else "There is no such file or folder.")
    with path.open("rb") as file:
        return file.read(8)


def open_grid(path: Path, options: ReadOptions, promise: Callable[[list[Row]], int]) -> AbstractContextManager[Grid]:
    """Open a table. `promise` scores a sheet's first rows, to choose among a workbook's sheets."""
    start = first_bytes(path)
    if start.startswith(_WORKBOOKS):
        from genejury.io.grids.workbook import open_workbook

        return open_workbook(path, options, promise)
    if start.startswith(_PARQUET):
        from genejury.io.grids.parquet import open_parquet

        return open_parquet(path)
    if kind := next((kind for magic, kind in _UNSUPPORTED.items() if start.startswith(magic)), None):
        raise InputError(f"This is a {kind} file, which cannot be read here. Give a CSV, TSV, xlsx or Parquet table.")
    from genejury.io.grids.delimited import open_delimited

    return open_delimited(path, gzipped=start.startswith(_GZIP))


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Name the file in whatever goes wrong with reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: The file cannot be read ({error.strerror or error}).") from None
    except MemoryError:
        raise LimitError(f"{name}: The input is too large for the memory available. Split it.") from None
