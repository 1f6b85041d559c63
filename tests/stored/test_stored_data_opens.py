"""What each release wrote opens whole in this one. Replies may gain fields and items, and lose none."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient

import genejury
from genejury_app.app import create_app
from genejury_app.db.columns import metadata
from genejury_app.runtime.context import open_context
from genejury_app.runtime.encryption import decrypt
from genejury_app.runtime.settings import Settings
from tests.postgres import postgres_database
from tests.service.laboratory import Laboratory
from tests.service.lims.lab import WEBHOOK_SECRET
from tests.stored.write import admin_headers, answers_of, reply_to, write_secret_key

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _secret_key(tmp_path, monkeypatch):
    monkeypatch.setenv("GENEJURY_SECRET_KEY_FILE", str(write_secret_key(tmp_path)))


def stored(pattern):
    paths = sorted(HERE.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(HERE)))


def assert_kept(then, now):
    if isinstance(then, dict):
        for key, value in then.items():
            if key == "items":
                assert [item for item in value if not any(is_kept(item, other) for other in now[key])] == []
            elif key not in {"message", "notes"}:
                assert_kept(value, now[key])
    elif isinstance(then, list):
        for pair in zip(then, now, strict=True):
            assert_kept(*pair)
    else:
        assert now == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then)


def is_kept(then, now):
    try:
        assert_kept(then, now)
    except (AssertionError, KeyError, TypeError, ValueError):
        return False
    return True


@stored("*/*.gjb")
def test_a_bundle_gives_the_results_that_it_gave(path):
    found = answers_of(genejury.load(path), genejury.read_expression(path.with_name("samples.csv")))
    assert_kept(json.loads(path.with_suffix(".json").read_text()), found)


@stored("*/database.sqlite.gz")
def test_an_sqlite_database_gives_the_replies_that_it_gave(path, tmp_path):
    (copy := tmp_path / "genejury.db").write_bytes(gzip.decompress(path.read_bytes()))
    assert_opens_whole(f"sqlite:///{copy}", json.loads(path.with_name("replies.json").read_text()))


@stored("*/postgresql.sql")
def test_a_postgresql_database_gives_the_replies_that_it_gave(path):
    with postgres_database() as url:
        with psycopg.connect(url) as connection:
            connection.execute(path.read_bytes())
        assert_opens_whole(url, json.loads(path.with_suffix(".json").read_text()))


def linked_by_identifier(reply):
    """A FHIR bundle's `fullUrl`s only link its entries to each other. Their identifiers are what must last."""
    text = json.dumps(reply)
    for entry in reply.get("entry", []):
        text = text.replace(entry["fullUrl"], entry["resource"]["identifier"][0]["value"])
    return json.loads(text)


def assert_opens_whole(database_url, replies):
    settings = Settings(database_url=database_url, embedded_worker=False)
    with open_context(settings) as context, TestClient(create_app(context)) as client:
        lab = Laboratory(client, admin_headers(context, "successor"))
        for route, reply in replies.items():
            assert_kept(linked_by_identifier(reply), linked_by_identifier(reply_to(lab, route)))
        with context.database.read() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
            secrets = connection.scalars(sa.text("SELECT secret FROM destinations WHERE format = 'webhook'"))
            assert all(decrypt(secret, settings) == WEBHOOK_SECRET for secret in secrets)
        assert lab.get("audit/verification")["intact"]
        assert all(lab.get(f"predictions/{each['id']}/replay")["same"] for each in replies["predictions"]["items"])
