"""From what a caller sent to profiles that a version can judge. Call these before opening a transaction."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import genejury
from genejury.errors import InputError, LimitError
from genejury.genes import Hgnc
from genejury.profiles import Profiles, Reading
from genejury.reading.options import ReadOptions
from genejury_app.registry.service import Served
from genejury_app.settings import Settings

LONGEST_SAMPLE_ID = 255

_read_hgnc_once = cache(genejury.read_hgnc)


def hgnc_of(settings: Settings) -> Hgnc | None:
    return _read_hgnc_once(settings.hgnc) if settings.hgnc else None


def read_files(
    paths: Sequence[Path], served: Served, settings: Settings, options: ReadOptions | None = None
) -> Reading:
    return genejury.read(paths, options=options, model=served.model, hgnc=hgnc_of(settings))


def check_sample_count(count: int, settings: Settings) -> None:
    if count == 0:
        raise InputError("There is no sample to classify.")
    if count > settings.max_samples:
        raise LimitError(
            f"There are {count:,} samples, and the limit is {settings.max_samples:,} (GENEJURY_MAX_SAMPLES). "
            "Send them in parts."
        )


def align(reading: Reading, served: Served, settings: Settings) -> Profiles:
    check_sample_count(len(reading.samples), settings)
    for number, sample in enumerate(reading.samples, start=1):
        if len(sample) > LONGEST_SAMPLE_ID:
            raise InputError(f"The ID of sample number {number} is longer than {LONGEST_SAMPLE_ID} characters.")
    return served.model.align(reading, hgnc=hgnc_of(settings))
