"""Figures written to files. The file's suffix chooses the format."""

from pathlib import Path
from typing import Literal, get_args

from genejury.errors import InputError
from genejury_app.cli.files import check_output

ImageFormat = Literal["png", "svg", "pdf"]


def check_image(path: Path, *, inputs: list[Path | None]) -> None:
    if path.suffix[1:].lower() not in get_args(ImageFormat):
        raise InputError(f"Cannot tell which format to write {path} in. End its name with .png, .svg or .pdf.")
    check_output(path, inputs=inputs)
