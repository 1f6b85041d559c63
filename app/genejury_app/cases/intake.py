"""Take in profiles. A file is kept as it came: which column to read depends on the model, and so on the order."""

import hashlib
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import BinaryIO, Self

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_json

import genejury
from genejury.data.profiles import Profiles, Reading, check_reading, check_sample_ids
from genejury.errors import InputError, LimitError
from genejury.io.options import ReadOptions
from genejury.model import Model
from genejury_app.audit import service as audit
from genejury_app.cases.controls import controls_in_use
from genejury_app.cases.orders import find_orders
from genejury_app.cases.profiles import find_profiles, move_profile
from genejury_app.cases.schemas import Profile, ReceivedProfiles
from genejury_app.cases.tables import IS_LIVE, orders, parcels, profiles, test_codes
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import matching
from genejury_app.predictions.inputs import LONGEST_SAMPLE_ID, PredictRequest, align, check_sample_count
from genejury_app.predictions.runs import Run, notes_on, save_run
from genejury_app.predictions.service import judge, store
from genejury_app.registry.service import Served, find_versions, get_served
from genejury_app.registry.tables import versions
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings, hgnc_of, tx2gene_of


@dataclass(frozen=True)
class ProfileFile:
    """A file, or the JSON body of a request."""

    content: bytes
    name: str | None = None
    """The file's name with its folders, as they too can name the sample. None for a JSON body."""
    options: ReadOptions = field(default_factory=ReadOptions)
    max_values: int | None = None
    """A limit below that of the settings, where less memory is reserved."""

    @classmethod
    def of_stream(cls, stream: BinaryIO, name: str, settings: Settings, options: ReadOptions) -> Self:
        if len(content := stream.read(settings.max_body_bytes + 1)) > settings.max_body_bytes:
            raise LimitError(
                f"{name} is larger than {settings.max_body_bytes:,} bytes. Compress it, or send its samples in parts."
            )
        return cls(content, name, options)

    def read(self, settings: Settings, model: Model | None) -> list[Reading]:
        if self.name is None:
            return _read_body(self.content)
        reading = genejury.read(
            genejury.NamedFile(self.name, self.content),
            options=self.options,
            model=model,
            hgnc=hgnc_of(settings),
            tx2gene=tx2gene_of(settings) if model else None,  # Without a model, only the samples' IDs are wanted.
            max_values=self.max_values or settings.max_values,
        )
        return [reading]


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


def pick_sample(readings: Sequence[Reading], sample: str, *, accession: str | None = None) -> Reading:
    """That sample alone, under the accession if one is given."""
    for reading in readings:
        if sample in reading.samples:
            return replace(reading.take([reading.samples.index(sample)]), samples=(accession or sample,))
    raise InputError("Read with the model's genes in mind, the file has other samples than it seemed to.")


@dataclass(frozen=True)
class Arrival:
    """A file that has been found readable."""

    file: ProfileFile
    source: str
    digests: dict[str, str]
    """Of each sample's values, by accession."""
    notes: list[str]
    controls: list[tuple[Served, Profiles]]
    """Nobody orders a test on a control, so it is classified as it arrives."""
    compressed: bytes


def examine(file: ProfileFile, source: str, context: Context) -> Arrival:
    """Find out which samples the file holds. Call it before opening a transaction."""
    readings = _read_before_any_order(file, context)
    check_sample_count(sum(len(reading.samples) for reading in readings), context.settings)
    digests = {}
    for reading in readings:
        check_reading(reading)
        frame = ascii((reading.genes, reading.unit, file.options.model_dump(exclude_defaults=True))).encode()
        for sample, values in zip(reading.samples, reading.values, strict=True):
            if len(sample) > LONGEST_SAMPLE_ID:
                raise InputError(f"A sample's ID is longer than {LONGEST_SAMPLE_ID} characters.")
            digest = hashlib.sha256(frame + values.astype("<f4").tobytes())
            digests[sample] = f"sha256:{digest.hexdigest()}"
    notes = [note for reading in readings for note in notes_on(reading)] if file.name else []
    controls = list(_read_controls(file, list(digests), context))
    return Arrival(file, source, digests, notes, controls, zlib.compress(file.content, level=1))


def _read_before_any_order(file: ProfileFile, context: Context) -> list[Reading]:
    try:
        return file.read(context.settings, None)
    except InputError:
        # Some tables show which way round they are only to a model that knows their genes.
        for served in _active_versions(context, versions.c.name.in_(sa.select(test_codes.c.model))):
            with suppress(InputError):
                return file.read(context.settings, served.model)
        raise


def _read_controls(file: ProfileFile, samples: list[str], context: Context) -> Iterator[tuple[Served, Profiles]]:
    with context.database.read() as connection:
        defined = controls_in_use(connection)
    found = [(control.model, sample) for control in defined for sample in samples if control.matches(sample)]
    for served in _active_versions(context, versions.c.name.in_({model for model, _ in found})) if found else []:
        readings = file.read(context.settings, served.model)
        for model, sample in found:
            if model == served.version.name:
                yield served, align(pick_sample(readings, sample), served, context.settings)


def _active_versions(context: Context, condition: sa.ColumnElement[bool]) -> list[Served]:
    with context.database.read() as connection:
        active = find_versions(connection, versions.c.state == "active", condition)
        return [get_served(connection, each.name, each.version) for each in active]


def receive_profiles(connection: sa.Connection, arrivals: Sequence[Arrival], run: Run) -> ReceivedProfiles:
    """Keep each sample that is new, as part of the run. One that came before with the same values is not kept twice."""
    received = [profile for arrival in arrivals for profile in _receive(connection, arrival, run)]
    if any(profile.run == run.id for profile in received) or any(arrival.controls for arrival in arrivals):
        files = [*run.files, *(arrival.source for arrival in arrivals if arrival.file.name)]
        notes = [*run.notes, *(note for arrival in arrivals for note in arrival.notes)]
        save_run(connection, run.model_copy(update={"files": _distinct(files), "notes": _distinct(notes)}))
    return ReceivedProfiles(profiles=received)


def _receive(connection: sa.Connection, arrival: Arrival, run: Run) -> Iterator[Profile]:
    by, controls = run.created_by, _classify_controls(connection, arrival, run)
    file_id = cache(lambda: _store_file(connection, arrival))
    shared = {"source": arrival.source, "run": run.id, "created_by": by, "created_at": now()}
    for accession, digest in arrival.digests.items():
        same = matching(profiles, accession=accession, digest=digest)
        known = find_profiles(connection, *same)
        if not known:
            row = {"id": new_id(), "accession": accession, "digest": digest, "parcel": file_id(), **shared}
            connection.execute(profiles.insert(), {**row, "state": "used" if accession in controls else "waiting"})
            audit.record(connection, "profile.received", f"profiles/{row['id']}", by=by, digest=digest)
        elif known[0].state == "discarded":
            move_profile(connection, known[0], "waiting", by=by, reason="It was sent again.")
        yield from find_profiles(connection, *same)


def _classify_controls(connection: sa.Connection, arrival: Arrival, run: Run) -> set[str]:
    """Return their sample IDs. One that has an order is left for that order."""
    classified: set[str] = set()
    for served, control in arrival.controls:
        if not find_orders(connection, orders.c.accession == control.samples[0], IS_LIVE):
            store(connection, judge(served, control, by=run.created_by, runs=[run.id]))
            classified.update(control.samples)
    return classified


def _distinct(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _store_file(connection: sa.Connection, arrival: Arrival) -> str:
    file_id, file = new_id(), arrival.file
    row = {"name": file.name, "options": file.options.model_dump(exclude_defaults=True)}
    connection.execute(parcels.insert(), {"id": file_id, **row, "content": arrival.compressed})
    return file_id


def get_file_of(connection: sa.Connection, profile_id: str) -> ProfileFile:
    row = connection.execute(parcels.select().join(profiles).where(profiles.c.id == profile_id)).one()
    if not row.content:
        raise InputError("The profile's values are no longer kept. Send it again.")
    return ProfileFile(zlib.decompress(row.content), row.name, ReadOptions.of(**row.options))


def split_file(context: Context, file_id: str, *, without: Collection[str]) -> None:
    """Give each of a stored file's profiles a file of its own, but for those IDs, so that the file can be deleted."""
    others = profiles.select().where(profiles.c.parcel == file_id, profiles.c.id.not_in(without))
    with context.database.read() as connection:
        kept = connection.execute(others).all()
    readings: list[Reading] = []
    with suppress(InputError):  # What has expired, or can no longer be read, was of no use any more.
        with context.database.read() as connection:
            file = get_file_of(connection, kept[0].id) if kept else None
        readings = _read_before_any_order(file, context) if file else []
    for profile in kept:
        content = b""
        with suppress(InputError):
            reading = pick_sample(readings, profile.sent_as or profile.accession)
            samples = [{"id": profile.accession, "values": reading.values[0].tolist()}]
            body = to_json({"genes": reading.genes, "unit": reading.unit, "samples": samples}, inf_nan_mode="null")
            content = zlib.compress(body, level=1)
        with context.database.write() as connection:
            connection.execute(parcels.insert().values(id=(own := new_id()), options={}, content=content))
            connection.execute(profiles.update().filter_by(id=profile.id).values(parcel=own, sent_as=None))
