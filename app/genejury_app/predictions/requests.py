"""The four forms of a request to classify, each as readings."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, Tag, ValidateAs
from starlette.datastructures import FormData, UploadFile

from genejury.data.arrays import Floats
from genejury.data.profiles import Reading, check_sample_ids
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io.options import ReadOptions
from genejury_app.predictions.inputs import check_sample_count, genes_in_order, read_files
from genejury_app.predictions.runs import RunName, RunNaming
from genejury_app.registry.service import Served
from genejury_app.runtime.settings import Settings
from genejury_app.web.bodies import Body, Number, Numbers, as_floats, parse_json, validated
from genejury_app.web.docs import schema_of
from genejury_app.web.uploads import named_files

_SentValues = Annotated[
    Annotated[Numbers, Tag("array")] | Annotated[dict[str, Number | None], Field(fail_fast=True), Tag("object")],
    Field(union_mode="left_to_right"),
]


class Values(NamedTuple):
    """Made as each sample is parsed: thousands of Python floats are cheapest to free while still in the cache."""

    genes: tuple[str, ...] | None
    numbers: Floats

    @classmethod
    def of(cls, sent: _SentValues) -> Self:
        return cls(tuple(sent), as_floats(sent.values())) if isinstance(sent, dict) else cls(None, as_floats(sent))


class Sample(BaseModel, extra="forbid"):
    id: str
    values: Annotated[Values, ValidateAs(_SentValues, Values.of)] = Field(
        description="In the order that `genes` or `gene_order` gives, or by gene. Null is a missing value."
    )


class PredictRequest(BaseModel, extra="forbid"):
    samples: list[Sample] = Field(fail_fast=True)
    genes: Annotated[tuple[str, ...], Field(fail_fast=True)] | None = Field(
        None, description="The genes that arrays of values follow."
    )
    gene_order: str | None = Field(None, description="The version's `gene_order`, for arrays that follow its `genes`.")
    unit: Unit | None = Field(None, description="Left out, it is inferred from each sample's values.")
    run: RunName | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        request = parse_json(cls, body)
        named_genes = sum(len(sample.values.genes or ()) for sample in request.samples)
        # A parser keeps only the last of a repeated key. Each key has a colon, so most bodies need no second look.
        if named_genes and body.count(b":") > len(request.model_fields_set) + 2 * len(request.samples) + named_genes:
            json.loads(body, object_pairs_hook=_refuse_repeated_keys)
        return request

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


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"An object repeats {listed(repeated)}. To have repeated genes merged, list them in `genes`.")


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
