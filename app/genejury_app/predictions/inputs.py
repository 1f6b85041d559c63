"""From what a caller sent, as JSON or as files, to profiles in a model's gene order.

Call these before opening a transaction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from starlette.datastructures import FormData, UploadFile

import genejury
from genejury.data.profiles import Profiles, Reading, check_sample_ids
from genejury.data.units import Unit
from genejury.errors import InputError, LimitError
from genejury.io.options import ReadOptions
from genejury_app.predictions.runs import RunName, RunNaming
from genejury_app.registry.service import Served
from genejury_app.runtime.errors import TooManySamplesError
from genejury_app.runtime.settings import Settings, gene_lengths_of, hgnc_of, tx2gene_of
from genejury_app.web.bodies import Body, named_files, validated
from genejury_app.web.numeric_json import JsonObject, SampleValues
from genejury_app.web.routing import schema_of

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


class Sample(JsonObject, extra="forbid"):
    id: str
    values: SampleValues = Field(
        description="In the order that `genes` or `gene_order` gives, or by gene. Null is a missing value."
    )


class PredictRequest(JsonObject, extra="forbid"):
    samples: list[Sample] = Field(fail_fast=True)
    genes: Annotated[tuple[str, ...], Field(fail_fast=True)] | None = Field(
        None, description="The genes that arrays of values follow."
    )
    gene_order: str | None = Field(None, description="The version's `gene_order`, for arrays that follow its `genes`.")
    unit: Unit | None = Field(None, description="Left out, it is inferred from each sample's values.")
    run: RunName | None = None

    def read(self, served: Served, settings: Settings, max_values: int) -> list[Reading]:
        """One reading for each run of samples with the same genes, so that none is affected by another's."""
        check_sample_count(len(self.samples), settings)
        check_sample_ids([sample.id for sample in self.samples])
        runs = groupby(self.samples, lambda sample: sample.values.genes)
        return [self._reading(list(samples), own_genes, served) for own_genes, samples in runs]

    def _reading(self, samples: list[Sample], genes: tuple[str, ...] | None, served: Served) -> Reading:
        if genes is None:
            genes = genes_in_order(served, genes=self.genes, gene_order=self.gene_order)
        for sample in samples:
            if (count := len(sample.values.numbers)) != len(genes):
                raise InputError(f"Sample {sample.id!r} has {count:,} values for {len(genes):,} genes.")
        values = np.array([sample.values.numbers for sample in samples])
        return Reading(samples=tuple(sample.id for sample in samples), genes=genes, values=values, unit=self.unit)


@dataclass(frozen=True)
class Upload:
    files: list[UploadFile]
    options: ReadOptions
    run: str | None = None

    @classmethod
    def parse(cls, form: FormData) -> Self:
        files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        if not files or len(files) < len(form.getlist("file")):
            raise InputError("Send each file as a form part named `file`, with a file name: curl -F file=@sample.tsv")
        options: dict[str, object] = {name: value for name, value in form.items() if name != "file" and value}
        options["columns"] = [column for column in form.getlist("columns") if column]
        run = validated(RunNaming, {"run": options.pop("run", None)}).run
        return cls(files, ReadOptions.of(**options), run)

    def read(self, served: Served, settings: Settings, max_values: int) -> list[Reading]:
        return [read_files(named_files(self.files), served, settings, self.options, max_values)]


def parse_samples(body: Body) -> PredictRequest | Upload:
    return Upload.parse(body.content) if isinstance(body.content, FormData) else PredictRequest.parse(body.read())


_EXAMPLE_VALUES = {"X95735_at": 2947, "M27891_at": 1358, "M23197_at": None}
_ONLY_THREE_GENES = "With three genes the outcome is `qc_failed`. A version's /example is a whole request."
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}

# For the API's description. FastAPI cannot describe a body that is either JSON or a form.
DESCRIBED_FORMS = {
    "application/json": {
        "schema": schema_of(PredictRequest),
        "examples": {
            "by gene": {
                "description": _ONLY_THREE_GENES,
                "value": {"samples": [{"id": "S1", "values": _EXAMPLE_VALUES}]},
            },
            "with a list of genes": {
                "description": _ONLY_THREE_GENES,
                "value": {"genes": [*_EXAMPLE_VALUES], "samples": [{"id": "S1", "values": [2947, 1358, 261]}]},
            },
        },
    },
    "multipart/form-data": {
        "schema": {
            "type": "object",
            "required": ["file"],
            "properties": {
                "file": _FILES,
                **RunNaming.model_json_schema()["properties"],
                **ReadOptions.model_json_schema()["properties"],
            },
        }
    },
}
