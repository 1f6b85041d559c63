"""The way in: a file, a folder or several of them become one reading."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from io import IOBase
from os import PathLike
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

from genejury.data.genes.hgnc import Hgnc
from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.context import Context
from genejury.io.files import read_file
from genejury.io.folders import files_in, telling_name
from genejury.io.grids.containers import blamed_on
from genejury.io.limits import MAX_SAMPLES, MAX_VALUES, check_limit
from genejury.io.options import ReadOptions, Trained
from genejury.io.pooling import pool


@dataclass(frozen=True)
class NamedFile:
    """A file that has no path on this machine, such as an upload."""

    name: str
    """Its name, after any folders that it was sent with, as in `S1/quant.sf`. They can give a sample its ID."""
    content: bytes | BinaryIO


Source = str | PathLike[str] | NamedFile | Iterable[str | PathLike[str] | NamedFile]


def read(
    source: Source,
    *,
    options: ReadOptions | None = None,
    model: Trained | None = None,
    hgnc: Hgnc | None = None,
    max_values: int = MAX_VALUES,
) -> Reading:
    """Read expression data, with a note on every decision taken. What cannot be read for certain is an `InputError`.

    A model guides the choice of orientation, of ID column and of value column. `max_values` bounds the memory that
    a small compressed file can claim: reading stops with a `LimitError` as soon as it is passed.
    """
    context = Context(options=options or ReadOptions(), model=model, hgnc=hgnc, max_values=max_values)
    with TemporaryDirectory(prefix="genejury-") as scratch:
        reading = _read_all(*_expand(source, Path(scratch)), context)
    if sample_id := (context.options.sample_id or "").strip():
        if len(reading.samples) > 1:
            raise InputError(f"A sample ID was stated, but there are {len(reading.samples):,} samples. Leave it out.")
        return replace(reading, samples=(sample_id,))
    return reading


def _save(file: NamedFile, scratch: Path) -> Path:
    sent = PureWindowsPath(file.name)
    path = scratch / (sent.parent.name.strip(".") or "upload") / sent.name
    path.parent.mkdir(parents=True)
    if isinstance(file.content, bytes):
        path.write_bytes(file.content)
    else:
        file.content.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file.content, copy)
    return path


def _read_all(paths: list[Path], passed: list[Path], context: Context) -> Reading:
    readings: dict[Path, Reading] = {}
    gene_lists: dict[tuple[str, ...], tuple[str, ...]] = {}
    held = 0
    for path in paths:
        with blamed_on(path.name if len(paths) == 1 else telling_name(path)):
            if path in readings:
                raise InputError("The file was given twice, which makes duplicate sample IDs.")
            reading = read_file(path, context)
            check_limit(held := held + reading.values.size, context.max_values, "values")
        # Files from one pipeline share one list of genes, which outweighs their values if each keeps a copy.
        readings[path] = replace(reading, genes=gene_lists.setdefault(reading.genes, reading.genes))
    reading = readings[paths[0]] if len(paths) == 1 else pool(readings, context)
    if names := sorted({path.name for path in passed}):
        return replace(reading, notes=(*reading.notes, f"Passed over these files in the folder: {listed(names)}."))
    return reading


def _expand(source: Source, scratch: Path) -> tuple[list[Path], list[Path]]:
    entries = list(source) if isinstance(source, Iterable) and not isinstance(source, str | IOBase) else [source]
    if not entries or not all(isinstance(entry, str | PathLike | NamedFile) for entry in entries):
        raise InputError("Give the path of an expression file or of a folder, or a list of such paths.")
    paths: list[Path] = []
    passed: list[Path] = []
    for number, entry in enumerate(entries):
        path = _save(entry, scratch / str(number)) if isinstance(entry, NamedFile) else Path(entry)
        with blamed_on(path.name or str(path)):
            taken, others = files_in(path) if path.is_dir() else ([path], [])
        paths += taken
        passed += others
    check_limit(len(paths), MAX_SAMPLES, "files")
    return paths, passed
