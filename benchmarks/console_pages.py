"""The processor time of the console's pages with many stored results, on SQLite.

    python -m benchmarks.console_pages [--results 100000]

Half of the results are signed out and have an order, and half wait. They come in runs of 400.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import sqlalchemy as sa
import typer
from fastapi.testclient import TestClient

import genejury
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import open_session
from genejury_app.app import create_app
from genejury_app.cases.catalogue import set_test_code
from genejury_app.cases.orders import place_order
from genejury_app.cases.schemas import LabTestSetting, NewOrder
from genejury_app.cases.tables import orders, result_states
from genejury_app.console.access import SESSION
from genejury_app.db.columns import new_id
from genejury_app.predictions.runs import Run, add_runs
from genejury_app.predictions.service import judge, store
from genejury_app.predictions.sketches import SKETCH_BYTES
from genejury_app.predictions.tables import predictions
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version, get_served
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.synthetic import synthetic_cohort

RUN = 400
REPEATS = 7


def new_run() -> Run:
    return Run(name="A run", source="request", created_by="bench")


def fill(connection: sa.Connection, count: int) -> tuple[str, str]:
    """Store one real run, then copies of its rows under other IDs. Returns the IDs of that run and of a result."""
    add_version(connection, "tumours", genejury.train(*synthetic_cohort()), by="trainer")
    lifecycle.approve(connection, "tumours", 1, by="approver")
    lifecycle.activate(connection, "tumours", 1, by="approver")
    set_test_code(connection, "TUM", LabTestSetting(model="tumours"), by="admin")
    served, expression = get_served(connection, "tumours"), synthetic_cohort(per_class=RUN // 3 + 1, seed=1)[0][:RUN]
    runs = [new_run()] * len(expression)
    first, *_ = store(connection, judge(served, served.model.align(expression), by="bench", runs=runs))
    place_order(connection, NewOrder(accession=first.sample, test_code="TUM"), by="lims")
    result, order = (connection.execute(table.select()).first()._asdict() for table in (predictions, orders))
    random = np.random.default_rng(0)
    for start in range(RUN, count, RUN):
        add_runs(connection, [run := new_run()])
        ids = {f"S{number}": new_id() for number in range(start, min(start + RUN, count))}
        rows = [
            result
            | {"id": each, "sample": sample, "run": run.id, "sketch": random.bytes(SKETCH_BYTES).hex()}
            | {"document": result["document"].replace(first.id, each).replace(first.sample, sample)}
            for sample, each in ids.items()
        ]
        connection.execute(predictions.insert(), rows)
        signed = dict(list(ids.items())[::2])
        answered = [
            order | {"id": each, "accession": sample, "patient_id": f"P{sample}", "state": "signed", "prediction": each}
            for sample, each in signed.items()
        ]
        connection.execute(orders.insert(), answered)
        states = result_states.update().where(result_states.c.prediction.in_(signed.values()))
        connection.execute(states.values(status="final", ordered=True, order_id=result_states.c.prediction))
    return first.run, first.id


def milliseconds(client: TestClient, address: str) -> float:
    started = time.process_time()
    client.get(address).raise_for_status()
    return 1000 * (time.process_time() - started)


def main(results: Annotated[int, typer.Option(min=1, help="How many to store.")] = 100_000) -> None:
    with (
        TemporaryDirectory() as scratch,
        open_context(Settings(database_url=f"sqlite:///{Path(scratch, 'bench.db')}", embedded_worker=False)) as context,
    ):
        with context.database.write() as connection:
            run, oldest = fill(connection, results)
            grant_roles(connection, "bench", [Role.ADMIN], by="bench")
            cookies = {SESSION: open_session(connection, "bench")}
        pages = {
            "Results, first page": "/results",
            "Results, by part of an ID": f"/results?search={results // 2}",
            "Results, by status and call": "/results?status=signed&call=A",
            "Results, by a day and a rare outcome": "/results?since=2020-01-01&outcome=unfamiliar",
            "Runs": "/runs",
            "A run of 400": f"/runs/{run}",
            "A result": f"/results/{oldest}",
            "Its figure": f"/results/{oldest}/figures/evidence",
            "Its report as PDF": f"/results/{oldest}/report?format=pdf",
            "Worklist": "/worklist",
            "A version's validation": "/models/tumours/versions/1",
            "Its drift": "/models/tumours/versions/1/drift",
        }
        print("| Page | Processor time, ms |\n|---|---|")
        with TestClient(create_app(context), cookies=cookies) as client:
            for name, address in pages.items():
                print(f"| {name} | {median(milliseconds(client, address) for _ in range(REPEATS)):.0f} |")


if __name__ == "__main__":
    typer.run(main)
