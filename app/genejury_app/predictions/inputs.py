"""From what a caller sent to profiles that a version can judge. Call these before opening a transaction."""

from collections.abc import Sequence
from pathlib import Path

import genejury
from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError, LimitError
from genejury.io.options import ReadOptions
from genejury_app.registry.service import Served
from genejury_app.runtime.settings import Settings, hgnc_of

LONGEST_SAMPLE_ID = 255


def read_files(
    paths: Sequence[Path], served: Served, settings: Settings, options: ReadOptions | None = None
) -> Reading:
    hgnc = hgnc_of(settings)
    return genejury.read(paths, options=options, model=served.model, hgnc=hgnc, max_values=settings.max_values)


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


def genes_in_order(served: Served, *, genes: tuple[str, ...] | None, gene_order: str | None) -> tuple[str, ...]:
    """The genes that a bare array of values follows. The caller must say, or a wrong order would go unnoticed."""
    version = served.version
    if genes is not None and gene_order is None:
        return genes
    if genes is None and gene_order == version.gene_order:
        return served.model.genes
    if genes is not None:
        fault = "Both `genes` and `gene_order` are given"
    elif gene_order is None:
        fault = "An array of values does not say which gene each belongs to"
    else:
        fault = f"`gene_order` is not that of {version}"
    raise InputError(
        f"{fault}. Either list the `genes`, or put the values in the order of the `genes` in "
        f"GET /v1/{version.subject} and send its `gene_order`."
    )
