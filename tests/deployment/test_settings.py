import re
from pathlib import Path

import pytest
import sqlalchemy as sa

from genejury import InputError
from genejury_app.runtime.settings import Settings, load_settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def password_file(tmp_path, monkeypatch):
    monkeypatch.setenv("GENEJURY_DATABASE_URL", "postgresql://genejury@database/genejury?sslmode=require")
    monkeypatch.setenv("GENEJURY_DATABASE_PASSWORD_FILE", str(tmp_path / "password"))
    return tmp_path / "password"


def test_the_page_of_settings_has_a_row_for_each_setting_and_no_other():
    rows = re.findall(r"^\| `GENEJURY_(\w+)`", (DOCS / "settings.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted(name.upper() for name in Settings.model_fields)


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


@pytest.mark.parametrize(
    ("variable", "hint"),
    [
        ("GENEJURY_DATABSE_URL", " Did you mean GENEJURY_DATABASE_URL?"),
        ("genejury_max_sample", " Did you mean GENEJURY_MAX_SAMPLES?"),
        ("GENEJURY_PORT", " Did you mean GENEJURY_MLLP_PORT?"),
        ("GENEJURY_XYZ", ""),
    ],
)
def test_an_unknown_variable_is_named_without_its_value(variable, hint, monkeypatch, caplog):
    monkeypatch.setenv(variable, "secret")
    load_settings()
    assert caplog.messages == [f"Warning: {variable} is not a setting, and has no effect.{hint}"]


def test_settings_and_what_a_platform_sets_pass_without_a_word(monkeypatch, caplog):
    variables = {
        "genejury_max_samples": "5",
        "GENEJURY_TEST_DATA": "data",
        "GENEJURY_SERVICE_HOST": "10.0.0.1",
        "GENEJURY_SERVICE_PORT_HTTP": "8000",
        "GENEJURY_PORT": "tcp://10.0.0.1:8000",
        "GENEJURY_PORT_8000_TCP_ADDR": "10.0.0.1",
        "GENEJURY_DATABASE_PORT": "tcp://10.0.0.2:5432",
        "GENEJURY_NAME": "/proxy/genejury",
        "GENEJURY_ENV_LANG": "C.UTF-8",
    }
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert (load_settings().max_samples, caplog.messages) == (5, [])
