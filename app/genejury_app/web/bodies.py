"""JSON bodies, and the long arrays of numbers in them."""

import struct
from codecs import BOM_UTF8
from collections.abc import Collection
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from genejury.data.arrays import Floats
from genejury.errors import InputError
from genejury_app.web.problems import invalid

Schema = TypeVar("Schema", bound=BaseModel)

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Numbers = Annotated[list[Number | None], Field(fail_fast=True)]


def load_json(body: bytes) -> Any:
    """Unlike Python's own parser, refuse NaN, lone surrogates and nesting without end."""
    try:
        return from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"Invalid JSON: {error}") from None


def parse_json(schema: type[Schema], body: bytes) -> Schema:
    try:
        return schema.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise invalid(error) from None


def validated(schema: type[Schema], content: object) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise invalid(error) from None


def as_floats(numbers: Collection[float | None]) -> Floats:
    """With NaN for None."""
    try:
        # Three times as fast as NumPy's way, and already the models' float32.
        return np.frombuffer(struct.Struct(f"<{len(numbers)}f").pack(*numbers), "<f4")
    except (struct.error, OverflowError):
        return np.array(list(numbers), np.float64)
