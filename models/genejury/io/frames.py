"""Between readings and pandas data frames."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.profiles import Reading, check_reading
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from genejury.io.sources import Source


def read_expression(source: Source, **options: object) -> pd.DataFrame:
    """Read a file, a folder or several files as samples x genes, with IDs and values as they were written.

    The options are the fields of `ReadOptions`. The unit and the notes go with the frame, and with any choice of its
    samples, until its values are changed.
    """
    import pandas as pd

    from genejury.io.sources import read

    reading = read(source, options=ReadOptions.of(**options))
    samples, genes = pd.Index(reading.samples, name="sample"), pd.Index(reading.genes, name="gene")
    frame = pd.DataFrame(reading.values, index=samples, columns=genes, copy=False)
    peaks = _peaks(reading.values).tobytes().hex()
    frame.attrs["genejury"] = {"format": reading.format, "unit": reading.unit, "notes": reading.notes, "peaks": peaks}
    return frame


def as_reading(data: pd.DataFrame | Reading, *, unit: Unit | None = None) -> Reading:
    """Take samples x genes as a reading. A stated unit must not contradict the file's own."""
    reading = data if isinstance(data, Reading) else _from_frame(data)
    return reading if unit is None else reading.in_unit(ReadOptions.of(unit=unit).unit or unit)


def as_text(names: Iterable[object]) -> tuple[str, ...]:
    """IDs or labels as a file would spell them. A missing one becomes empty."""
    import pandas as pd

    def spell(name: object) -> str:
        if name is None or name is pd.NA or name is pd.NaT:
            return ""
        # pandas turns whole numbers into floats as soon as one is missing.
        if isinstance(name, float | np.floating):
            return "" if np.isnan(name) else str(name).removesuffix(".0")
        return name.decode(errors="replace") if isinstance(name, bytes) else str(name)

    return tuple([name.strip() if isinstance(name, str) else spell(name) for name in names])


def _from_frame(frame: pd.DataFrame) -> Reading:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expression must be a DataFrame of samples x genes or a Reading, not {type(frame).__name__}: genes are "
            "matched by name. Read a file with genejury.read(path); take one sample with frame.loc[[sample]]."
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
    # pandas hands attrs on through arithmetic, and log2(counts + 1) must not pass for counts.
    if not np.isin(_peaks(reading.values), np.frombuffer(bytes.fromhex(origin["peaks"]), "<f4")).all():
        return replace(reading, format=origin["format"])
    return replace(reading, format=origin["format"], unit=origin["unit"], notes=tuple(origin["notes"]))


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
