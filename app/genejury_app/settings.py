"""Settings, each read from a `GENEJURY_*` variable."""

from platformdirs import user_data_path
from pydantic import Field, FilePath, PositiveFloat, PositiveInt, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import exc, make_url

from genejury.errors import InputError

MIB = 2**20


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('genejury') / 'genejury.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GENEJURY_", env_ignore_empty=True, frozen=True)

    database_password_file: FilePath | None = None
    """A file that holds PostgreSQL's password, to keep it out of the URL."""
    database_url: str = Field(default_factory=_default_database_url, repr=False)
    hgnc: FilePath | None = None
    """HGNC's table, to match genes across symbols, aliases and IDs."""
    embedded_worker: bool = True
    """Whether `serve` runs the background loops too."""
    session_idle_minutes: int = Field(30, ge=1, le=720)
    """How long the console stays signed in without being used."""

    max_body_bytes: PositiveInt = 64 * MIB
    """A body that is held in memory, such as JSON."""
    max_upload_bytes: PositiveInt = 2048 * MIB
    """A multipart body, whose files go to disk."""
    max_samples: PositiveInt = 1000
    """Samples in one request."""
    max_waiting_samples: PositiveInt = 10_000
    """Samples that wait in this process to be classified."""
    max_queued_trainings: PositiveInt = 20
    """Trainings that wait for a worker."""

    training_cores: PositiveInt | None = None
    """How many cores one training may use. Left out, it is all but one."""
    training_hours: PositiveFloat = 24
    """A training that runs for longer is stopped."""
    lease_seconds: PositiveFloat = 30
    """How long a worker may be silent before another takes over its training."""
    dask_scheduler: str | None = None
    """A Dask scheduler's address, to run a training's folds there."""

    @field_validator("database_url")
    @classmethod
    def _with_password(cls, url: str, info: ValidationInfo) -> str:
        if not (file := info.data.get("database_password_file")):
            return url
        if not url.startswith("postgres") or not (password := file.read_text().strip()):
            raise ValueError("with a password file it must be PostgreSQL's, and the file must not be empty")
        try:
            return make_url(url).set(password=password).render_as_string(hide_password=False)
        except (exc.ArgumentError, ValueError):
            raise ValueError("it must look like postgresql://user@host/database") from None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"GENEJURY_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None
