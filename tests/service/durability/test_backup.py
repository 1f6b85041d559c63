"""The procedures of docs/deployment.md."""

import subprocess

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from genejury_app.app import create_app
from genejury_app.cli.main import app
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.service.helpers import body_of, on_sqlite_only
from tests.service.laboratory import Laboratory, claim, expect, work_in_process
from tests.synthetic import synthetic_cohort


def backup(database_url, file):
    return CliRunner().invoke(app, ["backup", str(file)], env={"GENEJURY_DATABASE_URL": database_url})


@pytest.fixture
def restored_url(backend, database_url, empty_database_url, tmp_path, postgres_program):
    """Call it to back the test's database up while it is open, and restore that elsewhere."""
    file = tmp_path / "backup"

    def copy_sqlite():
        assert backup(database_url, file).exit_code == 0
        assert file.stat().st_mode & 0o077 == 0
        return f"sqlite:///{file}"

    def copy_postgresql():
        subprocess.run([postgres_program("pg_dump"), "--format=custom", f"--file={file}", database_url], check=True)
        restore = [postgres_program("pg_restore"), "--single-transaction", "--no-owner"]
        subprocess.run([*restore, f"--dbname={empty_database_url}", file], check=True)
        return empty_database_url

    return copy_sqlite if backend == "sqlite" else copy_postgresql


def test_a_restored_service_has_everything_and_finishes_what_was_under_way(
    client, auth, context, active, samples, restored_url
):
    before = Laboratory(client, auth("admin"))
    [result] = expect(before.post("models/tumours/predict", json=body_of(samples[0][:1])), 200)["results"]
    training = before.start(before.upload(*synthetic_cohort()), validation=False, exploration=False)
    claim(context, seconds=-1)
    head = before.get("audit/verification")["head"]

    settings = Settings(database_url=restored_url(), embedded_worker=False)
    with open_context(settings) as restored, TestClient(create_app(restored)) as new_client:
        after = Laboratory(new_client, before.headers)
        assert after.get("audit/verification")["head"] == head
        assert after.get(f"predictions/{result['id']}") == result
        assert after.get(f"predictions/{result['id']}/replay")["same"]
        work_in_process(restored)
        assert (after.training(training)["version"], before.training(training)["version"]) == (2, None)
        assert after.get("audit/verification")["intact"]


@on_sqlite_only
def test_a_backup_neither_overwrites_a_file_nor_copies_the_wrong_database(database_url, empty_database_url, tmp_path):
    (earlier := tmp_path / "earlier").write_text("kept")
    assert "exists already" in str(backup(database_url, earlier).exception)
    assert "is empty" in str(backup(empty_database_url, tmp_path / "new").exception)
    assert (earlier.read_text(), (tmp_path / "new").exists()) == ("kept", False)
