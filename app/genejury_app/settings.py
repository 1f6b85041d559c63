"""Settings, each read from a `GENEJURY_*` variable."""

from platformdirs import user_data_path
from pydantic import Field, FilePath, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from genejury.errors import InputError

MIB = 2**20


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('genejury') / 'genejury.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GENEJURY_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)
    hgnc: FilePath | None = None
    """HGNC's table, to match genes across symbols, aliases and IDs."""
    embedded_worker: bool = True
    """Whether `serve` runs the background loops too."""

    max_body_bytes: PositiveInt = 64 * MIB
    """A body that is held in memory, such as JSON."""
    max_upload_bytes: PositiveInt = 2048 * MIB
    """A multipart body, whose files go to disk."""
    max_samples: PositiveInt = 1000
    """Samples in one request."""
    max_waiting_samples: PositiveInt = 10_000
    """Samples that wait in this process to be classified."""


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"GENEJURY_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None
