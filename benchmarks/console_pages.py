"""The processor time of the console's pages with many stored results, on SQLite.

    python -m benchmarks.console_pages [--results 100000]

Every result is signed out, so a worklist that passed over them to find those that wait would be at its slowest.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import sqlalchemy as sa
import typer
from fastapi.testclient import TestClient

import genejury
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import open_session
from genejury_app.app import create_app
from genejury_app.cases.decisions import sign_out
from genejury_app.cases.tables import releases
from genejury_app.console.access import SESSION
from genejury_app.db.columns import new_id
from genejury_app.predictions.service import classify
from genejury_app.predictions.tables import predictions
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version, get_served
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.synthetic import synthetic_cohort

BATCH = 1000
REPEATS = 7


def fill(connection: sa.Connection, count: int) -> str:
    """Store one signed result, then copies of it under other IDs. Returns the first one's ID."""
    expression, labels = synthetic_cohort()
    add_version(connection, "tumours", genejury.train(expression, labels), by="trainer")
    lifecycle.approve(connection, "tumours", 1, by="approver")
    lifecycle.activate(connection, "tumours", 1, by="approver")
    served = get_served(connection, "tumours")
    [first] = classify(connection, served, served.model.align(expression[:1]), by="bench")
    sign_out(connection, first.id, by="approver")
    result, release = (connection.execute(table.select()).one()._asdict() for table in (predictions, releases))
    for start in range(2, count + 1, BATCH):
        ids = {number: new_id() for number in range(start, min(start + BATCH, count + 1))}
        results = [
            result | {"id": each, "sample": f"S{number}", "document": result["document"].replace(first.id, each)}
            for number, each in ids.items()
        ]
        signed = [
            release
            | {"number": number, "id": each, "series": each, "accession": f"S{number}", "prediction": each}
            | {"document": release["document"].replace(first.id, each)}
            for number, each in ids.items()
        ]
        connection.execute(predictions.insert(), results)
        connection.execute(releases.insert(), signed)
    return first.id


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
            oldest = fill(connection, results)
            grant_roles(connection, "bench", [Role.ADMIN], by="bench")
            cookies = {SESSION: open_session(connection, "bench")}
        pages = {
            "Results, first page": "/results",
            "Results, by sample": f"/results?sample=S{results // 2}",
            "Results, by a model and a rare outcome": "/results?model=tumours&outcome=unfamiliar",
            "Results, by a common outcome and another model": "/results?model=other&outcome=called",
            "A result": f"/results/{oldest}",
            "Its figure": f"/results/{oldest}/figures/markers",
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
