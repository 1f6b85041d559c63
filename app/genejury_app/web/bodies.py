"""JSON bodies, and the long arrays of numbers in them."""

import struct
from typing import Annotated, Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field, StrictFloat, TypeAdapter, ValidationError

from genejury.errors import InputError
from genejury_app.web.problems import invalid

Schema = TypeVar("Schema", bound=BaseModel)

_NUMBERS = TypeAdapter(Annotated[list[StrictFloat | None], Field(fail_fast=True)])


def load_json(body: bytes) -> Any:
    """Unlike Python's own parser, refuse NaN, infinity, lone surrogates and nesting without end."""
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InputError(f"The body is not valid JSON: {error}. A missing value is null, never NaN.") from None


def validated(schema: type[Schema], content: object) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise invalid(error) from None


def as_floats(values: list[Any]) -> NDArray[np.float64]:
    """A JSON array of numbers, with NaN for null. Anything else in it raises pydantic's error, with its position."""
    try:
        # Several times as fast as numpy or pydantic at this, but it takes true and false for 1 and 0.
        floats = np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
        ones_and_zeros = ((floats == 0) | (floats == 1)).nonzero()[0].tolist()
        if bool not in map(type, map(values.__getitem__, ones_and_zeros)):
            return floats
    except struct.error:
        pass
    return np.array(_NUMBERS.validate_python(values), np.float64)
