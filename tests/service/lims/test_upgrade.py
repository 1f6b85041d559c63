import gzip
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from genejury_app.lims.destinations import get_destination, load_destination
from genejury_app.lims.outbox import find_deliveries
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings

STORED = Path(__file__).parents[2] / "stored" / "0.2.0" / "database.sqlite.gz"


@contextmanager
def upgraded(folder, changes):
    """0.2.0's database, in which a final and its correction wait for the destination `lims`, after the SQL given."""
    (path := folder / "genejury.db").write_bytes(gzip.decompress(STORED.read_bytes()))
    with closing(sqlite3.connect(path)) as old:
        old.executescript(changes)
    settings = Settings(database_url=f"sqlite:///{path}")
    with open_context(settings) as context, context.database.read() as connection:
        yield connection, settings


def test_secrets_that_were_stored_in_plain_text_are_encrypted_and_still_work(tmp_path):
    address = "https://fhir.example.org/r4?key=HUSH-QUERY"
    changes = f"UPDATE destinations SET format = 'fhir', address = '{address}', secret = 'HUSH-TOKEN'"
    with upgraded(tmp_path, changes) as (connection, settings):
        destination = load_destination(connection, "lims", settings)
        assert get_destination(connection, "lims").address == "https://fhir.example.org/r4"
    assert (destination.address, destination.plain_secret) == (address, "HUSH-TOKEN")
    assert not any(b"HUSH" in file.read_bytes() for file in tmp_path.glob("genejury.db*"))


@pytest.mark.parametrize(
    ("changes", "state"),
    [
        ("", "delivered"),
        ("UPDATE destinations SET format = 'fhir'", "pending"),
        ("DELETE FROM deliveries WHERE release_number = (SELECT max(release_number) FROM deliveries)", "pending"),
    ],
    ids=["filed", "filed beside the final", "missed while disabled"],
)
def test_a_correction_that_may_not_have_replaced_its_final_is_still_owed(tmp_path, changes, state):
    with upgraded(tmp_path, "UPDATE deliveries SET state = 'delivered'; " + changes) as (connection, _):
        found = [(each.status, each.state) for each in find_deliveries(connection)]
    assert found == [("final", "delivered"), ("corrected", state)]
