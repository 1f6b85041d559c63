from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np

from genejury.genes import Hgnc
from genejury.profiles import Reading
from genejury.reading.options import ReadOptions
from genejury.reading.records import read_records
from genejury.units import Unit

Source = str | PathLike[str] | Iterable[str | PathLike[str]]


class Trained(Protocol):
    @property
    def genes(self) -> Sequence[str]: ...
    @property
    def unit(self) -> Unit | None: ...


def read(
    source: Source, *, options: ReadOptions | None = None, model: Trained | None = None, hgnc: Hgnc | None = None
) -> Reading:
    (path,) = [source] if isinstance(source, str | PathLike) else source
    header, rows = read_records(Path(path))
    values = np.array([[float(cell or "nan") for cell in row[1:]] for row in rows]).T
    genes = tuple(row[0] for row in rows)
    return Reading(samples=tuple(header[1:]), genes=genes, values=values, unit=options.unit if options else None)
