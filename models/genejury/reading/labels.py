from os import PathLike
from pathlib import Path

import pandas as pd

from genejury.reading.joining import Samples
from genejury.reading.records import read_records


def read_labels(source: str | PathLike[str], *, samples: Samples | None = None) -> pd.DataFrame:
    header, rows = read_records(Path(source))
    return pd.DataFrame(rows, columns=header, dtype=str).set_index(header[0])
