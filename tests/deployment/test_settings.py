from pathlib import Path

import pytest
import sqlalchemy as sa

from genejury import InputError
from genejury_app.settings import Settings, load_settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def password_file(tmp_path, monkeypatch):
    monkeypatch.setenv("GENEJURY_DATABASE_URL", "postgresql://genejury@database/genejury?sslmode=require")
    monkeypatch.setenv("GENEJURY_DATABASE_PASSWORD_FILE", str(tmp_path / "password"))
    return tmp_path / "password"


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert not [name for name in Settings.model_fields if f"GENEJURY_{name.upper()}" not in manual]


def test_the_password_comes_from_a_file_whatever_its_characters(password_file):
    password_file.write_text("s3cr@t/%:ä\r\n", encoding="utf-8")
    settings = load_settings()
    url = sa.make_url(settings.database_url)
    assert (url.password, url.host, url.query) == ("s3cr@t/%:ä", "database", {"sslmode": "require"})
    assert "s3cr" not in repr(settings)


def test_a_missing_or_empty_password_file_is_refused(password_file):
    with pytest.raises(InputError, match="GENEJURY_DATABASE_PASSWORD_FILE"):
        load_settings()
    password_file.write_text("\n")
    with pytest.raises(InputError, match="must not be empty"):
        load_settings()


def test_a_password_file_without_a_url_does_not_fall_back_on_sqlite(password_file, monkeypatch):
    password_file.write_text("secret")
    monkeypatch.delenv("GENEJURY_DATABASE_URL")
    with pytest.raises(InputError, match="PostgreSQL"):
        load_settings()
