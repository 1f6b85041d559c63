import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

from genejury_app.lims.destinations import get_destination, load_destination
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings

STORED = Path(__file__).parents[2] / "stored" / "0.2.0" / "database.sqlite.gz"


def test_secrets_that_were_stored_in_plain_text_are_encrypted_and_still_work(tmp_path):
    (path := tmp_path / "genejury.db").write_bytes(gzip.decompress(STORED.read_bytes()))
    address = "https://fhir.example.org/r4?key=HUSH-QUERY"
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("UPDATE destinations SET format = 'fhir', address = ?, secret = 'HUSH-TOKEN'", [address])

    settings = Settings(database_url=f"sqlite:///{path}")
    with open_context(settings) as context, context.database.read() as connection:
        destination = load_destination(connection, "lims", settings)
        assert get_destination(connection, "lims").address == "https://fhir.example.org/r4"
    assert (destination.address, destination.plain_secret) == (address, "HUSH-TOKEN")
    assert not any(b"HUSH" in file.read_bytes() for file in tmp_path.glob("genejury.db*"))
