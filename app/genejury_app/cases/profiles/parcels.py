"""A file or a request's body, kept as it came: which column to read depends on the model, and so on the order."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import sqlalchemy as sa

import genejury
from genejury.data.profiles import Reading, check_reading, check_sample_ids
from genejury.errors import InputError, LimitError
from genejury.io.options import ReadOptions
from genejury.model import Model
from genejury_app.cases.catalogue.tables import test_codes
from genejury_app.cases.profiles.tables import parcels
from genejury_app.db.columns import new_id
from genejury_app.predictions.inputs import LONGEST_SAMPLE_ID, check_sample_count
from genejury_app.predictions.requests import PredictRequest
from genejury_app.registry.service import find_versions, get_served
from genejury_app.registry.tables import versions
from genejury_app.runtime.context import Context
from genejury_app.runtime.scratch import scratch_folder
from genejury_app.runtime.settings import Settings, hgnc_of


@dataclass(frozen=True)
class Parcel:
    content: bytes
    name: str | None = None
    """The file's name after its folder's, as either can name the sample. None for a JSON body."""
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of_file(cls, path: Path, settings: Settings, options: ReadOptions) -> Self:
        if path.stat().st_size > settings.max_body_bytes:
            raise LimitError(
                f"{path.name} is larger than {settings.max_body_bytes:,} bytes (GENEJURY_MAX_BODY_BYTES). "
                "Compress it, or send its samples in parts."
            )
        return cls(path.read_bytes(), f"{path.parent.name}/{path.name}", options)

    def read(self, settings: Settings, model: Model | None) -> list[Reading]:
        if self.name is None:
            return _read_body(self.content)
        with scratch_folder() as scratch:
            path = Path(scratch, self.name)
            path.parent.mkdir()
            path.write_bytes(self.content)
            hgnc = hgnc_of(settings)
            return [genejury.read(path, options=self.options, model=model, hgnc=hgnc, max_values=settings.max_values)]


@dataclass(frozen=True)
class Arrival:
    """A parcel that has been found readable."""

    parcel: Parcel
    source: str
    digests: dict[str, str]
    """Of each sample's values, by accession."""
    compressed: bytes


def unwrap(parcel: Parcel, source: str, context: Context) -> Arrival:
    """Find out which samples the parcel holds. Call it before opening a transaction."""
    readings = _read_before_any_order(parcel, context)
    check_sample_count(sum(len(reading.samples) for reading in readings), context.settings)
    digests = {}
    for reading in readings:
        check_reading(reading)
        frame = ascii((reading.genes, reading.unit, parcel.options.model_dump(exclude_defaults=True))).encode()
        for sample, values in zip(reading.samples, reading.values, strict=True):
            if len(sample) > LONGEST_SAMPLE_ID:
                raise InputError(f"A sample's ID is longer than {LONGEST_SAMPLE_ID} characters.")
            digest = hashlib.sha256(frame + values.astype("<f4").tobytes())
            digests[sample] = f"sha256:{digest.hexdigest()}"
    return Arrival(parcel, source, digests, zlib.compress(parcel.content, level=1))


def _read_before_any_order(parcel: Parcel, context: Context) -> list[Reading]:
    try:
        return parcel.read(context.settings, None)
    except InputError:
        # Some tables show which way round they are only to a model that knows their genes.
        for model in _orderable_models(context):
            with suppress(InputError):
                return parcel.read(context.settings, model)
        raise


def _orderable_models(context: Context) -> Sequence[Model]:
    orderable = (versions.c.state == "active", versions.c.name.in_(sa.select(test_codes.c.model)))
    with context.database.read() as connection:
        return [get_served(connection, each.name, each.version).model for each in find_versions(connection, *orderable)]


def _read_body(body: bytes) -> list[Reading]:
    request = PredictRequest.parse(body)
    check_sample_ids([sample.id for sample in request.samples])
    readings = []
    for sample in request.samples:
        genes = sample.values.genes or request.genes
        if not genes or request.gene_order:
            raise InputError("Name the genes, with no `gene_order`: a profile can wait for any version of any model.")
        values = sample.values.numbers[np.newaxis]
        readings.append(Reading(samples=(sample.id,), genes=genes, values=values, unit=request.unit))
    return readings


def store_parcel(connection: sa.Connection, arrival: Arrival) -> str:
    parcel_id, parcel = new_id(), arrival.parcel
    row = {"name": parcel.name, "options": parcel.options.model_dump(exclude_defaults=True)}
    connection.execute(parcels.insert(), {"id": parcel_id, **row, "content": arrival.compressed})
    return parcel_id


def get_parcel(connection: sa.Connection, parcel_id: str) -> Parcel:
    row = connection.execute(parcels.select().where(parcels.c.id == parcel_id)).one()
    return Parcel(zlib.decompress(row.content), row.name, ReadOptions.of(**row.options))
