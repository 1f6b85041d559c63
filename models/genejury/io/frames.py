"""Between readings and what Python users hold in memory: pandas data frames and AnnData objects."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.genes import Tx2Gene
from genejury.data.profiles import Reading, SampleDetails, check_reading
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io.headings import as_text
from genejury.io.limits import MAX_VALUES
from genejury.io.options import ReadOptions, Trained

# pandas and the file readers are imported where they are used: classifying a reading needs neither.
if TYPE_CHECKING:
    import pandas as pd

    from genejury.io.folders import Source


class AnnData(Protocol):
    """What tells an `anndata.AnnData`, without importing that optional package."""

    @property
    def obs_names(self) -> Any: ...

    @property
    def var_names(self) -> Any: ...


Expression: TypeAlias = "pd.DataFrame | Reading | AnnData"
"""Samples x genes."""


def read_expression(source: Source, *, tx2gene: Tx2Gene | None = None, **options: object) -> pd.DataFrame:
    """Read a file, a folder or several files as a data frame, with IDs and values as they were written.

    The unit and the notes go with the frame, and with any choice of its samples, until its values are changed.

    Parameters
    ----------
    source : path, NamedFile, or a list of them
        Files or folders, as for `read`.
    tx2gene : Tx2Gene, optional
        From `read_tx2gene`, to sum transcripts to genes.
    **options
        The fields of `ReadOptions`, such as `unit` or `sheet`.

    Returns
    -------
    DataFrame
        Samples x genes, float64.

    Examples
    --------
    >>> import genejury
    >>> read_expression(genejury.NamedFile("run.csv", b"gene,S1,S2\\nTP53,40,7\\nMYC,60,9\\n")).loc["S2"].tolist()
    [7.0, 9.0]
    """
    import pandas as pd

    from genejury.io.reading import read

    reading = read(source, options=ReadOptions.of(**options), tx2gene=tx2gene)
    written = [each.written_id or sample for sample, each in zip(reading.samples, reading.details, strict=True)]
    samples = pd.Index(written if len(set(written)) == len(written) else reading.samples, name="sample")
    frame = pd.DataFrame(reading.values, index=samples, columns=pd.Index(reading.genes, name="gene"), copy=False)
    frame.attrs["genejury"] = {
        "format": reading.format,
        "unit": reading.unit,
        "notes": reading.notes,
        "peaks": _peaks(reading.values).tobytes().hex(),
        # One string, as pandas copies attrs deeply at every step.
        "details": json.dumps(dict(zip(samples, map(asdict, reading.details), strict=True))),
    }
    return frame


def as_reading(data: Expression, *, unit: Unit | None = None, model: Trained | None = None) -> Reading:
    """Take samples x genes as a reading. A stated unit must not contradict the file's own.

    A model chooses among the columns of gene IDs that an AnnData may have.
    """
    if isinstance(data, Reading):
        reading = data
    elif type(data).__name__ == "AnnData":
        from genejury.io.formats.h5ad import read_anndata
        from genejury.io.matrix import Context

        reading = read_anndata(data, Context(options=ReadOptions(), model=model, max_values=MAX_VALUES))
        reading = replace(reading, genes=tuple(reading.genes))
    else:
        reading = _from_frame(data)
    return reading if unit is None else reading.in_unit(ReadOptions.of(unit=unit).unit or unit)


def _from_frame(frame: object) -> Reading:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expression must be a DataFrame of samples x genes, an AnnData or a Reading, not {type(frame).__name__}: "
            "genes are matched by name. Read a file with genejury.read(path); take one sample with frame.loc[[id]]."
        )
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("The DataFrame has a MultiIndex. Keep one level: sample IDs in rows, gene IDs in columns.")
    if frame.empty:
        raise InputError(f"The DataFrame is empty: it has {len(frame):,} samples and {frame.shape[1]:,} genes.")
    samples, genes = as_text(frame.index.tolist()), as_text(frame.columns.tolist())
    reading = Reading(samples=samples, genes=genes, values=_numbers(frame))
    check_reading(reading)
    if (origin := frame.attrs.get("genejury")) is None:
        return reading
    known = json.loads(origin["details"])
    found = (known.get(sample, {}) for sample in samples)
    details = tuple(SampleDetails(**each | {"notes": tuple(each.get("notes", ()))}) for each in found)
    # pandas hands attrs on through arithmetic, and log2(counts + 1) must not pass for counts.
    if not np.isin(_peaks(reading.values), np.frombuffer(bytes.fromhex(origin["peaks"]), "<f4")).all():
        return replace(reading, format=origin["format"], details=tuple(replace(each, notes=()) for each in details))
    return replace(reading, format=origin["format"], unit=origin["unit"], notes=tuple(origin["notes"]), details=details)


def _peaks(values: Floats) -> Floats:
    """Each sample's highest value, which any change of unit moves."""
    return np.asarray(np.nan_to_num(np.fmax.reduce(values, axis=1)), "<f4")


def _numbers(frame: pd.DataFrame) -> Floats:
    if (values := _as_floats(frame)) is not None:
        return values
    faulty = [name for position, name in enumerate(frame) if _as_floats(frame.iloc[:, [position]]) is None]
    raise InputError(
        f"Columns that do not hold numbers: {listed(faulty)}. "
        "Keep only genes in the columns, with the sample IDs in the index and NaN for a missing value."
    )


def _as_floats(frame: pd.DataFrame) -> Floats | None:
    dtypes = frame.dtypes.unique().tolist()
    if dtypes == [np.float32]:
        return frame.to_numpy()
    # Booleans, dates and complex numbers would convert without complaint.
    if any(dtype.kind in "bcmM" for dtype in dtypes):
        return None
    try:
        if any(dtype.kind not in "fiu" for dtype in dtypes):
            return frame.to_numpy(dtype=object, na_value=np.nan).astype(np.float64)
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError):
        return None
