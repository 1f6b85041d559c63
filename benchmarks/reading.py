"""Time and memory of reading a large table, and a folder with a file for each sample, beside pandas.read_csv.

    python benchmarks/reading.py [--genes 60000] [--samples 1000] [--repeats 3]

Every read runs in a process of its own. Imports are not timed, and memory is the rise in the peak resident size.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import genejury

TABLES = ("counts.tsv", "decimals.csv", "quoted.csv", "counts.tsv.gz", "samples-in-rows.csv", "folder")
READERS = ("pandas", "genejury")
_DISTINCT_ROWS = 500
_SAMPLES_FOR_EACH_FILE = 10


def write_table(path: Path, genes: int, samples: int) -> None:
    gene_ids = [f"ENSG{number:011}" for number in range(genes)]
    sample_ids = [f"S{number}" for number in range(samples)]
    rows, columns = (sample_ids, gene_ids) if path.stem == "samples-in-rows" else (gene_ids, sample_ids)
    values = np.random.default_rng(0).lognormal(3, 2, (min(_DISTINCT_ROWS, len(rows)), len(columns)))
    values = values.astype(int) if path.name.startswith("counts") else values.round(3)
    separator, quote = separator_of(path), '"' * (path.stem == "quoted")
    lines = [separator.join(map(str, row.tolist())) for row in values]
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.write(separator.join(f"{quote}{name}{quote}" for name in ["id", *columns]) + "\n")
        file.writelines(f"{quote}{name}{quote}{separator}{lines[row % len(lines)]}\n" for row, name in enumerate(rows))


def write_folder(path: Path, genes: int, files: int) -> None:
    """Salmon's output for each sample."""
    rng, ids = np.random.default_rng(0), pd.Index([f"ENSG{number:011}.1" for number in range(genes)], name="Name")
    lengths = rng.integers(300, 9000, genes)
    for number in range(files):
        reads = rng.lognormal(3, 2, genes)
        columns = {"Length": lengths, "EffectiveLength": lengths - 150.5, "TPM": reads / reads.sum() * 1e6}
        (folder := path / f"S{number}").mkdir(parents=True)
        pd.DataFrame(columns | {"NumReads": reads}, index=ids).round(3).to_csv(folder / "quant.sf", sep="\t")


def read_with_pandas(path: Path) -> pd.DataFrame:
    if path.is_file():
        return pd.read_csv(path, sep=separator_of(path), index_col=0)
    files = sorted(path.glob("*/quant.sf"))
    return pd.DataFrame({file.parent.name: pd.read_csv(file, sep="\t", index_col=0)["TPM"] for file in files})


def separator_of(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","


def peak_memory() -> int:
    """In bytes, on Linux. `getrusage` would start from the parent's peak."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def measure(reader: str, path: Path) -> dict[str, float]:
    before = peak_memory()
    wall, cpu = time.perf_counter(), time.process_time()
    frame = read_with_pandas(path) if reader == "pandas" else genejury.read_expression(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    rise = peak_memory() - before
    return {"wall": wall, "cpu": cpu, "memory": rise / (frame.size * 8)}


def best_of(repeats: int, reader: str, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--measure", reader, str(path)]
    runs = [json.loads(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(repeats)]
    return {figure: min(run[figure] for run in runs) for figure in runs[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=60_000)
    parser.add_argument("--samples", type=int, default=1_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure[0], Path(arguments.measure[1]))))
        return
    print(
        "| Table | pandas, s | GeneJury, s | Time ratio | CPU ratio | pandas, peak / matrix | GeneJury, peak / matrix |"
    )
    print("|---|---|---|---|---|---|---|")
    for table in arguments.tables:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, table)
            if table == "folder":
                write_folder(path, arguments.genes, arguments.samples // _SAMPLES_FOR_EACH_FILE)
            else:
                write_table(path, arguments.genes, arguments.samples)
            theirs, ours = (best_of(arguments.repeats, reader, path) for reader in READERS)
        times = theirs["wall"], ours["wall"], ours["wall"] / theirs["wall"], ours["cpu"] / theirs["cpu"]
        figures = " | ".join(f"{figure:.2f}" for figure in (*times, theirs["memory"], ours["memory"]))
        print(f"| {table} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
