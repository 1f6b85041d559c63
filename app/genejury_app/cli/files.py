"""The arguments that name a bundle to read or a file to write."""

import os
from pathlib import Path
from typing import Annotated

import typer

from genejury.errors import InputError

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A bundle, as `genejury train` writes it.")]
LabelsFile = Annotated[
    Path, typer.Option("--labels", metavar="FILE", help="A table of `sample`, `label` and maybe `patient`; or CLS.")
]
LabelColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The labels table's column of classes, if it is not `label`.")
]


def check_output(out: Path, *, inputs: list[Path | None]) -> None:
    """Refuse before the work what would fail after it, or would write over what it was made from."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file to write.")
    if not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"Cannot write {out}: its folder is missing, or you may not write there.")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input, and would be lost. Name another file to write.")
