"""What 0.2.0 could store and this release would not: two finals for one case, and an upload's notes in a result."""

import gzip
import json
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from genejury_app.app import create_app
from genejury_app.db.database import create_engine
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.postgres import postgres_database
from tests.service.helpers import refusal
from tests.service.lims.lab import Lab
from tests.stored.write import admin_headers

STORED = Path(__file__).parents[2] / "stored" / "0.2.0"
SECOND, UPLOAD, NOTE = "01a2d667-ffff", "01a2d667-eeee", "Skipped the footnotes 'S9 is from MRN-555'."
RERUN = "01a2d667-dddd"


def add_a_second_final(connection):
    """Upload S1 again and sign it out under the model's name, beside its ordered final under TUM."""
    names = ("predictions", "releases", "uploads")
    predictions, releases, uploads = (sa.Table(name, sa.MetaData(), autoload_with=connection) for name in names)
    row = connection.execute(predictions.select().filter_by(id=RERUN)).one()._asdict()
    result = json.loads(row["document"]) | {"id": SECOND}
    result["input"]["notes"] = [NOTE, "Its own note."]
    connection.execute(
        predictions.insert(), row | {"id": SECOND, "document": json.dumps(result), "input_notes": [NOTE]}
    )
    row = connection.execute(releases.select().filter_by(status="corrected")).one()._asdict()
    own = {"id": "F2", "series": SECOND, "prediction": SECOND, "test_code": "tumours", "status": "final"}
    release = json.loads(row["document"]) | own | {"order": None, "supersedes": None}
    connection.execute(releases.insert(), row | own | {"number": 5, "order_id": None, "document": json.dumps(release)})
    read = {"files": ["old.tsv"], "format": "tsv", "genes": 60, "notes": [NOTE], "predictions": [SECOND]}
    made = {"model": "tumours", "version": 1, "created_by": "bench", "created_at": datetime.now(UTC)}
    connection.execute(uploads.insert(), {"id": UPLOAD, **read, **made})


def add_a_rerun_that_was_turned_down(connection):
    """S1's order had this result for a while, and then went back to its signed one."""
    names = ("predictions", "orders", "audit_entries")
    predictions, orders, entries = (sa.Table(name, sa.MetaData(), autoload_with=connection) for name in names)
    row = connection.execute(predictions.select().filter_by(sample="S1")).one()._asdict()
    connection.execute(predictions.insert(), row | {"id": RERUN, "document": row["document"].replace(row["id"], RERUN)})
    subject = f"orders/{connection.scalar(sa.select(orders.c.id).filter_by(accession='S1'))}"
    entry = connection.execute(entries.select().filter_by(action="order.resulted", subject=subject)).one()._asdict()
    connection.execute(entries.insert(), entry | {"number": 0, "details": {"prediction": RERUN}})


@pytest.fixture
def upgraded(backend, tmp_path):
    with ExitStack() as cleanup:
        if backend == "sqlite":
            (path := tmp_path / "old.db").write_bytes(gzip.decompress((STORED / "database.sqlite.gz").read_bytes()))
            url = f"sqlite:///{path}"
        else:
            with psycopg.connect(url := cleanup.enter_context(postgres_database())) as connection:
                connection.execute((STORED / "postgresql.sql").read_bytes())
        with (engine := create_engine(url)).begin() as connection:
            add_a_rerun_that_was_turned_down(connection)
            add_a_second_final(connection)
        engine.dispose()
        context = cleanup.enter_context(open_context(Settings(database_url=url, embedded_worker=False)))
        yield Lab(cleanup.enter_context(TestClient(create_app(context))), admin_headers(context, "ada"), context, None)


def test_two_finals_are_both_kept_until_a_person_withdraws_one(upgraded):
    lab = upgraded
    second, first = (each["prediction"] for each in lab.items("double-finals"))
    assert (second, lab.get("worklist")["double_finals"]) == (SECOND, 2)
    assert {each["id"] for each in lab.items("predictions", status="signed")} == {first, second}
    assert [each["id"] for each in lab.items("predictions", status="superseded")] == [RERUN]
    assert "more than one" in refusal(lab.attempt(f"predictions/{first}/correct", {"reason": "Wording."}), 409)
    withdrawal = lab.post(f"predictions/{second}/withdraw", {"reason": "Signed twice.", "replaces": "F2"})
    assert (withdrawal["test_code"], withdrawal["supersedes"]) == ("tumours", "F2")
    assert lab.items("double-finals") == []
    assert lab.post(f"predictions/{first}/correct", {"reason": "Wording."})["test_code"] == "TUM"


def test_an_upload_becomes_a_run_and_its_notes_leave_its_results(upgraded):
    lab = upgraded
    result = lab.get(f"predictions/{SECOND}")
    assert (result["run"], result["input"]["notes"]) == (UPLOAD, ["Its own note."])
    assert "MRN-555" not in lab.attempt(f"predictions/{SECOND}/report", method="GET").text
    assert NOTE in lab.get(f"runs/{UPLOAD}")["notes"]
    assert [each["sample"] for each in lab.get(f"predictions/{SECOND}/standing")["copies"]] == ["S4", "S3"]
