"""Time GeneJury on the files that laboratories send, beside pandas.read_csv on the same bytes.

    python benchmarks/reading.py [--genes 60000] [--files 96] [--samples 500] [--rounds 3]

pandas only reads. GeneJury also classifies and, over HTTP, commits the results. Each figure is the median of rounds
in which the two take turns. Memory is the rise in a fresh process's peak resident size, on Linux.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection
from io import BytesIO
from itertools import starmap
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import psutil
from serving import GENEJURY, Service, genejury_serving
from serving_load import Server

import genejury

FORM = {"Content-Type": "multipart/form-data; boundary=between-the-parts"}
CLASS_SIZE = 10
PANDAS_SCRIPT = """
import sys, pathlib, pandas
[pandas.read_csv(path, sep="\\t", index_col=0)["NumReads"] for path in pathlib.Path(sys.argv[1]).glob("*/*.sf")]
"""
MEMORY_PROBE = """
import sys, genejury, genejury.io.reading
def peak(): return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
model = genejury.load(sys.argv[2]) if len(sys.argv) > 2 else None
before = peak()
reading = genejury.read(sys.argv[1], model=model, dtype="float32" if model else "float64")
profiles = model and model.align(reading)
print((peak() - before) / reading.values.size)
"""

Work = Callable[[], object]


def made_up_counts(samples: int, genes: int, seed: int) -> pd.DataFrame:
    """Two classes in turn, with a third of the genes silent."""
    rng, baseline = np.random.default_rng(seed), np.random.default_rng(0).normal(2, 3, genes)
    raised = 2.0 * (np.arange(genes) // 100 == np.arange(samples)[:, None] % 2)
    counts = np.exp(baseline + raised + rng.normal(0, 0.4, (samples, genes)))
    ids = pd.Index([f"ENSG{number:011}.{number % 15 + 1}" for number in range(genes)], name="gene")
    return pd.DataFrame(np.where(counts < 2, 0, counts).round(3), [f"S{row}" for row in range(samples)], ids)


def as_salmon(counts: pd.Series) -> bytes:
    lengths = np.random.default_rng(0).integers(300, 9000, len(counts))
    rates = counts / lengths
    rows = zip(counts.index, lengths + 150, lengths + 0.125, 1e6 * rates / rates.sum(), counts, strict=True)
    lines = starmap("{}\t{}\t{:.3f}\t{:.6f}\t{:.3f}\n".format, rows)  # as Salmon writes its numbers
    return "".join(["Name\tLength\tEffectiveLength\tTPM\tNumReads\n", *lines]).encode()


def prepare_upload(service: Service, files: dict[str, bytes]) -> Work:
    """An upload over one connection. The form is encoded beforehand, so that little but the server is timed."""
    body = httpx.Request("POST", "/", headers=FORM, files=[("file", each) for each in files.items()]).read()
    link = HTTPConnection(service.server.url.removeprefix("http://"))

    def upload() -> None:
        link.request("POST", "/v1/models/leukemia/predict", body, FORM | service.key)
        if (reply := link.getresponse().read()).count(b'"outcome"') != len(files) or b"qc_failed" in reply:
            raise RuntimeError(f"The upload failed: {reply[:500]!r}")

    return upload


def compare(name: str, ours: Work, theirs: Work, server: Server, *, rounds: int, times: int = 1) -> None:
    def processor_seconds() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), server.process))

    def measure(work: Work) -> tuple[float, float]:
        wall, processor = time.perf_counter(), processor_seconds()
        for _ in range(times):
            work()
        return (time.perf_counter() - wall) / times, (processor_seconds() - processor) / times

    if times > 1:
        ours()  # A server has usually seen this list of genes before.
    runs = [(*measure(ours), *measure(theirs)) for _ in range(rounds)]
    wall, processor, their_wall, their_processor = map(median, zip(*runs, strict=True))
    ratios = f"{wall / their_wall:.2f} | {processor / their_processor:.2f}"
    print(f"| {name} | {1000 * their_wall:,.1f} | {1000 * wall:,.1f} | {ratios} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"genes": 60_000, "files": 96, "samples": 500, "rounds": 3}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    sizes = parser.parse_args()
    model = genejury.train(made_up_counts(2 * CLASS_SIZE, sizes.genes, 1), ["A", "B"] * CLASS_SIZE, unit="counts")
    new = made_up_counts(4, sizes.genes, 2)
    texts = [as_salmon(counts) for _, counts in new.iterrows()]
    run = {f"S{number}/quant.genes.sf": texts[number % len(texts)] for number in range(sizes.files)}

    with TemporaryDirectory() as scratch, genejury_serving(model) as service:
        folder, server, prepare = Path(scratch), service.server, partial(prepare_upload, service)
        model.save(bundle := folder / "model.gjb")
        for name, text in run.items():
            (folder / "run" / name).parent.mkdir(parents=True)
            (folder / "run" / name).write_bytes(text)
        with (large := folder / "large.tsv").open("w") as file:
            file.write("gene" + "".join(f"\tS{number}" for number in range(sizes.samples)) + "\n")
            file.writelines(gene + f"\t{count:.2f}" * sizes.samples + "\n" for gene, count in new.iloc[0].items())

        def read_in_a_loop() -> object:
            return [pd.read_csv(folder / "run" / name, sep="\t", index_col=0)["NumReads"] for name in run]

        def command() -> object:
            return subprocess.run(
                [GENEJURY, "predict", bundle, folder / "run", "--json"], capture_output=True, check=True
            )

        print("| Work | pandas (ms) | GeneJury (ms) | Time ratio | Processor time ratio |\n|---|--:|--:|--:|--:|")
        for name, text in {"Salmon's file": texts[0], "two columns": new.iloc[0].to_csv(sep="\t").encode()}.items():
            works = prepare({"S0.tsv": text}), lambda text=text: pd.read_csv(BytesIO(text), sep="\t")
            compare(f"One sample over HTTP, {name}", *works, server, rounds=sizes.rounds, times=20)
        ways = {
            "in Python": lambda: model.predict(genejury.read(folder / "run", model=model, dtype="float32")),
            "through the command": command,
            "through REST": prepare(run),
        }
        for name, ours in ways.items():
            compare(f"{sizes.files} Salmon files, {name}", ours, read_in_a_loop, server, rounds=sizes.rounds)
        script = partial(subprocess.run, [sys.executable, "-c", PANDAS_SCRIPT, folder / "run"], check=True)
        compare("The command, against that loop as a script", command, script, server, rounds=sizes.rounds)
        works = lambda: genejury.read(large), lambda: pd.read_csv(large, sep="\t", index_col=0)
        compare(f"A table of {sizes.samples} samples, read only", *works, server, rounds=sizes.rounds)

        for name, more in {"to read it": [], "to read it and line it up for a model": [bundle]}.items():
            peak = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, large, *more])
            print(f"\nBytes a value of that table, {name}: {float(peak):.1f}", end="")
    print()


if __name__ == "__main__":
    main()
