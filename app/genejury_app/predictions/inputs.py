"""From what a caller sent to profiles that a version can judge. Call these before opening a transaction."""

from collections.abc import Sequence

import numpy as np

import genejury
from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError, LimitError
from genejury.io.options import ReadOptions
from genejury_app.registry.service import Served
from genejury_app.runtime.errors import TooManySamplesError
from genejury_app.runtime.settings import Settings, gene_lengths_of, hgnc_of, tx2gene_of

LONGEST_SAMPLE_ID = 255


def read_files(
    files: Sequence[genejury.NamedFile], served: Served, settings: Settings, options: ReadOptions, max_values: int
) -> Reading:
    return genejury.read(
        files,
        options=options,
        model=served.model,
        hgnc=hgnc_of(settings),
        tx2gene=tx2gene_of(settings),
        max_values=max_values,
        dtype=np.float32,
    )


def check_sample_count(count: int, settings: Settings) -> None:
    if count == 0:
        raise InputError("There is no sample to classify.")
    if count > settings.max_samples:
        raise TooManySamplesError(
            f"There are {count:,} samples, and the limit is {settings.max_samples:,} (GENEJURY_MAX_SAMPLES). "
            "Send them in parts."
        )


def align(reading: Reading, served: Served, settings: Settings) -> Profiles:
    check_sample_count(len(reading.samples), settings)
    for number, sample in enumerate(reading.samples, start=1):
        if len(sample) > LONGEST_SAMPLE_ID:
            raise InputError(f"The ID of sample number {number} is longer than {LONGEST_SAMPLE_ID} characters.")
    return served.model.align(reading, hgnc=hgnc_of(settings), gene_lengths=gene_lengths_of(settings))


def align_all(readings: Sequence[Reading], served: Served, settings: Settings, max_values: int) -> list[Profiles]:
    """Like `align`, unless the profiles would hold more than `max_values` values. Absent genes count too."""
    samples, genes = sum(len(reading.samples) for reading in readings), len(served.model.genes)
    check_sample_count(samples, settings)
    if samples * genes > max_values:
        raise LimitError(
            f"{samples:,} samples of the model's {genes:,} genes are over the limit of {max_values:,} values. "
            "Send them in parts."
        )
    return [align(reading, served, settings) for reading in readings]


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
