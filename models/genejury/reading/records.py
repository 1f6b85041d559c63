from pathlib import Path


def read_records(path: Path) -> tuple[list[str], list[list[str]]]:
    import pandas as pd

    header, *rows = (
        pd.read_csv(path, sep=None, engine="python", header=None, dtype=str, na_filter=False).to_numpy().tolist()
    )
    return header, rows
