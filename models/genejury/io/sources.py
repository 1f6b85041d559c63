"""The way in: a file, a folder or several of them become one reading."""

from collections.abc import Iterable
from dataclasses import replace
from io import IOBase
from os import PathLike
from pathlib import Path

from genejury.data.genes.hgnc import Hgnc
from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.context import Context, Trained
from genejury.io.files import read_file
from genejury.io.folders import files_in, telling_name
from genejury.io.grids.containers import blamed_on
from genejury.io.limits import MAX_SAMPLES, MAX_VALUES, check_limit
from genejury.io.options import ReadOptions
from genejury.io.pooling import pool

Source = str | PathLike[str] | Iterable[str | PathLike[str]]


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
    paths, passed = _expand(source)
    readings: dict[Path, Reading] = {}
    gene_lists: dict[tuple[str, ...], tuple[str, ...]] = {}
    held = 0
    for path in paths:
        with blamed_on(path.name if len(paths) == 1 else telling_name(path)):
            if path in readings:
                raise InputError("The file was given twice, which makes duplicate sample IDs.")
            reading = read_file(path, context)
            check_limit(held := held + reading.values.size, max_values, "values")
        # Files from one pipeline share one list of genes, which outweighs their values if each keeps a copy.
        readings[path] = replace(reading, genes=gene_lists.setdefault(reading.genes, reading.genes))
    reading = readings[paths[0]] if len(paths) == 1 else pool(readings, context)
    if names := sorted({path.name for path in passed}):
        return replace(reading, notes=(*reading.notes, f"Passed over these files in the folder: {listed(names)}."))
    return reading


def _expand(source: Source) -> tuple[list[Path], list[Path]]:
    entries = list(source) if isinstance(source, Iterable) and not isinstance(source, str | IOBase) else [source]
    if not entries or not all(isinstance(entry, str | PathLike) for entry in entries):
        raise InputError("Give the path of an expression file or of a folder, or a list of such paths.")
    paths: list[Path] = []
    passed: list[Path] = []
    for path in map(Path, entries):
        with blamed_on(path.name or str(path)):
            taken, others = files_in(path) if path.is_dir() else ([path], [])
        paths += taken
        passed += others
    check_limit(len(paths), MAX_SAMPLES, "files")
    return paths, passed
