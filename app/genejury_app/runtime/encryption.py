"""Encrypts the secrets that the service must be able to read back, with a key that is kept outside the database."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.fernet import Fernet, InvalidToken

from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.settings import Settings


class WrongKeyError(ConflictError):
    """The key file is missing or damaged, or is not the one that a secret was encrypted with."""


def encrypt(secret: str, settings: Settings) -> str:
    """Return the text to store. The key file is made if there is none."""
    if not settings.secret_key_file.exists():
        _create_key(settings.secret_key_file)
    return _read_key(settings.secret_key_file).encrypt(secret.encode()).decode()


def decrypt(stored: str, settings: Settings) -> str:
    try:
        return _read_key(settings.secret_key_file).decrypt(stored.encode()).decode()
    except InvalidToken:
        raise WrongKeyError(
            f"The secret was not encrypted with the key in {settings.secret_key_file}. "
            "Restore the key that belongs to this database, or enter the secret again."
        ) from None


def _read_key(path: Path) -> Fernet:
    try:
        return Fernet(path.read_bytes().strip())
    except FileNotFoundError:
        raise WrongKeyError(f"The key file {path} is missing. Restore it, or enter the secret again.") from None
    except ValueError:
        raise WrongKeyError(f"The key file {path} is damaged. Restore it from a backup.") from None


def _create_key(path: Path) -> None:
    """The file appears whole and only its owner can read it. If two processes race, the first one's key stays."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(Fernet.generate_key())
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
