"""Time the files that laboratories send, results included, against pandas only reading the same bytes.

    python benchmarks/uploads.py

It makes up Salmon's output for a run, and trains a model on it. The server stores to SQLite in a temporary folder.
Prints a Markdown table, in which a ratio is pandas' time over ours.
"""

import argparse
import http.client
import io
import json
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from serving import GENEJURY, Service, genejury_serving
from side_by_side import Row, print_rows, race

import genejury

CLASSES = 4


def salmon_run(samples: int, genes: int) -> dict[str, bytes]:
    """Each sample's quant.sf, by its path. Every fourth sample is of the same class."""
    rng = np.random.default_rng(0)
    names, lengths = [f"ENSG{number:011}.1" for number in range(genes)], rng.integers(300, 9000, genes)
    levels = rng.normal(3, 2, genes) + rng.normal(0, 1.5, (CLASSES, genes)) * (rng.random(genes) < 0.05)
    files = {}
    for number in range(samples):
        reads = np.exp(rng.normal(levels[number % CLASSES], 0.5))
        effective = lengths - rng.uniform(140, 160, genes)
        rates = reads / effective
        columns = {
            "Length": lengths,
            "EffectiveLength": effective.round(3),
            "TPM": (rates / rates.sum() * 1e6).round(6),
        }
        files[f"S{number}/quant.sf"] = as_tsv({"Name": names, **columns, "NumReads": reads.round(3)})
    return files


def as_tsv(columns: Mapping[str, object]) -> bytes:
    content = io.BytesIO()
    options = csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    csv.write_csv(pa.table(columns), content, options)
    return content.getvalue()


def read_with_pandas(files: Mapping[str, bytes]) -> list[pd.DataFrame]:
    return [pd.read_csv(io.BytesIO(content), sep="\t", index_col=0) for content in files.values()]


def uploader(
    connection: http.client.HTTPConnection, service: Service, files: Mapping[str, bytes]
) -> Callable[[], None]:
    """The form is encoded beforehand, so that little but the server is timed."""
    form = httpx.Request("POST", "/", files=[("file", each) for each in files.items()], headers=service.key)
    body = form.read()

    def upload() -> None:
        connection.request("POST", "/v1/models/leukemia/predict", body, dict(form.headers))
        reply = json.load(connection.getresponse())
        if [result["outcome"] != "qc_failed" for result in reply.get("results", [])] != [True] * len(files):
            raise RuntimeError(f"Not every sample was classified: {str(reply)[:1000]}")

    return upload


def over_http(model: genejury.Model, uploads: Mapping[str, Mapping[str, bytes]]) -> Iterator[Row]:
    with genejury_serving(model) as service:
        for work, files in uploads.items():
            with closing(http.client.HTTPConnection(service.server.url.removeprefix("http://"))) as connection:
                (upload := uploader(connection, service, files))()
                rounds = 41 if len(files) == 1 else 3
                yield race(work, "`pandas.read_csv`", upload, partial(read_with_pandas, files), rounds=rounds)


def through_the_command(model: genejury.Model, files: Mapping[str, bytes], work: str) -> Row:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, "run", name) for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            path.parent.mkdir(parents=True)
            path.write_bytes(content)
        model.save(Path(folder, "model.gjb"))
        command = [GENEJURY, "predict", "model.gjb", "run", "--csv"]
        ours = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        return race(work, "`pandas.read_csv`", ours, partial(read_with_pandas, files), rounds=3)


def train_on(files: Mapping[str, bytes]) -> genejury.Model:
    reading = genejury.read([genejury.NamedFile(*each) for each in files.items()])
    labels = pd.Series({sample: f"class {int(sample[1:]) % CLASSES}" for sample in reading.samples})
    return genejury.run_training(reading, labels).model


def time_all(samples: int, sizes: list[int]) -> Iterator[Row]:
    for genes in sizes:
        files = salmon_run(samples if genes == sizes[-1] else 6 * CLASSES, genes)
        model, name = train_on(dict(list(files.items())[: 6 * CLASSES])), "S0/quant.sf"
        table = read_with_pandas({name: files[name]})[0]
        uploads = {
            f"One table of {genes:,} genes, over HTTP": {"S0.tsv": as_tsv({"gene": table.index, "S0": table["TPM"]})},
            f"One Salmon file of {genes:,} genes, over HTTP": {name: files[name]},
        }
        if genes != sizes[-1]:
            yield from over_http(model, uploads)
            continue
        run = f"{samples} Salmon files of {genes:,} genes"
        yield from over_http(model, uploads | {f"{run}, over HTTP": files})
        yield through_the_command(model, files, f"{run}, `genejury predict`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=96, help="in the run; at least 24")
    parser.add_argument("--genes", type=int, nargs="+", default=[7129, 20_000, 60_000], help="the run has the last")
    options = parser.parse_args()
    print_rows(time_all(options.samples, options.genes))


if __name__ == "__main__":
    main()
