from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.runtime.encryption import WrongKeyError, decrypt, encrypt
from genejury_app.runtime.settings import Settings


def test_the_first_use_makes_one_private_key_even_in_a_race(tmp_path):
    settings = Settings(secret_key_file=tmp_path / "new" / "secret.key")
    with ThreadPoolExecutor(8) as pool:
        stored = list(pool.map(encrypt, ["tökén"] * 8, [settings] * 8))
    assert {decrypt(each, settings) for each in stored} == {"tökén"}
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "new").iterdir()] == [0o600]


def test_a_missing_or_wrong_key_is_named_and_reading_makes_none(tmp_path):
    stored = encrypt("token", Settings(secret_key_file=tmp_path / "first"))
    other = Settings(secret_key_file=tmp_path / "second")
    with pytest.raises(WrongKeyError, match="is missing"):
        decrypt(stored, other)
    assert not other.secret_key_file.exists()
    encrypt("another", other)
    with pytest.raises(WrongKeyError, match="not encrypted with the key"):
        decrypt(stored, other)
