import gzip
import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from genejury_app.cohorts import service as chunk_store
from genejury_app.cohorts import upload
from genejury_app.cohorts.tables import chunks, cohorts
from genejury_app.db.columns import now
from genejury_app.web.idempotency import attempts
from tests.service.helpers import count_rows, on_sqlite_only, refusal
from tests.service.laboratory import cohort_files, expect, work_in_process
from tests.synthetic import synthetic_cohort

EXPRESSION, LABELS = synthetic_cohort()
FILES = cohort_files(EXPRESSION, LABELS)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunk_store, "CHUNK_BYTES", 16_000)


def test_a_cohort_is_described_and_comes_back_byte_for_byte(lab, auth, database):
    packed = gzip.compress(FILES["file"][1].encode())
    sent = {"files": FILES | {"file": ("März 2026.tsv.gz", packed)}, "data": {"unit": "intensity", "reason": "new"}}
    cohort = expect(lab.post("cohorts", **sent), 201)

    assert (cohort["name"], cohort["samples"], cohort["genes"]) == ("März 2026.tsv.gz", 36, 300)
    assert (cohort["classes"], cohort["unit"], cohort["obstacle"]) == (dict.fromkeys("ABC", 12), "intensity", None)
    assert cohort["files"][0]["sha256"] == hashlib.sha256(packed).hexdigest()
    assert count_rows(database, chunks) > 2
    assert lab.get(f"cohorts/{cohort['id']}") == cohort
    assert lab.client.get(f"/v1/cohorts/{cohort['id']}/files/1", headers=lab.headers).content == packed
    assert "1 to 2" in refusal(lab.client.get(f"/v1/cohorts/{cohort['id']}/files/3", headers=lab.headers), 404)
    [entry] = lab.client.get("/v1/audit?action=cohort.added", headers=auth("admin")).json()["items"]
    assert (entry["account"], entry["reason"], entry["details"]["digest"]) == ("train", "new", cohort["digest"])


@on_sqlite_only
def test_the_digest_follows_the_files_and_how_they_are_read(lab):
    blanks = dict.fromkeys(["name", "unit", "columns", "sheet", "batch", "label_column"], "")
    first, again = (lab.upload(EXPRESSION, LABELS, **form) for form in ({"name": "first"}, blanks))
    lab.upload(EXPRESSION, LABELS, unit="tpm")
    lab.upload(EXPRESSION, LABELS.replace("C", "D"))
    same = lab.get("cohorts", digest=lab.get(f"cohorts/{first}")["digest"])["items"]
    assert [cohort["id"] for cohort in same] == [again, first]


@on_sqlite_only
def test_the_checks_findings_are_in_the_reply(lab):
    expression = EXPRESSION.copy()
    expression.iloc[1] = expression.iloc[0]
    sheet = LABELS.to_frame("kind").assign(other="x", where=LABELS.map({"A": "north", "B": "south", "C": "south"}))
    cohort = lab.get(f"cohorts/{lab.upload(expression, sheet, label_column='kind', batch='where')}")
    copies, confounded = cohort["warnings"]
    assert "'S0-000', 'S0-001' are exact copies" in copies
    assert "'where' is confounded" in confounded


@on_sqlite_only
def test_a_few_cases_are_stored_but_cannot_be_trained_on_alone(lab):
    cohort = lab.upload(*synthetic_cohort(per_class=1))
    assert "at least 4 samples" in lab.get(f"cohorts/{cohort}")["obstacle"]
    assert "at least 4 samples" in refusal(lab.ask(cohort), 422)


@on_sqlite_only
def test_files_that_are_named_by_their_folders_are_read_alike_in_training(lab, context):
    def salmon(values):
        rows = "".join(f"{gene}\t1000\t800\t{value}\t{value}\n" for gene, value in values.items())
        return "Name\tLength\tEffectiveLength\tTPM\tNumReads\n" + rows

    files = [("file", (f"{sample}/quant.sf", salmon(values))) for sample, values in EXPRESSION.iterrows()]
    cohort = expect(lab.post("cohorts", files=[*files, ("labels", FILES["labels"])]), 201)
    training = lab.start(cohort["id"], validation=False, exploration=False)
    work_in_process(context)
    assert (lab.training(training)["error"], lab.training(training)["version"]) == (None, 1)


@on_sqlite_only
@pytest.mark.parametrize(
    ("files", "form", "cause"),
    [
        (FILES | {"file": ("empty.tsv", "")}, {}, "empty.tsv"),
        (cohort_files(EXPRESSION, LABELS[1:]), {}, "no label: 'S0-000'"),
        (FILES, {"drop_unlabelled": "true", "keep_unlabelled": "true"}, "not both"),
        ({"labels": FILES["labels"]}, {}, "file"),
        ([*FILES.items(), ("labels", FILES["labels"])], {}, "at most 1"),
        (FILES, {"batch": "site"}, "no column 'site'"),
        (FILES, {"unit": "furlongs"}, "unit"),
        (FILES, {"units": "tpm"}, "units"),
        (FILES, {"name": "two\nlines"}, "printable"),
        (FILES, {"reason": "\0"}, "NUL"),
    ],
)
def test_a_bad_upload_is_refused_by_name_and_leaves_nothing(lab, database, files, form, cause):
    assert cause in refusal(lab.post("cohorts", files=files, data=form), 422)
    assert count_rows(database, cohorts) == count_rows(database, chunks) == 0


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"max_cohort_values": 10_000}])
def test_a_small_file_that_unpacks_to_too_many_values_is_refused(lab):
    packed = ("zeros.tsv.gz", gzip.compress(cohort_files(EXPRESSION * 0, LABELS)["file"][1].encode()))
    assert "10,000 values" in refusal(lab.post("cohorts", files=FILES | {"file": packed}), 413)
    lab.upload(EXPRESSION[:30], LABELS)


def test_retries_that_race_store_one_cohort(lab, database):
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: expect(lab.post("cohorts", key="k", files=FILES), 201), range(3)))
    assert replies[0] == replies[1] == replies[2]
    with database.read() as connection:
        assert {row.cohort for row in connection.execute(chunks.select())} == {replies[0]["id"]}
    assert "different request" in refusal(lab.post("cohorts", key="k", files=FILES, data={"name": "other"}), 422)


def test_an_upload_shows_nothing_and_holds_no_lock_until_it_is_whole(lab, database, monkeypatch):
    seen = []

    def store_and_look(*arguments):
        stored = chunk_store.store_file(*arguments)
        with database.write():
            seen.append((lab.get("cohorts")["items"], count_rows(database, chunks) > 0))
        return stored

    monkeypatch.setattr(upload, "store_file", store_and_look)
    lab.upload(EXPRESSION, LABELS)
    assert seen == [([], True), ([], True)]


def test_only_old_pieces_without_a_cohort_are_cleared_away(lab, context, database):
    cohort = lab.upload(EXPRESSION, LABELS)
    old = now() - chunk_store.ABANDONED_AFTER - timedelta(minutes=1)
    with database.write() as connection:
        connection.execute(chunks.update().values(stored_at=old))
        for name, stored_at in {"abandoned": old, "arriving": now()}.items():
            piece = {"cohort": name, "file": 0, "stored_at": stored_at, "content": b"x"}
            connection.execute(chunks.insert(), [piece | {"number": number} for number in range(40)])
    while chunk_store.discard_abandoned_uploads(context):
        pass
    with database.read() as connection:
        assert {row.cohort for row in connection.execute(chunks.select())} == {cohort, "arriving"}


@on_sqlite_only
@pytest.mark.parametrize("damage", [chunks.update().values(content=b"1" * 16_000), chunks.delete()])
def test_a_damaged_cohort_is_not_trained_on(lab, context, database, damage):
    training = lab.start(lab.upload(EXPRESSION, LABELS))
    with database.write() as connection:
        connection.execute(damage.where(chunks.c.number == 1))
    work_in_process(context)
    assert "not what was uploaded" in lab.training(training)["error"]


def test_a_cohort_is_deleted_only_while_nothing_rests_on_it(lab, client, auth, database):
    cohort = lab.post("cohorts", key="first", files=cohort_files(*synthetic_cohort(per_class=4, genes=20))).json()["id"]
    training = lab.start(cohort)
    assert "A training of tumours needs" in refusal(client.delete(f"/v1/cohorts/{cohort}", headers=lab.headers), 409)
    lab.post(f"trainings/{training}/cancel")
    refusal(client.delete(f"/v1/cohorts/{cohort}", headers=auth("train", account="colleague")), 403)
    assert client.delete(f"/v1/cohorts/{cohort}", headers=lab.headers).status_code == 204
    assert [count_rows(database, table) for table in (cohorts, chunks, attempts)] == [0, 0, 0]
    assert client.get("/v1/audit/verification", headers=auth("admin")).json()["intact"]
