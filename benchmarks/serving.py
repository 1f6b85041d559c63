"""Time `genejury serve` under wrk, on the Golub cohort (see docs/cohorts.md). Each mode prints a Markdown table.

    python benchmarks/serving.py peers FOLDER    against MLServer, which uv installs into an environment of its own
    python benchmarks/serving.py growth FOLDER   with a thousand stored results, and then with a million
    python benchmarks/serving.py memory FOLDER   over ten minutes of load

They need wrk. Each request has one sample. GeneJury checks the key, returns the full result and commits it with its
input, to SQLite in a temporary folder unless --database names an empty database. MLServer stores nothing.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import platformdirs
import sqlalchemy as sa
from public_cohorts import PublicCohort
from serving_load import Measurement, Server, Traffic, free_port, running

import genejury
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.db.columns import new_id
from genejury_app.db.database import Database
from genejury_app.predictions.tables import predictions
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version, find_versions
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings

GENEJURY = Path(sys.executable).with_name("genejury")
PEER = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvloop==0.21.0", "httptools"]
PEER_TUNING = {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False, "debug": False}
JSON = {"Content-Type": "application/json"}
CONNECTIONS = 16
ROWS_AT_ONCE = 1000
BINARY = "binary tensors on `/v2`"
ARRAY = "JSON array with `gene_order`"

Runs = dict[str, list[Measurement]]


@dataclass(frozen=True)
class Service:
    server: Server
    database: Database
    key: dict[str, str]
    model: genejury.Model

    def traffic(self, cohort: PublicCohort) -> dict[str, Traffic]:
        return traffic_for(self.model, cohort.split("test").expression, self.key)

    def stored(self) -> int:
        with self.database.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(predictions)) or 0


@contextmanager
def genejury_serving(
    model: genejury.Model, *, database_url: str | None = None, processes: int = 1
) -> Iterator[Service]:
    """The model as the active version of `leukemia`. A database that has it already is used as it is."""
    with TemporaryDirectory() as folder:
        url, port = database_url or f"sqlite:///{folder}/genejury.db", free_port()
        with open_context(Settings(database_url=url)) as context:
            with context.database.write() as connection:
                if not find_versions(connection):
                    add_version(connection, "leukemia", model, by="trainer")
                    lifecycle.approve(connection, "leukemia", 1, by="approver")
                    lifecycle.activate(connection, "leukemia", 1, by="approver")
                grant_roles(connection, "lab", [Role.PREDICT], by="admin")
                key = {"Authorization": f"Bearer {create_key(connection, 'lab', by='admin').key}"}
            command = [GENEJURY, "serve", "--port", str(port), "--processes", str(processes)]
            variables = {"GENEJURY_DATABASE_URL": url}
            with running(command, port=port, ready_path="/readyz", folder=Path(folder), variables=variables) as server:
                yield Service(server, context.database, key, model)


def traffic_for(model: genejury.Model, expression: pd.DataFrame, key: dict[str, str]) -> dict[str, Traffic]:
    rows = [row for _, row in expression[list(model.genes)].iterrows()]
    arrays = [{"gene_order": model.gene_order, "samples": [{"id": row.name, "values": row.tolist()}]} for row in rows]
    objects = [{"samples": [{"id": row.name, "values": row.to_dict()}]} for row in rows]
    size = {"binary_data_size": 4 * len(model.genes)}
    tensor = {"name": model.gene_order, "datatype": "FP32", "shape": [1, len(model.genes)]}
    head = json.dumps({"inputs": [tensor | {"parameters": size}], "parameters": {"binary_data_output": True}}).encode()
    tensors = [{"inputs": [tensor | {"data": row.tolist()}]} for row in rows]
    return {
        BINARY: Traffic(
            "/v2/models/leukemia/infer",
            [head + row.to_numpy("<f4").tobytes() for row in rows],
            key | {"Inference-Header-Content-Length": str(len(head))},
        ),
        ARRAY: Traffic("/v1/models/leukemia/predict", encoded(arrays), key | JSON),
        "JSON tensors on `/v2`": Traffic("/v2/models/leukemia/infer", encoded(tensors), key | JSON),
        "JSON object of genes": Traffic("/v1/models/leukemia/predict", encoded(objects), key | JSON),
    }


def encoded(bodies: Sequence[object]) -> list[bytes]:
    return [json.dumps(body).encode() for body in bodies]


@contextmanager
def mlserver_serving(cohort: PublicCohort) -> Iterator[Server]:
    environment, here = platformdirs.user_cache_path("genejury") / "mlserver", Path(__file__).resolve().parent
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", "3.11", environment], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", environment, *PEER], check=True)
    known, port = cohort.split("train"), free_port()
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "cohort.npz", values=known.expression.to_numpy(), classes=known.labels.factorize()[0])
        subprocess.run([environment / "bin/python", here / "serving_peer.py"], cwd=folder, check=True)
        addresses = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
        (folder / "settings.json").write_text(json.dumps(PEER_TUNING | addresses))
        command, variables = [environment / "bin/mlserver", "start", "."], {"PYTHONPATH": str(here)}
        with running(
            command, port=port, ready_path="/v2/models/sklearn/ready", folder=folder, variables=variables
        ) as server:
            yield server


def against_peers(cohort: PublicCohort, service: Service, options: argparse.Namespace) -> None:
    tensors = [
        {"inputs": [{"name": "values", "datatype": "FP32", "shape": [1, len(row)], "data": row.tolist()}]}
        for _, row in cohort.split("test").expression.iterrows()
    ]
    with (
        mlserver_serving(cohort) as peer,
        genejury_serving(service.model, database_url=options.database, processes=2) as double,
    ):
        peers = {
            f"MLServer with {name}": (peer, Traffic(f"/v2/models/{model}/infer", encoded(tensors), JSON))
            for name, model in (("mlserver-sklearn", "sklearn"), ("a hand-written NumPy runtime", "numpy"))
        }
        one, two = (
            {f"GeneJury, {form}": (each.server, traffic) for form, traffic in each.traffic(cohort).items()}
            for each in (service, double)
        )
        busy, in_two = in_turns([peers | one, two], CONNECTIONS, options.rounds, options.seconds)
        [alone] = in_turns([peers | one], 1, min(options.rounds, 3), options.seconds)
        acknowledged = sum(run.requests for runs in (busy, in_two, alone) for name in one for run in runs[name])
        if service.stored() + (0 if options.database else double.stored()) < acknowledged:
            raise RuntimeError("Fewer results are stored than were acknowledged.")
    print_against_peer(busy, in_two, alone)


def in_turns(
    groups: Sequence[dict[str, tuple[Server, Traffic]]], connections: int, rounds: int, seconds: int
) -> list[Runs]:
    """Every case runs once in each round, so that a slow minute of the machine's falls on all alike."""
    found: list[Runs] = [{name: [] for name in cases} for cases in groups]
    for _ in range(1 + rounds):
        for cases, runs in zip(groups, found, strict=True):
            for name, (server, traffic) in cases.items():
                runs[name].append(server.load(traffic, connections=connections, seconds=seconds))
    return [{name: each[1:] for name, each in runs.items()} for runs in found]  # The first round warms up.


def print_against_peer(busy: Runs, in_two: Runs, alone: Runs) -> None:
    """Medians over the rounds. A ratio is to the first case in the same round."""
    peer = next(iter(busy.values()))

    def rate_and_ratio(runs: list[Measurement]) -> str:
        ratios = [run.rate / theirs.rate for run, theirs in zip(runs, peer, strict=True)]
        return f"{median(run.rate for run in runs):,.0f} | {median(ratios):.2f}"

    print(
        "| Server and body | Requests/s | Ratio | Processor ms each | With `--processes 2`: requests/s | Ratio "
        "| Median ms, 1 connection |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, runs in busy.items():
        doubled = rate_and_ratio(in_two[name]) if name in in_two else "|"
        cpu_ms, wait_ms = median(run.cpu_ms for run in runs), median(run.median_ms for run in alone[name])
        print(f"| {name} | {rate_and_ratio(runs)} | {cpu_ms:.2f} | {doubled} | {wait_ms:.2f} |")


def with_growth(cohort: PublicCohort, service: Service, options: argparse.Namespace) -> None:
    traffic = service.traffic(cohort)[ARRAY]
    with httpx.Client(base_url=service.server.url, headers=traffic.headers, trust_env=False) as client:
        for body in traffic.bodies:
            result = client.post(traffic.path, content=body).raise_for_status().json()["results"][0]
        lists = ["", "?model=leukemia", "?outcome=qc_failed", f"?sample={result['sample']}", f"/{result['id']}"]
        paths = [*(f"/v1/predictions{query}" for query in lists), "/v1/models/leukemia/versions/1/drift", "/metrics"]
        paths.append("/healthz")  # It reads no table, so it shows how far the machine's own speed has moved.

        def median_ms(method: str, path: str, body: bytes | None = None) -> float:
            replies = (client.request(method, path, content=body).raise_for_status() for _ in range(200))
            return median(reply.elapsed.total_seconds() * 1000 for reply in replies)

        columns = []
        for size in (ROWS_AT_ONCE, options.results):
            fill(service, size)
            posted = median_ms("POST", traffic.path, traffic.bodies[-1])
            columns.append([posted, *(median_ms("GET", path) for path in paths)])
    print(f"| Median ms | {ROWS_AT_ONCE:,} results | {options.results:,} results |\n|---|--:|--:|")
    for path, few, many in zip([traffic.path, *paths], *columns, strict=True):
        print(f"| `{path.replace(result['id'], '{id}')}` | {few:.2f} | {many:.2f} |")


def fill(service: Service, size: int) -> None:
    """Copy real rows, under new IDs and sample names, until `size` are stored."""
    with service.database.read() as connection:
        originals = cycle(connection.execute(predictions.select().limit(ROWS_AT_ONCE)).mappings().all())
    for _ in range(service.stored(), size, ROWS_AT_ONCE):
        rows = [{**row, "id": new_id(), "sample": new_id()} for row in islice(originals, ROWS_AT_ONCE)]
        with service.database.append() as connection:
            connection.execute(predictions.insert(), rows)


def over_time(cohort: PublicCohort, service: Service, options: argparse.Namespace) -> None:
    print("| Minutes | Stored results | Requests/s | Resident MiB |\n|--:|--:|--:|--:|")
    started, seconds = time.monotonic(), max(1, round(options.minutes * 60 / 10))
    forms = service.traffic(cohort)
    for traffic in islice(cycle([forms[ARRAY], forms[BINARY]]), 10):
        rate = service.server.load(traffic, connections=CONNECTIONS, seconds=seconds).rate
        resident, minutes = service.server.process.memory_info().rss / 2**20, (time.monotonic() - started) / 60
        print(f"| {minutes:.1f} | {service.stored():,} | {rate:,.0f} | {resident:.0f} |", flush=True)


def main() -> None:
    modes = {"peers": against_peers, "growth": with_growth, "memory": over_time}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("folder", type=Path, help="the folder of cohorts, with golub/ in it")
    parser.add_argument("--database", help="the URL of an empty database")
    parser.add_argument("--seconds", type=int, default=1, help="peers: the length of one run")
    parser.add_argument("--rounds", type=int, default=9, help="peers: runs of each case")
    parser.add_argument("--results", type=int, default=1_000_000, help="growth: how many to store")
    parser.add_argument("--minutes", type=float, default=10, help="memory: how long")
    parser.add_argument("--genes", type=int, help="default: all for peers, else 500, as all would fill 30 GB or more")
    options = parser.parse_args()
    golub = PublicCohort.load(options.folder / "golub")
    genes = options.genes or (None if options.mode == "peers" else 500)
    cohort = PublicCohort(golub.expression.iloc[:, :genes], golub.sheet)
    known = cohort.split("train")
    model = genejury.run_training(known.expression, known.labels).model
    with genejury_serving(model, database_url=options.database) as service:
        modes[options.mode](cohort, service, options)


if __name__ == "__main__":
    main()
