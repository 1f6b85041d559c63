"""After an erasure no trace of the identifiers is left, not even in the database's files."""

import logging
import os
import zlib
from contextlib import ExitStack, closing
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

from genejury_app.cases.tables import parcels
from genejury_app.db.database import Database
from tests.postgres import postgres_database
from tests.service.compliance.conftest import scan
from tests.service.durability.postgres import find_program, own_postgres
from tests.service.helpers import body_of
from tests.service.laboratory import Laboratory, cohort_files, expect, work_in_process
from tests.synthetic import synthetic_cohort

PATIENT, SPECIMEN, SECOND, MISTYPED, ORDER, RESEARCH = IDENTIFIERS = (
    "MRN-70413",
    "ACC-Zoë-881",
    "ACC-5592",
    "ACC-5S92",
    "PLC-3307",
    "RES-6120",
)


@pytest.fixture(scope="module")
def own_server():
    """On a shared server, another test's open transaction would keep deleted rows from being removed."""
    if not find_program("initdb"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb is not installed")
    with own_postgres() as server:
        yield server.url


@pytest.fixture
def database_url(backend, request, tmp_path):
    with ExitStack() as cleanup:
        url = f"sqlite:///{tmp_path / 'genejury.db'}"
        if backend == "postgresql":
            url = cleanup.enter_context(postgres_database(server_url=request.getfixturevalue("own_server")))
        with closing(Database(url)) as database:
            database.migrate()
        yield url


def everything_stored(lab):
    """Every value of every table, unpacked, with SQLite's own files and the exports."""
    database, found = lab.context.database, []
    with database.read() as connection:
        for table in sa.inspect(connection).get_table_names():
            for row in connection.execute(sa.text(f"SELECT * FROM {table}")):
                found += [each if isinstance(each, bytes) else str(each).encode() for each in row]
        found += [zlib.decompress(each) for each in connection.scalars(sa.select(parcels.c.content)) if each]
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("CHECKPOINT")
            is_wanted = "relkind IN ('r', 'i', 't') AND oid >= 16384 OR relname = 'pg_statistic'"
            paths = f"SELECT pg_relation_filepath(oid) FROM pg_class WHERE {is_wanted}"
            found += connection.scalars(sa.text(f"SELECT pg_read_binary_file(path) FROM ({paths}) AS files (path)"))
    files = list(lab.context.settings.export_folder.glob("*/*"))
    if database.engine.dialect.name == "sqlite":
        files += Path(database.engine.url.database).parent.glob("genejury.db*")
    return b"\n".join(found + [file.read_bytes() for file in files])


def traces(lab):
    stored = everything_stored(lab).lower()
    spellings = {name: (name.encode(), name.encode("unicode_escape").replace(b"\\x", b"\\u00")) for name in IDENTIFIERS}
    return [name for name, spelt in spellings.items() if any(each.lower() in stored for each in spelt)]


def a_patients_whole_story(lab):
    """The patient's IDs get into every place that they can, beside those of OTHER and WAITING."""
    lab.destination(format_="csv")
    shared = pd.concat([lab.expression(SPECIMEN), lab.expression("OTHER", "B"), lab.expression("WAITING", "C")])
    (lab.context.settings.inbox_folder / f"{SPECIMEN}_and_others.csv").write_text(shared.T.to_csv(index_label="gene"))
    (lab.context.settings.inbox_folder / f"{SPECIMEN}.txt").write_text("unreadable\n")
    scan(lab)
    order = {"accession": SPECIMEN, "test_code": "TUM", "patient_id": PATIENT, "placer_order": ORDER}
    result = lab.prediction_of(lab.post("orders", order, headers={"Idempotency-Key": ORDER}))
    lab.sign(result, comment=f"Seen with {PATIENT}.")
    lab.post(f"predictions/{result}/correct", {"comment": "Amended.", "reason": "Her surname is Quixote."})
    other = lab.prediction_of(lab.order("OTHER", patient_id="MRN-1"))
    lab.sign(other, comment=f"Not a swap with {SPECIMEN.lower()}.")

    second, mistyped = lab.order(SECOND, patient_id=PATIENT), lab.profile(MISTYPED)
    lab.post(f"profiles/{mistyped['id']}/attach", {"order": second["id"], "reason": f"{MISTYPED} is a typo."})
    lab.post(f"predictions/{lab.prediction_of(second)}/dismiss", {"reason": "Too little tissue."})
    both = body_of(pd.concat([lab.expression(SECOND), lab.expression("THIRD")])) | {"run": f"Rerun of {SECOND}"}
    _, third = lab.post("models/tumours/predict", both, headers={"Idempotency-Key": "1"})["results"]
    lab.post(f"predictions/{third['id']}/dismiss", {"reason": f"It may be {PATIENT}'s."})
    lab.work()

    expression, labels = synthetic_cohort(classes="AB", per_class=6, genes=30)
    renamed = {"S0-000": SPECIMEN, "S0-006": RESEARCH}
    sheet = labels.to_frame().assign(MRN=[PATIENT if sample in renamed else f"P{sample}" for sample in labels.index])
    sheet["paired_with"] = RESEARCH
    trainer = Laboratory(lab.client, lab.headers)
    files = cohort_files(expression.rename(index=renamed), sheet.rename(index=renamed))
    cohort = expect(trainer.post("cohorts", key="2", files=files), 201)["id"]
    trainer.start(cohort, recipe="efunn")
    work_in_process(lab.context)
    return other, cohort, expression.drop(index=list(renamed))


def test_a_patient_is_erased_everywhere_and_nobody_else_is(lab, caplog, capfd):
    caplog.set_level(logging.INFO, logger="genejury_app")
    other, cohort, remaining = a_patients_whole_story(lab)
    head = lab.get("audit/verification")["head"]
    with lab.context.database.write() as connection:
        connection.exec_driver_sql("ANALYZE orders")  # As PostgreSQL does by itself.
    assert traces(lab) == list(IDENTIFIERS)

    erased = lab.post("erasures", {"patient_id": PATIENT, "reason": f"{PATIENT} withdrew consent."})
    assert erased.items() >= {"accessions": [SECOND, SPECIMEN], "results": 3, "orders": 2, "cohorts": [cohort]}.items()
    assert erased["compacted"]
    assert erased["watched_files"] == [f"{SPECIMEN}.txt", f"{SPECIMEN}_and_others.csv"]
    scan(lab)
    assert traces(lab) == []
    assert b"Quixote" not in everything_stored(lab)
    logs = capfd.readouterr().err + str([vars(each) for each in caplog.records if each.name.startswith("genejury")])
    assert "/v1/erasures" in logs
    assert [name for name in IDENTIFIERS if name in logs] == []
    assert lab.get("audit/verification", head=head)["intact"]

    assert sorted(each["sample"] for each in lab.items("predictions")) == ["OTHER", "THIRD"]
    assert lab.get(f"predictions/{other}/replay")["same"]
    assert lab.releases()[-1]["comment"] == "Not a swap with [erased]."
    assert len(list(lab.context.settings.export_folder.glob("*/*"))) == 1
    assert lab.get(f"predictions/{lab.prediction_of(lab.order('WAITING'))}")["call"] == "C"
    assert lab.get(f"cohorts/{cohort}")["classes"] == {"A": 5, "B": 5}
    table = pd.read_parquet(BytesIO(lab.attempt(f"cohorts/{cohort}/files/1", method="GET").content)).set_index("gene").T
    pd.testing.assert_frame_equal(table, remaining, check_dtype=False, check_names=False, rtol=1e-6)
    training = Laboratory(lab.client, lab.headers).start(cohort, recipe="efunn", exploration=False, validation=False)
    work_in_process(lab.context)
    assert lab.get(f"trainings/{training}")["state"] == "succeeded"


@pytest.mark.parametrize("backend", ["postgresql"])
@pytest.mark.parametrize("holder", ["a reader here", "a writer in another database"])
def test_an_erasure_says_if_a_long_transaction_kept_it_from_compacting(lab, own_server, monkeypatch, holder):
    lab.predict(SECOND)
    with (
        postgres_database(server_url=own_server) as url,
        closing(Database(url)) as another,
        monkeypatch.context() as patch,
    ):
        patch.setattr("genejury_app.db.database.LOCK_WAIT_SECONDS", 0)
        database, query = (lab.context.database, "1") if "here" in holder else (another, "pg_current_xact_id()")
        with database.read() as connection:
            connection.exec_driver_sql(f"SELECT {query}")
            assert not lab.post("erasures", {"accession": SECOND, "reason": "Asked."})["compacted"]
            with lab.context.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as own:
                own.exec_driver_sql("VACUUM FULL predictions")
            assert traces(lab) == [SECOND]
    assert lab.context.database.compact()
    assert traces(lab) == []
