"""The arguments that several commands share: expression files, labels, bundles and outputs."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

import genejury
from genejury.data.units import Unit
from genejury.errors import InputError
from genejury.io.options import DecimalMark, Orientation, ReadOptions

if TYPE_CHECKING:
    from genejury.data.genes import Hgnc
    from genejury.data.profiles import GeneLengths
    from genejury.io import Trained

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A bundle, as `genejury train` writes it.")]
LabelsFile = Annotated[
    Path, typer.Option("--labels", metavar="FILE", help="A table of `sample`, `label` and maybe `patient`; or CLS.")
]
LabelColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The labels table's column of classes, if it is not `label`.")
]
Studies = Annotated[
    bool, typer.Option("--studies", help="Add the analytical studies: dilution, read depth, missing genes, replicates.")
]
DropUnlabelled = Annotated[
    bool, typer.Option("--drop-unlabelled", help="Leave out the samples whose label is empty, NA or the like.")
]


def check_output(out: Path, *, inputs: list[Path | None]) -> None:
    """Refuse before the work what would fail after it, or would write over what it was made from."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file to write.")
    if not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"Cannot write {out}: its folder is missing, or you may not write there.")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input, and would be lost. Name another file to write.")


ImageFormat = Literal["png", "svg", "pdf"]


def check_image(path: Path, *, inputs: list[Path | None]) -> None:
    if path.suffix[1:].lower() not in get_args(ImageFormat):
        raise InputError(f"Cannot tell which format to write {path} in. End its name with .png, .svg or .pdf.")
    check_output(path, inputs=inputs)


def _option(name: str, text: str, **settings: Any) -> Any:
    return typer.Option(name, help=text, rich_help_panel="Reading the files", show_default=False, **settings)


@dataclass(frozen=True)
class Inputs:
    """What the user gave for FILE... and the reading options."""

    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Expression files, or folders of them.")]
    unit: Annotated[Unit | None, _option("--unit", "The unit of the values. Inferred if left out.")] = None
    orientation: Annotated[Orientation | None, _option("--orientation", "What a table's rows are.")] = None
    sheet: Annotated[str | None, _option("--sheet", "The workbook's sheet, or the h5ad file's layer.")] = None
    columns: Annotated[list[str] | None, _option("--columns", "The columns that hold values, with commas.")] = None
    id_column: Annotated[str | None, _option("--id-column", "The column that names the rows.")] = None
    decimal: Annotated[DecimalMark | None, _option("--decimal", "The decimal mark.")] = None
    sample_id: Annotated[str | None, _option("--sample-id", "The ID of a file's one sample.")] = None
    hgnc_path: Annotated[
        Path | None, _option("--hgnc", "An HGNC table, to match aliases and other IDs.", envvar="GENEJURY_HGNC")
    ] = None
    tx2gene_path: Annotated[
        Path | None, _option("--tx2gene", "A table of transcripts and genes, to sum by.", envvar="GENEJURY_TX2GENE")
    ] = None
    lengths_path: Annotated[
        Path | None,
        _option("--gene-lengths", "A table of them, to convert counts and TPM.", envvar="GENEJURY_GENE_LENGTHS"),
    ] = None

    @cached_property
    def gene_lengths(self) -> "GeneLengths | None":
        return genejury.read_gene_lengths(self.lengths_path) if self.lengths_path else None

    @cached_property
    def hgnc(self) -> "Hgnc | None":
        return genejury.read_hgnc(self.hgnc_path) if self.hgnc_path else None

    @property
    def options(self) -> ReadOptions:
        stated = {name: value for name in ReadOptions.model_fields if (value := getattr(self, name)) is not None}
        return ReadOptions.of(**stated)

    def read(self, model: "Trained | None" = None) -> genejury.Reading:
        """Read the files. A model guides the choice of orientation and columns."""
        tx2gene = genejury.read_tx2gene(self.tx2gene_path) if self.tx2gene_path else None
        dtype = "float32" if model else "float64"  # A model computes in float32.
        return genejury.read(
            self.files, options=self.options, model=model, hgnc=self.hgnc, tx2gene=tx2gene, dtype=dtype
        )


def takes_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `Inputs` in place of a command's `inputs` parameter, and gather them again.

    With `inputs: Inputs | None`, the files may be left out.
    """
    own_parameters = inspect.signature(command, eval_str=True).parameters
    fields = dict(inspect.signature(Inputs).parameters)
    if own_parameters["inputs"].annotation is not Inputs:
        fields["files"] = fields["files"].replace(default=None)

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        inputs = Inputs(**{name: arguments.pop(name) for name in fields})
        command(inputs=inputs if inputs.files else None, **arguments)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in own_parameters.items()
        for parameter in (fields.values() if name == "inputs" else [own])
    ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
