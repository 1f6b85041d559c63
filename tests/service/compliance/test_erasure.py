"""What an erasure refuses, and what it leaves whole."""

import gzip
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from genejury_app.app import create_app
from genejury_app.cli.main import app
from genejury_app.compliance import erasure
from genejury_app.compliance.redaction import FREE_TEXT, Identifiers
from genejury_app.db.columns import metadata
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.service.compliance.conftest import scan
from tests.service.helpers import on_sqlite_only, refusal
from tests.service.laboratory import Laboratory, expect
from tests.service.lims.receivers import MllpReceiver
from tests.stored.write import admin_headers
from tests.synthetic import synthetic_cohort

# Add a new table here only if it can hold no identifier, or if an erasure deletes its rows.
WITHOUT_FREE_TEXT = {
    *("accounts", "api_keys", "passwords", "password_attempts", "sessions", "versions", "test_codes"),
    *("audit_head", "double_finals", "erased_releases", "write_probe"),
    *("attempts", "audit_entries", "cohort_chunks"),  # Each is erased in a way of its own.
}


@on_sqlite_only
def test_a_specimen_whose_id_contains_the_erased_one_is_left_whole(lab):
    for name in "A-1", "A-1-2":
        table = lab.expression(name).T.to_csv(sep="\t", header=False)
        (lab.context.settings.inbox_folder / f"{name}.txt").write_text(table)
    scan(lab)
    lab.sign(lab.predict("OTHER"), comment="Like A-1-2, unlike A-1.")
    expression, labels = synthetic_cohort(classes="AB", per_class=4, genes=30)
    renamed = {"S0-000": "A-1-old"}
    Laboratory(lab.client, lab.headers).upload(expression.rename(index=renamed), labels.rename(renamed))

    erased = lab.post("erasures", {"accession": "A-1", "reason": "Asked.", "compact": False})
    assert (erased["watched_files"], erased["cohorts"]) == (["A-1.txt"], [])
    assert erased["similar_samples"] == ["A-1-2", "A-1-old"]
    assert lab.releases()[-1]["comment"] == "Like A-1-2, unlike [erased]."
    assert lab.prediction_of(lab.order("A-1-2"))


@on_sqlite_only
def test_a_training_that_starts_during_an_erasure_stops_it(lab, monkeypatch):
    trainer = Laboratory(lab.client, lab.headers)
    cohort = trainer.upload(*synthetic_cohort(classes="AB", per_class=5, genes=30))
    monkeypatch.setattr(erasure, "redact_everywhere", lambda *_: trainer.start(cohort))
    assert "may be reading" in refusal(lab.attempt("erasures", {"accession": "S0-000", "reason": "Asked."}), 409)
    assert lab.get(f"cohorts/{cohort}")["samples"] == 10


@on_sqlite_only
def test_a_control_is_retired_before_its_id_is_erased(lab):
    control = lab.post("controls", {"model": "tumours", "sample": "POS-1", "expected_outcome": "qc_failed"})
    lab.predict("POS-1")
    request = {"accession": "POS-1", "reason": "Asked.", "compact": False}
    assert "Retire the control" in refusal(lab.attempt("erasures", request), 409)
    lab.post(f"controls/{control['id']}/retire")
    lab.post("erasures", request)
    assert lab.items("controls")[0]["sample"] == "[erased]"


def test_every_table_has_been_considered():
    assert set(metadata.tables) == {table.name for table in FREE_TEXT} | WITHOUT_FREE_TEXT


def test_a_lims_cursor_misses_nothing_after_the_last_release_is_erased(lab):
    lab.sign(lab.predict("GONE"))
    cursor = lab.get("releases")["cursor"]
    lab.post("erasures", {"accession": "GONE", "reason": "A test.", "compact": False})
    lab.sign(lab.predict("NEXT"))
    assert [each["accession"] for each in lab.get("releases", cursor=cursor)["releases"]] == ["NEXT"]


@on_sqlite_only
def test_an_erasure_is_refused_where_it_is_unclear_stale_or_not_an_admins(lab, auth):
    def erase(status, **body):
        return refusal(lab.attempt("erasures", {"reason": "Asked.", **body}), status)

    for accession, issuer in ("A-1", "North"), ("A-1-rerun", "South"):
        lab.order(accession, patient_id="P-7", patient_issuer=issuer)
    assert "Name the issuer" in erase(409, patient_id="P-7")
    erase(422, patient_id="P-7", accession="A-1")
    erase(422, accession="A-1", reason=" ")
    erase(404, accession="A-2")
    refusal(lab.attempt("erasures", {"accession": "A-1", "reason": "x"}, headers=auth("approve", "predict")), 403)
    preview = lab.post("erasures/preview", {"accession": "A-1"})
    assert preview["similar_samples"] == ["A-1-rerun"]
    lab.predict("A-1")
    erase(409, accession="A-1", replaces=preview["revision"])
    lab.post("erasures", {"patient_id": "P-7", "patient_issuer": "North", "reason": "Asked."})
    assert [(each["accession"], each["patient_id"]) for each in lab.items("orders")] == [("A-1-rerun", "P-7")]


def test_a_specimen_that_was_ordered_for_the_wrong_patient_stays_with_the_right_one(lab):
    lab.result("A-1", patient_id="WRONG")
    lab.post(f"orders/{lab.items('orders')[0]['id']}/cancel")
    result = lab.prediction_of(lab.order("A-1", patient_id="RIGHT"))
    lab.post("erasures", {"patient_id": "WRONG", "reason": "Asked.", "compact": False})
    assert "WRONG" not in str(lab.items("orders") + lab.releases())
    assert lab.sign(result or lab.predict("A-1"))["order"]["patient_id"] == "RIGHT"


@on_sqlite_only
def test_an_erasure_waits_until_the_lims_has_been_told_of_a_withdrawal(lab):
    lab.destination(format_="csv")
    lab.sign(result := lab.predict("A-1"))
    lab.work()
    lab.post(f"predictions/{result}/withdraw", {"reason": "A swap."})
    assert "has not reached lims" in refusal(lab.attempt("erasures", {"accession": "A-1", "reason": "Asked."}), 409)
    lab.work()
    arguments = ["erase", "--accession", "A-1", "--reason", "Asked."]
    environment = {"GENEJURY_DATABASE_URL": lab.context.settings.database_url}
    assert CliRunner().invoke(app, arguments, env=environment, input="n\n").exit_code == 1
    assert lab.items("predictions")
    assert CliRunner().invoke(app, arguments, env=environment, input="y\n").exit_code == 0
    assert lab.items("predictions") == []


@on_sqlite_only
def test_a_result_that_was_sent_but_never_acknowledged_may_be_in_the_lims(lab):
    with MllpReceiver() as receiver:
        receiver.answer = lambda _: None
        lab.destination(receiver.address)
        lab.sign(result := lab.predict("A-1"))
        lab.work()
    assert receiver.received
    lab.post(f"predictions/{result}/withdraw", {"reason": "A swap."})
    assert "has not reached lims" in refusal(lab.attempt("erasures", {"accession": "A-1", "reason": "Asked."}), 409)


def test_the_trail_of_an_earlier_release_verifies_after_its_reasons_are_erased(tmp_path):
    packed = Path(__file__).parents[2] / "stored" / "0.2.0" / "database.sqlite.gz"
    (file := tmp_path / "old.db").write_bytes(gzip.decompress(packed.read_bytes()))
    settings = Settings(database_url=f"sqlite:///{file}", embedded_worker=False)
    with open_context(settings) as context, TestClient(create_app(context)) as client:
        lab = Laboratory(client, admin_headers(context, "successor"))
        head = lab.get("audit/verification")["head"]
        assert b"Wording." in file.read_bytes()
        expect(lab.post("erasures", json={"accession": "S1", "reason": "Asked."}), 200)
        assert b"Wording." not in file.read_bytes()
        assert lab.get("audit/verification", head=head)["intact"]
        assert [each["sample"] for each in lab.get("predictions")["items"]] == ["S4", "S3"]


@pytest.mark.parametrize(
    ("name", "text", "redacted"),
    [
        ("A-12", "a-12_L001.tsv, run/A-12/x, A-123, BA-12", "[erased]_L001.tsv, run/[erased]/x, A-123, BA-12"),
        ("7", "Sample '7' has 7 genes", "Sample '[erased]' has 7 genes"),
        ("100", "100.txt", "[erased].txt"),
        ("100", "100% blasts, of 100 cells", "100% blasts, of 100 cells"),
        ("a.b(", "a.b( axb(", "[erased] axb("),
    ],
)
def test_an_identifier_is_found_as_a_whole_word(name, text, redacted):
    assert Identifiers(frozenset([name])).redact(text) == redacted
