"""Settings, each read from a `GENEJURY_*` variable."""

import logging
import os
import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import (
    DirectoryPath,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import exc, make_url

import genejury
from genejury.data.genes import Hgnc, Tx2Gene
from genejury.data.profiles import GeneLengths
from genejury.data.units import Unit
from genejury.errors import InputError
from genejury_app.runtime.memory import memory_limit

logger = logging.getLogger(__name__)

MIB = 2**20
_PREFIX = "GENEJURY_"
# For NAME=VALUE. It leaves out the tests' variables, and what Kubernetes and Docker set for services named genejury*.
_OURS = re.compile(rf"{_PREFIX}(?!TEST_|(\w+_)?(SERVICE_(HOST|PORT)|PORT_\d+_|PORT=(TCP|UDP|SCTP)://|NAME=/|ENV_))")
_HL7_FIELD = "(ORC|OBR|SPM|SAC)-[1-9][0-9]?(\\.[1-9])?"


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('genejury') / 'genejury.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    database_password_file: FilePath | None = None
    """A file that holds PostgreSQL's password, to keep it out of the URL."""
    database_url: str = Field(default_factory=_default_database_url, repr=False)
    secret_key_file: Path = Field(default_factory=lambda: user_data_path("genejury") / "secret.key")
    """The key that encrypts destinations' secrets. It is made on first use, and every process needs the same one."""
    hgnc: FilePath | None = None
    """HGNC's table, to match genes across symbols, aliases and IDs."""
    tx2gene: FilePath | None = None
    """A table of transcripts and their genes, to sum transcripts to genes."""
    gene_lengths: FilePath | None = None
    """A table of gene lengths, to convert between read counts and TPM or FPKM."""
    embedded_worker: bool = True
    """Whether `serve` runs the background loops too."""
    session_idle_minutes: int = Field(30, ge=1, le=720)
    """How long the console stays signed in without being used."""

    client_timeout_seconds: PositiveFloat = 30
    """How long a client may keep the server waiting, for a request or in the middle of one."""
    max_body_bytes: PositiveInt = 64 * MIB
    """A body that is held in memory, such as JSON."""
    max_upload_bytes: PositiveInt = 2048 * MIB
    """A multipart body, whose files go to disk."""
    max_samples: PositiveInt = 1000
    """Samples in one request."""
    max_values: PositiveInt = 100_000_000
    """Values in the files of one request or one LIMS parcel, unpacked."""
    max_cohort_values: PositiveInt = 250_000_000
    """The same for a cohort, which the server reads and checks before it answers."""
    memory_budget_bytes: PositiveInt = Field(default_factory=lambda: memory_limit() // 2)
    """For all the files and bodies that are being read at one time. Left out, it is half of the memory."""
    max_waiting_samples: PositiveInt = 10_000
    """Samples that wait in this process to be classified."""
    max_queued_trainings: PositiveInt = 20
    """Trainings that wait for a worker."""

    training_cores: PositiveInt | None = None
    """How many cores one training may use. Left out, it is all but one."""
    training_memory_bytes: PositiveInt | None = None
    """The memory that workers have, against which a training is checked. Left out, it is the server's own."""
    training_hours: PositiveFloat = 24
    """A training that runs for longer is stopped."""
    lease_seconds: float = Field(30, gt=0, le=86_400)
    """How long a worker may be silent before another takes over its training."""
    dask_scheduler: str | None = None
    """A Dask scheduler's address, to run a training's folds there."""

    mllp_port: int | None = Field(None, ge=0, le=65535)
    """Where `serve` listens for HL7 orders. Left out, it does not."""
    mllp_host: str = "127.0.0.1"
    mllp_certificate: FilePath | None = None
    """The listener's key and certificate chain, in one PEM file. With it, the listener speaks only TLS."""
    mllp_client_ca: FilePath | None = None
    """With it, a sender must show a certificate that one of these authorities has signed."""
    hl7_processing_id: Literal["P", "T", "D"] = "P"
    """MSH-11, in and out. It keeps a test system's messages out of production."""
    hl7_accession_fields: str = Field(
        "OBR-3,ORC-3,SPM-2,SPM-2.2,OBR-2,ORC-2", pattern=rf"^{_HL7_FIELD}(,{_HL7_FIELD})*$"
    )
    """Where an order's accession is: in the first of these fields that is not empty."""
    inbox_folder: DirectoryPath | None = None
    """The folder that workers watch for profiles."""
    inbox_quiet_seconds: PositiveFloat = 30
    """How long a file there must stay as it is before it is read."""
    inbox_unit: Unit | None = None
    """The unit of the files there. Left out, it is inferred."""
    export_folder: DirectoryPath | None = None
    """Each CSV destination gets a folder in this one."""
    senaite_poll_seconds: PositiveFloat = 15
    """The pause between two looks at a SENAITE's open analyses."""
    delivery_timeout_seconds: PositiveFloat = 20
    """How long one try at delivering a message may take."""
    delivery_retry_seconds: PositiveFloat = 5
    """The pause after a first failed try. It doubles with each of the next seven."""
    delivery_attempts: PositiveInt = 400
    """Tries before a message is a dead letter."""
    delivery_ca: FilePath | None = None
    """Authorities to trust for destinations, besides the system's."""
    delivery_certificate: FilePath | None = None
    """The key and certificate chain to show to destinations, in one PEM file."""

    @field_validator("mllp_client_ca")
    @classmethod
    def _needs_tls(cls, authorities: Path | None, info: ValidationInfo) -> Path | None:
        if authorities and not info.data.get("mllp_certificate"):
            raise ValueError("clients' certificates can be checked only with GENEJURY_MLLP_CERTIFICATE set too")
        return authorities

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


def hgnc_of(settings: Settings) -> Hgnc | None:
    """The table that GENEJURY_HGNC names. A process reads it once."""
    return _read_hgnc(settings.hgnc) if settings.hgnc else None


@cache
def _read_hgnc(path: Path) -> Hgnc:
    return genejury.read_hgnc(path)


def tx2gene_of(settings: Settings) -> Tx2Gene | None:
    """The table that GENEJURY_TX2GENE names. A process reads it once."""
    return _read_tx2gene(settings.tx2gene) if settings.tx2gene else None


@cache
def _read_tx2gene(path: Path) -> Tx2Gene:
    return genejury.read_tx2gene(path)


def gene_lengths_of(settings: Settings) -> GeneLengths | None:
    """The table that GENEJURY_GENE_LENGTHS names. A process reads it once."""
    return _read_gene_lengths(settings.gene_lengths) if settings.gene_lengths else None


@cache
def _read_gene_lengths(path: Path) -> GeneLengths:
    return genejury.read_gene_lengths(path)


def load_settings() -> Settings:
    _warn_of_unknown_variables()
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"{_PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None


def _warn_of_unknown_variables() -> None:
    """Not an error, since other programs may use the prefix too. No value is shown: it could be a password."""
    known = [*(name.upper() for name in Settings.model_fields), "API_KEY"]  # The last is for `predict --server`.
    for variable, value in sorted(os.environ.items()):
        name, is_ours = variable.upper().removeprefix(_PREFIX), _OURS.match(f"{variable}={value}".upper())
        if is_ours and name not in known:
            hint = "".join(f" Did you mean {_PREFIX}{nearest}?" for nearest in get_close_matches(name, known, n=1))
            logger.warning("Warning: %s is not a setting, and has no effect.%s", variable, hint)
